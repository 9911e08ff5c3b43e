/*
 * Serves one handler as an RPC and as its JSON twin. The worker decodes the request, the handler
 * runs on the main thread, and the worker sends the answer.
 * An HTTP path may end in "{field}", which sets that string field of the request.
 */
#ifndef API_UNARY_H
#define API_UNARY_H

#include "api/route.h"
#include "api/shared_field.h"
#include "base/arena.h"
#include "cache/failure.h"

/* It is the handler's, on the main thread, until the handler ends it. */
struct unary_call {
    const void *request;
    void *context;          /* of the route's table */
    const char *caller;     /* the key's name */
    bool is_admin;          /* also when the proxy has no keys */
    bool is_reader;         /* its key may change nothing */
    _Atomic bool has_ended; /* the caller has hung up, or its deadline has passed */
    struct arena arena;     /* holds the request, and is free for the handler's use */
};

void serve_unary(struct call *call, struct slice body);
/* The fields of a route, as in SERVE_UNARY(drain_request, handle_drain). */
#define SERVE_UNARY(type, handler)                                                                 \
    .serve = serve_unary, .request_type = &scoring__v1__##type##__descriptor, .handle = (handler)

/*
 * The handler ends each call with one of these, now or later, even if the caller has hung up, and
 * at the latest before workers_free. They copy what they are given.
 */
void unary_respond(struct unary_call *call, const ProtobufCMessage *response);
/* `response` lacks the field `shared`. */
void unary_respond_shared(struct unary_call *call, const ProtobufCMessage *response,
                          struct shared_field *shared);
void unary_fail(struct unary_call *call, struct failure failure);
/* For a long `detail`. Over HTTP, the field of `response` with this name stands beside it. */
void unary_fail_with(struct unary_call *call, enum failure_kind kind, const char *detail,
                     const ProtobufCMessage *response, const char *field);

#endif
