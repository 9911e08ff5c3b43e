/* A connection as its owner drives it: choosing the protocol, timeouts and shutdown. */
#include "http/connection.h"

#include <utlist.h>

#include "base/mem.h"
#include "http/internal.h"

#define HTTP2_PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
/* A part of shared bytes grows as their other holders let go, so it is counted again this often. */
#define SHARED_RECOUNT (100 * MILLISECOND)
#define NEGLECT_MAX 64 /* recounts */

struct http_connection *http_connection_new(struct http_service *service,
                                            const struct http_peer *peer, void *owner, nanos now)
{
    struct http_connection *connection = mem_alloc(sizeof *connection);
    connection->service = service;
    connection->peer = peer;
    connection->owner = owner;
    connection->now = now;
    connection->last_request = now;
    connection->stop_requests_at = NEVER;
    return connection;
}

void http_connection_free(struct http_connection *connection)
{
    if (connection == NULL) {
        return;
    }
    /* One on_end may answer another exchange, which must not wake an owner that is going. */
    connection->is_flush_due = true;
    struct http_exchange *exchange = NULL;
    DL_FOREACH (connection->exchanges, exchange) {
        http_exchange_end_as_gone(exchange);
    }
    if (connection->codec != NULL) {
        connection->codec->free(connection);
    }
    struct http_exchange *next = NULL;
    DL_FOREACH_SAFE (connection->exchanges, exchange, next) {
        http_exchange_release(exchange);
    }
    buf_free(&connection->out);
    http_shared_release(connection->tail_owner);
    free(connection);
}

static void announce_shutdown(struct http_connection *connection)
{
    if (connection->codec != NULL && connection->codec->announce_shutdown != NULL) {
        connection->codec->announce_shutdown(connection);
    }
}

/* Picks the protocol once `bytes` settle it, and replays the earlier bytes, which all matched. */
static void detect_protocol(struct http_connection *connection, struct slice bytes)
{
    struct slice expected = SLICE(HTTP2_PREFACE);
    struct slice earlier = slice_take(&expected, connection->preface_len);
    size_t count = MIN(bytes.len, expected.len);
    if (memcmp(bytes.data, expected.data, count) != 0) {
        http1_start(connection);
    } else if (count == expected.len) {
        http2_start(connection);
    } else {
        connection->preface_len += count;
        return;
    }
    if (connection->is_shutting_down) {
        announce_shutdown(connection);
    }
    connection->codec->receive(connection, earlier);
}

void http_connection_receive(struct http_connection *connection, struct slice bytes, nanos now)
{
    connection->now = now;
    connection->is_flush_due = true;
    if (bytes.len == 0 || connection->is_finishing || connection->is_dead) {
        return;
    }
    if (connection->codec == NULL) {
        detect_protocol(connection, bytes);
    }
    if (connection->codec != NULL) {
        connection->codec->receive(connection, bytes);
        http_request_keep_borrowed(connection);
    }
}

void http_connection_receive_end(struct http_connection *connection)
{
    connection->has_input_ended = true;
    connection->is_dead |= connection->codec == NULL;
}

struct slice http_connection_output(struct http_connection *connection, nanos now)
{
    connection->now = now;
    connection->service->burst = 0;
    if (connection->is_dead) {
        return (struct slice){0};
    }
    connection->is_flush_due = true;
    if (connection->codec != NULL && http_connection_unsent(connection) == 0) {
        connection->codec->produce(connection);
    }
    connection->is_flush_due = false;
    if (connection->last_output == NEVER) {
        connection->last_output = now;
    }
    struct slice output = buf_slice(&connection->out);
    slice_take(&output, connection->out_sent);
    return output.len > 0 ? output : connection->tail;
}

struct slice http_connection_more_output(const struct http_connection *connection)
{
    return connection->out_sent < connection->out.len ? connection->tail : (struct slice){0};
}

void http_connection_sent(struct http_connection *connection, size_t count)
{
    if (count == 0) {
        return;
    }
    size_t buffered = MIN(count, connection->out.len - connection->out_sent);
    connection->out_sent += buffered;
    slice_take(&connection->tail, count - buffered);
    connection->last_output = connection->now;
    if (http_connection_unsent(connection) == 0) {
        http_output_release(connection);
    } else if (connection->out_sent > connection->out.len / 2) {
        buf_consume(&connection->out, connection->out_sent);
        connection->out_sent = 0;
    }
}

/* When an exchange will have waited too long for its caller. */
static nanos caller_timeout_at(struct http_exchange *exchange)
{
    const struct http_connection *connection = exchange->connection;
    const struct http_service_options *options = &connection->service->options;
    if (exchange->stage == STAGE_MESSAGES) {
        return exchange->request.now + options->idle_timeout;
    }
    if (exchange->stage == STAGE_ENDED) {
        if (exchange->ended == 0) {
            exchange->ended = connection->now;
        }
        nanos since =
            MAX(exchange->ended, http_exchange_unsent(exchange) > 0 ? connection->last_answer : 0);
        return exchange->stream.is_reset ? NEVER : since + options->request_timeout;
    }
    return exchange->is_request_whole ? NEVER
                                      : exchange->request.started + options->request_timeout;
}

static nanos deadline(const struct http_exchange *exchange)
{
    bool applies = exchange->request.deadline != 0 && exchange->stage != STAGE_ENDED;
    return applies ? exchange->request.deadline : NEVER;
}

static nanos write_timeout_at(const struct http_connection *connection)
{
    bool is_waiting = http_connection_unsent(connection) > 0 && connection->last_output != NEVER;
    return is_waiting ? connection->last_output + connection->service->options.request_timeout
                      : NEVER;
}

static nanos idle_timeout_at(const struct http_connection *connection)
{
    const struct http_service_options *options = &connection->service->options;
    if (connection->exchanges != NULL || http_connection_unsent(connection) > 0) {
        return NEVER;
    }
    return connection->last_request +
           (connection->codec != NULL ? options->idle_timeout : options->request_timeout);
}

static enum http_phase phase(const struct http_connection *connection)
{
    if (connection->is_dead) {
        return HTTP_PHASE_DEAD;
    }
    if (!connection->is_finishing || http_connection_unsent(connection) > 0) {
        return HTTP_PHASE_OPEN;
    }
    bool has_been_quiet = connection->now - connection->last_request >= HTTP_SHUTDOWN_QUIET &&
                          connection->exchanges == NULL;
    bool is_stopped = connection->is_shutting_down && has_been_quiet;
    return connection->has_input_ended || is_stopped ? HTTP_PHASE_DEAD : HTTP_PHASE_FINISHED;
}

struct http_status http_connection_status(struct http_connection *connection)
{
    size_t output = http_buf_held(&connection->out) + http_shared_bytes(connection->tail_owner).len;
    struct http_status status = {
        .phase = phase(connection),
        .wants_input =
            !connection->has_input_ended && !connection->is_blocked &&
            (connection->is_finishing || http_connection_unsent(connection) < OUTPUT_HIGH),
        .held = output,
        .stalled = output,
        .due = MIN(connection->stop_requests_at,
                   MIN(write_timeout_at(connection), idle_timeout_at(connection))),
    };
    if (connection->codec != NULL) {
        status.held += connection->codec->held(connection);
    }
    struct http_exchange *exchange = NULL;
    DL_FOREACH (connection->exchanges, exchange) {
        nanos timeout_at = caller_timeout_at(exchange);
        status.due = MIN(status.due, MIN(timeout_at, deadline(exchange)));
        size_t held = http_exchange_held(exchange);
        status.held += held;
        size_t retired = http_shared_held(exchange->rest);
        size_t unread = exchange->answer.len + retired;
        status.stalled += exchange->stage == STAGE_HANDLING ? MIN(unread, held) : held;
        if (exchange->rest != NULL) {
            nanos recounts = (connection->now - connection->last_answer) / SHARED_RECOUNT;
            size_t whole = retired > 0 ? http_shared_bytes(exchange->rest).len : 0;
            status.neglected = MAX(status.neglected, whole * (size_t)MIN(recounts, NEGLECT_MAX));
            status.due = MIN(status.due, connection->now + SHARED_RECOUNT);
        }
        if (exchange->stage == STAGE_HANDLING) {
            enum http_use use = exchange->stream.is_answering ? HTTP_USE_STREAM : HTTP_USE_CALL;
            status.use = MAX(status.use, use);
        }
    }
    return status;
}

static void expire_exchange(struct http_exchange *exchange, nanos now)
{
    if (deadline(exchange) <= now) {
        http_request_refuse(exchange, REFUSAL_DEADLINE);
    } else if (caller_timeout_at(exchange) > now) {
        return;
    } else if (exchange->stage == STAGE_ENDED) {
        exchange->connection->codec->abandon(exchange);
    } else if (exchange->stage == STAGE_HEAD && exchange->stream.id != 0) {
        /* An unfinished header block holds up every stream of its connection. */
        http_service_count(exchange->connection->service, HTTP_LIMIT_REQUEST_TIME);
        exchange->connection->is_dead = true;
    } else {
        http_request_refuse(exchange, REFUSAL_SLOW);
    }
}

void http_connection_expire(struct http_connection *connection, nanos now)
{
    connection->now = now;
    connection->is_flush_due = true;
    if (write_timeout_at(connection) <= now) {
        http_service_count(connection->service, HTTP_LIMIT_UNREAD_ANSWER);
        connection->is_dead = true;
        return;
    }
    struct http_exchange *exchange = NULL;
    DL_FOREACH (connection->exchanges, exchange) {
        expire_exchange(exchange, now);
    }
    if (connection->stop_requests_at <= now || idle_timeout_at(connection) <= now) {
        connection->stop_requests_at = NEVER;
        if (connection->codec != NULL) {
            connection->codec->stop_requests(connection);
        } else {
            connection->is_dead = true;
        }
    }
}

void http_connection_shutdown(struct http_connection *connection, nanos now)
{
    if (connection->is_shutting_down) {
        return;
    }
    connection->now = now;
    connection->is_flush_due = true;
    connection->is_shutting_down = true;
    connection->stop_requests_at = now + HTTP_SHUTDOWN_QUIET;
    announce_shutdown(connection);
    struct http_exchange *exchange = NULL;
    DL_FOREACH (connection->exchanges, exchange) {
        http_request_advance(exchange);
    }
}

void http_connection_free_memory(struct http_connection *connection)
{
    bool has_refused = false;
    connection->is_flush_due = true;
    struct http_exchange *exchange = NULL;
    DL_FOREACH (connection->exchanges, exchange) {
        if (exchange->stage == STAGE_BODY) {
            http_request_refuse(exchange, REFUSAL_MEMORY);
            has_refused = true;
        }
    }
    if (!has_refused) {
        http_service_count(connection->service, HTTP_LIMIT_BUFFERED_BYTES);
        connection->is_dead = true;
    }
}
