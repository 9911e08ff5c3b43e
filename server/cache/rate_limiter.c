#include "cache/rate_limiter.h"

bool rate_limiter_spend(struct rate_limiter *rate_limiter, double rate, nanos now,
                        struct failure *failure)
{
    if (rate <= 0) {
        return true;
    }
    nanos cost = (nanos)((double)SECOND / rate);
    nanos full_at = MAX(rate_limiter->full_at, now) + cost;
    nanos wait = full_at - now - MAX(cost, SECOND);
    if (wait > 0) {
        *failure =
            failure_of(FAILURE_OVER_LIMIT,
                       "this key has spent its rate limit of %g scheduler calls a second", rate);
        failure->retry_after = wait;
        return false;
    }
    rate_limiter->full_at = full_at;
    return true;
}
