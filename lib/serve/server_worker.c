/* Keeps one worker's connections within the server's limits on their number and memory. */
#include "serve/server_worker.h"

#include <malloc.h>
#include <utlist.h>

#include "base/log.h"
#include "base/mem.h"
#include "io/loop.h"

/* How far down the list to look for a connection to evict. */
#define EVICTION_SEARCH_MAX 256
#define TRIM_INTERVAL (100 * MILLISECOND)

/* Only a worker that holds more than its share of the budget has to free memory. */
static bool must_free_memory(const struct server_worker *worker, size_t target)
{
    return atomic_load(&worker->shared->buffered_bytes) > target &&
           worker->held > target / worker->shared->count;
}

/*
 * Ranks connections to close. Bytes that wait for our handler, not the caller, count 1/32. Neglect
 * counts too, since a watcher that is reading can hold more than those that have stopped.
 */
static size_t memory_cost(const struct server_connection *connection)
{
    return connection->neglected + connection->stalled +
           (connection->held - connection->stalled + 31) / 32;
}

/* Without a trim, glibc keeps each thread's peak memory for that thread. */
static void return_memory(struct server_worker *worker)
{
    nanos now = clock_now();
    if (now >= worker->next_trim) {
        worker->next_trim = now + TRIM_INTERVAL;
#ifdef __GLIBC__
        malloc_trim(0);
#endif
    }
}

/* Takes the connections that hold most first, which spares callers with ordinary requests. */
static void free_memory(struct server_worker *worker)
{
    size_t budget = worker->shared->limits.buffered_bytes;
    /* Aim below the budget, or the next byte would exceed it again. */
    size_t target = budget - budget / 16;
    while (must_free_memory(worker, target)) {
        size_t most = 0;
        struct server_connection *connection = NULL;
        struct server_connection *next = NULL;
        DL_FOREACH (worker->connections, connection) {
            most = MAX(most, memory_cost(connection));
        }
        DL_FOREACH_SAFE (worker->connections, connection, next) {
            if (memory_cost(connection) >= most - most / 4 && must_free_memory(worker, target)) {
                http_connection_free_memory(connection->http);
                server_connection_flush(connection);
            }
        }
        return_memory(worker);
    }
}

static void enforce_budget(struct server_worker *worker)
{
    struct server_shared *shared = worker->shared;
    if (!worker->is_over_budget) {
        return;
    }
    free_memory(worker);
    worker->is_over_budget = false;
    if (atomic_load(&shared->buffered_bytes) <= shared->limits.buffered_bytes) {
        return;
    }
    for (size_t i = 0; i < shared->count; i++) {
        if (shared->items[i] != worker) {
            server_worker_ask(shared->items[i], WORKER_FREE_MEMORY);
        }
    }
}

/* Answers given outside a read are sent here, with one write for each connection. */
static void before_poll(uv_prepare_t *prepare)
{
    struct server_worker *worker = prepare->data;
    enforce_budget(worker);
    while (worker->unflushed != NULL) {
        server_connection_flush_next(worker);
        enforce_budget(worker);
    }
}

/* Closes the longest idle connection, or else one with only streams; never one in a call. */
static bool evict(struct server_worker *worker)
{
    struct server_connection *chosen = NULL;
    for (size_t i = 0; i < EVICTION_SEARCH_MAX && worker->connections != NULL; i++) {
        struct server_connection *connection = worker->connections;
        if (connection->use < (chosen != NULL ? chosen->use : HTTP_USE_CALL)) {
            chosen = connection;
        }
        if (connection->use == HTTP_USE_NONE) {
            break;
        }
        /* Out of the way of the next search. */
        DL_DELETE(worker->connections, connection);
        DL_APPEND(worker->connections, connection);
    }
    if (chosen != NULL) {
        server_connection_close(chosen);
    }
    return chosen != NULL;
}

static void on_arrival(struct message *message)
{
    struct server_connection *connection = CONTAINER_OF(message, struct server_connection, arrival);
    struct server_worker *worker = connection->worker;
    bool has_room =
        atomic_fetch_add(&worker->shared->connections, 1) < worker->shared->limits.connections;
    if (!has_room) {
        counter_add(http_service_hits(worker->service, HTTP_LIMIT_CONNECTIONS), 1);
        has_room = evict(worker);
    }
    if (!server_connection_open(connection)) {
        atomic_fetch_sub(&worker->shared->connections, 1);
        return;
    }
    DL_APPEND(worker->connections, connection);
    if (has_room) {
        server_connection_flush(connection);
    } else {
        server_connection_close(connection);
    }
}

void server_worker_add(struct server_worker *worker, int fd, struct tls_session *tls,
                       const struct http_peer *peer)
{
    struct server_connection *connection = mem_alloc(sizeof *connection);
    connection->arrival.deliver = on_arrival;
    connection->worker = worker;
    connection->fd = fd;
    connection->tls = tls;
    connection->peer = *peer;
    message_queue_post(worker->queue, &connection->arrival);
}

static void free_descriptor(struct server_worker *worker)
{
    if (evict(worker)) {
        counter_add(http_service_hits(worker->service, HTTP_LIMIT_CONNECTIONS), 1);
    }
}

static void shut_down(struct server_worker *worker)
{
    worker->is_stopping = true;
    nanos now = clock_now();
    struct server_connection *connection = NULL;
    DL_FOREACH (worker->connections, connection) {
        if (connection->http != NULL) {
            http_connection_shutdown(connection->http, now);
            server_connection_queue_flush(connection);
        }
    }
    server_worker_report_if_stopped(worker);
}

static size_t close_all(struct server_worker *worker)
{
    size_t count = 0;
    for (; worker->connections != NULL; count++) {
        server_connection_close(worker->connections);
    }
    return count;
}

static void cut(struct server_worker *worker)
{
    size_t count = close_all(worker);
    if (count > 0) {
        log_warn("cut the connections that did not drain in time",
                 LOG_TEXT("name", worker->shared->name), LOG_INT("connections", count));
    }
}

static void on_request(struct message *message)
{
    struct worker_request *request = CONTAINER_OF(message, struct worker_request, message);
    atomic_store(&request->is_posted, false);
    request->run(request->worker);
}

void server_worker_ask(struct server_worker *worker, enum worker_task task)
{
    if (!atomic_exchange(&worker->requests[task].is_posted, true)) {
        message_queue_post(worker->queue, &worker->requests[task].message);
    }
}

struct server_worker *server_worker_new(struct server_shared *shared, uv_loop_t *loop,
                                        struct message_queue *queue,
                                        const struct http_handler *handler, void *context)
{
    static void (*const tasks[])(struct server_worker *) = {[WORKER_FREE_MEMORY] = free_memory,
                                                            [WORKER_EVICT] = free_descriptor,
                                                            [WORKER_SHUT_DOWN] = shut_down,
                                                            [WORKER_CUT] = cut};
    struct server_worker *worker = mem_alloc(sizeof *worker);
    worker->shared = shared;
    worker->loop = loop;
    worker->queue = queue;
    worker->enforce_budget = enforce_budget;
    for (size_t i = 0; i < WORKER_TASK_COUNT; i++) {
        worker->requests[i] = (struct worker_request){
            .message.deliver = on_request, .worker = worker, .run = tasks[i]};
    }
    worker->service = http_service_new(&(struct http_service_options){
        .handler = handler,
        .context = context,
        .request_timeout = shared->limits.request_timeout,
        .idle_timeout = shared->limits.idle_timeout,
        .burst_max = shared->limits.buffered_bytes,
        .wake = server_connection_queue_flush,
    });
    uv_prepare_init(loop, &worker->before_poll);
    worker->before_poll.data = worker;
    uv_prepare_start(&worker->before_poll, before_poll);
    return worker;
}

void server_worker_free(struct server_worker *worker)
{
    worker->is_stopping = false;
    close_all(worker);
    http_service_free(worker->service);
    loop_close_and_free(&worker->before_poll);
}
