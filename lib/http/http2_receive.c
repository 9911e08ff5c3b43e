/* HTTP/2: from nghttp2's callbacks to requests. */
#include "http/http2.h"

/* What RFC 9113 adds to each field's length when it sizes a header list. */
#define FIELD_OVERHEAD 32
/* A few bytes of HPACK can stand for megabytes of headers. Past this, we stop looking at them. */
#define HEAD_READ_MAX (8 * HTTP_HEAD_MAX)

static bool is_request_head(const nghttp2_frame *frame)
{
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct http_connection *connection = context;
    struct http_exchange *exchange = NULL;
    if (is_request_head(frame)) {
        exchange = http_exchange_new(connection, HTTP_PROTOCOL_2);
        exchange->stream.id = frame->hd.stream_id;
        nghttp2_session_set_stream_user_data(session, frame->hd.stream_id, exchange);
    } else {
        exchange = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    }
    connection->http2->in_headers = exchange;
    return 0;
}

static void take_field(struct http_exchange *exchange, struct slice name, struct slice value)
{
    if (slice_equal(name, SLICE(":path"))) {
        buf_add_slice(&exchange->parts[PART_TARGET], value);
    } else if (slice_equal(name, SLICE(":method"))) {
        buf_add_slice(&exchange->parts[PART_METHOD], value);
    } else if (slice_equal(name, SLICE("content-length"))) {
        /* nghttp2 has checked it, and will hold the body to it. */
        if (!slice_to_uint(value, UINT64_MAX, &exchange->declared)) {
            exchange->declared = 0;
        }
    } else if (slice_equal(name, SLICE("grpc-timeout"))) {
        exchange->has_timeout = grpc_timeout_parse(value, &exchange->timeout);
        exchange->head_refusal =
            exchange->has_timeout ? exchange->head_refusal : REFUSAL_BAD_TIMEOUT;
    } else if (slice_equal(name, SLICE("grpc-encoding"))) {
        exchange->allows_gzip = slice_is(value, "gzip");
        if (!exchange->allows_gzip && !slice_is(value, "identity")) {
            exchange->head_refusal = REFUSAL_COMPRESSION;
        }
    } else if (slice_equal(name, SLICE("expect"))) {
        exchange->expects_continue = slice_is_nocase(value, "100-continue");
    } else {
        enum head_part part = http_request_part_named(name);
        if (part != PART_NONE) {
            buf_add_slice(http_request_open_part(exchange, part), value);
        }
    }
}

/* Of a head that is too large, only what decides the shape of the refusal is kept. */
static bool shapes_refusal(struct slice name, struct slice value)
{
    return slice_is(name, "content-type") && value.len < 64;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name_data,
                     size_t name_len, const uint8_t *value_data, size_t value_len, uint8_t flags,
                     void *context)
{
    (void)session;
    (void)flags;
    struct http_connection *connection = context;
    struct http_exchange *exchange = connection->http2->in_headers;
    if (exchange == NULL) {
        return 0;
    }
    exchange->stream.head_size += name_len + value_len + FIELD_OVERHEAD;
    if (exchange->stream.head_size > HEAD_READ_MAX) {
        http_service_count(connection->service, HTTP_LIMIT_HEAD_SIZE);
        http2_reset(exchange, NGHTTP2_ENHANCE_YOUR_CALM);
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    struct slice name = {(const char *)name_data, name_len};
    struct slice value = {(const char *)value_data, value_len};
    bool fits = exchange->stream.head_size <= HTTP_HEAD_MAX;
    if (is_request_head(frame) && (fits || shapes_refusal(name, value))) {
        take_field(exchange, name, value);
    }
    if (!fits) {
        exchange->head_refusal = REFUSAL_HEAD_SIZE;
    }
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream_id, const uint8_t *data,
                   size_t len, void *context)
{
    (void)flags;
    (void)context;
    struct http_exchange *exchange = nghttp2_session_get_stream_user_data(session, stream_id);
    if (exchange != NULL) {
        http_request_data(exchange, (struct slice){(const char *)data, len});
    }
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct http_connection *connection = context;
    if (frame->hd.type == NGHTTP2_PING && (frame->hd.flags & NGHTTP2_FLAG_ACK) != 0 &&
        connection->is_shutting_down) {
        http2_stop_requests(connection);
    }
    if (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA) {
        return 0;
    }
    struct http_exchange *exchange =
        nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (exchange == NULL) {
        return 0;
    }
    bool is_last = (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    if (is_request_head(frame)) {
        exchange->expects_continue &= !is_last;
        http_request_head_done(exchange);
    }
    if (is_last) {
        http_request_done(exchange);
    }
    return 0;
}

static int on_stream_close(nghttp2_session *session, int32_t stream_id, uint32_t code,
                           void *context)
{
    struct http2 *state = ((struct http_connection *)context)->http2;
    struct http_exchange *exchange = nghttp2_session_get_stream_user_data(session, stream_id);
    if (code == NGHTTP2_NO_ERROR && state->faults > 0) {
        state->faults--;
    }
    if (exchange != NULL) {
        state->in_headers = state->in_headers == exchange ? NULL : state->in_headers;
        http_exchange_release(exchange);
    }
    return 0;
}

void http2_set_receive_callbacks(nghttp2_session_callbacks *callbacks)
{
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
}
