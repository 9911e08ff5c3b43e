#include "simulator/claims.h"

#include <math.h>

#include "base/mem.h"

/* A pool is sized for its demand, so a larger one draws more claims. */
static size_t draw_pool(const struct scenario *scenario, struct indexes pools,
                        struct random *random)
{
    uint64_t total = 0;
    for (size_t i = 0; i < pools.count; i++) {
        total += scenario->pools[pools.items[i]].pool.min_available;
    }
    uint64_t ticket = random_below(random, total);
    const size_t *pool = pools.items;
    for (; ticket >= scenario->pools[*pool].pool.min_available; pool++) {
        ticket -= scenario->pools[*pool].pool.min_available;
    }
    return *pool;
}

static void add_claim(struct claims *claims, const struct scenario *scenario,
                      const struct demand *demand, double offset, struct random *random)
{
    struct claim *claim = ARRAY_PUSH(claims);
    claim->demand = demand;
    claim->start = demand->start + (nanos)offset;
    claim->end = claim->start + 1 + (nanos)((0.5 + random_unit(random)) * (double)demand->lifetime);
    claim->pool = draw_pool(scenario, demand->pools, random);
}

static int compare_starts(const void *a, const void *b)
{
    nanos first = ((const struct claim *)a)->start;
    nanos second = ((const struct claim *)b)->start;
    return (first > second) - (first < second);
}

static int compare_ends(const void *a, const void *b)
{
    nanos first = (*(struct claim *const *)a)->end;
    nanos second = (*(struct claim *const *)b)->end;
    return (first > second) - (first < second);
}

struct claims claims_draw(const struct scenario *scenario, struct random *random)
{
    struct claims claims = {0};
    for (size_t i = 0; i < scenario->demand_count; i++) {
        const struct demand *demand = &scenario->demands[i];
        double within = (double)demand->within;
        for (size_t j = 0; j < demand->count; j++) {
            add_claim(&claims, scenario, demand, random_unit(random) * within, random);
        }
        double offset = 0;
        while (demand->per_hour > 0) {
            offset -= log(1 - random_unit(random)) * (double)HOUR / demand->per_hour;
            if (offset >= within) {
                break;
            }
            add_claim(&claims, scenario, demand, offset, random);
        }
    }
    mem_sort(claims.items, claims.count, sizeof *claims.items, compare_starts);
    claims.by_end = mem_array(claims.count, sizeof *claims.by_end);
    for (size_t i = 0; i < claims.count; i++) {
        claims.by_end[i] = &claims.items[i];
    }
    mem_sort(claims.by_end, claims.count, sizeof *claims.by_end, compare_ends);
    return claims;
}
