/* A rate limiter: a token bucket, kept as one time. It reads no clock and takes no lock. */
#ifndef BASE_LIMITER_H
#define BASE_LIMITER_H

#include "base/clock.h"

/* Zeroed, it is full. */
struct limiter {
    nanos next; /* when the next event may happen; 0 before the first */
};

/* 0 if an event may happen now, else how long to wait. */
nanos limiter_delay(const struct limiter *limiter, nanos now);
/* Counts an event that uses up `cost`, such as 20 ms at 50 a second. Idle time pays for it, up to
 * `burst`. */
void limiter_spend(struct limiter *limiter, nanos cost, nanos burst, nanos now);
/* Allows nothing for as long as a Retry-After asks: a second if it is 0, ten minutes at most. */
void limiter_hold(struct limiter *limiter, nanos retry_after, nanos now);

#endif
