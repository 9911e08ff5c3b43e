/* Deals accepted connections to the workers, shuts them down, and sums their metrics. */
#include "serve/server.h"

#include <sys/resource.h>

#include "base/log.h"
#include "base/mem.h"
#include "io/timer.h"
#include "serve/listener.h"
#include "serve/server_worker.h"

/* Descriptors that callers may not take: for the loops, files, and the calls that we make. */
#define DESCRIPTORS_KEPT 512
#define DESCRIPTORS_WANTED 65536

static const struct server_limits default_limits = {
    .connections = 16384,
    .buffered_bytes = 24 * MIB,
    .request_timeout = 10 * SECOND,
    .idle_timeout = 5 * MINUTE,
};

/* The messages between a server and one of its workers. */
struct worker_messages {
    struct server *server;
    struct server_worker *worker;
    struct message shutdown, stopped, close_all, evict;
    atomic_bool is_evicting;
};

struct server {
    struct server_shared workers;
    struct worker_messages *messages;
    struct message_queue *queue;
    struct listener *listener; /* NULL once it shuts down */
    struct tls *tls;           /* or NULL */
    uint16_t port;
    uint64_t accepted;
    size_t still_shutting_down;
    struct timer *shutdown_timer;
    void (*done)(void *context);
    void *done_context;
};

/* The soft limit is often 1024 only for the sake of select(), which nothing here uses. */
static size_t descriptors_for_callers(size_t wanted)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) {
        return wanted;
    }
    struct rlimit raised = limit;
    raised.rlim_cur = MIN(limit.rlim_max, MAX(wanted + DESCRIPTORS_KEPT, DESCRIPTORS_WANTED));
    if (raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0) {
        limit = raised;
    }
    return MIN(wanted, limit.rlim_cur - MIN(limit.rlim_cur / 2, DESCRIPTORS_KEPT));
}

static struct server_limits limits_with_defaults(const struct server_limits *asked)
{
    const struct server_limits *usual = &default_limits;
    return (struct server_limits){
        .connections = descriptors_for_callers(asked->connections > 0 ? asked->connections
                                                                      : usual->connections),
        .buffered_bytes = asked->buffered_bytes > 0 ? asked->buffered_bytes : usual->buffered_bytes,
        .request_timeout =
            asked->request_timeout > 0 ? asked->request_timeout : usual->request_timeout,
        .idle_timeout = asked->idle_timeout > 0 ? asked->idle_timeout : usual->idle_timeout,
    };
}

static void on_connection(void *context, int fd, const struct http_peer *peer)
{
    struct server *server = context;
    struct server_worker *worker =
        server->workers.items[server->accepted++ % server->workers.count];
    server_worker_add(worker, fd, server->tls != NULL ? tls_accept(server->tls) : NULL, peer);
}

static void on_exhausted(void *context)
{
    struct server *server = context;
    for (size_t i = 0; i < server->workers.count; i++) {
        struct worker_messages *messages = &server->messages[i];
        if (!atomic_exchange(&messages->is_evicting, true)) {
            message_queue_post(messages->worker->queue, &messages->evict);
        }
    }
}

/* These three run on the worker's loop. */

static void on_evict(struct message *message)
{
    struct worker_messages *messages = CONTAINER_OF(message, struct worker_messages, evict);
    atomic_store(&messages->is_evicting, false);
    if (server_worker_evict(messages->worker)) {
        counter_add(http_service_hits(messages->worker->service, HTTP_LIMIT_CONNECTIONS), 1);
    }
}

static void on_shutdown(struct message *message)
{
    struct worker_messages *messages = CONTAINER_OF(message, struct worker_messages, shutdown);
    server_worker_shutdown(messages->worker, messages->server->queue, &messages->stopped);
}

static void on_close_all(struct message *message)
{
    struct server_worker *worker = CONTAINER_OF(message, struct worker_messages, close_all)->worker;
    size_t count = server_worker_close_all(worker);
    if (count > 0) {
        log_warn("cut the connections that did not drain in time",
                 LOG_TEXT("name", worker->shared->name), LOG_INT("connections", count));
    }
}

static void on_stopped(struct message *message)
{
    struct server *server = CONTAINER_OF(message, struct worker_messages, stopped)->server;
    /* Call `done` from the timer: it may free the server while more messages are queued. */
    if (--server->still_shutting_down == 0) {
        timer_start(server->shutdown_timer, 0);
    }
}

static void on_shutdown_timer(void *context)
{
    struct server *server = context;
    if (server->still_shutting_down == 0) {
        server->done(server->done_context);
        return;
    }
    for (size_t i = 0; i < server->workers.count; i++) {
        message_queue_post(server->messages[i].worker->queue, &server->messages[i].close_all);
    }
}

static void add_server_workers(struct server *server, uv_loop_t *loop,
                               const struct server_options *options)
{
    struct workers *workers = options->workers;
    struct server_shared *shared = &server->workers;
    shared->name = options->name;
    shared->limits = limits_with_defaults(&options->limits);
    shared->count = workers != NULL ? workers_count(workers) : 1;
    shared->items = mem_array(shared->count, sizeof *shared->items);
    server->messages = mem_array(shared->count, sizeof *server->messages);
    for (size_t i = 0; i < shared->count; i++) {
        shared->items[i] =
            server_worker_new(shared, workers != NULL ? workers_loop(workers, i) : loop,
                              workers != NULL ? workers_message_queue(workers, i) : server->queue,
                              options->handler, options->contexts[i]);
        struct worker_messages *messages = &server->messages[i];
        messages->server = server;
        messages->worker = shared->items[i];
        messages->shutdown.deliver = on_shutdown;
        messages->stopped.deliver = on_stopped;
        messages->close_all.deliver = on_close_all;
        messages->evict.deliver = on_evict;
    }
}

struct server *server_new(uv_loop_t *loop, const struct server_options *options,
                          struct error *error)
{
    struct message_queue *queue = message_queue_new(loop, error);
    if (queue == NULL) {
        return NULL;
    }
    struct server *server = mem_alloc(sizeof *server);
    server->queue = queue;
    server->shutdown_timer = timer_new(loop, on_shutdown_timer, server);
    add_server_workers(server, loop, options);
    server->tls = options->tls;
    struct listener_options listening = {
        .name = options->name,
        .address = &options->address,
        .on_connection = on_connection,
        .on_exhausted = on_exhausted,
        .context = server,
    };
    server->listener = listener_new(loop, &listening, error);
    if (server->listener == NULL) {
        server_free(server);
        return NULL;
    }
    server->port = listener_port(server->listener);
    return server;
}

uint16_t server_port(const struct server *server)
{
    return server->port;
}

void server_shutdown(struct server *server, nanos grace, void (*done)(void *context), void *context)
{
    if (server->listener == NULL) {
        return;
    }
    listener_accept_waiting(server->listener);
    listener_free(server->listener);
    server->listener = NULL;
    server->done = done;
    server->done_context = context;
    server->still_shutting_down = server->workers.count;
    timer_start(server->shutdown_timer, grace);
    for (size_t i = 0; i < server->workers.count; i++) {
        message_queue_post(server->messages[i].worker->queue, &server->messages[i].shutdown);
    }
}

void server_free(struct server *server)
{
    if (server == NULL) {
        return;
    }
    listener_free(server->listener);
    message_queue_free(server->queue);
    for (size_t i = 0; i < server->workers.count; i++) {
        server_worker_free(server->workers.items[i]);
    }
    timer_free(server->shutdown_timer);
    free(server->workers.items);
    free(server->messages);
    free(server);
}

enum server_metric {
    SERVER_METRIC_OPEN,
    SERVER_METRIC_ACCEPTED,
    SERVER_METRIC_BUFFERED,
    SERVER_METRIC_LIMIT_HITS,
    SERVER_METRIC_COUNT
};

static void write_limit_hits(struct buf *out, const struct metric *metric,
                             const struct server_shared *shared)
{
    for (enum http_limit limit = 0; limit < HTTP_LIMIT_COUNT; limit++) {
        uint64_t hits = 0;
        for (size_t i = 0; i < shared->count; i++) {
            hits += counter_get(http_service_hits(shared->items[i]->service, limit));
        }
        metrics_value(out, metric,
                      LABELS({"listener", shared->name}, {"limit", http_limit_name(limit)}),
                      (double)hits);
    }
}

static void write_metric(struct buf *out, const struct metric *metric, enum server_metric which,
                         const struct server *server)
{
    const struct server_shared *shared = &server->workers;
    if (which == SERVER_METRIC_LIMIT_HITS) {
        write_limit_hits(out, metric, shared);
        return;
    }
    const uint64_t values[] = {
        [SERVER_METRIC_OPEN] = atomic_load(&shared->connections),
        [SERVER_METRIC_ACCEPTED] = server->accepted,
        [SERVER_METRIC_BUFFERED] = atomic_load(&shared->buffered_bytes),
    };
    metrics_value(out, metric, LABELS({"listener", shared->name}), (double)values[which]);
}

void server_write_metrics(struct buf *out, const char *prefix, struct server *const *servers,
                          size_t count)
{
    static const struct metric suffixes[SERVER_METRIC_COUNT] = {
        {.name = "open_connections", .type = METRIC_GAUGE, .help = "Connections that are open."},
        {.name = "connections_total", .type = METRIC_COUNTER, .help = "Connections accepted."},
        {.name = "buffered_bytes",
         .type = METRIC_GAUGE,
         .help = "Memory held for unfinished requests and unsent answers."},
        {.name = "limit_hits_total",
         .type = METRIC_COUNTER,
         .help = "Requests refused and connections closed, by the limit or rule that they broke."},
    };
    for (enum server_metric which = 0; which < SERVER_METRIC_COUNT; which++) {
        AUTO_FREE char *name = mem_format("%s_%s", prefix, suffixes[which].name);
        struct metric metric = suffixes[which];
        metric.name = name;
        metrics_header(out, &metric);
        for (size_t i = 0; i < count; i++) {
            if (servers[i] != NULL) {
                write_metric(out, &metric, which, servers[i]);
            }
        }
    }
}
