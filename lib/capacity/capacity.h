/*
 * The built-in scheduler, which the proxy and the simulator share.
 *
 * A cluster's headroom is the free share of its scarcer resource, CPU or memory. The candidate with
 * the most headroom scores 100, and each other one loses a point for every percentage point of
 * headroom that it has less, down to 0. So a score is relative to the set, and a lone candidate
 * scores 100 however full it is.
 */
#ifndef CAPACITY_CAPACITY_H
#define CAPACITY_CAPACITY_H

#include "base/clock.h"
#include "ranking/candidate.h"
#include "ranking/ranking.h"

struct capacity_resource {
    double capacity; /* above 0 */
    double used;     /* may be more than the capacity */
};

struct capacity_cluster {
    const char *name;
    struct capacity_resource cpu, memory;
    bool maintenance;
    const char *reason; /* for the maintenance; or NULL */
};

struct capacity {
    struct capacity_cluster *clusters; /* sorted by name, with strcmp */
    size_t count;
};

/* The used share of the scarcer resource: 1 when full. */
double capacity_load(const struct capacity_cluster *cluster);

/* Unknown clusters and those in maintenance are excluded. The result lives wholly in `arena`. */
struct ranking capacity_rank(const struct capacity *capacity, const struct candidate *candidates,
                             size_t count, nanos wall, struct arena *arena);

#endif
