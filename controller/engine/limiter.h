/* Spaces events evenly at a given rate. It neither reads a clock nor allocates. */
#ifndef ENGINE_LIMITER_H
#define ENGINE_LIMITER_H

#include "base/clock.h"

/* Timers fire late. Without leave to catch up by this much, a high rate would never be reached. */
#define LIMITER_SLACK (20 * MILLISECOND)

struct limiter {
    nanos interval;
    nanos next; /* when the next event may happen */
};

struct limiter limiter_make(double per_second);
/* 0 if an event may happen now, else how long to wait. */
nanos limiter_delay(const struct limiter *limiter, nanos now);
void limiter_spend(struct limiter *limiter, nanos now);
/* Allows nothing for as long as a Retry-After asks: a second if it is 0, ten minutes at most. */
void limiter_hold(struct limiter *limiter, nanos retry_after, nanos now);

#endif
