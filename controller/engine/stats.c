#include "engine/stats.h"

#include "base/mem.h"
#include "base/process_metrics.h"

#define PREFIX "poolboy_scoring_"
#define COUNTER(suffix, text)                                                                      \
    {                                                                                              \
        .name = PREFIX suffix, .type = METRIC_COUNTER, .help = (text)                              \
    }
#define GAUGE(suffix, text)                                                                        \
    {                                                                                              \
        .name = PREFIX suffix, .type = METRIC_GAUGE, .help = (text)                                \
    }
#define HISTOGRAM(suffix, text, limits)                                                            \
    {                                                                                              \
        PREFIX suffix, METRIC_HISTOGRAM, (text), (limits), ARRAY_LEN(limits)                       \
    }

static const double second_bounds[] = {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10};
static const double score_bounds[] = {0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100};

static const struct metric reconciles = COUNTER("reconcile_total", "Passes over a pool.");
static const struct metric patches =
    COUNTER("score_patches_total", "Scores written, by the cluster that decided them.");
static const struct metric proxy_seconds =
    HISTOGRAM("scheduler_duration_seconds", "Time taken by calls to the proxy.", second_bounds);
static const struct metric failures =
    GAUGE("scheduler_consecutive_failures", "Calls to the proxy in a row that ranked nothing.");
static const struct metric scored =
    GAUGE("handles_scored", "Handles on a ranked cluster in the pool's last successful pass.");
static const struct metric binds =
    COUNTER("binds_total", "Handles seen to be bound, by cluster and by whether they had a score.");
static const struct metric bound_scores =
    HISTOGRAM("bound_score", "The score that a handle had when it was bound.", score_bounds);
static const struct metric drained_binds =
    COUNTER("drained_binds_total", "Waiting handles that were bound on a drained cluster.");
static const struct metric exposure = GAUGE(
    "pool_exposure", "The cluster's load if the whole pool were claimed, as a share of its limit.");
static const struct metric reports = COUNTER("reports_total", "Reports sent to the proxy.");
static const struct metric api_writes = COUNTER("api_writes_total", "Patches sent to handles.");
static const struct metric pending = GAUGE("pending_writes", "Handles that wait to be patched.");
static const struct metric failing =
    GAUGE("failing_handles", "Handles whose last patch failed, and will be tried again.");
static const struct metric oldest_due =
    GAUGE("oldest_due_change_seconds", "How long the oldest change that is due has waited.");
static const struct metric oldest_ranking =
    GAUGE("oldest_ranking_seconds", "The age of the oldest ranking that scores rest on.");
static const struct metric answers =
    COUNTER("answers_total", "Rankings received, by whether they were believed.");
static const struct metric followed = GAUGE("followed_sets", "Sets of clusters being followed.");
static const struct metric malformed =
    GAUGE("malformed_objects", "Pools and handles that are skipped as malformed.");
static const struct metric leader = GAUGE("leader", "1 on the replica that does the scoring.");
static const struct metric api_up =
    GAUGE("api_up", "1 while pools and handles are listed and being watched.");

void stats_free(struct stats *stats)
{
    map_free(&stats->clusters, free);
}

void stats_proxy_call(struct stats *stats, nanos duration, bool answered)
{
    histogram_observe(&stats->proxy_seconds, &proxy_seconds, clock_seconds(duration));
    stats->consecutive_failures = answered ? 0 : stats->consecutive_failures + 1;
}

void stats_cluster_ranked(struct stats *stats, const char *cluster)
{
    /* An underscore starts the two labels of our own. */
    if (cluster[0] != '_' && map_count(&stats->clusters) < STATS_CLUSTERS_MAX) {
        map_get_or_add(&stats->clusters, slice_of(cluster), sizeof(struct cluster_stats));
    }
}

static struct cluster_stats *find_cluster(struct stats *stats, const char *cluster)
{
    if (cluster == NULL) {
        return &stats->none;
    }
    struct cluster_stats *found = map_get(&stats->clusters, slice_of(cluster));
    return found != NULL ? found : &stats->other;
}

void stats_score_patch(struct stats *stats, const char *cluster)
{
    find_cluster(stats, cluster)->patches++;
}

void stats_bind(struct stats *stats, struct clusters clusters, struct score score)
{
    for (size_t i = 0; i < MAX(clusters.count, 1); i++) {
        struct cluster_stats *cluster =
            find_cluster(stats, clusters.count > 0 ? clusters.items[i] : NULL);
        ++*(score.present ? &cluster->scored_binds : &cluster->unscored_binds);
    }
    if (score.present) {
        histogram_observe(&stats->bound_scores, &bound_scores, score.value);
    }
}

/* Every series carries the same first label. */
struct page {
    struct buf *out;
    struct label domain;
};

static void write_series(const struct page *page, const struct metric *metric, const char *label,
                         const char *value, uint64_t count)
{
    metrics_value(page->out, metric, LABELS(page->domain, {label, value}), (double)count);
}

static void write_single(const struct page *page, const struct metric *metric, uint64_t count)
{
    metrics_header(page->out, metric);
    write_series(page, metric, NULL, NULL, count);
}

static void write_age(const struct page *page, const struct metric *metric, nanos since, nanos now)
{
    metrics_header(page->out, metric);
    metrics_value(page->out, metric, LABELS(page->domain),
                  since != 0 ? clock_seconds(now - since) : 0);
}

static void write_results(const struct page *page, const struct metric *metric,
                          const char *const *names, const uint64_t *counts, size_t count)
{
    metrics_header(page->out, metric);
    for (size_t i = 0; i < count; i++) {
        write_series(page, metric, "result", names[i], counts[i]);
    }
}

static void write_histogram(const struct page *page, const struct metric *metric,
                            const struct histogram *histogram)
{
    metrics_header(page->out, metric);
    metrics_histogram(page->out, metric, LABELS(page->domain), histogram);
}

static void write_cluster(const struct page *page, const struct metric *metric, const char *name,
                          const struct cluster_stats *cluster)
{
    if (metric == &patches) {
        write_series(page, metric, "cluster", name, cluster->patches);
        return;
    }
    metrics_value(page->out, metric, LABELS(page->domain, {"cluster", name}, {"scored", "true"}),
                  (double)cluster->scored_binds);
    metrics_value(page->out, metric, LABELS(page->domain, {"cluster", name}, {"scored", "false"}),
                  (double)cluster->unscored_binds);
}

static void write_clusters(const struct page *page, const struct metric *metric,
                           const struct stats *stats)
{
    metrics_header(page->out, metric);
    MAP_EACH (cluster, &stats->clusters) {
        write_cluster(page, metric, cluster.key, cluster.value);
    }
    write_cluster(page, metric, "_other", &stats->other);
    write_cluster(page, metric, "_none", &stats->none);
}

void stats_write(struct buf *out, const struct stats *stats, const struct gauges *gauges)
{
    static const char *const reconcile_names[] = {"success", "skipped", "error"};
    static const char *const call_names[] = {"success", "conflict", "throttled", "error"};
    static const char *const trust_names[] = {"trusted", "unconfirmed", "absurd"};
    static const char *const report_names[] = {"success", "error"};
    const char *domain = gauges->cluster_domain != NULL ? gauges->cluster_domain : "";
    const struct page page = {out, {"cluster_domain", domain}};

    write_results(&page, &reconciles, reconcile_names, stats->reconciles, RECONCILE_RESULTS);
    write_clusters(&page, &patches, stats);
    write_histogram(&page, &proxy_seconds, &stats->proxy_seconds);
    write_single(&page, &failures, stats->consecutive_failures);
    metrics_header(out, &scored);
    MAP_EACH (pool, &gauges->handles_scored) {
        write_series(&page, &scored, "pool", pool.key, *(const size_t *)pool.value);
    }
    write_clusters(&page, &binds, stats);
    write_histogram(&page, &bound_scores, &stats->bound_scores);
    write_single(&page, &drained_binds, stats->drained_binds);
    metrics_header(out, &exposure);
    for (size_t i = 0; i < gauges->exposures.count; i++) {
        const struct exposure *item = &gauges->exposures.items[i];
        metrics_value(out, &exposure,
                      LABELS(page.domain, {"pool", item->pool}, {"cluster", item->cluster}),
                      item->share);
    }
    write_results(&page, &reports, report_names, stats->reports, ARRAY_LEN(report_names));
    write_results(&page, &api_writes, call_names, stats->api_writes, CALL_RESULTS);
    write_single(&page, &pending, gauges->pending_writes);
    write_single(&page, &failing, gauges->failing_handles);
    write_age(&page, &oldest_due, gauges->oldest_due, gauges->now);
    write_age(&page, &oldest_ranking, gauges->oldest_ranking, gauges->now);
    write_results(&page, &answers, trust_names, stats->answers, ANSWER_TRUSTS);
    metrics_header(out, &followed);
    write_series(&page, &followed, "by", "watch", gauges->watched_sets);
    write_series(&page, &followed, "by", "poll", gauges->polled_sets);
    write_single(&page, &malformed, gauges->malformed);
    write_single(&page, &leader, gauges->leader);
    write_single(&page, &api_up, gauges->api_up);
    process_metrics_write(out, "poolboy_scoring", LABELS(page.domain));
}
