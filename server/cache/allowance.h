/* One caller's budget of calls to the scheduler. It has no lock of its own. */
#ifndef CACHE_ALLOWANCE_H
#define CACHE_ALLOWANCE_H

#include "cache/failure.h"

/* Zeroed, it is full. */
struct allowance {
    nanos full_at;
};

/*
 * Spends one call, of `rate` a second; 0 is no limit. A second's worth can be saved up, and always
 * at least one.
 */
MUST_CHECK bool allowance_spend(struct allowance *allowance, double rate, nanos now,
                                struct failure *failure);

#endif
