#include "disruption/extender.h"

#include "base/log.h"
#include "base/mem.h"
#include "base/metrics.h"
#include "disruption/routes.h"

#define BODY_MAX (16 * MIB)
/* Room for one request of the largest size, and its answer. */
#define BUFFERED_MAX (34 * MIB)
#define CONNECTIONS_MAX 256
#define LOG_INTERVAL (10 * SECOND)

static const struct verb {
    const char *path;
    answer_function *answer;
} verbs[] = {
    {"/volcano/preemptable", answer_volcano},
    {"/volcano/reclaimable", answer_volcano},
    {"/kube-scheduler/preempt", answer_kube_scheduler},
};

struct extender {
    struct budget_store *store;
    struct workers *workers;
    struct server *server;
    /* Its thread alone writes these. */
    struct counter answered[ARRAY_LEN(verbs)], failed[ARRAY_LEN(verbs)];
    nanos quiet_until;
};

/* Each exchange's state is its verb, once that is known. */
static const struct verb **verb_of(struct http_exchange *exchange)
{
    return http_state(exchange);
}

static void on_head(void *context, struct http_exchange *exchange)
{
    (void)context;
    static const struct http_field allow = {"allow", {"POST", 4}};
    const struct http_request *request = http_request(exchange);
    const struct verb *verb = NULL;
    for (size_t i = 0; i < ARRAY_LEN(verbs); i++) {
        verb = slice_is(request->path, verbs[i].path) ? &verbs[i] : verb;
    }
    struct http_failure failure = {.code = GRPC_UNIMPLEMENTED};
    if (verb == NULL || request->protocol == HTTP_PROTOCOL_GRPC) {
        failure.status = 404;
        failure.detail = "this port serves /volcano/preemptable, /volcano/reclaimable and "
                         "/kube-scheduler/preempt";
    } else if (!slice_is(request->method, "POST")) {
        failure.status = 405;
        failure.detail = "use POST";
        failure.fields = &allow;
        failure.field_count = 1;
    } else {
        *verb_of(exchange) = verb;
        http_read_body(exchange, BODY_MAX);
        return;
    }
    http_fail(exchange, &failure);
}

static void on_body(void *context, struct http_exchange *exchange, struct slice body)
{
    struct extender *extender = context;
    const struct verb *verb = *verb_of(exchange);
    nanos now = http_request(exchange)->now;
    struct error error;
    /* Both schedulers log the status and drop the body, so the cause can only be found here. */
    if (!disruption_respond(exchange, verb->answer, extender->store, body, &error) &&
        now >= extender->quiet_until) {
        extender->quiet_until = now + LOG_INTERVAL;
        log_warn("refused an extender request", LOG_TEXT("route", verb->path),
                 LOG_TEXT("error", error.message));
    }
}

static void on_end(void *context, struct http_exchange *exchange,
                   const struct http_outcome *outcome)
{
    struct extender *extender = context;
    const struct verb *verb = *verb_of(exchange);
    if (verb != NULL) {
        struct counter *counters = outcome->status == 200 ? extender->answered : extender->failed;
        counter_add(&counters[verb - verbs], 1);
    }
}

static const struct http_handler handler = {
    .state_size = sizeof(const struct verb *),
    .on_head = on_head,
    .on_body = on_body,
    .on_end = on_end,
};

static bool start(struct extender *extender, uv_loop_t *loop, const char *address,
                  const struct server_limits *limits, struct error *error)
{
    extender->workers = workers_new(loop, 1, error);
    struct server_options options = {
        .name = "extender",
        .limits = *limits,
        .handler = &handler,
        .workers = extender->workers,
        .contexts = (void *const[]){extender},
    };
    options.limits.connections = CONNECTIONS_MAX;
    options.limits.buffered_bytes = BUFFERED_MAX;
    if (extender->workers == NULL || !address_parse(address, &options.address, error)) {
        return false;
    }
    extender->server = server_new(loop, &options, error);
    return extender->server != NULL && workers_start(extender->workers, error);
}

struct extender *extender_new(uv_loop_t *loop, const char *address,
                              const struct server_limits *limits, struct budget_store *store,
                              struct error *error)
{
    struct extender *extender = mem_alloc(sizeof *extender);
    extender->store = store;
    if (!start(extender, loop, address, limits, error)) {
        extender_free(extender);
        return NULL;
    }
    return extender;
}

void extender_free(struct extender *extender)
{
    if (extender == NULL) {
        return;
    }
    if (extender->workers != NULL) {
        workers_stop(extender->workers);
    }
    server_free(extender->server);
    workers_free(extender->workers);
    free(extender);
}

struct server *extender_server(const struct extender *extender)
{
    return extender != NULL ? extender->server : NULL;
}

bool extender_is_stuck(const struct extender *extender)
{
    return extender != NULL && workers_stuck(extender->workers) > 0;
}

void extender_write_metrics(const struct extender *extender, struct buf *out)
{
    struct metric metric =
        metrics_start_counter(out, "scoring_proxy_extender_requests_total",
                              "Calls from schedulers to the extender port, by route and result.");
    for (size_t i = 0; i < ARRAY_LEN(verbs); i++) {
        metrics_value(out, &metric, LABELS({"route", verbs[i].path}, {"result", "answered"}),
                      (double)counter_get(&extender->answered[i]));
        metrics_value(out, &metric, LABELS({"route", verbs[i].path}, {"result", "failed"}),
                      (double)counter_get(&extender->failed[i]));
    }
}
