#include "disruption/routes.h"

#include "api/call.h"

void disruption_respond(struct http_exchange *exchange, enum failure_kind failure,
                        struct slice answer, const struct error *error)
{
    if (failure == FAILURE_NONE) {
        exchange_respond(exchange, answer);
    } else {
        exchange_fail(exchange, failure, error->message, failure == FAILURE_HELD_BACK ? SECOND : 0);
    }
}

static void serve_victims(struct call *call, struct slice body)
{
    if (call->context == NULL) {
        call_refuse(call, FAILURE_UNSUPPORTED,
                    "the budget filter is off: start the proxy with --disruption-config");
        return;
    }
    answer_function *answer = call_is_rpc(call) ? answer_victims_proto : answer_victims_json;
    struct error error;
    AUTO_BUF struct buf out = {0};
    enum failure_kind failure = answer(call->context, body, call->request->now, &out, &error);
    disruption_respond(call->exchange, failure, buf_slice(&out), &error);
}

const struct route disruption_routes[] = {
    {
        .name = "FilterVictims",
        .path = "/scoring.v1.DisruptionService/FilterVictims",
        .serve = serve_victims,
    },
    {.name = "victims", .method = "POST", .path = "/api/v1/victims", .serve = serve_victims},
    {0},
};
