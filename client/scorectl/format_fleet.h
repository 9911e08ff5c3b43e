/* Formats the table of clusters, a drain and placements as text for a terminal. */
#ifndef SCORECTL_FORMAT_FLEET_H
#define SCORECTL_FORMAT_FLEET_H

#include <scoring.h>

#include "base/buf.h"
#include "base/clock.h"

/* A row for each cluster, with a column for each resource. Ages count back from `wall`. */
void format_fleet(struct buf *out, const struct scoring_fleet *fleet, nanos wall, bool color);
/* "drained by NAME until TIME: REASON", with no line end. It is not escaped. */
void format_drain(struct buf *out, const struct scoring_cluster_drain *drain);
void format_placement(struct buf *out, const struct scoring_placement *placement);
void format_reservations(struct buf *out, const struct scoring_reservation *const *reservations,
                         size_t count, bool color);

#endif
