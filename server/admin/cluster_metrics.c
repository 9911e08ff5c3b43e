#include "admin/cluster_metrics.h"

#include "base/metrics.h"

static void write_scores(struct buf *out, const struct fleet_cluster *rows, size_t count)
{
    struct metric metric = metrics_start_gauge(
        out, "scoring_proxy_cluster_score",
        "The cluster's score in one ranking of the fleet. Absent when it has none.");
    for (size_t i = 0; i < count; i++) {
        if (rows[i].eligibility == FLEET_ELIGIBLE) {
            metrics_value(out, &metric, LABELS({"cluster", rows[i].name}), rows[i].score);
        }
    }
}

static void write_loads(struct buf *out, const struct fleet_cluster *rows, size_t count)
{
    struct metric metric = metrics_start_gauge(
        out, "scoring_proxy_cluster_load",
        "The used share of a cluster's resource: 1 when full. Absent past the figures' maxAge.");
    for (size_t i = 0; i < count; i++) {
        const struct capacity_cluster *figures = rows[i].figures;
        if (figures == NULL || fleet_figures_error(&rows[i]) != NULL) {
            continue;
        }
        for (size_t j = 0; j < figures->resource_count; j++) {
            const struct capacity_resource *resource = &figures->resources[j];
            if (capacity_resource_counts(resource)) {
                metrics_value(out, &metric,
                              LABELS({"cluster", rows[i].name}, {"resource", resource->name}),
                              MIN(resource->used / resource->capacity, CAPACITY_OVERCOMMIT_MAX));
            }
        }
    }
}

static void write_times(struct buf *out, const struct fleet_cluster *rows, size_t count)
{
    struct metric metric =
        metrics_start_gauge(out, "scoring_proxy_cluster_observed_timestamp_seconds",
                            "When the cluster's load was measured.");
    for (size_t i = 0; i < count; i++) {
        if (rows[i].figures != NULL && rows[i].figures->observed != 0) {
            metrics_value(out, &metric, LABELS({"cluster", rows[i].name}),
                          clock_seconds(rows[i].figures->observed));
        }
    }
}

static void write_counts(struct buf *out, const struct fleet_table *table)
{
    static const char *const states[] = {[FLEET_UNRANKED] = "unranked",
                                         [FLEET_ELIGIBLE] = "eligible",
                                         [FLEET_EXCLUDED] = "excluded"};
    size_t counts[ARRAY_LEN(states)] = {0};
    for (size_t i = 0; i < table->count; i++) {
        counts[table->clusters[i].eligibility]++;
    }
    struct metric metric = metrics_start_gauge(out, "scoring_proxy_clusters",
                                               "Known clusters, by whether they can take work.");
    for (size_t i = 0; i < ARRAY_LEN(states); i++) {
        metrics_value(out, &metric, LABELS({"state", states[i]}), (double)counts[i]);
    }
}

static void write_source(struct buf *out, const struct figures *figures)
{
    metrics_gauge(out, "scoring_proxy_capacity_file_rejected",
                  "1 while the capacity file is bad, and an earlier version is in use.",
                  figures->is_file_rejected ? 1 : 0);
    metrics_gauge(
        out, "scoring_proxy_old_figures_clusters",
        "Clusters whose figures are missing, past maxAge, or in a file that is over a day old.",
        (double)figures->old_clusters);
    metrics_gauge(out, "scoring_proxy_prometheus_failing_servers",
                  "Prometheus servers whose last poll failed.", (double)figures->failing_servers);
    struct metric queries = metrics_start_counter(out, "scoring_proxy_prometheus_queries_total",
                                                  "Queries to Prometheus, by how they ended.");
    metrics_value(out, &queries, LABELS({"result", "ok"}), (double)figures->queries_ok);
    metrics_value(out, &queries, LABELS({"result", "error"}), (double)figures->queries_failed);
}

void cluster_metrics_write(struct buf *out, const struct snapshot *snapshot)
{
    static const struct figures no_figures;
    const struct fleet_table *table = fleet_table(snapshot->fleet);
    size_t count = MIN(table->count, CLUSTER_METRICS_MAX);
    write_counts(out, table);
    write_scores(out, table->clusters, count);
    write_loads(out, table->clusters, count);
    write_times(out, table->clusters, count);
    write_source(out, snapshot->figures != NULL ? snapshot->figures : &no_figures);
}
