/* The proxy's Prometheus metrics: of its callers, cache, scheduler and clusters. */
#ifndef ADMIN_PROXY_METRICS_H
#define ADMIN_PROXY_METRICS_H

#include "admin/snapshot.h"

/* On the main thread. */
void proxy_metrics_write(struct buf *out, const struct snapshot_sources *sources);

#endif
