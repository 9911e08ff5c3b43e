/* Takes a request from a codec, piece by piece, and hands it to the handler. */
#include "base/gzip.h"
#include "http/internal.h"

/* With this much of its answers unread, a connection's whole requests wait their turn. */
#define UNSENT_ANSWERS_HIGH (512 * KIB)
/* How far a request stream may run ahead of the answers that its caller has read. */
#define MESSAGES_WAITING_MAX (256 * KIB)

#define NAME(literal)                                                                              \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

static const struct slice header_names[HTTP_HEADER_COUNT] = {
    [HTTP_HEADER_API_KEY] = NAME("x-api-key"),
    [HTTP_HEADER_AUTHORIZATION] = NAME("authorization"),
    [HTTP_HEADER_CACHE_CONTROL] = NAME("cache-control"),
    [HTTP_HEADER_CONTENT_TYPE] = NAME("content-type"),
    [HTTP_HEADER_REQUEST_ID] = NAME("x-request-id"),
    [HTTP_HEADER_TRACEPARENT] = NAME("traceparent"),
    [HTTP_HEADER_TRACESTATE] = NAME("tracestate"),
};

enum head_part http_request_part_named(struct slice lower_case_name)
{
    for (size_t i = 0; i < HTTP_HEADER_COUNT; i++) {
        if (slice_equal(lower_case_name, header_names[i])) {
            return (enum head_part)i;
        }
    }
    return PART_NONE;
}

struct buf *http_request_open_part(struct http_exchange *exchange, enum head_part part)
{
    struct buf *value = &exchange->parts[part];
    if (value->len > 0) {
        buf_add_text(value, ", ");
    }
    return value;
}

void http_read_body(struct http_exchange *exchange, size_t limit)
{
    if (exchange->stage == STAGE_ON_HEAD) {
        exchange->stage = STAGE_BODY;
        exchange->limit = limit;
    }
}

void grpc_read_messages(struct http_exchange *exchange, size_t limit)
{
    if (exchange->stage == STAGE_ON_HEAD && exchange->request.protocol == HTTP_PROTOCOL_GRPC) {
        exchange->stage = STAGE_MESSAGES;
        exchange->limit = limit;
    }
}

static bool is_grpc(const struct http_exchange *exchange)
{
    return exchange->request.protocol == HTTP_PROTOCOL_GRPC;
}

/* A server must accept a target in absolute form, as sent to a forward proxy (RFC 9112, 3.2.2). */
static struct slice without_origin(struct slice path)
{
    if (path.len == 0 || path.data[0] == '/') {
        return path;
    }
    struct slice rest = path;
    struct slice scheme = slice_split(&rest, ':');
    if (!(slice_is_nocase(scheme, "http") || slice_is_nocase(scheme, "https")) ||
        !slice_skip(&rest, "//")) {
        return path;
    }
    while (rest.len > 0 && rest.data[0] != '/') {
        slice_take(&rest, 1);
    }
    return rest.len > 0 ? rest : SLICE("/");
}

static void fill_request(struct http_exchange *exchange)
{
    struct http_request *request = &exchange->request;
    request->now = exchange->connection->now;
    request->method = buf_slice(&exchange->parts[PART_METHOD]);
    request->query = buf_slice(&exchange->parts[PART_TARGET]);
    request->path = without_origin(slice_split(&request->query, '?'));
    for (size_t i = 0; i < HTTP_HEADER_COUNT; i++) {
        if (exchange->parts[i].len > 0) {
            request->headers[i] = slice_trim(buf_slice(&exchange->parts[i]));
        }
    }
    if (request->protocol == HTTP_PROTOCOL_2 && slice_equal(request->method, SLICE("POST")) &&
        grpc_is_content_type(request->headers[HTTP_HEADER_CONTENT_TYPE])) {
        request->protocol = HTTP_PROTOCOL_GRPC;
        request->deadline = exchange->has_timeout ? request->started + exchange->timeout : 0;
    }
}

/* What is wrong with a request that the handler wants to read. */
static enum refusal check_head(const struct http_exchange *exchange)
{
    if (exchange->stage == STAGE_ON_HEAD) {
        return REFUSAL_NO_ANSWER;
    }
    if (!is_grpc(exchange)) {
        return exchange->declared > exchange->limit ? REFUSAL_BODY_SIZE : REFUSAL_NONE;
    }
    if (exchange->has_timeout && exchange->request.deadline <= exchange->request.now) {
        return REFUSAL_DEADLINE;
    }
    return exchange->head_refusal;
}

void http_request_head_done(struct http_exchange *exchange)
{
    const struct http_service_options *options = &exchange->connection->service->options;
    if (exchange->stage != STAGE_HEAD) {
        return;
    }
    fill_request(exchange);
    if (exchange->head_refusal == REFUSAL_HEAD_SIZE) {
        http_answer_refuse(exchange, REFUSAL_HEAD_SIZE);
        return;
    }
    if (slice_equal(exchange->request.method, SLICE("CONNECT"))) {
        http_answer_refuse(exchange, REFUSAL_CONNECT);
        return;
    }
    exchange->stage = STAGE_ON_HEAD;
    options->handler->on_head(options->context, exchange);
    if (exchange->stage == STAGE_ENDED) {
        return;
    }
    enum refusal refusal = check_head(exchange);
    if (refusal != REFUSAL_NONE) {
        http_answer_refuse(exchange, refusal);
        return;
    }
    if (exchange->expects_continue) {
        exchange->expects_continue = false;
        exchange->connection->codec->send_continue(exchange);
    }
    if (exchange->stage == STAGE_MESSAGES) {
        http_request_advance(exchange);
    }
}

static struct slice body_so_far(const struct http_exchange *exchange)
{
    return exchange->borrowed.len > 0 ? exchange->borrowed : buf_slice(&exchange->body);
}

static void drop_body(struct http_exchange *exchange)
{
    exchange->borrowed = (struct slice){0};
    http_buf_recycle(&exchange->body);
}

void http_request_refuse(struct http_exchange *exchange, enum refusal refusal)
{
    http_answer_refuse(exchange, refusal);
    drop_body(exchange);
}

void http_request_keep_borrowed(struct http_connection *connection)
{
    struct http_exchange *exchange = connection->borrower;
    connection->borrower = NULL;
    if (exchange != NULL) {
        buf_add_slice(&exchange->body, exchange->borrowed);
        exchange->borrowed = (struct slice){0};
    }
}

static enum refusal check_prefix(const struct http_exchange *exchange, struct grpc_prefix prefix)
{
    if (prefix.flags != 0 && !(prefix.flags == GRPC_FLAG_COMPRESSED && exchange->allows_gzip)) {
        return REFUSAL_MESSAGE_FLAGS;
    }
    return prefix.len > exchange->limit ? REFUSAL_BODY_SIZE : REFUSAL_NONE;
}

static enum refusal check_body(const struct http_exchange *exchange, struct slice body)
{
    if (!is_grpc(exchange)) {
        return body.len > exchange->limit ? REFUSAL_BODY_SIZE : REFUSAL_NONE;
    }
    struct grpc_prefix prefix;
    if (!grpc_prefix_read(body, &prefix)) {
        enum refusal if_whole = body.len == 0 ? REFUSAL_MESSAGE_COUNT : REFUSAL_MESSAGE_CUT;
        return exchange->is_request_whole ? if_whole : REFUSAL_NONE;
    }
    enum refusal refusal = check_prefix(exchange, prefix);
    size_t len = body.len - GRPC_PREFIX_LEN;
    if (refusal != REFUSAL_NONE) {
        return refusal;
    }
    if (len > prefix.len) {
        return REFUSAL_MESSAGE_COUNT;
    }
    return exchange->is_request_whole && len < prefix.len ? REFUSAL_MESSAGE_CUT : REFUSAL_NONE;
}

/* Drops a whole message's prefix. A compressed one is inflated, and then lies in `inflated`. */
static enum refusal decode_message(const struct http_exchange *exchange, struct slice *message,
                                   struct buf *inflated)
{
    if (slice_take(message, GRPC_PREFIX_LEN).data[0] != GRPC_FLAG_COMPRESSED) {
        return REFUSAL_NONE;
    }
    enum gzip_result result = gzip_inflate(inflated, *message, exchange->limit);
    *message = buf_slice(inflated);
    return result == GZIP_OK          ? REFUSAL_NONE
           : result == GZIP_TOO_LARGE ? REFUSAL_BODY_SIZE
                                      : REFUSAL_BAD_GZIP;
}

static void advance_body(struct http_exchange *exchange)
{
    struct http_connection *connection = exchange->connection;
    const struct http_service_options *options = &connection->service->options;
    struct slice body = body_so_far(exchange);
    enum refusal refusal = check_body(exchange, body);
    if (refusal != REFUSAL_NONE) {
        http_request_refuse(exchange, refusal);
        return;
    }
    if (!exchange->is_request_whole) {
        return;
    }
    if (connection->unsent_answers >= UNSENT_ANSWERS_HIGH) {
        connection->has_waiting = true;
        return;
    }
    AUTO_BUF struct buf inflated = {0};
    refusal = is_grpc(exchange) ? decode_message(exchange, &body, &inflated) : REFUSAL_NONE;
    if (refusal != REFUSAL_NONE) {
        http_request_refuse(exchange, refusal);
        return;
    }
    exchange->stage = STAGE_HANDLING;
    exchange->request.now = connection->now;
    options->handler->on_body(options->context, exchange, body);
    drop_body(exchange);
}

/* Hands over the whole messages at the front of `*rest`, while their answers have room. */
static enum refusal deliver_messages(struct http_exchange *exchange, struct slice *rest)
{
    const struct http_service_options *options = &exchange->connection->service->options;
    struct grpc_prefix prefix;
    while (exchange->stage == STAGE_MESSAGES && grpc_prefix_read(*rest, &prefix)) {
        enum refusal refusal = check_prefix(exchange, prefix);
        if (refusal != REFUSAL_NONE) {
            return refusal;
        }
        if (rest->len - GRPC_PREFIX_LEN < prefix.len) {
            break;
        }
        if (!http_answer_has_room(exchange)) {
            exchange->connection->has_waiting = true;
            bool is_far_ahead = rest->len - prefix.len > MESSAGES_WAITING_MAX;
            return is_far_ahead ? REFUSAL_MESSAGES_UNREAD : REFUSAL_NONE;
        }
        AUTO_BUF struct buf inflated = {0};
        struct slice message = slice_take(rest, GRPC_PREFIX_LEN + (size_t)prefix.len);
        refusal = decode_message(exchange, &message, &inflated);
        if (refusal != REFUSAL_NONE) {
            return refusal;
        }
        options->handler->on_message(options->context, exchange, message);
    }
    return exchange->is_request_whole && rest->len > 0 ? REFUSAL_MESSAGE_CUT : REFUSAL_NONE;
}

static void advance_messages(struct http_exchange *exchange)
{
    const struct http_service_options *options = &exchange->connection->service->options;
    struct slice rest = buf_slice(&exchange->body);
    enum refusal refusal = deliver_messages(exchange, &rest);
    if (exchange->stage != STAGE_MESSAGES) {
        drop_body(exchange);
    } else if (refusal != REFUSAL_NONE) {
        http_request_refuse(exchange, refusal);
    } else if (rest.len > 0) {
        buf_consume(&exchange->body, exchange->body.len - rest.len);
    } else {
        drop_body(exchange);
        if (exchange->is_request_whole) {
            exchange->stage = STAGE_HANDLING;
            options->handler->on_last_message(options->context, exchange);
        }
    }
}

static bool is_with_handler(const struct http_exchange *exchange)
{
    return exchange->stage == STAGE_MESSAGES || exchange->stage == STAGE_HANDLING;
}

void http_request_advance(struct http_exchange *exchange)
{
    struct http_connection *connection = exchange->connection;
    const struct http_service_options *options = &connection->service->options;
    if (exchange->stage == STAGE_BODY) {
        advance_body(exchange);
    } else if (exchange->stage == STAGE_MESSAGES) {
        advance_messages(exchange);
    }
    if (is_with_handler(exchange) && exchange->wants_writable && grpc_can_send(exchange)) {
        exchange->wants_writable = false;
        if (options->handler->on_writable != NULL) {
            options->handler->on_writable(options->context, exchange);
        }
    }
    if (is_with_handler(exchange) && connection->is_shutting_down && !exchange->knows_of_shutdown) {
        exchange->knows_of_shutdown = true;
        if (options->handler->on_shutdown != NULL) {
            options->handler->on_shutdown(options->context, exchange);
        }
    }
}

void http_request_data(struct http_exchange *exchange, struct slice data)
{
    struct http_connection *connection = exchange->connection;
    if (exchange->stage != STAGE_BODY && exchange->stage != STAGE_MESSAGES) {
        return;
    }
    exchange->request.now = connection->now;
    http_request_keep_borrowed(connection);
    if (exchange->stage == STAGE_BODY && exchange->body.len == 0) {
        exchange->borrowed = data;
        connection->borrower = exchange;
    } else {
        buf_add_slice(&exchange->body, data);
    }
    http_request_advance(exchange);
}

void http_request_done(struct http_exchange *exchange)
{
    exchange->is_request_whole = true;
    http_request_advance(exchange);
}
