#include "serve/server_worker.h"

#include <malloc.h>
#include <utlist.h>

#include "base/mem.h"

/* How far down the list to look for a connection to evict. */
#define EVICTION_SEARCH_MAX 256
#define TRIM_INTERVAL (100 * MILLISECOND)

static void wake(void *owner)
{
    struct server_connection *connection = owner;
    if (connection->awake_prev == NULL) {
        DL_APPEND2(connection->worker->awake, connection, awake_prev, awake_next);
    }
}

static void remove_from_awake(struct server_connection *connection)
{
    if (connection->awake_prev != NULL) {
        DL_DELETE2(connection->worker->awake, connection, awake_prev, awake_next);
        connection->awake_prev = NULL;
    }
}

/* A server worker that holds no more than its share leaves the shedding to those that do. */
static bool must_shed(const struct server_worker *worker, size_t target)
{
    return atomic_load(&worker->all->buffered_bytes) > target &&
           worker->held > target / worker->all->count;
}

/* Bytes that wait for us count for little: many calls at once, or many watches, are no fault. */
static size_t blame(const struct server_connection *connection)
{
    return connection->stalled + (connection->held - connection->stalled + 31) / 32;
}

/* glibc keeps what each thread frees for that thread, so each would keep the most it ever held. */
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

/* Those most to blame go first, so a caller with ordinary requests is never the one to pay. */
static void shed(struct server_worker *worker)
{
    size_t budget = worker->all->limits.buffered_bytes;
    size_t target =
        budget - budget / 16; /* below it, so that the next byte does not bring us back */
    while (must_shed(worker, target)) {
        size_t most = 0;
        struct server_connection *connection = NULL;
        struct server_connection *next = NULL;
        DL_FOREACH(worker->connections, connection)
        {
            most = MAX(most, blame(connection));
        }
        DL_FOREACH_SAFE(worker->connections, connection, next)
        {
            if (blame(connection) >= most - most / 4 && must_shed(worker, target)) {
                http_connection_shed(connection->http);
                server_connection_settle(connection);
            }
        }
        return_memory(worker);
    }
}

static void on_asked_to_shed(struct message *message)
{
    struct server_worker *worker = CONTAINER_OF(message, struct server_worker, shed);
    atomic_store(&worker->is_asked_to_shed, false);
    shed(worker);
}

void server_worker_weigh(struct server_connection *connection, size_t held)
{
    struct server_worker *worker = connection->worker;
    if (held == connection->held) {
        return;
    }
    size_t change = held - connection->held; /* it wraps for a fall, and wraps back when added */
    size_t total = atomic_fetch_add(&worker->all->buffered_bytes, change) + change;
    worker->is_over_budget |= held > connection->held && total > worker->all->limits.buffered_bytes;
    worker->held += change;
    connection->held = held;
}

void server_worker_keep_to_budget(struct server_worker *worker)
{
    struct server_shared *all = worker->all;
    if (!worker->is_over_budget) {
        return;
    }
    shed(worker);
    worker->is_over_budget = false;
    if (atomic_load(&all->buffered_bytes) <= all->limits.buffered_bytes) {
        return;
    }
    for (size_t i = 0; i < all->count; i++) {
        struct server_worker *other = all->items[i];
        if (other != worker && !atomic_exchange(&other->is_asked_to_shed, true)) {
            message_queue_post(other->queue, &other->shed);
        }
    }
}

/* Answers given outside a read are sent here, with one write for each connection. */
static void before_poll(uv_prepare_t *prepare)
{
    struct server_worker *worker = prepare->data;
    server_worker_keep_to_budget(worker);
    while (worker->awake != NULL) {
        struct server_connection *connection = worker->awake;
        remove_from_awake(connection);
        server_connection_settle(connection);
        server_worker_keep_to_budget(worker);
    }
}

struct server_worker *server_worker_new(struct server_shared *all, uv_loop_t *loop,
                                        struct message_queue *queue,
                                        const struct http_handler *handler, void *context)
{
    struct server_worker *worker = mem_alloc(sizeof *worker);
    worker->all = all;
    worker->loop = loop;
    worker->queue = queue;
    worker->shed.deliver = on_asked_to_shed;
    worker->service = http_service_new(&(struct http_service_options){
        .handler = handler,
        .context = context,
        .request_timeout = all->limits.request_timeout,
        .idle_timeout = all->limits.idle_timeout,
        .burst_max = all->limits.buffered_bytes,
        .wake = wake,
    });
    uv_prepare_init(loop, &worker->before_poll);
    worker->before_poll.data = worker;
    uv_prepare_start(&worker->before_poll, before_poll);
    return worker;
}

static void on_closed(uv_handle_t *prepare)
{
    free(prepare->data);
}

void server_worker_free(struct server_worker *worker)
{
    worker->stopped = NULL;
    server_worker_cut(worker);
    http_service_free(worker->service);
    uv_close((uv_handle_t *)&worker->before_poll, on_closed);
}

bool server_worker_evict(struct server_worker *worker)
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
        atomic_fetch_add(&worker->all->connections, 1) < worker->all->limits.connections;
    if (!has_room) {
        counter_add(http_service_hits(worker->service, HTTP_LIMIT_CONNECTIONS), 1);
        has_room = server_worker_evict(worker);
    }
    if (!server_connection_open(connection)) {
        atomic_fetch_sub(&worker->all->connections, 1);
        return;
    }
    DL_APPEND(worker->connections, connection);
    if (has_room) {
        server_connection_settle(connection);
    } else {
        server_connection_close(connection);
    }
}

void server_worker_give(struct server_worker *worker, int fd, struct tls_session *tls,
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

static void report_if_stopped(struct server_worker *worker)
{
    if (worker->stopped != NULL && worker->connections == NULL) {
        message_queue_post(worker->owner, worker->stopped);
        worker->stopped = NULL;
    }
}

void server_worker_forget(struct server_connection *connection)
{
    struct server_worker *worker = connection->worker;
    server_worker_weigh(connection, 0);
    remove_from_awake(connection);
    DL_DELETE(worker->connections, connection);
    atomic_fetch_sub(&worker->all->connections, 1);
    report_if_stopped(worker);
}

void server_worker_shutdown(struct server_worker *worker, struct message_queue *owner,
                            struct message *stopped)
{
    worker->owner = owner;
    worker->stopped = stopped;
    nanos now = clock_now();
    struct server_connection *connection = NULL;
    DL_FOREACH(worker->connections, connection)
    {
        if (connection->http != NULL) {
            http_connection_shutdown(connection->http, now);
            wake(connection);
        }
    }
    report_if_stopped(worker);
}

size_t server_worker_cut(struct server_worker *worker)
{
    size_t count = 0;
    for (; worker->connections != NULL; count++) {
        server_connection_close(worker->connections);
    }
    return count;
}
