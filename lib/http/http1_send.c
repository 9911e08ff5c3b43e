/* HTTP/1.1 answers, written straight into the connection's output. */
#include "http/http1.h"

/* The body of a request that was answered early is skipped, if it is no longer than this. */
#define SKIPPED_BODY_MAX (64 * KIB)

static const char *reason_phrase(int status)
{
    static const struct {
        int status;
        const char *phrase;
    } phrases[] = {
        {200, "OK"},
        {204, "No Content"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {408, "Request Timeout"},
        {409, "Conflict"},
        {413, "Content Too Large"},
        {415, "Unsupported Media Type"},
        {417, "Expectation Failed"},
        {422, "Unprocessable Content"},
        {429, "Too Many Requests"},
        {431, "Request Header Fields Too Large"},
        {500, "Internal Server Error"},
        {501, "Not Implemented"},
        {502, "Bad Gateway"},
        {503, "Service Unavailable"},
        {504, "Gateway Timeout"},
        {505, "HTTP Version Not Supported"},
    };
    for (size_t i = 0; i < ARRAY_LEN(phrases); i++) {
        if (phrases[i].status == status) {
            return phrases[i].phrase;
        }
    }
    return "";
}

static bool must_close(const struct http_exchange *exchange, int status)
{
    const struct http1 *state = exchange->connection->http1;
    const struct http1_message *message = &state->message;
    if (!message->keeps_alive || status == 408) {
        return true;
    }
    /* A caller that waits for 100 Continue may or may not go on to send its body. */
    if (!message->is_whole && (exchange->expects_continue || message->codings > 0 ||
                               exchange->declared > SKIPPED_BODY_MAX)) {
        return true;
    }
    /* Requests that we have already read are answered before a shutdown closes the connection. */
    size_t unparsed = state->input.len + state->backlog.len;
    return exchange->connection->is_shutting_down &&
           unparsed <= (message->is_whole ? 0 : exchange->declared);
}

static void add_field(struct buf *out, const char *name, struct slice value)
{
    buf_add_text(out, name);
    buf_add_text(out, ": ");
    buf_add_slice(out, value);
    buf_add_text(out, "\r\n");
}

void http1_send_continue(struct http_exchange *exchange)
{
    buf_add_text(http_output_buffer(exchange->connection), "HTTP/1.1 100 Continue\r\n\r\n");
}

void http1_respond(struct http_exchange *exchange, const struct http_response *response,
                   struct http_shared *rest)
{
    struct http_connection *connection = exchange->connection;
    struct buf *out = http_output_buffer(connection);
    buf_add_text(out, "HTTP/1.1 ");
    buf_add_uint(out, (uint64_t)response->status);
    buf_add_char(out, ' ');
    buf_add_text(out, reason_phrase(response->status));
    buf_add_text(out, "\r\n");
    add_field(out, "date", http_answer_date(connection->service));
    if (response->content_type != NULL) {
        struct http_field type = {"content-type", slice_of(response->content_type)};
        if (http_answer_field_is_safe(&type)) {
            add_field(out, type.name, type.value);
        }
    }
    if (response->status != 204) {
        buf_add_text(out, "content-length: ");
        buf_add_uint(out, response->body.len + http_shared_bytes(rest).len);
        buf_add_text(out, "\r\n");
    }
    for (size_t i = 0; i < MIN(response->field_count, HTTP_FIELDS_MAX); i++) {
        if (http_answer_field_is_safe(&response->fields[i])) {
            add_field(out, response->fields[i].name, response->fields[i].value);
        }
    }
    if (must_close(exchange, response->status)) {
        connection->http1->has_said_close = true;
        add_field(out, "connection", SLICE("close"));
    } else if (connection->http1->parser.http_minor == 0) {
        add_field(out, "connection", SLICE("keep-alive"));
    }
    buf_add_text(out, "\r\n");
    if (http_answer_has_body(exchange, response)) {
        buf_add_slice(out, response->body);
        connection->tail_owner = http_shared_hold(rest);
        connection->tail = http_shared_bytes(rest);
    }
}
