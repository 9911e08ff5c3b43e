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
    nanos lifetime = 1 + (nanos)((0.5 + random_unit(random)) * (double)demand->lifetime);
    claim->pool = draw_pool(scenario, demand->pools, random);
    claim->runs_at =
        claim->start + (demand->is_on_demand ? scenario->pools[claim->pool].provisioning : 0);
    if (demand->stopped_until > 0) {
        claim->runs_at = MAX(claim->runs_at, demand->stopped_until);
    }
    claim->end = claim->runs_at + lifetime;
}

double claim_follow(const struct scenario *scenario, const struct claim *claim, nanos now,
                    struct handle *handle)
{
    const struct demand *demand = claim->demand;
    nanos age = now - claim->runs_at;
    if (demand->runtime > 0 && demand->pause > 0 && age > 0) {
        age %= demand->runtime + demand->pause;
    }
    bool is_stopped = age < 0 || (demand->runtime > 0 && age >= demand->runtime);
    bool is_starting = !is_stopped && age < scenario->ramp;
    if (scenario->has_lab_state) {
        nanos began = scenario_wall_time(scenario, now - age);
        handle->stops_at = demand->runtime > 0 ? began + demand->runtime : 0;
        handle->state = is_stopped ? LAB_STOPPED : is_starting ? LAB_STARTING : LAB_RUNNING;
        handle->started_at =
            handle->state == LAB_RUNNING ? began + scenario->ramp : handle->started_at;
    }
    return is_stopped ? 0 : is_starting ? (double)age / (double)scenario->ramp : 1;
}

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct claim *)a)->start, ((const struct claim *)b)->start);
}

static int compare_ends(const void *a, const void *b)
{
    return COMPARE((*(struct claim *const *)a)->end, (*(struct claim *const *)b)->end);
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
