#include "session.h"

#include <malloc.h>
#include <stdlib.h>

#include "failure.h"

enum {
    STREAMS_MAX = 256,
    WINDOW = 4 * 1024 * 1024
};

/* Calls are found by stream id, so nghttp2 never holds a pointer to one that may be freed. */
static struct scoring_call *find_call(const struct session *session, int32_t stream_id)
{
    struct scoring_call *call = LIST_FIRST(&session->calls);
    while (call != NULL && call->stream_id != stream_id) {
        call = LIST_NEXT(call, in_session);
    }
    return call;
}

static void detach(struct scoring_call *call)
{
    LIST_REMOVE(call, in_session);
    call->session->call_count--;
    call->session = NULL;
}

void session_cancel(struct scoring_call *call)
{
    if (call->session != NULL) {
        /* If memory is short, the stream runs to its end and is ignored. */
        (void)nghttp2_submit_rst_stream(call->session->http2, 0, call->stream_id, NGHTTP2_CANCEL);
        detach(call);
    }
}

static int on_header(nghttp2_session *http2, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_len, const uint8_t *value, size_t value_len, uint8_t flags,
                     void *session)
{
    (void)http2;
    (void)flags;
    struct scoring_call *call = find_call(session, frame->hd.stream_id);
    if (call != NULL) {
        reply_header(&call->reply, (struct slice){(const char *)name, name_len},
                     (struct slice){(const char *)value, value_len});
    }
    return 0;
}

static int on_data(nghttp2_session *http2, uint8_t flags, int32_t stream_id, const uint8_t *data,
                   size_t len, void *session)
{
    (void)http2;
    (void)flags;
    struct scoring_call *call = find_call(session, stream_id);
    struct scoring_error error;
    if (call != NULL &&
        !reply_data(&call->reply, (struct slice){(const char *)data, len}, &error)) {
        session_cancel(call);
        call_fail(call, &error);
    }
    return 0;
}

static void finish(struct scoring_call *call)
{
    /* An early answer leaves the rest of the request with nowhere to go. */
    if (call->request_sent < call->request_len) {
        session_cancel(call);
    } else {
        detach(call);
    }
    struct scoring_error error;
    call->over = true;
    if (!reply_end(&call->reply, &error)) {
        call_fail(call, &error);
    }
}

static int on_frame(nghttp2_session *http2, const nghttp2_frame *frame, void *context)
{
    (void)http2;
    struct session *session = context;
    if (frame->hd.type == NGHTTP2_SETTINGS) {
        session->greeted = true;
    } else if ((frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
               (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0) {
        struct scoring_call *call = find_call(session, frame->hd.stream_id);
        if (call != NULL) {
            finish(call);
        }
    }
    return 0;
}

static int on_frame_sent(nghttp2_session *http2, const nghttp2_frame *frame, void *context)
{
    (void)http2;
    struct session *session = context;
    if (frame->hd.type == NGHTTP2_GOAWAY) {
        session->violated = true;
    } else if (frame->hd.type == NGHTTP2_HEADERS) {
        struct scoring_call *call = find_call(session, frame->hd.stream_id);
        if (call != NULL) {
            call->headers_sent = true;
        }
    }
    return 0;
}

static int on_stream_close(nghttp2_session *http2, int32_t stream_id, uint32_t code, void *session)
{
    (void)http2;
    struct scoring_call *call = find_call(session, stream_id);
    if (call == NULL) {
        return 0;
    }
    detach(call);
    /* nghttp2 also closes with this code each stream that a GOAWAY leaves out. */
    if (code == NGHTTP2_REFUSED_STREAM && call->reply.http_status == 0) {
        call_refuse(call);
        return 0;
    }
    struct scoring_error error;
    failure_set(&error, code == NGHTTP2_PROTOCOL_ERROR ? SCORING_CAUSE_ANSWER : SCORING_CAUSE_LOST,
                "the stream was reset: %s", nghttp2_http2_strerror(code));
    call_fail(call, &error);
    return 0;
}

static ssize_t on_send(nghttp2_session *http2, const uint8_t *data, size_t len, int flags,
                       void *context)
{
    (void)http2;
    (void)flags;
    struct session *session = context;
    if (session->out_room == 0) {
        return NGHTTP2_ERR_WOULDBLOCK;
    }
    len = MIN(len, session->out_room);
    memcpy(session->out, data, len);
    session->out += len;
    session->out_room -= len;
    return (ssize_t)len;
}

static ssize_t read_request(nghttp2_session *http2, int32_t stream_id, uint8_t *out, size_t size,
                            uint32_t *flags, nghttp2_data_source *source, void *session)
{
    (void)http2;
    (void)source;
    struct scoring_call *call = find_call(session, stream_id);
    if (call == NULL) {
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    size_t len = MIN(size, call->request_len - call->request_sent);
    memcpy(out, call->request + call->request_sent, len);
    call->request_sent += len;
    if (call->request_sent == call->request_len) {
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    }
    return (ssize_t)len;
}

static void *http2_malloc(size_t size, void *unused)
{
    (void)unused;
    return malloc(size);
}

static void *http2_calloc(size_t count, size_t size, void *unused)
{
    (void)unused;
    return calloc(count, size);
}

static void *http2_realloc(void *old, size_t size, void *unused)
{
    (void)unused;
    return realloc(old, size);
}

/* nghttp2 copies each header, the key among them. */
static void http2_wipe(void *allocation, void *unused)
{
    (void)unused;
    if (allocation != NULL) {
        explicit_bzero(allocation, malloc_usable_size(allocation));
        free(allocation);
    }
}

static bool open_http2(struct session *session)
{
    nghttp2_session_callbacks *callbacks = NULL;
    if (nghttp2_session_callbacks_new(&callbacks) != 0) {
        return false;
    }
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    nghttp2_session_callbacks_set_send_callback(callbacks, on_send);
    nghttp2_mem memory = {NULL, http2_malloc, http2_wipe, http2_calloc, http2_realloc};
    nghttp2_session *http2 = NULL;
    int status = nghttp2_session_client_new3(&http2, callbacks, session, NULL, &memory);
    nghttp2_session_callbacks_del(callbacks);
    if (status != 0) {
        return false;
    }
    session->http2 = http2;
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW},
    };
    return nghttp2_submit_settings(http2, 0, settings, ARRAY_LEN(settings)) == 0 &&
           nghttp2_session_set_local_window_size(http2, 0, 0, WINDOW) == 0;
}

struct session *session_new(void)
{
    struct session *session = calloc(1, sizeof *session);
    if (session != NULL && !open_http2(session)) {
        nghttp2_session_del(session->http2);
        free(session);
        return NULL;
    }
    return session;
}

void session_free(struct session *session, const struct scoring_error *why)
{
    if (session == NULL) {
        return;
    }
    for (struct scoring_call *call = LIST_FIRST(&session->calls); call != NULL;
         call = LIST_NEXT(call, in_session)) {
        call->session = NULL;
        if (call->headers_sent) {
            call_fail(call, why);
        } else {
            call_refuse(call);
        }
    }
    nghttp2_session_del(session->http2);
    free(session);
}

bool session_is_open(const struct session *session)
{
    return nghttp2_session_check_request_allowed(session->http2) != 0;
}

bool session_has_room(const struct session *session)
{
    uint32_t allowed = nghttp2_session_get_remote_settings(session->http2,
                                                           NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
    return session->greeted && session_is_open(session) &&
           session->call_count < MIN(allowed, STREAMS_MAX);
}

static nghttp2_nv header(const char *name, const char *value, uint8_t flags)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), flags};
}

void session_start(struct session *session, struct scoring_call *call,
                   const struct endpoint *endpoint, const char *api_key, nanos now)
{
    const struct rpc *rpc = &rpcs[call->reply.rpc];
    struct clock_text timeout = grpc_timeout_format(call->deadline - now);
    nghttp2_nv headers[9];
    size_t count = 0;
    headers[count++] = header(":method", "POST", 0);
    headers[count++] = header(":scheme", endpoint->tls ? "https" : "http", 0);
    headers[count++] = header(":authority", endpoint->authority, 0);
    headers[count++] = header(":path", rpc->path, 0);
    if (!rpc->streams) {
        headers[count++] = header("grpc-timeout", timeout.text, 0);
    }
    headers[count++] = header("te", "trailers", 0);
    headers[count++] = header("content-type", "application/grpc", 0);
    headers[count++] = header("user-agent", "libscoring/" SCORING_VERSION, 0);
    if (api_key != NULL && call->reply.rpc != RPC_CHECK_HEALTH) {
        headers[count++] = header("x-api-key", api_key, NGHTTP2_NV_FLAG_NO_INDEX);
    }

    const nghttp2_data_provider body = {.read_callback = read_request};
    int32_t stream_id = nghttp2_submit_request(session->http2, NULL, headers, count, &body, NULL);
    if (stream_id < 0) {
        struct scoring_error error;
        failure_set(&error, SCORING_CAUSE_SYSTEM, "%s", nghttp2_strerror(stream_id));
        call_fail(call, &error);
        return;
    }
    call->session = session;
    call->stream_id = stream_id;
    call->headers_sent = false;
    call->request_sent = 0;
    LIST_INSERT_HEAD(&session->calls, call, in_session);
    session->call_count++;
    session->used = true;
}

void session_ping(struct session *session)
{
    /* If memory is short, the silence goes on and ends the connection. */
    (void)nghttp2_submit_ping(session->http2, 0, NULL);
}

static bool check(const struct session *session, ssize_t status, struct scoring_error *error)
{
    if (status == NGHTTP2_ERR_NOMEM) {
        return FAILURE_MEMORY(error);
    }
    if (status < 0 || session->violated) {
        return FAILURE(error, SCORING_CAUSE_ANSWER, "the server %s",
                       session->greeted ? "broke the rules of HTTP/2" : "does not speak HTTP/2");
    }
    return true;
}

bool session_receive(struct session *session, struct slice bytes, struct scoring_error *error)
{
    ssize_t status =
        nghttp2_session_mem_recv(session->http2, (const uint8_t *)bytes.data, bytes.len);
    return check(session, status, error);
}

bool session_produce(struct session *session, char *out, size_t size, size_t *len,
                     struct scoring_error *error)
{
    session->out = out;
    session->out_room = size;
    int status = nghttp2_session_send(session->http2);
    *len = size - session->out_room;
    return check(session, status, error);
}
