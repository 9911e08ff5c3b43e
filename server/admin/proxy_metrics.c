#include "admin/proxy_metrics.h"

#include "admin/cluster_metrics.h"
#include "base/program.h"

static void write_plain(struct buf *out, const struct snapshot *snapshot)
{
    const struct cache_stats *cache = &snapshot->cache;
    const struct scheduler_health *scheduler = snapshot->scheduler;
    metrics_gauge(out, "scoring_proxy_oldest_answer_age_seconds",
                  "The age of the oldest answer served in the last one to two minutes.",
                  clock_seconds(snapshot->answers.oldest_age));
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

void proxy_metrics_write(struct buf *out, const struct snapshot_sources *sources)
{
    struct metric build = metrics_start_gauge(out, "scoring_proxy_build_info",
                                              "Always 1; the label has the version.");
    metrics_value(out, &build, LABELS({"version", program_version()}), 1);

    struct stats_view stats = api_stats(sources->api);
    stats_write_requests(&stats, out);

    AUTO_ARENA struct arena arena = {0};
    struct snapshot snapshot = snapshot_take(sources, 0, &arena);
    write_answers(out, &snapshot.answers);
    write_plain(out, &snapshot);
    write_scheduler(out, snapshot.scheduler);
    cluster_metrics_write(out, &snapshot);
}
