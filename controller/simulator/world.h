/* Private: the simulated pools and handles, and what Poolboy and a scorer do to them. */
#ifndef SIMULATOR_WORLD_H
#define SIMULATOR_WORLD_H

#include "load/projection.h"
#include "simulator/claims.h"
#include "simulator/clusters.h"

/* A place in a pool. Poolboy fills it anew as soon as its handle is bound or expires. */
struct slot {
    struct handle handle;
    size_t cluster;
    /* Until a write lands, Poolboy sees the score from before it. */
    struct score former_score;
    nanos write_lands;
};

/* A claim that is bound. */
struct lab {
    struct claim claim;
    struct handle handle;
};

struct world_pool {
    const struct scenario_pool *plan;
    struct pool pool;      /* as the policy sees it */
    struct work_size size; /* what a bind adds to the load that its handle already had */
    struct slot *slots;
    struct {
        struct lab *items;
        size_t count, capacity;
    } labs;
    struct random random; /* its own, so that its refills do not depend on other pools' */
};

struct world {
    const struct scenario *scenario;
    const struct strategy *strategy;
    struct arena arena;
    struct world_clusters clusters;
    struct capacity promised;     /* for the oracle: as if every waiting handle were claimed */
    struct placement *placements; /* one for each cluster */
    struct world_pool *pools;     /* and one more, with only the labs that were made on demand */
    nanos writer_free;            /* when the writes in line will all have landed */
    bool has_changed; /* a handle, a lab or the scheduler's view, since the last scoring */
};

void world_start(struct world *world, const struct scenario *scenario,
                 const struct strategy *strategy, struct random *random);
void world_free(struct world *world);

/* Brings the truth up to `now`: the labs that start and stop, and maintenance. */
void world_advance(struct world *world, nanos now);
/* Shows the scheduler the truth, and replaces expired handles. */
void world_refresh(struct world *world, nanos now);
/* Binds the first handle in line, sets the claim's cluster, adds its load and refills the pool. */
void world_bind(struct world *world, struct claim *claim);
/* Adds (1) or removes (-1) a bound claim's load. */
void world_load(struct world *world, const struct claim *claim, double sign);

/* The score that Poolboy sees. */
struct score world_visible_score(const struct slot *slot, nanos now);

#endif
