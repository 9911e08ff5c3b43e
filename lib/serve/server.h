/*
 * One port that serves HTTP/1.1, HTTP/2 and gRPC to a handler. The loop given to server_new accepts
 * the connections, and every function here belongs to its thread.
 */
#ifndef SERVE_SERVER_H
#define SERVE_SERVER_H

#include <uv.h>

#include "base/address.h"
#include "base/buf.h"
#include "http/exchange.h"
#include "serve/tls.h"
#include "serve/workers.h"

/* A zero stands for the default, which server.c gives. */
struct server_limits {
    size_t connections;
    size_t buffered_bytes; /* of unfinished requests and unsent answers, on all connections */
    nanos request_timeout; /* to send a request, and to take any part of an answer */
    nanos idle_timeout;
};

struct server_options {
    const char *name; /* static; for logs and metrics */
    struct address address;
    struct tls *tls; /* or NULL; on the same loop, and must outlive the server */
    struct server_limits limits;
    const struct http_handler *handler; /* must outlive the server */
    /* They get the connections in turn. With NULL, all is done on the accepting loop. */
    struct workers *workers;
    /* The handler's context on each worker, or just one without workers. The array is copied. */
    void *const *contexts;
};

struct server;

/* Binds, and logs "listening" with the fields `name` and `address`. Call before workers_start. */
MUST_CHECK struct server *server_new(uv_loop_t *loop, const struct server_options *options,
                                     struct error *error);

/*
 * Stops accepting, tells callers to go elsewhere and finishes their calls. Connections still open
 * after `grace` are cut. Then it calls `done`, from the loop. A second call is ignored.
 */
void server_shutdown(struct server *server, nanos grace, void (*done)(void *context),
                     void *context);
/* Cuts what is open, with on_end for each exchange. Call after workers_stop. NULL is fine. */
void server_free(struct server *server);

/*
 * Writes PREFIX_open_connections, PREFIX_connections_total, PREFIX_buffered_bytes and
 * PREFIX_limit_hits_total{limit}, each with the label `listener`. NULL servers are skipped.
 */
void server_write_metrics(struct buf *out, const char *prefix, struct server *const *servers,
                          size_t count);

#endif
