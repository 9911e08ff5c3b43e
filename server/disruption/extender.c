#include "disruption/extender.h"

#include "api/call.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/metrics.h"
#include "disruption/routes.h"
#include "disruption/shared_offers.h"
#include "io/timer.h"
#include "state/state.h"

#define BODY_MAX (16 * MIB)
/* Room for one request of the largest size, and its answer. */
#define BUFFERED_MAX (34 * MIB)
/* For the calls that wait. One call may take more, if it is alone. */
#define WAITING_BYTES_MAX (8 * MIB)
/* The extra second is for another replica's clock. kube-scheduler gives up after 5 s. */
#define SETTLE_WAIT_MAX (OFFER_SETTLE + SECOND)
#define SETTLE_POLL (200 * MILLISECOND)
#define CONNECTIONS_MAX 256
#define LOG_INTERVAL (10 * SECOND)

static const struct verb {
    const char *path;
    enum preemption_protocol protocol;
} verbs[] = {
    {"/volcano/preemptable", PREEMPTION_VOLCANO},
    {"/volcano/reclaimable", PREEMPTION_VOLCANO},
    {"/kube-scheduler/preempt", PREEMPTION_KUBE_SCHEDULER},
};

struct extender {
    struct budget_store *store;
    struct workers *workers;
    struct server *server;
    /* Its thread alone writes these. */
    struct kube_client *client; /* NULL unless the offers are shared */
    struct shared_offers *offers;
    size_t waiting_bytes;
    struct counter answered[ARRAY_LEN(verbs)], failed[ARRAY_LEN(verbs)];
    nanos quiet_until;
};

/* An exchange's state. */
struct extender_call {
    const struct verb *verb; /* once that is known */
    struct extender *extender;
    struct http_exchange *exchange;
    struct offer_request request;
    struct timer *timer; /* once it has had to wait for offers to settle */
    char *body;          /* a copy, if it may have to wait for the store */
    size_t bytes;        /* its part of waiting_bytes */
};

static void on_head(void *context, struct http_exchange *exchange)
{
    static const struct http_field allow = {"allow", {"POST", 4}};
    const struct http_request *request = http_request(exchange);
    const struct verb *verb = NULL;
    for (size_t i = 0; i < ARRAY_LEN(verbs); i++) {
        verb = slice_is(request->path, verbs[i].path) ? &verbs[i] : verb;
    }
    if (verb == NULL || request->protocol == HTTP_PROTOCOL_GRPC) {
        exchange_fail(exchange, FAILURE_NO_ROUTE,
                      "this port serves /volcano/preemptable, /volcano/reclaimable and "
                      "/kube-scheduler/preempt",
                      0);
    } else if (!slice_is(request->method, "POST")) {
        http_fail(exchange, &(struct http_failure){405, GRPC_UNIMPLEMENTED, "use POST", &allow, 1});
    } else {
        struct extender_call *call = http_state(exchange);
        *call = (struct extender_call){.verb = verb, .extender = context, .exchange = exchange};
        http_read_body(exchange, BODY_MAX);
    }
}

static void decide(void *context)
{
    struct extender_call *call = context;
    call->request.preemption.may_wait =
        clock_now() - http_request(call->exchange)->now < SETTLE_WAIT_MAX;
    shared_offers_decide(call->extender->offers, &call->request);
}

static void answer(struct offer_request *request, enum failure_kind failure,
                   const struct error *error)
{
    struct extender_call *call = CONTAINER_OF(request, struct extender_call, request);
    struct extender *extender = call->extender;
    if (failure == FAILURE_NONE && request->preemption.must_wait) {
        if (call->timer == NULL) {
            call->timer = timer_new(workers_loop(extender->workers, 0), decide, call);
        }
        timer_start(call->timer, SETTLE_POLL);
        return;
    }
    nanos now = http_request(call->exchange)->now;
    AUTO_BUF struct buf out = {0};
    if (failure == FAILURE_NONE) {
        preemption_write(&request->preemption, extender->store, &out);
    } else if (now >= extender->quiet_until) {
        /* Both schedulers log the status and drop the body, so the cause can only be found here. */
        extender->quiet_until = now + LOG_INTERVAL;
        log_warn("refused an extender request", LOG_TEXT("route", call->verb->path),
                 LOG_TEXT("error", error->message));
    }
    disruption_respond(call->exchange, failure, buf_slice(&out), error);
}

static void on_body(void *context, struct http_exchange *exchange, struct slice body)
{
    struct extender *extender = context;
    struct extender_call *call = http_state(exchange);
    struct preemption *preemption = &call->request.preemption;
    preemption->protocol = call->verb->protocol;
    call->request.done = answer;
    struct error error;
    if (extender->waiting_bytes > WAITING_BYTES_MAX) {
        error_set(&error, "too many calls are waiting for the offers");
        answer(&call->request, FAILURE_HELD_BACK, &error);
        return;
    }
    if (extender->client != NULL) {
        call->body = mem_copy(body.data, body.len);
        body.data = call->body;
    }
    enum failure_kind failure = preemption_read(preemption, body, &error);
    if (failure != FAILURE_NONE) {
        answer(&call->request, failure, &error);
        return;
    }
    call->bytes = body.len + preemption->arena.size;
    extender->waiting_bytes += call->bytes;
    decide(call);
}

static void on_end(void *context, struct http_exchange *exchange,
                   const struct http_outcome *outcome)
{
    struct extender *extender = context;
    struct extender_call *call = http_state(exchange);
    if (call->verb != NULL) {
        struct counter *counters = outcome->status == 200 ? extender->answered : extender->failed;
        counter_add(&counters[call->verb - verbs], 1);
        timer_free(call->timer);
        shared_offers_cancel(extender->offers, &call->request);
        preemption_free(&call->request.preemption);
        extender->waiting_bytes -= call->bytes;
        free(call->body);
    }
}

static const struct http_handler handler = {
    .state_size = sizeof(struct extender_call),
    .on_head = on_head,
    .on_body = on_body,
    .on_end = on_end,
};

static bool open_offers(struct extender *extender, const struct extender_options *options,
                        struct error *error)
{
    struct store *store = NULL;
    struct slice location = slice_of(options->state);
    if (slice_skip(&location, "configmap:")) {
        extender->client =
            kube_client_new(workers_loop(extender->workers, 0), options->kube, error);
        if (extender->client == NULL) {
            return false;
        }
        store = state_store_beside(extender->client, options->state, "offers.json");
    }
    extender->offers = shared_offers_new(extender->store, store);
    return true;
}

struct extender *extender_new(uv_loop_t *loop, const struct extender_options *options,
                              struct error *error)
{
    struct extender *extender = mem_alloc(sizeof *extender);
    extender->store = options->store;
    extender->workers = workers_new(loop, 1, error);
    struct server_options server = {
        .name = "extender",
        .limits = *options->limits,
        .handler = &handler,
        .workers = extender->workers,
        .contexts = (void *const[]){extender},
    };
    server.limits.connections = CONNECTIONS_MAX;
    server.limits.buffered_bytes = BUFFERED_MAX;
    if (extender->workers != NULL && address_parse(options->address, &server.address, error) &&
        open_offers(extender, options, error)) {
        extender->server = server_new(loop, &server, error);
    }
    if (extender->server == NULL || !workers_start(extender->workers, error)) {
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
    shared_offers_free(extender->offers);
    kube_client_free(extender->client);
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
