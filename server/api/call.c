#include "api/call.h"

#include <stdio.h>

#include "ranking/unpack.h"

#define SCRATCH_KEPT_MAX (256 * KIB)
#define UNPACK_MEMORY_MAX (2 * MIB)

static const struct {
    int status;
    enum grpc_code code;
} statuses[] = {
    [FAILURE_UNAUTHENTICATED] = {401, GRPC_UNAUTHENTICATED},
    [FAILURE_FORBIDDEN] = {403, GRPC_PERMISSION_DENIED},
    [FAILURE_INVALID] = {400, GRPC_INVALID_ARGUMENT},
    [FAILURE_NO_ROUTE] = {404, GRPC_UNIMPLEMENTED},
    [FAILURE_NOT_FOUND] = {404, GRPC_NOT_FOUND},
    [FAILURE_NO_ROOM] = {409, GRPC_FAILED_PRECONDITION},
    [FAILURE_UNSUPPORTED] = {501, GRPC_UNIMPLEMENTED},
    [FAILURE_OVER_LIMIT] = {429, GRPC_RESOURCE_EXHAUSTED},
    [FAILURE_SCHEDULER] = {502, GRPC_UNAVAILABLE},
    [FAILURE_HELD_BACK] = {503, GRPC_UNAVAILABLE},
    [FAILURE_TIMEOUT] = {504, GRPC_DEADLINE_EXCEEDED},
};

enum grpc_code call_grpc_code(enum failure_kind kind)
{
    return statuses[kind].code;
}

int call_http_status(enum failure_kind kind)
{
    return statuses[kind].status;
}

void call_fail(struct call *call, const struct failure *failure)
{
    char seconds[24] = "";
    if (failure->retry_after > 0) {
        snprintf(seconds, sizeof seconds, "%lld",
                 (long long)((failure->retry_after + SECOND - 1) / SECOND));
    }
    bool needs_challenge = failure->kind == FAILURE_UNAUTHENTICATED && !call_is_rpc(call);
    const struct http_field fields[] = {
        {"retry-after", slice_of(seconds)},
        {"www-authenticate", slice_of(needs_challenge ? "APIKey" : NULL)},
    };
    http_fail(call->exchange,
              &(struct http_failure){statuses[failure->kind].status, statuses[failure->kind].code,
                                     failure->message, fields, ARRAY_LEN(fields)});
}

void call_refuse(struct call *call, enum failure_kind kind, const char *message)
{
    struct failure failure = failure_of(kind, "%s", message);
    call_fail(call, &failure);
}

void *call_unpack(struct call *call, const ProtobufCMessageDescriptor *type, struct slice message,
                  struct arena *arena)
{
    struct error error;
    void *request = unpack_message(type, message, UNPACK_MEMORY_MAX, arena, &error);
    if (request == NULL) {
        call_refuse(call, FAILURE_INVALID, error.message);
    }
    return request;
}

struct trace call_trace(const struct call *call)
{
    const struct slice *headers = call->request->headers;
    return trace_of(headers[HTTP_HEADER_REQUEST_ID], headers[HTTP_HEADER_TRACEPARENT],
                    headers[HTTP_HEADER_TRACESTATE]);
}

struct pending_result *call_get(struct call *call, struct slice key, nanos max_age,
                                void (*deliver)(void *context, struct cache_result *result),
                                void *context, struct cache_result *result)
{
    struct trace trace = call_trace(call);
    struct cache_query query = {key, &trace, &call->caller->rate_limiter, max_age};
    struct recipient recipient = {call->worker->queue, deliver, context};
    return broker_get(call_broker(call), &query, &recipient, clock_now(), result);
}

void call_count_answer(struct call *call, const struct answer *answer, enum cache_state state,
                       nanos now)
{
    call->cache_state = cache_state_name(state);
    stats_count_answer(&call->worker->stats, state, answer_age(answer, now), now);
}

struct buf *call_scratch(struct call *call)
{
    struct buf *scratch = &call->worker->scratch;
    if (scratch->capacity > SCRATCH_KEPT_MAX) {
        buf_free(scratch);
    }
    scratch->len = 0;
    return scratch;
}
