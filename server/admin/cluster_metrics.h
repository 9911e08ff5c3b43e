/* Private: the metrics of the clusters, and of the source of their figures. */
#ifndef ADMIN_CLUSTER_METRICS_H
#define ADMIN_CLUSTER_METRICS_H

#include "admin/snapshot.h"

/* The most clusters that have gauges: the first in the fleet's order. */
#define CLUSTER_METRICS_MAX 1000

void cluster_metrics_write(struct buf *out, const struct snapshot *snapshot);

#endif
