/*
 * A server worker is one server's part on one loop: the connections there, each a server connection
 * between a socket and the protocol code. All of it belongs to that loop's thread, but for the
 * calls marked below.
 */
#ifndef SERVE_SERVER_WORKER_H
#define SERVE_SERVER_WORKER_H

#include <stdatomic.h>

#include "http/connection.h"
#include "serve/server.h"
#include "serve/tls_session.h"

/* One read a turn, so that a busy connection cannot starve the others. */
#define READ_MAX (32 * KIB)

/* What a server's server workers share. Only the counts change. */
struct server_shared {
    const char *name;
    struct server_limits limits;
    struct server_worker **items;
    size_t count;
    atomic_size_t connections, buffered_bytes;
};

struct server_worker {
    struct server_shared *all;
    uv_loop_t *loop;
    struct message_queue *queue;
    struct http_service *service;
    struct server_connection *connections; /* the one that has been silent longest is first */
    struct server_connection *awake;       /* those with something to send */
    uv_prepare_t before_poll;
    size_t held;
    bool is_over_budget;
    nanos next_tls_log, next_trim;
    atomic_bool is_asked_to_shed;
    struct message shed;
    /* Posted to `owner` once the server worker is shutting down and empty. */
    struct message *stopped;
    struct message_queue *owner;
    char input[READ_MAX];
    char plain[TLS_RECORD_MAX];
};

struct server_connection {
    struct message arrival;
    struct server_worker *worker;
    struct server_connection *prev, *next;
    struct server_connection *awake_prev,
        *awake_next; /* awake_prev is NULL unless it is in that list */
    int fd, events;
    uv_poll_t poll;
    struct timer *timer;
    nanos timer_due;
    struct tls_session *tls;      /* or NULL */
    size_t encrypted;             /* bytes of output whose records are on their way */
    struct http_connection *http; /* NULL once all that is left is to close gently */
    nanos linger_until, linger_limit;
    struct http_peer peer;
    size_t held, stalled; /* as in struct http_status */
    enum http_use use;
};

/* server_worker.c */
NEVER_NULL struct server_worker *server_worker_new(struct server_shared *all, uv_loop_t *loop,
                                                   struct message_queue *queue,
                                                   const struct http_handler *handler,
                                                   void *context);
void server_worker_free(struct server_worker *worker);
/* From any thread: hands over an accepted socket, and its session if it has one. */
void server_worker_give(struct server_worker *worker, int fd, struct tls_session *tls,
                        const struct http_peer *peer);
/* Closes the connection that has least to lose, and of those the quietest. Never one in a call. */
bool server_worker_evict(struct server_worker *worker);
void server_worker_shutdown(struct server_worker *worker, struct message_queue *owner,
                            struct message *stopped);
size_t server_worker_cut(struct server_worker *worker); /* gives how many it closed */
/* For a server connection to report what it holds, and that it is closing. */
void server_worker_weigh(struct server_connection *connection, size_t held);
void server_worker_forget(struct server_connection *connection);
/* Sheds load if weighing found the server over its budget. It may close any server connection. */
void server_worker_keep_to_budget(struct server_worker *worker);

/* server_connection.c */
MUST_CHECK bool server_connection_open(
    struct server_connection *connection); /* on failure, nothing is left of it */
/* Sends what there is to send, and sets what to wait for. It may close the server connection. */
void server_connection_settle(struct server_connection *connection);
void server_connection_close(struct server_connection *connection);

#endif
