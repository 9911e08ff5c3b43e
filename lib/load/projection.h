/*
 * The load that a cluster would reach with more work on it. Pure; Place, the balanced policy and
 * the simulator share it.
 *
 * Figures are always old, so work that was just placed is counted as pending, on top of them.
 */
#ifndef LOAD_PROJECTION_H
#define LOAD_PROJECTION_H

#include "load/capacity.h"
#include "load/work_size.h"

/* It borrows the cluster. `{.cluster = cluster}` has nothing pending. */
struct projection {
    const struct capacity_cluster *cluster;
    double pending[CAPACITY_RESOURCES_MAX]; /* by position in cluster->resources */
};

/* Counts `times` such pieces of work as pending. A resource that the cluster lacks is ignored. */
void projection_add(struct projection *projection, struct work_size size, double times);

/*
 * The used share of the scarcest resource, with `times` further pieces of work: 1 when full. An
 * optional resource counts only if the work asks for it.
 */
double projection_load(const struct projection *projection, struct work_size size, double times);

/*
 * A pool's next handle goes where this is lowest: the load if that handle were claimed, and so were
 * the pool's `waiting` handles here, among them any refills that `projection` does not count yet.
 * `projection` counts other pools' waiting handles as claimed too.
 * Present load alone would mislead, as a handle that waits weighs little or nothing.
 */
static inline double projection_refill_load(const struct projection *projection,
                                            struct work_size claim, double waiting)
{
    return projection_load(projection, claim, waiting + 1);
}

enum projection_verdict {
    PROJECTION_FITS,
    PROJECTION_LACKS,      /* the work needs a resource that has no capacity or no figures here */
    PROJECTION_OVER_LIMIT, /* some resource would be past its limit, needed by the work or not */
};

struct projection_fit {
    enum projection_verdict verdict;
    const char *resource; /* the one at fault; if the work fits, the scarcest, or NULL if none */
    double load;          /* that resource's used share, with the work */
    double limit;         /* its limit, in percent */
    double copies;        /* how many of the work fit: a whole number, or INFINITY */
};

/* How much of the resource at `index` is left under its limit; 0 if it does not count. */
double projection_spare(const struct projection *projection, size_t index);
/* Whether one further piece of work fits. It does not look at the cluster's exclusion. */
struct projection_fit projection_fit(const struct projection *projection, struct work_size size);

#endif
