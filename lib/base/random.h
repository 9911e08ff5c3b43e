/* A seeded generator, for jitter, simulation and tests. Not for secrets. */
#ifndef BASE_RANDOM_H
#define BASE_RANDOM_H

#include <stdint.h>

#include "base/clock.h"

/* Any state is a valid seed, and gives the same numbers on every platform. */
struct random {
    uint64_t state;
};

struct random random_from_system(void);
uint64_t random_next(struct random *random);
uint64_t random_below(struct random *random, uint64_t bound); /* bound > 0 */
double random_unit(struct random *random);                    /* in [0, 1) */

/* `first` doubled for each failure after the first, up to `most`; then cut by up to half. */
nanos random_backoff(struct random *random, unsigned failures, nanos first, nanos most);

#endif
