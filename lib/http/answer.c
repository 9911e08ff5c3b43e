/* Sends answers, the handler's and our own refusals, in the form that the protocol needs. */
#include <assert.h>
#include <stdio.h>

#include "base/escape.h"
#include "http/internal.h"

/* Past this, streams wait for the loop to send what it has, so that a broadcast goes in waves. */
#define STREAM_BURST_MAX (2 * MIB)
#define NO_LIMIT HTTP_LIMIT_COUNT

static const struct {
    int status;
    enum grpc_code code;
    enum http_limit limit;
    const char *detail;
} refusals[] = {
    [REFUSAL_MALFORMED] = {400, GRPC_INVALID_ARGUMENT, HTTP_LIMIT_PROTOCOL,
                           "the request is not well-formed HTTP"},
    [REFUSAL_HOST] = {400, GRPC_INVALID_ARGUMENT, HTTP_LIMIT_PROTOCOL,
                      "the request must have exactly one Host header"},
    [REFUSAL_VERSION] = {505, GRPC_UNIMPLEMENTED, HTTP_LIMIT_PROTOCOL,
                         "this version of HTTP is not served"},
    [REFUSAL_CODING] = {501, GRPC_UNIMPLEMENTED, HTTP_LIMIT_PROTOCOL,
                        "the only transfer coding served is chunked"},
    [REFUSAL_EXPECTATION] = {417, GRPC_UNIMPLEMENTED, HTTP_LIMIT_PROTOCOL,
                             "the only expectation served is 100-continue"},
    [REFUSAL_CONNECT] = {501, GRPC_UNIMPLEMENTED, HTTP_LIMIT_PROTOCOL, "CONNECT is not served"},
    [REFUSAL_HEAD_SIZE] = {431, GRPC_RESOURCE_EXHAUSTED, HTTP_LIMIT_HEAD_SIZE,
                           "the request's headers are larger than"},
    [REFUSAL_BODY_SIZE] = {413, GRPC_RESOURCE_EXHAUSTED, HTTP_LIMIT_BODY_SIZE,
                           "the request's body is larger than"},
    [REFUSAL_SLOW] = {408, GRPC_DEADLINE_EXCEEDED, HTTP_LIMIT_REQUEST_TIME,
                      "the request took too long to arrive"},
    [REFUSAL_MEMORY] = {503, GRPC_UNAVAILABLE, HTTP_LIMIT_BUFFERED_BYTES,
                        "the server is buffering all that it may; try again"},
    [REFUSAL_DEADLINE] = {504, GRPC_DEADLINE_EXCEEDED, NO_LIMIT, "the call's deadline passed"},
    [REFUSAL_BAD_TIMEOUT] = {400, GRPC_INVALID_ARGUMENT, HTTP_LIMIT_PROTOCOL,
                             "grpc-timeout is malformed"},
    [REFUSAL_COMPRESSION] = {415, GRPC_UNIMPLEMENTED, HTTP_LIMIT_PROTOCOL,
                             "the only grpc-encoding served is gzip"},
    [REFUSAL_MESSAGE_FLAGS] = {400, GRPC_INTERNAL, HTTP_LIMIT_PROTOCOL,
                               "a message is marked as compressed, with no grpc-encoding"},
    [REFUSAL_BAD_GZIP] = {400, GRPC_INTERNAL, HTTP_LIMIT_PROTOCOL, "a message is not valid gzip"},
    [REFUSAL_MESSAGE_CUT] = {400, GRPC_INVALID_ARGUMENT, HTTP_LIMIT_PROTOCOL,
                             "the request ends inside a message"},
    [REFUSAL_MESSAGE_COUNT] = {400, GRPC_INVALID_ARGUMENT, HTTP_LIMIT_PROTOCOL,
                               "this method takes exactly one message"},
    [REFUSAL_MESSAGES_UNREAD] = {429, GRPC_RESOURCE_EXHAUSTED, HTTP_LIMIT_UNREAD_ANSWER,
                                 "too many messages were sent without reading the answers"},
    [REFUSAL_NO_ANSWER] = {500, GRPC_INTERNAL, NO_LIMIT, "the request was not handled"},
};

struct slice http_answer_date(struct http_service *service)
{
    time_t second = time(NULL);
    struct tm parts;
    if (second != service->date_second && gmtime_r(&second, &parts) != NULL) {
        service->date_second = second;
        /* No program of ours leaves the C locale, so the names are English. */
        strftime(service->date, sizeof service->date, "%a, %d %b %Y %H:%M:%S GMT", &parts);
    }
    return slice_of(service->date);
}

bool http_answer_field_is_safe(const struct http_field *field)
{
    for (size_t i = 0; i < field->value.len; i++) {
        unsigned char byte = (unsigned char)field->value.data[i];
        if (byte < ' ' || byte == 0x7f) {
            return false;
        }
    }
    return field->value.len > 0;
}

bool http_answer_has_body(const struct http_exchange *exchange,
                          const struct http_response *response)
{
    return response->body.len > 0 && response->status != 204 &&
           !slice_equal(buf_slice(&exchange->parts[PART_METHOD]), SLICE("HEAD"));
}

static void fail(struct http_exchange *exchange, const struct http_failure *failure,
                 enum http_end end)
{
    if (exchange->stage == STAGE_ENDED) {
        return;
    }
    if (exchange->request.protocol == HTTP_PROTOCOL_GRPC) {
        exchange->connection->codec->send_status(exchange, failure);
    } else {
        AUTO_BUF struct buf body = {0};
        buf_add_text(&body, "{\"detail\":");
        escape_json(&body, slice_of(failure->detail));
        buf_add_char(&body, '}');
        exchange->connection->codec->respond(
            exchange,
            &(struct http_response){failure->status, HTTP_JSON, buf_slice(&body), failure->fields,
                                    failure->field_count},
            NULL);
    }
    http_output_notify(exchange->connection);
    http_exchange_end(exchange, (struct http_outcome){end, failure->status, failure->code});
}

void http_fail(struct http_exchange *exchange, const struct http_failure *failure)
{
    fail(exchange, failure, HTTP_END_ANSWERED);
}

void http_answer_refuse(struct http_exchange *exchange, enum refusal refusal)
{
    if (exchange->stage == STAGE_ENDED) {
        return;
    }
    struct http_failure failure = {
        .status = refusals[refusal].status,
        .code = refusals[refusal].code,
        .detail = refusals[refusal].detail,
    };
    char detail[96];
    if (refusal == REFUSAL_HEAD_SIZE || refusal == REFUSAL_BODY_SIZE) {
        snprintf(detail, sizeof detail, "%s %zu bytes", failure.detail,
                 refusal == REFUSAL_HEAD_SIZE ? HTTP_HEAD_MAX : exchange->limit);
        failure.detail = detail;
    }
    struct http_field accepted = {"grpc-accept-encoding", SLICE("identity,gzip")};
    if (refusal == REFUSAL_COMPRESSION) {
        failure.fields = &accepted;
        failure.field_count = 1;
    }
    if (refusals[refusal].limit != NO_LIMIT) {
        http_service_count(exchange->connection->service, refusals[refusal].limit);
    }
    fail(exchange, &failure, HTTP_END_REFUSED);
}

/*
 * Buffered bytes are counted only after each send. This limits how much one event, such as a large
 * ranking that many callers wait for, can make us copy before then.
 */
static bool admit(struct http_exchange *exchange, size_t size)
{
    struct http_service *service = exchange->connection->service;
    if (service->burst > service->options.burst_max) {
        http_answer_refuse(exchange, REFUSAL_MEMORY);
    }
    service->burst += size;
    return exchange->stage != STAGE_ENDED;
}

void http_respond(struct http_exchange *exchange, const struct http_response *response)
{
    http_respond_shared(exchange, response, NULL);
}

void http_respond_shared(struct http_exchange *exchange, const struct http_response *response,
                         struct http_shared *rest)
{
    /* HTTP/1.1 counts the whole of an answer as its output. */
    size_t output = exchange->request.protocol == HTTP_PROTOCOL_1 ? http_shared_bytes(rest).len : 0;
    if (exchange->request.protocol == HTTP_PROTOCOL_GRPC) {
        http_answer_refuse(exchange, REFUSAL_NO_ANSWER);
    } else if (admit(exchange, response->body.len + output)) {
        exchange->connection->codec->respond(exchange, response, rest);
        http_output_notify(exchange->connection);
        http_exchange_end(exchange,
                          (struct http_outcome){HTTP_END_ANSWERED, response->status, GRPC_OK});
    }
}

bool http_answer_has_room(const struct http_exchange *exchange)
{
    return exchange->answer.len == 0;
}

bool grpc_can_send(struct http_exchange *exchange)
{
    struct http_connection *connection = exchange->connection;
    bool has_room = http_answer_has_room(exchange);
    if (has_room && connection->service->burst <= STREAM_BURST_MAX) {
        return true;
    }
    exchange->wants_writable = true;
    connection->has_waiting = true;
    if (has_room) {
        http_output_notify(connection);
    }
    return false;
}

void grpc_send(struct http_exchange *exchange, struct slice message)
{
    grpc_send_shared(exchange, message, NULL);
}

void grpc_send_shared(struct http_exchange *exchange, struct slice message,
                      struct http_shared *rest)
{
    if (exchange->stage != STAGE_ENDED && exchange->request.protocol == HTTP_PROTOCOL_GRPC) {
        assert(exchange->rest == NULL);
        exchange->rest = http_shared_hold(rest);
        exchange->connection->service->burst += message.len;
        exchange->connection->codec->send_message(exchange, message);
        http_output_notify(exchange->connection);
    }
}

void grpc_finish(struct http_exchange *exchange, enum grpc_code code, const char *message)
{
    if (exchange->request.protocol != HTTP_PROTOCOL_GRPC) {
        http_answer_refuse(exchange, REFUSAL_NO_ANSWER);
        return;
    }
    http_fail(exchange, &(struct http_failure){.status = 200, .code = code, .detail = message});
}

void grpc_respond(struct http_exchange *exchange, struct slice message)
{
    grpc_respond_shared(exchange, message, NULL);
}

void grpc_respond_shared(struct http_exchange *exchange, struct slice message,
                         struct http_shared *rest)
{
    if (admit(exchange, 0)) {
        grpc_send_shared(exchange, message, rest);
        grpc_finish(exchange, GRPC_OK, NULL);
    }
}
