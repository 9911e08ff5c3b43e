#include "base/limiter.h"

nanos limiter_delay(const struct limiter *limiter, nanos now)
{
    return MAX(limiter->next - now, 0);
}

void limiter_spend(struct limiter *limiter, nanos cost, nanos burst, nanos now)
{
    limiter->next = MAX(limiter->next, now - burst) + cost;
}

void limiter_hold(struct limiter *limiter, nanos retry_after, nanos now)
{
    nanos pause = retry_after > 0 ? MIN(retry_after, 10 * MINUTE) : SECOND;
    limiter->next = MAX(limiter->next, now + pause);
}
