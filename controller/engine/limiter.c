#include "engine/limiter.h"

struct limiter limiter_make(double per_second)
{
    return (struct limiter){.interval = (nanos)((double)SECOND / per_second)};
}

nanos limiter_delay(const struct limiter *limiter, nanos now)
{
    return MAX(limiter->next - now, 0);
}

void limiter_spend(struct limiter *limiter, nanos now)
{
    bool was_idle = now - limiter->next > LIMITER_SLACK;
    limiter->next = (was_idle ? now : limiter->next) + limiter->interval;
}

void limiter_hold(struct limiter *limiter, nanos retry_after, nanos now)
{
    nanos pause = retry_after > 0 ? MIN(retry_after, 10 * MINUTE) : SECOND;
    limiter->next = MAX(limiter->next, now + pause);
}
