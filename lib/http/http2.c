/* HTTP/2: the session's settings, its start and its end. */
#include "http/http2.h"

#include <utlist.h>

#include "base/mem.h"

/* Bodies are taken as they come and counted against the server's budget, so the window need not
 * bound them. */
#define WINDOW ((int32_t)MIB)
#define RESETS_AT_ONCE 1000
#define RESETS_A_SECOND 100
#define CONTINUATIONS_MAX 8
/* What a session with full header tables takes; it counts as the cost of the connection. */
#define SESSION_BYTES (48 * KIB)

bool http2_check(ssize_t result)
{
    if (result == NGHTTP2_ERR_NOMEM) {
        mem_exhausted();
    }
    return result >= 0;
}

static nghttp2_session *new_session(struct http_connection *connection, nghttp2_mem allocator)
{
    nghttp2_session_callbacks *callbacks = NULL;
    http2_check(nghttp2_session_callbacks_new(&callbacks));
    http2_set_receive_callbacks(callbacks);
    http2_set_send_callbacks(callbacks);

    nghttp2_option *option = NULL;
    http2_check(nghttp2_option_new(&option));
    nghttp2_option_set_no_closed_streams(option, 1);
    nghttp2_option_set_stream_reset_rate_limit(option, RESETS_AT_ONCE, RESETS_A_SECOND);
    nghttp2_option_set_max_continuations(option, CONTINUATIONS_MAX);
    /* Go's and gRPC's clients send a value as it was given, say a key with a space after it. */
    nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(option, 1);

    nghttp2_session *session = NULL;
    http2_check(nghttp2_session_server_new3(&session, callbacks, connection, option, &allocator));
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(option);
    return session;
}

static void receive(struct http_connection *connection, struct slice bytes)
{
    nghttp2_session *session = connection->http2->session;
    if (bytes.len > 0 &&
        !http2_check(nghttp2_session_mem_recv(session, (const uint8_t *)bytes.data, bytes.len))) {
        /* A flood, after which nghttp2 allows nothing but to drop the session. */
        http_service_count(connection->service, HTTP_LIMIT_PROTOCOL);
        connection->is_dead = true;
    }
}

static bool send_frames(struct http_connection *connection)
{
    connection->is_dead |= !http2_check(nghttp2_session_send(connection->http2->session));
    return !connection->is_dead;
}

static void produce(struct http_connection *connection)
{
    nghttp2_session *session = connection->http2->session;
    if (connection->is_finishing || !send_frames(connection)) {
        return;
    }
    bool may_progress = http_connection_unsent(connection) < OUTPUT_HIGH;
    while (connection->has_waiting && may_progress) {
        connection->has_waiting = false;
        connection->service->burst = 0;
        struct http_exchange *exchange = NULL;
        DL_FOREACH (connection->exchanges, exchange) {
            http_request_advance(exchange);
        }
        if (!send_frames(connection)) {
            return;
        }
        /* With output, we are called again anyway. With none, retry what the burst limit held. */
        may_progress = http_connection_unsent(connection) == 0 && connection->service->burst > 0;
    }
    bool is_over = !nghttp2_session_want_read(session) && !nghttp2_session_want_write(session);
    connection->is_finishing = is_over || connection->has_input_ended;
}

void http2_reset(struct http_exchange *exchange, uint32_t code)
{
    exchange->stream.is_reset = true;
    http2_check(nghttp2_submit_rst_stream(exchange->connection->http2->session, NGHTTP2_FLAG_NONE,
                                          exchange->stream.id, code));
}

static void abandon(struct http_exchange *exchange)
{
    nghttp2_session *session = exchange->connection->http2->session;
    bool is_answered = nghttp2_session_get_stream_local_close(session, exchange->stream.id) == 1;
    if (!is_answered) {
        http_service_count(exchange->connection->service, HTTP_LIMIT_UNREAD_ANSWER);
    }
    http2_reset(exchange, is_answered ? NGHTTP2_NO_ERROR : NGHTTP2_CANCEL);
}

/* The first GOAWAY. A PING follows it, whose answer shows that the caller has seen it. */
static void announce_shutdown(struct http_connection *connection)
{
    http2_check(nghttp2_submit_shutdown_notice(connection->http2->session));
}

void http2_stop_requests(struct http_connection *connection)
{
    struct http2 *state = connection->http2;
    if (!state->has_stopped_requests) {
        state->has_stopped_requests = true;
        http2_check(nghttp2_submit_goaway(state->session, NGHTTP2_FLAG_NONE,
                                          nghttp2_session_get_last_proc_stream_id(state->session),
                                          NGHTTP2_NO_ERROR, NULL, 0));
    }
}

static size_t held(const struct http_connection *connection)
{
    return MAX(connection->http2->memory.bytes, SESSION_BYTES) - SESSION_BYTES;
}

static void free_state(struct http_connection *connection)
{
    nghttp2_session_del(connection->http2->session);
    free(connection->http2);
}

void http2_start(struct http_connection *connection)
{
    static const struct codec codec = {
        .receive = receive,
        .produce = produce,
        .send_continue = http2_send_continue,
        .respond = http2_respond,
        .send_message = http2_send_message,
        .send_status = http2_send_status,
        .abandon = abandon,
        .announce_shutdown = announce_shutdown,
        .stop_requests = http2_stop_requests,
        .held = held,
        .free = free_state,
    };
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, HTTP_STREAMS_MAX},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, HTTP_HEAD_MAX},
        {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1},
    };
    struct http2 *state = mem_alloc(sizeof *state);
    connection->codec = &codec;
    connection->http2 = state;
    state->memory.pool = &connection->service->http2_pool;
    state->session = new_session(connection, http2_pool_allocator(&state->memory));
    http2_check(
        nghttp2_submit_settings(state->session, NGHTTP2_FLAG_NONE, settings, ARRAY_LEN(settings)));
    http2_check(
        nghttp2_session_set_local_window_size(state->session, NGHTTP2_FLAG_NONE, 0, WINDOW));
}
