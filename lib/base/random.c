#include "base/random.h"

#include <stdlib.h>

struct random random_from_system(void)
{
    struct random random;
    arc4random_buf(&random.state, sizeof random.state);
    return random;
}

/* SplitMix64. */
uint64_t random_next(struct random *random)
{
    random->state += 0x9e3779b97f4a7c15;
    uint64_t mixed = random->state;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

uint64_t random_below(struct random *random, uint64_t bound)
{
    return random_next(random) % bound;
}

double random_unit(struct random *random)
{
    return (double)(random_next(random) >> 11) * 0x1p-53;
}

nanos random_backoff(struct random *random, unsigned failures, nanos first, nanos most)
{
    nanos delay = first;
    for (unsigned i = 1; i < failures && delay > 0 && delay < most; i++) {
        delay *= 2;
    }
    delay = MIN(delay, most);
    return delay - (nanos)random_below(random, (uint64_t)delay / 2 + 1);
}
