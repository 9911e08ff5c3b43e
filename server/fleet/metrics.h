/* The metrics of reservations, and of those who watch the fleet. Main thread only. */
#ifndef FLEET_METRICS_H
#define FLEET_METRICS_H

#include "fleet/watchers.h"

void fleet_write_metrics(struct buf *out, struct fleet *fleet,
                         const struct fleet_watchers *watchers);

#endif
