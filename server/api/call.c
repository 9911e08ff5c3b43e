#include "api/call.h"

#include <stdio.h>

#include "base/mem.h"
#include "ranking/unpack.h"

#define SCRATCH_KEPT_MAX (256 * KIB)
#define UNPACK_MEMORY_MAX (2 * MIB)

/* It outlives a call that ends first. */
struct call_step {
    struct message message;
    struct call *call; /* NULL once that has ended */
    void (*run)(struct call *call);
};

static const struct {
    int status;
    enum grpc_code code;
} statuses[] = {
    [FAILURE_UNAUTHENTICATED] = {401, GRPC_UNAUTHENTICATED},
    [FAILURE_FORBIDDEN] = {403, GRPC_PERMISSION_DENIED},
    [FAILURE_INVALID] = {400, GRPC_INVALID_ARGUMENT},
    [FAILURE_TOO_LARGE] = {413, GRPC_RESOURCE_EXHAUSTED},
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

void exchange_respond(struct http_exchange *exchange, struct slice body)
{
    if (http_request(exchange)->protocol == HTTP_PROTOCOL_GRPC) {
        grpc_respond(exchange, body);
    } else {
        http_respond(exchange, &(struct http_response){200, HTTP_JSON, .body = body});
    }
}

void exchange_fail(struct http_exchange *exchange, enum failure_kind kind, const char *message,
                   nanos retry_after)
{
    char seconds[24] = "";
    if (retry_after > 0) {
        snprintf(seconds, sizeof seconds, "%lld", (long long)((retry_after + SECOND - 1) / SECOND));
    }
    bool needs_challenge =
        kind == FAILURE_UNAUTHENTICATED && http_request(exchange)->protocol != HTTP_PROTOCOL_GRPC;
    const struct http_field fields[] = {
        {"retry-after", slice_of(seconds)},
        {"www-authenticate", slice_of(needs_challenge ? "APIKey" : NULL)},
    };
    http_fail(exchange, &(struct http_failure){statuses[kind].status, statuses[kind].code, message,
                                               fields, ARRAY_LEN(fields)});
}

void call_fail(struct call *call, const struct failure *failure)
{
    exchange_fail(call->exchange, failure->kind, failure->message, failure->retry_after);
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

bool call_hold(struct call *call, size_t bytes, struct failure *failure)
{
    bool is_held = broker_hold(call_broker(call), bytes, failure);
    call->held_bytes += is_held ? bytes : 0;
    return is_held;
}

static void run_step(struct message *message)
{
    AUTO_FREE struct call_step *step = CONTAINER_OF(message, struct call_step, message);
    if (step->call != NULL) {
        step->call->step = NULL;
        step->run(step->call);
    }
}

void call_defer(struct call *call, void (*run)(struct call *call))
{
    call->step = mem_alloc(sizeof *call->step);
    *call->step = (struct call_step){{.deliver = run_step}, call, run};
    message_queue_post(call->worker->queue, &call->step->message);
}

void call_end(struct call *call)
{
    if (call->release != NULL) {
        call->release(call);
    }
    if (call->step != NULL) {
        call->step->call = NULL;
    }
    if (call->held_bytes > 0) {
        broker_release(call_broker(call), call->held_bytes);
    }
    pending_result_cancel(call->pending_result);
}
