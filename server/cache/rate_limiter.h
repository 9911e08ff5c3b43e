/* One caller's budget of calls to the scheduler. It has no lock of its own. */
#ifndef CACHE_RATE_LIMITER_H
#define CACHE_RATE_LIMITER_H

#include "cache/failure.h"

/* Zeroed, it is full. */
struct rate_limiter {
    nanos full_at;
};

/*
 * Spends one call, of `rate` a second; 0 is no limit. A second's worth can be saved up, and always
 * at least one.
 */
MUST_CHECK bool rate_limiter_spend(struct rate_limiter *rate_limiter, double rate, nanos now,
                                   struct failure *failure);

#endif
