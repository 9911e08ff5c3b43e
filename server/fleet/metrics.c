#include "fleet/metrics.h"

#include "base/metrics.h"

/* The most series of each metric. Callers beyond it can only come from a store that was edited. */
#define SERIES_MAX 2000

static void write_reserved(struct buf *out, const struct capacity *capacity,
                           const struct reservations *reservations)
{
    struct metric metric = metrics_start_gauge(
        out, "scoring_proxy_cluster_reserved",
        "The share of a cluster's resource that Place has reserved, from 0 to 1.");
    size_t series = 0;
    for (size_t i = 0; capacity != NULL && i < capacity->count; i++) {
        const struct capacity_cluster *cluster = &capacity->clusters[i];
        struct work_size reserved = reservations_sum(reservations, cluster->name);
        for (size_t j = 0; j < cluster->resource_count; j++) {
            const struct capacity_resource *resource = &cluster->resources[j];
            double amount = work_size_amount(reserved, resource->name);
            if (resource->capacity > 0 && series++ < SERIES_MAX) {
                metrics_value(out, &metric,
                              LABELS({"cluster", cluster->name}, {"resource", resource->name}),
                              amount / resource->capacity);
            }
        }
    }
}

void fleet_write_metrics(struct buf *out, struct fleet *fleet,
                         const struct fleet_watchers *watchers)
{
    metrics_gauge(out, "scoring_proxy_cluster_watchers", "Open WatchClusters streams.",
                  (double)fleet_watchers_count(watchers));

    const struct reservations *reservations = fleet_reservations(fleet);
    struct metric metric = metrics_start_gauge(
        out, "scoring_proxy_reservations",
        "Reservations in force on all replicas, by the name of the key that placed them.");
    size_t series = 0;
    MAP_EACH (owner, &reservations->owners) {
        if (series++ < SERIES_MAX) {
            metrics_value(out, &metric, LABELS({"caller", owner.key}),
                          (double)*(const size_t *)owner.value);
        }
    }
    write_reserved(out, fleet_capacity(fleet), reservations);
}
