/*
 * The last complete figures that Prometheus gave for each cluster, and the rules that keep a
 * cluster with missing figures from looking empty. Pure. Times are by clock_wall().
 *
 * A poll updates all of a cluster's figures or none, so a new capacity never meets an old use.
 */
#ifndef FIGURES_MEASUREMENTS_H
#define FIGURES_MEASUREMENTS_H

#include "capacity/capacity_file.h"
#include "figures/poll.h"

/* Of those that a hub finds. */
#define MEASUREMENTS_CLUSTERS_MAX 1000
/* How long a cluster that has left the hub is still listed, past its maxAge. */
#define MEASUREMENTS_FORGET_AFTER (24 * HOUR)

/* Zeroed, it is empty and ready. */
struct measurements {
    struct map clusters; /* of struct measurement */
};

/* Takes a poll whose queries were all answered. Its settings must be `file`'s. */
void measurements_update(struct measurements *measurements, const struct capacity_file *file,
                         const struct poll *poll);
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
