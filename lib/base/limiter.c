#include "base/limiter.h"

nanos limiter_delay(const struct limiter *limiter, nanos now)
{
    return MAX(limiter->next - now, 0);
}

void limiter_spend(struct limiter *limiter, nanos cost, nanos burst, nanos now)
{
    /* Soon after a boot, a full bucket's time is before 0. */
    nanos full = now - burst;
    limiter->next = (limiter->next == 0 ? full : MAX(limiter->next, full)) + cost;
}

void limiter_hold(struct limiter *limiter, nanos retry_after, nanos now)
{
    nanos pause = retry_after > 0 ? MIN(retry_after, 10 * MINUTE) : SECOND;
    limiter->next = MAX(limiter->next, now + pause);
}
