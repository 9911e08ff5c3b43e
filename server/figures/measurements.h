/* What the polls have given for each cluster. Pure. Times are by clock_wall(). */
#ifndef FIGURES_MEASUREMENTS_H
#define FIGURES_MEASUREMENTS_H

#include "figures/trust.h"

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
/* Forgets the clusters that `file` does not have Prometheus measure. Call it with each new file. */
void measurements_prune(struct measurements *measurements, const struct capacity_file *file);
void measurements_free(struct measurements *measurements);

/*
 * The totals that one process leaves for the next. The caller owns the result.
 *
 *     {"east": {"url": "https://hub", "observed": "2026-05-01T10:00:00.000Z", "gap": "",
 *               "resources": {"cpu": {"capacity": 64, "used": 20}}}}
 */
NEVER_NULL cJSON *measurements_export(const struct measurements *measurements,
                                      const struct capacity_file *file, nanos wall);
/* Skips a cluster that has figures already, has no time, or was measured by another server. */
void measurements_import(struct measurements *measurements, const struct capacity_file *file,
                         const cJSON *clusters, nanos wall);

#endif
