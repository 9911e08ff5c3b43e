/* Private: the simulated clusters of one seed, and the scheduler's out-of-date view of them. */
#ifndef SIMULATOR_CLUSTERS_H
#define SIMULATOR_CLUSTERS_H

#include "base/random.h"
#include "simulator/scenario.h"

/* The same clusters three times over, in the scenario's order. */
struct world_clusters {
    const struct scenario *scenario;
    struct capacity settled; /* as they will be once every lab runs in full */
    struct capacity truth;   /* as they are */
    struct capacity seen;    /* the truth at the last refresh */
    nanos seen_at, moved_at;
};

/* Draws the fleet, if the scenario's is random. It lives in `arena`. */
struct world_clusters clusters_start(const struct scenario *scenario, struct random *random,
                                     struct arena *arena);

/* Adds `times` a claim's load, which may be negative. */
void clusters_add_load(struct capacity_cluster *cluster, const struct demand *demand, double times);

/* Sets the truth to the settled loads, and opens and closes clusters as of `now`. */
void clusters_settle(struct world_clusters *clusters, nanos now);
/* Shows the scheduler the truth. Returns whether that differs from what it saw. */
bool clusters_refresh(struct world_clusters *clusters, nanos now);

/* The scheduler's answer, by the scenario's formula. It lives in `arena`. */
struct ranking clusters_rank(const struct world_clusters *clusters, struct clusters set,
                             struct arena *arena);

#endif
