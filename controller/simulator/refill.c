#include "simulator/refill.h"

#include <math.h>

#include "base/mem.h"

/* The sandbox API passes over a cluster from this load on. */
#define SANDBOX_LIMIT 0.8
/* Place's default. */
#define HOLD (10 * MINUTE)

struct choices {
    size_t items[SCENARIO_CLUSTERS_MAX];
    size_t count;
};

static size_t pick(const struct choices *choices, double ticket)
{
    return choices->items[(size_t)(ticket * (double)choices->count)];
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

/* As in the proxy, a hold lasts until figures that were measured after its end. */
static void drop_lapsed_holds(struct refiller *refiller)
{
    size_t kept = 0;
    for (size_t i = 0; i < refiller->holds.count; i++) {
        if (refiller->holds.items[i].end > refiller->clusters->seen_at) {
            refiller->holds.items[kept++] = refiller->holds.items[i];
        }
    }
    refiller->holds.count = kept;
}

/* The one that would be least loaded with `size` on it, and all holds. */
static size_t least_loaded(const struct refiller *refiller, const struct capacity *capacity,
                           const struct choices *open, struct work_size size)
{
    size_t best = open->items[0];
    double lowest = INFINITY;
    for (size_t i = 0; i < open->count; i++) {
        struct projection projection = {.cluster = &capacity->clusters[open->items[i]]};
        for (size_t j = 0; j < refiller->holds.count; j++) {
            if (refiller->holds.items[j].cluster == open->items[i]) {
                projection_add(&projection, refiller->holds.items[j].demand->size, 1);
            }
        }
        double load = projection_load(&projection, size, 1);
        best = load < lowest ? open->items[i] : best;
        lowest = fmin(load, lowest);
    }
    return best;
}

static size_t place(struct refiller *refiller, const struct choices *open,
                    const struct demand *demand, nanos now)
{
    drop_lapsed_holds(refiller);
    size_t cluster = least_loaded(refiller, &refiller->clusters->seen, open, demand->size);
    *ARRAY_PUSH(&refiller->holds) = (struct hold){cluster, demand, now + HOLD};
    return cluster;
}

static size_t better_of_two(const struct refiller *refiller, struct choices *open, double ticket,
                            struct random *random)
{
    size_t first = (size_t)(ticket * (double)open->count);
    size_t second = (first + 1 + random_below(random, MAX(open->count, 2) - 1)) % open->count;
    *open = (struct choices){{open->items[first], open->items[second]}, 2};
    return least_loaded(refiller, &refiller->clusters->seen, open, (struct work_size){0});
}

size_t refill_choose(struct refiller *refiller, enum refill rule, const struct scenario_pool *pool,
                     struct random *random, nanos now)
{
    const struct capacity *seen = &refiller->clusters->seen;
    double ticket = random_unit(random);
    struct choices open;
    find_open(seen, pool->clusters, rule == REFILL_SANDBOX ? SANDBOX_LIMIT : INFINITY, &open);
    if (open.count == 0) {
        find_open(seen, pool->clusters, INFINITY, &open);
    }
    if (open.count == 0) {
        /* A random fleet may lack the cluster, and then another stands in for it. */
        return pool->clusters.items[(size_t)(ticket * (double)pool->clusters.count)] % seen->count;
    }
    switch (rule) {
    case REFILL_BEST:
        return least_loaded(refiller, seen, &open, (struct work_size){0});
    case REFILL_TWO_CHOICES:
        return better_of_two(refiller, &open, ticket, random);
    case REFILL_PLACE:
        return place(refiller, &open, pool->demand, now);
    case REFILL_ORACLE:
        return least_loaded(refiller, &refiller->promised, &open, pool->demand->size);
    default:
        return pick(&open, ticket);
    }
}

size_t refill_steer(const struct capacity *seen, const struct refill_outlook *clusters,
                    const struct scenario_pool *pool, struct work_size claim)
{
    struct choices open;
    find_open(seen, pool->clusters, INFINITY, &open);
    size_t best = pool->clusters.items[0] % seen->count;
    double lowest = INFINITY;
    for (size_t i = 0; i < open.count; i++) {
        const struct refill_outlook *cluster = &clusters[open.items[i]];
        double load = projection_refill_load(&cluster->promised, claim, cluster->waiting);
        best = load < lowest ? open.items[i] : best;
        lowest = fmin(load, lowest);
    }
    return best;
}
