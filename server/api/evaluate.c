/*
 * Serves the ranking of one set, as JSON or as an RPC, and the requests that go to the scheduler
 * unchanged and uncached.
 */
#include "api/call.h"
#include "api/encode.h"
#include "api/routes.h"
#include "base/number.h"
#include "ranking/ranking_json.h"
#include "ranking/ranking_proto.h"

static void send_answer(struct call *call, const struct answer *answer, enum cache_state state,
                        nanos now)
{
    call_count_answer(call, answer, state, now);
    if (call_is_rpc(call)) {
        struct buf *scratch = call_scratch(call);
        encode_response(scratch, answer, state, now);
        grpc_respond(call->exchange, buf_slice(scratch));
        return;
    }
    struct number_text age;
    const struct http_field fields[] = {
        {"x-cache", slice_of(cache_state_name(state))},
        {"age", number_format_uint(&age, (uint64_t)(answer_age(answer, now) / SECOND))},
    };
    http_respond(call->exchange,
                 &(struct http_response){200, HTTP_JSON, answer->json, fields, ARRAY_LEN(fields)});
}

static void send_result(void *context, struct cache_result *result)
{
    struct call *call = context;
    call->pending_result = NULL;
    if (result->answer == NULL) {
        call_fail(call, &result->failure);
        return;
    }
    send_answer(call, result->answer, result->state, clock_now());
    answer_release(result->answer);
}

static void forward(struct call *call, enum scheduler_route route, struct slice key,
                    struct slice body)
{
    struct trace trace = call_trace(call);
    struct cache_query query = {
        .key = key, .trace = &trace, .rate_limiter = &call->caller->rate_limiter};
    struct recipient recipient = {call->worker->queue, send_result, call};
    struct cache_result result;
    call->pending_result =
        broker_forward(call_broker(call), route, body, &query, &recipient, clock_now(), &result);
    if (call->pending_result == NULL) {
        send_result(call, &result);
    }
}

/*
 * The max-age of a Cache-Control header, as a cache_query has it. As in any HTTP cache, other
 * directives and malformed ones are ignored.
 */
static nanos header_max_age(const struct call *call)
{
    struct slice directives = call->request->headers[HTTP_HEADER_CACHE_CONTROL];
    while (directives.len > 0) {
        struct slice value = slice_trim(slice_split(&directives, ','));
        uint64_t seconds = 0;
        if (slice_is_nocase(slice_split(&value, '='), "max-age") &&
            slice_to_uint(value, UINT32_MAX, &seconds)) {
            return MAX((nanos)seconds * SECOND, 1);
        }
    }
    return 0;
}

static void parse_and_evaluate(struct call *call, struct slice body,
                               struct request_cache *request_cache)
{
    AUTO_BUF struct buf key = {0};
    struct error error;
    bool is_extended = false;
    nanos body_max_age = 0;
    if (call_is_rpc(call) ? !ranking_proto_read_request(body, &key, &body_max_age, &error)
                          : !ranking_json_read_request(body, &key, &is_extended, &error)) {
        call_refuse(call, FAILURE_INVALID, error.message);
        return;
    }
    if (is_extended) {
        forward(call, SCHEDULER_CLUSTERS, buf_slice(&key), body);
        return;
    }
    struct cache_result result;
    call->pending_result =
        call_get(call, buf_slice(&key), call_is_rpc(call) ? body_max_age : header_max_age(call),
                 send_result, call, &result);
    if (call->pending_result != NULL) {
        return;
    }
    /* Only a hit is remembered, so that sets which are asked for once push out nothing. */
    if (result.answer != NULL && result.state == CACHE_HIT) {
        request_cache_put(request_cache, body, result.answer, body_max_age);
    }
    send_result(call, &result);
}

void serve_evaluate(struct call *call, struct slice body)
{
    struct request_cache *request_cache =
        call_is_rpc(call) ? &call->worker->proto_request_cache : &call->worker->json_request_cache;
    const struct request_cache_slot *slot = request_cache_get(request_cache, body);
    nanos now = call->request->now;
    if (slot != NULL && broker_hit(call_broker(call), slot->answer,
                                   call_is_rpc(call) ? slot->max_age : header_max_age(call), now)) {
        send_answer(call, slot->answer, CACHE_HIT, now);
    } else {
        parse_and_evaluate(call, body, request_cache);
    }
}

void serve_controllers(struct call *call, struct slice body)
{
    static const struct json_rules rules = {.max_values = RANKING_REQUEST_VALUES_MAX};
    struct error error;
    AUTO_JSON cJSON *tree = json_parse(body, &rules, &error);
    if (tree == NULL) {
        error_wrap(&error, "the body is not valid JSON");
        call_refuse(call, FAILURE_INVALID, error.message);
        return;
    }
    forward(call, SCHEDULER_CONTROLLERS, (struct slice){0}, body);
}
