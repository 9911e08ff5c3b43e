#include "simulator/refill.h"

#include <math.h>

#include "base/mem.h"
#include "model/lab.h"

/* The sandbox API passes over a cluster from this load on. */
#define SANDBOX_LIMIT 0.8
/* How long Place counts a new handle, and then until the next figures. */
#define HOLD (10 * MINUTE)

struct choices {
    size_t items[SCENARIO_CLUSTERS_MAX];
    size_t count;
};

enum refill refill_rule(const struct world *world)
{
    enum refill rule = world->scenario->refill;
    if (world->strategy->refill != REFILL_AS_SCENARIO) {
        return world->strategy->refill;
    }
    return world->strategy->kind == STRATEGY_ORACLE && rule >= REFILL_SANDBOX ? REFILL_ORACLE
                                                                              : rule;
}

/* Place counts its own reservations; for a pool, it counts what the controller reports. */
static void add_promises(const struct world *world, enum refill rule, const struct world_pool *pool,
                         nanos now, struct projection *loads)
{
    nanos observed = scenario_wall_time(world->scenario, world->clusters.seen_at);
    for (size_t i = 0; i < pool->pool.min_available; i++) {
        const struct slot *slot = &pool->slots[i];
        if (!slot->handle.deleting && rule == REFILL_POOL) {
            projection_add(&loads[slot->cluster], pool->size, 1);
        } else if (!slot->handle.deleting && slot->handle.created + HOLD > observed) {
            projection_add(&loads[slot->cluster], pool->plan->demand->size, 1);
        }
    }
    for (size_t i = 0; i < pool->labs.count; i++) {
        const struct lab *lab = &pool->labs.items[i];
        struct projection *load = &loads[lab->claim.cluster];
        if (rule == REFILL_POOL) {
            nanos wall = scenario_wall_time(world->scenario, now);
            projection_add(load, pool->size, lab_unseen_share(&lab->handle, observed, wall));
        } else if (lab->handle.created + HOLD > observed) {
            projection_add(load, lab->claim.demand->size, 1);
        }
    }
}

struct projection *refill_loads(const struct world *world, enum refill rule, nanos now)
{
    const struct capacity *known = rule == REFILL_ORACLE ? &world->promised : &world->clusters.seen;
    struct projection *loads = mem_array(known->count, sizeof *loads);
    for (size_t i = 0; i < known->count; i++) {
        loads[i].cluster = &known->clusters[i];
    }
    bool asks_place = rule == REFILL_PLACE || rule == REFILL_POOL;
    for (size_t i = 0; asks_place && i <= world->scenario->pool_count; i++) {
        add_promises(world, rule, &world->pools[i], now, loads);
    }
    return loads;
}

static size_t least_loaded(const struct world *world, enum refill rule, struct work_size size,
                           const struct choices *open, nanos now)
{
    AUTO_FREE struct projection *loads = refill_loads(world, rule, now);
    size_t best = open->items[0];
    double lowest = INFINITY;
    for (const size_t *at = open->items; at < open->items + open->count; at++) {
        double load = projection_refill_load(&loads[*at], size, 0);
        best = load < lowest ? *at : best;
        lowest = fmin(load, lowest);
    }
    return best;
}

/* Those of the pool's clusters that the scheduler sees as open, with a load below `limit`. */
static void find_open(const struct capacity *seen, struct indexes allowed, double limit,
                      struct choices *open)
{
    open->count = 0;
    for (size_t i = 0; i < allowed.count; i++) {
        size_t index = allowed.items[i];
        if (index < seen->count && seen->clusters[index].exclusion == CAPACITY_ELIGIBLE &&
            (isinf(limit) || capacity_load(&seen->clusters[index]) < limit)) {
            open->items[open->count++] = index;
        }
    }
}

size_t refill_choose(const struct world *world, enum refill rule, struct world_pool *pool,
                     const struct scenario_pool *plan, nanos now)
{
    const struct capacity *seen = &world->clusters.seen;
    double ticket = random_unit(&pool->random);
    struct choices open;
    find_open(seen, plan->clusters, rule == REFILL_SANDBOX ? SANDBOX_LIMIT : INFINITY, &open);
    if (open.count == 0) {
        find_open(seen, plan->clusters, INFINITY, &open);
    }
    if (open.count == 0) {
        /* A random fleet may lack the cluster, and then another stands in for it. */
        return plan->clusters.items[(size_t)(ticket * (double)plan->clusters.count)] % seen->count;
    }
    size_t first = (size_t)(ticket * (double)open.count);
    if (rule == REFILL_RANDOM || rule == REFILL_SANDBOX) {
        return open.items[first];
    }
    if (rule == REFILL_TWO_CHOICES) {
        size_t second = first + 1 + random_below(&pool->random, MAX(open.count, 2) - 1);
        open = (struct choices){{open.items[first], open.items[second % open.count]}, 2};
    }
    struct work_size size = rule == REFILL_POOL ? pool->size : plan->demand->size;
    bool goes_by_ranking = rule == REFILL_BEST || rule == REFILL_TWO_CHOICES;
    return least_loaded(world, rule, goes_by_ranking ? (struct work_size){0} : size, &open, now);
}
