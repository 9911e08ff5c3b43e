/*
 * Private: one server's connections on one loop. All of it belongs to that loop's thread, except
 * where marked.
 */
#ifndef SERVE_SERVER_WORKER_H
#define SERVE_SERVER_WORKER_H

#include <stdatomic.h>

#include "http/connection.h"
#include "serve/server.h"
#include "serve/tls_session.h"

/* One read a turn, so that a busy connection cannot starve the others. */
#define READ_MAX (32 * KIB)

/* What a server's workers share. Only the counts change. */
struct server_shared {
    const char *name;
    struct server_limits limits;
    struct message_queue *queue; /* of the loop that accepts */
    struct server_worker **items;
    size_t count;
    atomic_size_t connections, buffered_bytes;
};

enum worker_task {
    WORKER_FREE_MEMORY,
    WORKER_EVICT, /* close an idle connection, to free a descriptor */
    WORKER_SHUT_DOWN,
    WORKER_CUT, /* close the connections that a shutdown has left */
    WORKER_TASK_COUNT
};

struct worker_request {
    struct message message;
    struct server_worker *worker;
    void (*run)(struct server_worker *worker);
    atomic_bool is_posted;
};

struct server_worker {
    struct server_shared *shared;
    uv_loop_t *loop;
    struct message_queue *queue;
    struct http_service *service;
    struct server_connection *connections; /* the one that has been silent longest is first */
    struct server_connection *unflushed;   /* those with something to send */
    uv_prepare_t before_poll;
    size_t held;
    bool is_over_budget;
    /* Frees memory if is_over_budget. It may close any connection. */
    void (*enforce_budget)(struct server_worker *worker);
    nanos next_tls_log, next_trim;
    struct worker_request requests[WORKER_TASK_COUNT];
    bool is_stopping;
    struct message
        stopped; /* posted to the server once a shutdown has closed the last connection */

    char input[READ_MAX];
    char plain[TLS_RECORD_MAX];
};

struct server_connection {
    struct message arrival;
    struct server_worker *worker;
    struct server_connection *prev, *next;
    struct server_connection *unflushed_prev, *unflushed_next; /* prev is NULL unless queued */
    int fd, events;
    uv_poll_t poll;
    struct timer *timer;
    nanos timer_due;
    struct tls_session *tls;      /* or NULL */
    size_t encrypted;             /* bytes of output whose records are on their way */
    struct http_connection *http; /* NULL once all that is left is to close gently */
    nanos linger_until, linger_limit;
    struct http_peer peer;
    size_t held, stalled, neglected; /* as in struct http_status */
    enum http_use use;
};

/* server_worker.c */
NEVER_NULL struct server_worker *server_worker_new(struct server_shared *shared, uv_loop_t *loop,
                                                   struct message_queue *queue,
                                                   const struct http_handler *handler,
                                                   void *context);
void server_worker_free(struct server_worker *worker);
/* From any thread: hands over an accepted socket, and its session if it has one. */
void server_worker_add(struct server_worker *worker, int fd, struct tls_session *tls,
                       const struct http_peer *peer);
/* From any thread. Asking again before the task has begun changes nothing. */
void server_worker_ask(struct server_worker *worker, enum worker_task task);

/* server_connection.c */
/* On failure, it has freed the connection. */
MUST_CHECK bool server_connection_open(struct server_connection *connection);
/* Sends what there is to send, and sets what to wait for. It may close the connection. */
void server_connection_flush(struct server_connection *connection);
/* Adds a connection to its worker's `unflushed` list; flush_next takes the first one off it. */
void server_connection_queue_flush(void *owner);
void server_connection_flush_next(struct server_worker *worker);
void server_connection_close(struct server_connection *connection);
void server_worker_report_if_stopped(struct server_worker *worker);

#endif
