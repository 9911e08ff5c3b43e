/*
 * llhttp, and the checks that it leaves out. Wherever two parsers could disagree on where a request
 * ends, we refuse it: something in front of us may have read it the other way.
 */
#include "http/http1.h"

static struct http1 *state_of(const llhttp_t *parser)
{
    return ((struct http_connection *)parser->data)->http1;
}

static struct http_exchange *exchange_of(const llhttp_t *parser)
{
    return ((struct http_connection *)parser->data)->exchanges;
}

static void add_lower_case(struct short_text *text, struct slice more)
{
    if (text->len + more.len <= sizeof text->data) {
        char *end = text->data + text->len;
        for (size_t i = 0; i < more.len; i++) {
            char byte = more.data[i];
            end[i] = (char)(byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte);
        }
    }
    text->len += more.len;
}

static struct slice text_of(const struct short_text *text)
{
    return text->len <= sizeof text->data ? (struct slice){text->data, text->len} : SLICE("?");
}

static int on_message_begin(llhttp_t *parser)
{
    http_exchange_new(parser->data, HTTP_PROTOCOL_1);
    return 0;
}

static int on_url(llhttp_t *parser, const char *data, size_t len)
{
    buf_add(&exchange_of(parser)->parts[PART_TARGET], data, len);
    return 0;
}

static int on_header_field(llhttp_t *parser, const char *data, size_t len)
{
    add_lower_case(&state_of(parser)->message.name, (struct slice){data, len});
    /* llhttp lets "Content-Length : 5" through. */
    return len > 0 && data[len - 1] == ' ' ? -1 : 0;
}

static int on_header_field_complete(llhttp_t *parser)
{
    struct http1_message *message = &state_of(parser)->message;
    struct slice name = text_of(&message->name);
    message->name.len = 0;
    message->value = NULL;
    message->short_value = NULL;
    if (name.len == 0) {
        return -1;
    }
    if (message->has_head) {
        return 0; /* A trailer, which must not pass for a header. */
    }
    enum head_part part = http_request_part_named(name);
    if (part != PART_NONE) {
        message->value = http_request_open_part(exchange_of(parser), part);
    } else if (slice_equal(name, SLICE("host"))) {
        message->hosts++;
    } else if (slice_equal(name, SLICE("transfer-encoding"))) {
        message->codings++;
        message->short_value = &message->coding;
    } else if (slice_equal(name, SLICE("expect"))) {
        message->short_value = &message->expectation;
    }
    return 0;
}

static int on_header_value(llhttp_t *parser, const char *data, size_t len)
{
    struct http1_message *message = &state_of(parser)->message;
    if (message->value != NULL) {
        buf_add(message->value, data, len);
    } else if (message->short_value != NULL) {
        add_lower_case(message->short_value, (struct slice){data, len});
    }
    return 0;
}

static int on_headers_complete(llhttp_t *parser)
{
    /* We switch to no other protocol, so the body and the next request are read as usual. */
    parser->upgrade = 0;
    state_of(parser)->step.event = HTTP1_HEAD;
    return HPE_PAUSED;
}

static int on_body(llhttp_t *parser, const char *data, size_t len)
{
    if (len == 0) {
        return 0;
    }
    state_of(parser)->step = (struct http1_step){.event = HTTP1_DATA, .data = {data, len}};
    return HPE_PAUSED;
}

static int on_message_complete(llhttp_t *parser)
{
    state_of(parser)->step.event = HTTP1_END;
    return HPE_PAUSED;
}

void http1_parser_init(struct http_connection *connection)
{
    static const llhttp_settings_t settings = {
        .on_message_begin = on_message_begin,
        .on_url = on_url,
        .on_header_field = on_header_field,
        .on_header_field_complete = on_header_field_complete,
        .on_header_value = on_header_value,
        .on_headers_complete = on_headers_complete,
        .on_body = on_body,
        .on_message_complete = on_message_complete,
    };
    llhttp_init(&connection->http1->parser, HTTP_REQUEST, &settings);
    connection->http1->parser.data = connection;
}

/* Outside the body, each CR is followed by LF, each LF follows CR, and no line is folded. */
static bool may_follow(char before, char byte)
{
    bool is_folded = before == '\n' && (byte == ' ' || byte == '\t');
    return (before == '\r') == (byte == '\n') && !is_folded;
}

/* Checks the neighbours of each `mark` in a text that is not empty. */
static bool is_plain_around(struct slice text, char mark)
{
    const char *last = text.data + text.len - 1;
    for (const char *at = memchr(text.data, mark, text.len); at != NULL;
         at = memchr(at + 1, mark, (size_t)(last - at))) {
        if ((at > text.data && !may_follow(at[-1], mark)) ||
            (at < last && !may_follow(mark, at[1]))) {
            return false;
        }
    }
    return true;
}

static bool has_plain_lines(struct http1 *state, struct slice framing)
{
    if (framing.len == 0) {
        return true;
    }
    char before = state->last_byte;
    state->last_byte = framing.data[framing.len - 1];
    return may_follow(before, framing.data[0]) && is_plain_around(framing, '\r') &&
           is_plain_around(framing, '\n');
}

static enum refusal check_head(const llhttp_t *parser, const struct http1_message *message)
{
    if (parser->http_major != 1) {
        return REFUSAL_VERSION;
    }
    if (message->codings > 0) {
        if (parser->http_minor == 0 || (parser->flags & F_CONTENT_LENGTH) != 0 ||
            (parser->flags & F_CHUNKED) == 0) {
            return REFUSAL_MALFORMED;
        }
        if (message->codings > 1 || !slice_is(slice_trim(text_of(&message->coding)), "chunked")) {
            return REFUSAL_CODING;
        }
    }
    if (message->hosts > 1 || (message->hosts == 0 && parser->http_minor > 0)) {
        return REFUSAL_HOST;
    }
    if (message->expectation.len > 0 &&
        !slice_is(slice_trim(text_of(&message->expectation)), "100-continue")) {
        return REFUSAL_EXPECTATION;
    }
    return REFUSAL_NONE;
}

static enum refusal finish_head(struct http1 *state, struct http_exchange *exchange)
{
    const llhttp_t *parser = &state->parser;
    struct http1_message *message = &state->message;
    message->has_head = true;
    message->keeps_alive = llhttp_should_keep_alive(parser) && parser->method != HTTP_CONNECT;
    buf_add_text(&exchange->parts[PART_METHOD], llhttp_method_name(parser->method));
    exchange->declared = message->codings > 0 ? 0 : parser->content_length;
    exchange->expects_continue = message->expectation.len > 0 && parser->http_minor > 0 &&
                                 (message->codings > 0 || exchange->declared > 0);
    return check_head(parser, message);
}

static struct http1_step failed(enum refusal refusal)
{
    return (struct http1_step){.event = HTTP1_FAILED, .refusal = refusal};
}

struct http1_step http1_parse(struct http_connection *connection)
{
    struct http1 *state = connection->http1;
    struct http1_message *message = &state->message;
    /* The parser is shown one byte past the limit and no more, so the verdict is the same however
     * the bytes were split. It is run on no bytes too: a request can end where its head did. */
    size_t len = MIN(state->input.len, HTTP_HEAD_MAX + 1 - message->framing_len);
    const char *start = len > 0 ? state->input.data : "";
    state->step = (struct http1_step){.event = HTTP1_NEEDS_MORE};
    llhttp_errno_t result = llhttp_execute(&state->parser, start, len);
    if (result == HPE_PAUSED) {
        len = (size_t)(llhttp_get_error_pos(&state->parser) - start);
        llhttp_resume(&state->parser);
    } else if (result != HPE_OK) {
        return failed(REFUSAL_MALFORMED);
    }

    struct http1_step step = state->step;
    struct slice framing = slice_take(&state->input, len);
    framing.len -= step.data.len;
    message->framing_len += framing.len;
    if (!has_plain_lines(state, framing)) {
        return failed(REFUSAL_MALFORMED);
    }
    if (message->framing_len > HTTP_HEAD_MAX) {
        return failed(REFUSAL_HEAD_SIZE);
    }
    if (step.event != HTTP1_NEEDS_MORE) {
        message->framing_len = 0;
        state->last_byte = '\0';
    }
    enum refusal refusal =
        step.event == HTTP1_HEAD ? finish_head(state, connection->exchanges) : REFUSAL_NONE;
    return refusal != REFUSAL_NONE ? failed(refusal) : step;
}
