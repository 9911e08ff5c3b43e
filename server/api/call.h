/* Helpers for serving a call: failing it, unpacking its request, and getting a ranking. */
#ifndef API_CALL_H
#define API_CALL_H

#include <protobuf-c/protobuf-c.h>

#include "api/worker.h"

/* Each ends an exchange: with a gRPC message or JSON, or with the status that `kind` has. */
void exchange_respond(struct http_exchange *exchange, struct slice body);
void exchange_fail(struct http_exchange *exchange, enum failure_kind kind, const char *message,
                   nanos retry_after);

/* Each of these three ends the call, with the status that the kind of failure has. */
void call_fail(struct call *call, const struct failure *failure);
void call_refuse(struct call *call, enum failure_kind kind, const char *message);
/* Reads a small request message into `arena`; or ends the call and gives NULL. */
MUST_CHECK void *call_unpack(struct call *call, const ProtobufCMessageDescriptor *type,
                             struct slice message, struct arena *arena);

enum grpc_code call_grpc_code(enum failure_kind kind);
int call_http_status(enum failure_kind kind);

struct trace call_trace(const struct call *call);
/* broker_get, for this caller on this worker. */
MUST_CHECK struct pending_result *call_get(struct call *call, struct slice key, nanos max_age,
                                           void (*deliver)(void *context,
                                                           struct cache_result *result),
                                           void *context, struct cache_result *result);
/* Counts an answer that is about to be sent. */
void call_count_answer(struct call *call, const struct answer *answer, enum cache_state state,
                       nanos now);

/* The worker's own buffer, emptied, for building a message that is sent at once. */
NEVER_NULL struct buf *call_scratch(struct call *call);

/* broker_hold, until the call ends. */
MUST_CHECK bool call_hold(struct call *call, size_t bytes, struct failure *failure);
/* Goes on in a later turn of the loop, unless the call ends first, so that others get in between.
 */
void call_defer(struct call *call, void (*run)(struct call *call));
/* Gives up all that the call holds, when its exchange ends. */
void call_end(struct call *call);

static inline struct broker *call_broker(const struct call *call)
{
    return call->worker->api->broker;
}

static inline bool call_is_rpc(const struct call *call)
{
    return call->request->protocol == HTTP_PROTOCOL_GRPC;
}

#endif
