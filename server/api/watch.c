/* WatchRankings: an evaluation, and then each change to the same set's ranking. */
#include "api/call.h"
#include "api/encode.h"
#include "api/routes.h"
#include "ranking/ranking_proto.h"
#include "ranking/wire.h"
#include "scoring/v1/scoring.pb-c.h"

static void send_answer(struct call *call, const struct answer *answer, enum cache_state state)
{
    nanos now = clock_now();
    struct buf *message = call_scratch(call);
    size_t response = wire_open(message, WIRE_NUMBER(watch_rankings_response, "response"));
    encode_response(message, answer, state, now);
    wire_close(message, response);
    call_count_answer(call, answer, state, now);
    grpc_send(call->exchange, buf_slice(message));
}

/* While the caller is not reading, the update stays untaken, and a later one replaces it. */
static void send_update(struct call *call)
{
    struct answer *update = grpc_can_send(call->exchange) ? subscription_take(call->pending) : NULL;
    if (update != NULL) {
        send_answer(call, update, broker_state_of(call_broker(call), update, clock_now()));
        answer_release(update);
    }
}

static void on_update(void *context)
{
    send_update(context);
}

static void unsubscribe(struct call *call)
{
    subscription_cancel(call->pending);
}

static void on_first_result(void *context, struct cache_result *result)
{
    struct call *call = context;
    call->pending_result = NULL;
    if (result->answer == NULL) {
        call_fail(call, &result->failure);
        return;
    }
    call->pending =
        broker_subscribe(call_broker(call), result->answer, call->worker->queue, on_update, call);
    if (call->pending != NULL) {
        call->release = unsubscribe;
        call->resume = send_update;
        send_answer(call, result->answer, result->state);
    } else {
        call_refuse(call, FAILURE_OVER_LIMIT, "the proxy has too many watchers");
    }
    answer_release(result->answer);
}

void serve_watch(struct call *call, struct slice body)
{
    AUTO_BUF struct buf key = {0};
    struct error error;
    nanos max_age = 0;
    if (!ranking_proto_read_request(body, &key, &max_age, &error)) {
        call_refuse(call, FAILURE_INVALID, error.message);
        return;
    }
    struct cache_result result;
    call->pending_result = call_get(call, buf_slice(&key), max_age, on_first_result, call, &result);
    if (call->pending_result == NULL) {
        on_first_result(call, &result);
    }
}
