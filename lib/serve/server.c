/* Deals accepted connections to the workers, shuts them down, and sums their metrics. */
#include "serve/server.h"

#include <sys/resource.h>

#include "base/arena.h"
#include "base/mem.h"
#include "io/timer.h"
#include "serve/listener.h"
#include "serve/server_worker.h"

/* Descriptors that callers may not take: for the loops, files, and the calls that we make. */
#define DESCRIPTORS_KEPT 512
#define DESCRIPTORS_WANTED 65536

struct server {
    struct server_shared workers;
    struct listener *listener; /* NULL once it shuts down */
    struct tls *tls;           /* or NULL */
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
    return (struct server_limits){
        .connections = descriptors_for_callers(OR_DEFAULT(asked->connections, 16384)),
        .buffered_bytes = OR_DEFAULT(asked->buffered_bytes, 24 * MIB),
        .request_timeout = OR_DEFAULT(asked->request_timeout, 10 * SECOND),
        .idle_timeout = OR_DEFAULT(asked->idle_timeout, 5 * MINUTE),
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
        server_worker_ask(server->workers.items[i], WORKER_EVICT);
    }
}

static void on_stopped(struct message *message)
{
    struct server_shared *shared = CONTAINER_OF(message, struct server_worker, stopped)->shared;
    struct server *server = CONTAINER_OF(shared, struct server, workers);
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
        server_worker_ask(server->workers.items[i], WORKER_CUT);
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
    for (size_t i = 0; i < shared->count; i++) {
        shared->items[i] =
            server_worker_new(shared, workers != NULL ? workers_loop(workers, i) : loop,
                              workers != NULL ? workers_message_queue(workers, i) : shared->queue,
                              options->handler, options->contexts[i]);
        shared->items[i]->stopped.deliver = on_stopped;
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
    server->workers.queue = queue;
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
    return server;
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
        server_worker_ask(server->workers.items[i], WORKER_SHUT_DOWN);
    }
}

void server_free(struct server *server)
{
    if (server == NULL) {
        return;
    }
    listener_free(server->listener);
    message_queue_free(server->workers.queue);
    for (size_t i = 0; i < server->workers.count; i++) {
        server_worker_free(server->workers.items[i]);
    }
    timer_free(server->shutdown_timer);
    free(server->workers.items);
    free(server);
}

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

void server_write_metrics(struct buf *out, const char *prefix, struct server *const *servers,
                          size_t count)
{
    AUTO_ARENA struct arena names = {0};
    struct buf texts[4] = {0}; /* the series of each metric must stand together */
    struct metric open =
        metrics_start_gauge(&texts[0], arena_format(&names, "%s_open_connections", prefix),
                            "Connections that are open.");
    struct metric accepted = metrics_start_counter(
        &texts[1], arena_format(&names, "%s_connections_total", prefix), "Connections accepted.");
    struct metric buffered =
        metrics_start_gauge(&texts[2], arena_format(&names, "%s_buffered_bytes", prefix),
                            "Memory held for unfinished requests and unsent answers.");
    struct metric hits = metrics_start_counter(
        &texts[3], arena_format(&names, "%s_limit_hits_total", prefix),
        "Requests refused and connections closed, by the limit or rule that they broke.");
    for (size_t i = 0; i < count; i++) {
        if (servers[i] != NULL) {
            const struct server_shared *shared = &servers[i]->workers;
            const struct label *labels = LABELS({"listener", shared->name});
            metrics_value(&texts[0], &open, labels, (double)atomic_load(&shared->connections));
            metrics_value(&texts[1], &accepted, labels, (double)servers[i]->accepted);
            metrics_value(&texts[2], &buffered, labels,
                          (double)atomic_load(&shared->buffered_bytes));
            write_limit_hits(&texts[3], &hits, shared);
        }
    }
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        buf_add_slice(out, buf_slice(&texts[i]));
        buf_free(&texts[i]);
    }
}
