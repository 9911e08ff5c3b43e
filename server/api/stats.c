#include "api/stats.h"

#include "api/worker.h"
#include "base/mem.h"

static const struct {
    int status;
    const char *name;
} http_statuses[] = {
    {200, "200"}, {400, "400"}, {401, "401"}, {403, "403"}, {404, "404"}, {405, "405"},
    {408, "408"}, {409, "409"}, {413, "413"}, {429, "429"}, {431, "431"}, {499, "499"},
    {500, "500"}, {501, "501"}, {502, "502"}, {503, "503"}, {504, "504"}, {0, "other"},
};

/* gRPC's codes come first. */
#define STATUS_COUNT (GRPC_CODE_COUNT + ARRAY_LEN(http_statuses))

struct request_counts {
    struct counter by_route[STATS_ROUTES_MAX][STATUS_COUNT];
};

static const double duration_bounds[] = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
                                         0.05,   0.1,     0.25,   0.5,   1,      2.5,   5,    10};

static const struct metric duration_metric = {
    "scoring_proxy_request_duration_seconds", METRIC_HISTOGRAM,
    "Time from a request's head to its answer. Open-ended streams are left out.", duration_bounds,
    ARRAY_LEN(duration_bounds)};

static const struct metric requests_metric = {
    .name = "scoring_proxy_requests_total",
    .type = METRIC_COUNTER,
    .help = "Requests that have ended, by route, HTTP status or gRPC code, and the key's name."};

size_t stats_status(enum http_protocol protocol, const struct http_outcome *outcome)
{
    if (protocol == HTTP_PROTOCOL_GRPC) {
        return outcome->code;
    }
    size_t i = 0;
    while (i < ARRAY_LEN(http_statuses) - 1 && http_statuses[i].status != outcome->status) {
        i++;
    }
    return GRPC_CODE_COUNT + i;
}

const char *stats_status_name(size_t status)
{
    return status < GRPC_CODE_COUNT ? grpc_code_name((enum grpc_code)status)
                                    : http_statuses[status - GRPC_CODE_COUNT].name;
}

void stats_count_request(struct stats *stats, size_t caller, size_t route, size_t status)
{
    struct request_counts *counts = stats->by_caller[caller];
    if (counts == NULL) {
        counts = mem_alloc(sizeof *counts);
        stats->by_caller[caller] = counts;
    }
    counter_add(&counts->by_route[route][status], 1);
}

void stats_count_duration(struct stats *stats, size_t route, nanos duration)
{
    histogram_observe(&stats->durations[route], &duration_metric, clock_seconds(duration));
}

void stats_count_answer(struct stats *stats, enum cache_state state, nanos age, nanos now)
{
    counter_add(&stats->answers[state], 1);
    nanos minute = now / MINUTE;
    size_t slot = (size_t)(minute % 2);
    if (stats->oldest[slot].minute != minute || age > stats->oldest[slot].age) {
        atomic_store_explicit(&stats->oldest[slot].age, age, memory_order_relaxed);
        atomic_store_explicit(&stats->oldest[slot].minute, minute, memory_order_release);
    }
}

void stats_free(struct stats *stats)
{
    for (size_t i = 0; i < STATS_CALLERS_MAX; i++) {
        free(stats->by_caller[i]);
    }
}

static const struct stats *stats_of(const struct api *api, size_t worker)
{
    return &((const struct api_worker *)api->workers[worker])->stats;
}

struct answer_totals api_answer_totals(const struct api *api, nanos now)
{
    struct answer_totals totals = {0};
    for (size_t i = 0; i < api->worker_count; i++) {
        const struct stats *stats = stats_of(api, i);
        for (size_t state = 0; state < CACHE_STATE_COUNT; state++) {
            totals.by_state[state] += counter_get(&stats->answers[state]);
        }
        for (size_t slot = 0; slot < ARRAY_LEN(stats->oldest); slot++) {
            if (stats->oldest[slot].minute >= now / MINUTE - 1) {
                nanos age = stats->oldest[slot].age;
                totals.oldest_age = MAX(totals.oldest_age, age);
            }
        }
    }
    return totals;
}

static void write_requests(const struct api *api, size_t caller, size_t route, struct buf *out)
{
    uint64_t sums[STATUS_COUNT] = {0};
    for (size_t i = 0; i < api->worker_count; i++) {
        const struct request_counts *counts = stats_of(api, i)->by_caller[caller];
        for (size_t status = 0; counts != NULL && status < STATUS_COUNT; status++) {
            sums[status] += counter_get(&counts->by_route[route][status]);
        }
    }
    for (size_t status = 0; status < STATUS_COUNT; status++) {
        if (sums[status] > 0) {
            metrics_value(out, &requests_metric,
                          LABELS({"route", api->routes[route].route->name},
                                 {"status", stats_status_name(status)},
                                 {"caller", api->caller_names[caller]}),
                          (double)sums[status]);
        }
    }
}

void api_write_request_metrics(const struct api *api, struct buf *out)
{
    metrics_header(out, &requests_metric);
    for (size_t caller = 0; caller < api->caller_count; caller++) {
        for (size_t route = 0; route <= api->route_count; route++) {
            write_requests(api, caller, route, out);
        }
    }
    metrics_header(out, &duration_metric);
    for (size_t route = 0; route <= api->route_count; route++) {
        struct histogram total = {0};
        for (size_t i = 0; i < api->worker_count; i++) {
            histogram_merge(&total, &stats_of(api, i)->durations[route]);
        }
        if (total.sum > 0) {
            metrics_histogram(out, &duration_metric,
                              LABELS({"route", api->routes[route].route->name}), &total);
        }
    }
}
