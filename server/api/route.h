/*
 * The types of a route and of a call to it. An HTTP route or an RPC is one row in a table. By the
 * time its `serve` runs, the key is checked and the body read; when its exchange ends, it is
 * counted and logged.
 */
#ifndef API_ROUTE_H
#define API_ROUTE_H

#include <protobuf-c/protobuf-c.h>
#include <sys/queue.h>

#include "http/exchange.h"

#define ROUTE_BODY_MAX MIB

enum route_access {
    ROUTE_KEYED,
    ROUTE_WRITE, /* any key but a read key */
    ROUTE_ADMIN,
    ROUTE_OPEN, /* needs no key, and so may send only a small body */
};

/* One request. It lives as long as its exchange, on that worker's thread. */
struct call {
    struct http_exchange *exchange;
    const struct http_request *request;
    const struct route *route;
    size_t route_index; /* in the statistics */
    struct caller *caller;
    bool is_admin;  /* its key is an admin key, or the proxy has no keys */
    bool is_reader; /* its key may change nothing */
    struct api_worker *worker;
    void *context;           /* of the route's table */
    const char *cache_state; /* for the access log; or NULL */
    /*
     * A route that leaves the exchange open when `serve` returns keeps its state in `pending`.
     * `release` runs when the exchange ends, however it does; nothing may touch the call
     * afterwards.
     */
    void *pending;
    void (*release)(struct call *call);
    void (*resume)(struct call *call);    /* or NULL; grpc_can_send would now give true */
    void (*send_last)(struct call *call); /* or NULL; sends a last message at shutdown */
    /* These are given up when the exchange ends, with no help from the route. */
    struct pending_result *pending_result; /* the route sets it, and clears it on delivery */
    struct call_step *step;                /* from call_defer */
    size_t held_bytes;                     /* from call_hold */
    bool is_keyed_stream;
    LIST_ENTRY(call) link; /* among its worker's keyed streams */
};

struct unary_call;

struct route {
    const char *name;   /* the `route` label in metrics and logs */
    const char *method; /* NULL for an RPC */
    const char *path;   /* for an RPC, "/package.Service/Method" */
    enum route_access access;
    bool offers_clusters; /* so it is refused until the drains have been read */
    bool takes_stream;    /* `serve` runs for each message of the request stream */
    bool is_endless;      /* ended when the proxy shuts down, or when the caller's key is revoked */
    /* On any worker. It ends the exchange, now or later. `body` is valid during the call only. */
    void (*serve)(struct call *call, struct slice body);
    /* For serve_unary: see unary.h. */
    const ProtobufCMessageDescriptor *request_type;
    void (*handle)(void *context, struct unary_call *call);
};

struct route_table {
    const struct route *routes; /* ends with one that has no name */
    void *context;
};

#endif
