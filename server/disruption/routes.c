#include "disruption/routes.h"

void disruption_respond(struct http_exchange *exchange, enum filter_outcome outcome,
                        struct slice answer, const struct error *error)
{
    static const struct http_field retry_soon = {"retry-after", {"1", 1}};
    static const struct http_failure failures[] = {
        [FILTER_MALFORMED] = {.status = 400, .code = GRPC_INVALID_ARGUMENT},
        [FILTER_TOO_LARGE] = {.status = 413, .code = GRPC_RESOURCE_EXHAUSTED},
        [FILTER_UNAVAILABLE] = {.status = 503,
                                .code = GRPC_UNAVAILABLE,
                                .fields = &retry_soon,
                                .field_count = 1},
    };
    if (outcome != FILTER_ANSWERED) {
        struct http_failure failure = failures[outcome];
        failure.detail = error->message;
        http_fail(exchange, &failure);
    } else if (http_request(exchange)->protocol == HTTP_PROTOCOL_GRPC) {
        grpc_respond(exchange, answer);
    } else {
        http_respond(exchange, &(struct http_response){
                                   .status = 200, .content_type = HTTP_JSON, .body = answer});
    }
}

static void serve_victims(struct call *call, struct slice body)
{
    if (call->context == NULL) {
        http_fail(
            call->exchange,
            &(struct http_failure){
                .status = 501,
                .code = GRPC_UNIMPLEMENTED,
                .detail = "the budget filter is off: start the proxy with --disruption-config",
            });
        return;
    }
    bool is_grpc = call->request->protocol == HTTP_PROTOCOL_GRPC;
    answer_function *answer = is_grpc ? answer_victims_proto : answer_victims_json;
    struct error error;
    AUTO_BUF struct buf out = {0};
    enum filter_outcome outcome = answer(call->context, body, call->request->now, &out, &error);
    disruption_respond(call->exchange, outcome, buf_slice(&out), &error);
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
