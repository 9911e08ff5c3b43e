/*
 * The totals that one process leaves for the next, as JSON. Pure.
 *
 *     {"east": {"url": "https://hub", "observed": "2026-05-01T10:00:00.000Z",
 *               "resources": {"cpu": {"capacity": 64, "used": 20}}}}
 */
#ifndef FIGURES_STORED_H
#define FIGURES_STORED_H

#include "figures/measurements.h"

/* The caller owns the result. */
NEVER_NULL cJSON *stored_write(const struct measurements *measurements,
                               const struct capacity_file *file, nanos wall);
/* Skips a cluster that has figures already, is damaged, or was measured by another server. */
void stored_read(struct measurements *measurements, const struct capacity_file *file,
                 const cJSON *clusters, nanos wall);

#endif
