#include "admin/admin.h"

#include "base/metrics.h"
#include "base/program.h"

/* The most clusters that have gauges: the first in the fleet's order. */
#define CLUSTER_METRICS_MAX 1000

static void write_plain(struct buf *out, const struct cache_stats *cache,
                        const struct scheduler_health *scheduler)
{
    metrics_gauge(out, "scoring_proxy_cache_entries", "Rankings in the cache.",
                  (double)cache->entries);
    metrics_gauge(out, "scoring_proxy_cache_bytes", "Memory that the cached rankings take.",
                  (double)cache->bytes);
    metrics_gauge(out, "scoring_proxy_cache_limit_bytes", "The value of --cache-size.",
                  (double)cache->limit);
    metrics_counter(out, "scoring_proxy_cache_evictions_total", "Rankings dropped to make room.",
                    cache->evictions);
    metrics_gauge(out, "scoring_proxy_watchers", "Open WatchRankings streams.",
                  (double)cache->watchers);
    metrics_gauge(out, "scoring_proxy_watched_sets", "Sets that are refreshed for their watchers.",
                  (double)cache->watched_sets);
    metrics_gauge(out, "scoring_proxy_drained_clusters",
                  "Clusters that are drained, by command or by file.", (double)cache->drained);
    metrics_gauge(out, "scoring_proxy_scheduler_active_calls", "Calls to the scheduler under way.",
                  (double)scheduler->active);
    metrics_gauge(out, "scoring_proxy_scheduler_queued_calls",
                  "Calls that wait for --scheduler-concurrency.", (double)scheduler->queued);
    metrics_gauge(out, "scoring_proxy_scheduler_queue_wait_seconds",
                  "How long the oldest queued call has waited.",
                  scheduler->queued > 0 ? clock_seconds(clock_now() - scheduler->queued_since) : 0);
    metrics_counter(out, "scoring_proxy_scheduler_caller_timeouts_total",
                    "Callers whose time ran out because their set had to queue.", cache->timeouts);
    metrics_counter(out, "scoring_proxy_scheduler_absurd_answers_total",
                    "Answers with a score far outside 0 to 100.", scheduler->absurd_answers);
    metrics_counter(out, "scoring_proxy_scheduler_held_back_total",
                    "Calls to the scheduler that were needed but not made.", scheduler->held_back);
    metrics_gauge(out, "scoring_proxy_scheduler_consecutive_failures",
                  "Failed calls since the last good answer.",
                  (double)scheduler->consecutive_failures);
    metrics_gauge(out, "scoring_proxy_scheduler_last_success_timestamp_seconds",
                  "When the scheduler last gave a good answer; 0 for never.",
                  clock_seconds(scheduler->last_success));
}

/* One series for each of `names`, as the value of `label`. */
static void write_series(struct buf *out, const struct metric *metric, const char *label,
                         const char *const *names, const uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        metrics_value(out, metric, LABELS({label, names[i]}), (double)values[i]);
    }
}

static void write_answers(struct buf *out, const struct answer_totals *answers)
{
    struct metric metric = metrics_start_counter(out, "scoring_proxy_answers_total",
                                                 "Rankings served, by where they came from.");
    static const char *const states[CACHE_STATE_COUNT] = {
        [CACHE_MISS] = "miss", [CACHE_HIT] = "hit", [CACHE_STALE] = "stale"};
    write_series(out, &metric, "cache", states, answers->by_state, CACHE_STATE_COUNT);
    metrics_gauge(out, "scoring_proxy_oldest_answer_age_seconds",
                  "The age of the oldest answer served in the last one to two minutes.",
                  clock_seconds(answers->oldest_age));
}

static void write_scheduler(struct buf *out, const struct scheduler_health *health)
{
    struct metric calls = metrics_start_counter(out, "scoring_proxy_scheduler_calls_total",
                                                "Calls to the scheduler, by how they ended.");
    static const char *const outcomes[SCHEDULER_OUTCOME_COUNT] = {
        [SCHEDULER_OK] = "ok",
        [SCHEDULER_REJECTED] = "rejected",
        [SCHEDULER_UNAUTHORIZED] = "unauthorized",
        [SCHEDULER_ERROR] = "error",
        [SCHEDULER_MALFORMED] = "malformed",
        [SCHEDULER_TIMEOUT] = "timeout",
        [SCHEDULER_UNREACHABLE] = "unreachable",
    };
    write_series(out, &calls, "result", outcomes, health->calls, SCHEDULER_OUTCOME_COUNT);

    metrics_header(out, &scheduler_duration_metric);
    metrics_histogram(out, &scheduler_duration_metric, NULL, &health->duration);

    struct metric breaker = metrics_start_gauge(out, "scoring_proxy_breaker_state",
                                                "1 for the state that the circuit breaker is in.");
    static const char *const states[BREAKER_STATE_COUNT] = {
        [BREAKER_CLOSED] = "closed", [BREAKER_OPEN] = "open", [BREAKER_HALF_OPEN] = "half_open"};
    uint64_t is_in[BREAKER_STATE_COUNT] = {0};
    is_in[health->breaker] = 1;
    write_series(out, &breaker, "state", states, is_in, BREAKER_STATE_COUNT);
}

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
    uint64_t counts[ARRAY_LEN(states)] = {0};
    for (size_t i = 0; i < table->count; i++) {
        counts[table->clusters[i].eligibility]++;
    }
    struct metric metric = metrics_start_gauge(out, "scoring_proxy_clusters",
                                               "Known clusters, by whether they can take work.");
    write_series(out, &metric, "state", states, counts, ARRAY_LEN(states));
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
    size_t doubtful = 0;
    for (size_t i = 0; i < figures->capacity.count; i++) {
        doubtful += figures->capacity.clusters[i].doubt != NULL;
    }
    metrics_gauge(out, "scoring_proxy_doubtful_figures_clusters",
                  "Clusters whose figures may not be current or whole.", (double)doubtful);
    metrics_gauge(out, "scoring_proxy_prometheus_failing_servers",
                  "Prometheus servers whose last poll failed.", (double)figures->failing_servers);
    struct metric queries = metrics_start_counter(out, "scoring_proxy_prometheus_queries_total",
                                                  "Queries to Prometheus, by how they ended.");
    metrics_value(out, &queries, LABELS({"result", "ok"}), (double)figures->queries_ok);
    metrics_value(out, &queries, LABELS({"result", "error"}), (double)figures->queries_failed);
}

void admin_write_metrics(struct buf *out, const struct admin_sources *sources)
{
    struct metric build = metrics_start_gauge(out, "scoring_proxy_build_info",
                                              "Always 1; the label has the version.");
    metrics_value(out, &build, LABELS({"version", program_version()}), 1);

    api_write_request_metrics(sources->api, out);
    struct answer_totals answers = api_answer_totals(sources->api, clock_now());
    struct cache_stats cache = broker_stats(sources->broker);
    write_answers(out, &answers);
    write_plain(out, &cache, broker_health(sources->broker));
    write_scheduler(out, broker_health(sources->broker));

    static const struct figures no_figures;
    const struct fleet_table *table = fleet_table(sources->fleet);
    size_t count = MIN(table->count, CLUSTER_METRICS_MAX);
    write_counts(out, table);
    write_scores(out, table->clusters, count);
    write_loads(out, table->clusters, count);
    write_times(out, table->clusters, count);
    write_source(out, sources->figures != NULL ? figures_current(sources->figures) : &no_figures);
}
