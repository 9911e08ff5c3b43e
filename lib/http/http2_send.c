/* HTTP/2 and gRPC: from answers to frames. */
#include "http/http2.h"

#include "base/mem.h"
#include "base/number.h"

#define FRAME_HEADER_LEN 9
#define GRPC_MESSAGE_MAX 2048
/* Limits the streams that a caller makes us reset, which nghttp2's own limit does not count. */
#define FAULTS_MAX 1000

#define STATIC_NAME NGHTTP2_NV_FLAG_NO_COPY_NAME
#define STATIC_FIELD (NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE)

struct fields {
    nghttp2_nv items[HTTP_FIELDS_MAX + 4];
    size_t count;
};

/* Fields that wait for the messages before them, in one allocation with their values. */
struct trailers {
    struct fields fields;
    uint8_t values[];
};

static void add(struct fields *fields, const char *name, struct slice value, uint8_t flags)
{
    fields->items[fields->count++] =
        (nghttp2_nv){(uint8_t *)name, (uint8_t *)value.data, strlen(name), value.len, flags};
}

static void add_if_safe(struct fields *fields, const struct http_field *more, size_t count)
{
    for (size_t i = 0; i < MIN(count, HTTP_FIELDS_MAX); i++) {
        if (http_answer_field_is_safe(&more[i])) {
            add(fields, more[i].name, slice_trim(more[i].value), STATIC_NAME);
        }
    }
}

static void add_grpc_head(struct fields *fields)
{
    add(fields, ":status", SLICE("200"), STATIC_FIELD);
    add(fields, "content-type", SLICE("application/grpc"), STATIC_FIELD);
}

static void submit_trailers(nghttp2_session *session, const struct stream *stream)
{
    static const nghttp2_nv ok = {(uint8_t *)"grpc-status", (uint8_t *)"0", 11, 1, STATIC_FIELD};
    const struct fields *fields = stream->trailers != NULL ? &stream->trailers->fields : NULL;
    http2_check(nghttp2_submit_trailer(session, stream->id, fields != NULL ? fields->items : &ok,
                                       fields != NULL ? fields->count : 1));
}

/* Sizes the next DATA frame; write_data then copies it from the answer straight to the output. */
static ssize_t size_data(nghttp2_session *session, int32_t stream_id, uint8_t *unused, size_t room,
                         uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)stream_id;
    (void)unused;
    (void)context;
    struct http_exchange *exchange = source->ptr;
    size_t left = http_exchange_unsent(exchange);
    if (left == 0 && exchange->stage != STAGE_ENDED) {
        exchange->stream.is_deferred = true;
        return NGHTTP2_ERR_DEFERRED;
    }
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (left <= room && exchange->stage == STAGE_ENDED) {
        *flags |= NGHTTP2_DATA_FLAG_EOF;
        if (exchange->request.protocol == HTTP_PROTOCOL_GRPC) {
            *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
            submit_trailers(session, &exchange->stream);
        }
    }
    return (ssize_t)MIN(left, room);
}

static int write_data(nghttp2_session *session, nghttp2_frame *frame, const uint8_t *header,
                      size_t len, nghttp2_data_source *source, void *context)
{
    (void)session;
    (void)frame;
    struct http_connection *connection = context;
    struct http_exchange *exchange = source->ptr;
    struct slice own = buf_slice(&exchange->answer);
    struct slice rest = http_shared_bytes(exchange->rest);
    slice_take(&rest, exchange->stream.sent - slice_take(&own, exchange->stream.sent).len);
    own.len = MIN(own.len, len);
    struct buf *out = http_output_buffer(connection);
    buf_add(out, header, FRAME_HEADER_LEN);
    buf_add_slice(out, own);
    buf_add_slice(out, slice_take(&rest, len - own.len));
    exchange->stream.sent += len;
    connection->last_answer = connection->now;
    if (exchange->stage == STAGE_ENDED) {
        connection->unsent_answers -= len;
    }
    if (http_exchange_unsent(exchange) == 0) {
        http_shared_release(exchange->rest);
        exchange->rest = NULL;
        http_buf_recycle(&exchange->answer);
        exchange->stream.sent = 0;
    }
    return http_connection_unsent(connection) < OUTPUT_HIGH ? 0 : NGHTTP2_ERR_PAUSE;
}

static ssize_t write_frame(nghttp2_session *session, const uint8_t *data, size_t len, int flags,
                           void *context)
{
    (void)session;
    (void)flags;
    buf_add(http_output_buffer(context), data, len);
    return (ssize_t)len;
}

static void submit(struct http_exchange *exchange, const struct fields *fields, bool has_data)
{
    nghttp2_data_provider data = {.source.ptr = exchange, .read_callback = size_data};
    exchange->stream.is_answering = true;
    http2_check(nghttp2_submit_response(exchange->connection->http2->session, exchange->stream.id,
                                        fields->items, fields->count, has_data ? &data : NULL));
}

static void resume(struct http_exchange *exchange)
{
    if (exchange->stream.is_deferred) {
        exchange->stream.is_deferred = false;
        http2_check(
            nghttp2_session_resume_data(exchange->connection->http2->session, exchange->stream.id));
    }
}

void http2_send_continue(struct http_exchange *exchange)
{
    struct fields fields = {0};
    add(&fields, ":status", SLICE("100"), STATIC_FIELD);
    http2_check(nghttp2_submit_headers(exchange->connection->http2->session, NGHTTP2_FLAG_NONE,
                                       exchange->stream.id, NULL, fields.items, fields.count,
                                       NULL));
}

void http2_respond(struct http_exchange *exchange, const struct http_response *response,
                   struct http_shared *rest)
{
    struct number_text status;
    struct number_text length;
    struct fields fields;
    fields.count = 0;
    add(&fields, ":status", number_format_uint(&status, (uint64_t)response->status), STATIC_NAME);
    add(&fields, "date", http_answer_date(exchange->connection->service), STATIC_NAME);
    add_if_safe(&fields, &(struct http_field){"content-type", slice_of(response->content_type)}, 1);
    if (response->status != 204) {
        add(&fields, "content-length",
            number_format_uint(&length, response->body.len + http_shared_bytes(rest).len),
            STATIC_NAME);
    }
    add_if_safe(&fields, response->fields, response->field_count);
    bool has_body = http_answer_has_body(exchange, response);
    if (has_body) {
        buf_add_slice(&exchange->answer, response->body);
        exchange->rest = http_shared_hold(rest);
    }
    submit(exchange, &fields, has_body);
}

void http2_send_message(struct http_exchange *exchange, struct slice message)
{
    char prefix[GRPC_PREFIX_LEN];
    grpc_prefix_write(prefix, (uint32_t)(message.len + http_shared_bytes(exchange->rest).len));
    buf_add(&exchange->answer, prefix, sizeof prefix);
    buf_add_slice(&exchange->answer, message);
    if (exchange->stream.is_answering) {
        resume(exchange);
        return;
    }
    struct fields fields;
    fields.count = 0;
    add_grpc_head(&fields);
    submit(exchange, &fields, true);
}

static struct trailers *keep_trailers(const struct fields *fields)
{
    size_t size = 0;
    for (size_t i = 0; i < fields->count; i++) {
        size += fields->items[i].valuelen;
    }
    struct trailers *trailers = mem_alloc(sizeof *trailers + size);
    trailers->fields = *fields;
    uint8_t *next = trailers->values;
    for (size_t i = 0; i < fields->count; i++) {
        nghttp2_nv *field = &trailers->fields.items[i];
        field->value = memcpy(next, field->value, field->valuelen);
        next += field->valuelen;
    }
    return trailers;
}

void http2_send_status(struct http_exchange *exchange, const struct http_failure *status)
{
    bool is_plain_ok =
        status->code == GRPC_OK && status->detail == NULL && status->field_count == 0;
    if (exchange->stream.is_answering && is_plain_ok) {
        resume(exchange);
        return;
    }
    struct fields fields = {0};
    if (!exchange->stream.is_answering) {
        add_grpc_head(&fields);
    }
    struct number_text code;
    add(&fields, "grpc-status", number_format_uint(&code, status->code), STATIC_NAME);
    char message[GRPC_MESSAGE_MAX];
    size_t len = grpc_message_encode(message, sizeof message, slice_of(status->detail));
    if (len > 0) {
        add(&fields, "grpc-message", (struct slice){message, len}, STATIC_NAME);
    }
    add_if_safe(&fields, status->fields, status->field_count);
    if (exchange->stream.is_answering) {
        exchange->stream.trailers = keep_trailers(&fields);
        resume(exchange);
    } else {
        submit(exchange, &fields, false);
    }
}

/*
 * A gRPC caller that is still sending is told that it may stop (RFC 9113, 8.1). Any other caller
 * may finish sending, and its data is dropped: curl 7.88 discards an answer that a reset follows.
 */
static void after_answer(nghttp2_session *session, int32_t stream_id)
{
    if (nghttp2_session_get_stream_remote_close(session, stream_id) == 0) {
        struct http_exchange *exchange = nghttp2_session_get_stream_user_data(session, stream_id);
        if (exchange != NULL && exchange->request.protocol == HTTP_PROTOCOL_GRPC) {
            http2_reset(exchange, NGHTTP2_NO_ERROR);
        }
    }
}

static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct http_connection *connection = context;
    switch (frame->hd.type) {
    case NGHTTP2_HEADERS:
    case NGHTTP2_DATA:
        if ((frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0) {
            after_answer(session, frame->hd.stream_id);
        }
        break;
    case NGHTTP2_RST_STREAM:
        if (frame->rst_stream.error_code != NGHTTP2_NO_ERROR &&
            ++connection->http2->faults > FAULTS_MAX) {
            http2_check(nghttp2_session_terminate_session(session, NGHTTP2_ENHANCE_YOUR_CALM));
        }
        break;
    case NGHTTP2_GOAWAY:
        if (frame->goaway.error_code != NGHTTP2_NO_ERROR) {
            http_service_count(connection->service, HTTP_LIMIT_PROTOCOL);
        } else if (frame->goaway.last_stream_id == INT32_MAX) {
            /* Not sooner: nghttp2 sends a PING ahead of any GOAWAY that is queued. */
            http2_check(nghttp2_submit_ping(session, NGHTTP2_FLAG_NONE, NULL));
        }
        break;
    default:
        break;
    }
    return 0;
}

void http2_set_send_callbacks(nghttp2_session_callbacks *callbacks)
{
    nghttp2_session_callbacks_set_send_callback(callbacks, write_frame);
    nghttp2_session_callbacks_set_send_data_callback(callbacks, write_data);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
}
