/* Private: the rules for choosing the cluster of a new handle. */
#ifndef SIMULATOR_REFILL_H
#define SIMULATOR_REFILL_H

#include "load/projection.h"
#include "simulator/clusters.h"

/* What Place has reserved for one new handle. */
struct hold {
    size_t cluster;
    const struct demand *demand;
    nanos end;
};

/* Zeroed but for `clusters` and `promised`, it is ready. The caller frees `holds.items`. */
struct refiller {
    const struct world_clusters *clusters;
    struct {
        struct hold *items;
        size_t count, capacity;
    } holds;
    /* For the oracle: the settled loads, as if every waiting handle were claimed. */
    struct capacity promised;
};

/* An open cluster, unless the pool has none. */
size_t refill_choose(struct refiller *refiller, enum refill rule, const struct scenario_pool *pool,
                     struct random *random, nanos now);

/* What Place knows of one cluster, when it is asked for a pool. */
struct refill_outlook {
    struct projection promised;
    double waiting; /* the pool's handles there */
};

/* For REFILL_POOL. `clusters` has an entry for each of `seen`. */
size_t refill_steer(const struct capacity *seen, const struct refill_outlook *clusters,
                    const struct scenario_pool *pool, struct work_size claim);

#endif
