/*
 * What the polls have given for each cluster, and its join with the capacity file. Pure. Times are
 * by clock_wall().
 */
#ifndef FIGURES_MEASUREMENTS_H
#define FIGURES_MEASUREMENTS_H

#include "capacity/capacity_file.h"
#include "figures/trust.h"

/* Of those that a hub finds. */
#define MEASUREMENTS_CLUSTERS_MAX 1000
/* How long a cluster that has left the hub is still listed, past its maxAge. */
#define MEASUREMENTS_FORGET_AFTER (24 * HOUR)

struct measurement {
    struct evidence evidence;
    nanos seen; /* when a poll last had any series for it */
    bool is_from_hub;
};

/* Zeroed, it is empty and ready. */
struct measurements {
    struct map clusters; /* of struct measurement */
};

/* Takes a poll whose queries were all answered. Its settings must be `file`'s. */
void measurements_update(struct measurements *measurements, const struct capacity_file *file,
                         const struct poll *poll);
/* Notes that the cluster's own server failed a poll. */
void measurements_miss(struct measurements *measurements, const char *cluster);
/* Finds the cluster, or adds it. */
NEVER_NULL struct measurement *measurements_of(struct measurements *measurements,
                                               const char *cluster);
/* Forgets the clusters that `file` does not have Prometheus measure. Call it with each new file. */
void measurements_prune(struct measurements *measurements, const struct capacity_file *file);
void measurements_free(struct measurements *measurements);

struct joined_figures {
    struct capacity capacity;
    /* Clusters whose figures are missing only because no poll has come in time. */
    size_t overdue, overdue_on_hub;
    nanos next_expiry; /* when figures next pass their maxAge; 0 for never */
};

/* Joins the file, as of `modified`, with the measurements. The result points into `file`. */
struct joined_figures measurements_join(const struct measurements *measurements,
                                        const struct capacity_file *file, nanos modified,
                                        nanos wall, struct arena *arena);

#endif
