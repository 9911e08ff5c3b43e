/* Moves bytes between a socket and its protocol code, through TLS if there is any. */
#include <errno.h>
#include <unistd.h>
#include <utlist.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/pem.h"
#include "io/loop.h"
#include "io/timer.h"
#include "serve/server_worker.h"

#define WRITES_A_TURN 4
#define TLS_WRITE_MAX (4 * TLS_RECORD_MAX)
/* After the last answer, input is thrown away until the caller closes or is silent this long. */
#define LINGER (5 * SECOND)
#define TLS_LOG_INTERVAL (10 * SECOND)

enum flow {
    FLOW_DONE,
    FLOW_MORE,
    FLOW_BROKEN
};

static void on_poll(uv_poll_t *poll, int status, int events);

void server_connection_queue_flush(void *owner)
{
    struct server_connection *connection = owner;
    if (connection->unflushed_prev == NULL) {
        DL_APPEND2(connection->worker->unflushed, connection, unflushed_prev, unflushed_next);
    }
}

static void unqueue_flush(struct server_connection *connection)
{
    if (connection->unflushed_prev != NULL) {
        DL_DELETE2(connection->worker->unflushed, connection, unflushed_prev, unflushed_next);
        connection->unflushed_prev = NULL;
    }
}

static void set_held(struct server_connection *connection, size_t held)
{
    struct server_worker *worker = connection->worker;
    if (held == connection->held) {
        return;
    }
    size_t change = held - connection->held; /* it wraps for a fall, and wraps back when added */
    size_t total = atomic_fetch_add(&worker->shared->buffered_bytes, change) + change;
    worker->is_over_budget |=
        held > connection->held && total > worker->shared->limits.buffered_bytes;
    worker->held += change;
    connection->held = held;
}

void server_worker_report_if_stopped(struct server_worker *worker)
{
    if (worker->is_stopping && worker->connections == NULL) {
        message_queue_post(worker->shared->queue, &worker->stopped);
        worker->is_stopping = false;
    }
}

static void unlink_connection(struct server_connection *connection)
{
    struct server_worker *worker = connection->worker;
    set_held(connection, 0);
    unqueue_flush(connection);
    DL_DELETE(worker->connections, connection);
    atomic_fetch_sub(&worker->shared->connections, 1);
    server_worker_report_if_stopped(worker);
}

/* Gives how much the socket took, or -1 if it is broken. */
static ssize_t send_some(const struct server_connection *connection, struct slice bytes,
                         struct slice more)
{
    struct iovec parts[] = {{(void *)bytes.data, bytes.len}, {(void *)more.data, more.len}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = more.len > 0 ? 2 : 1};
    ssize_t count = sendmsg(connection->fd, &message, MSG_NOSIGNAL);
    return count < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : count;
}

/* Sends the final TLS alert or close_notify, if the socket takes it at once. */
static void end_tls(struct server_connection *connection)
{
    if (connection->tls != NULL) {
        tls_session_close(connection->tls);
        struct slice last = tls_session_output(connection->tls);
        if (last.len > 0) {
            send_some(connection, last, (struct slice){0});
        }
    }
}

static void end_protocols(struct server_connection *connection)
{
    http_connection_free(connection->http);
    connection->http = NULL;
    end_tls(connection);
    tls_session_free(connection->tls);
    connection->tls = NULL;
}

void server_connection_close(struct server_connection *connection)
{
    end_protocols(connection);
    timer_free(connection->timer);
    loop_close_and_free(&connection->poll);
    close(connection->fd);
    unlink_connection(connection);
}

static void wait_for(struct server_connection *connection, int events, nanos due, nanos now)
{
    if (events != connection->events) {
        connection->events = events;
        uv_poll_start(&connection->poll, events, on_poll);
    }
    /* A timer that fires early does no harm, so a request seldom has to touch it. */
    if (due < connection->timer_due) {
        connection->timer_due = due;
        timer_start(connection->timer, MAX(due - now, 0));
    }
}

static nanos linger_time(const struct server_connection *connection)
{
    return connection->worker->is_stopping ? HTTP_SHUTDOWN_QUIET : LINGER;
}

/* Closing with unread input sends a reset, which can destroy our last answer. So read on a while.
 */
static void linger(struct server_connection *connection, nanos now)
{
    end_protocols(connection);
    set_held(connection, 0);
    shutdown(connection->fd, SHUT_WR);
    connection->use = HTTP_USE_NONE;
    connection->stalled = connection->neglected = 0;
    connection->linger_limit = now + connection->worker->shared->limits.request_timeout;
    connection->linger_until = MIN(now + linger_time(connection), connection->linger_limit);
    wait_for(connection, UV_READABLE, connection->linger_until, now);
}

static enum flow send_plain(struct server_connection *connection, nanos now)
{
    for (int i = 0; i < WRITES_A_TURN; i++) {
        struct slice output = http_connection_output(connection->http, now);
        if (output.len == 0) {
            return FLOW_DONE;
        }
        struct slice more = http_connection_more_output(connection->http);
        ssize_t count = send_some(connection, output, more);
        if (count < 0) {
            return FLOW_BROKEN;
        }
        http_connection_sent(connection->http, (size_t)count);
        if ((size_t)count < output.len + more.len) {
            break;
        }
    }
    return FLOW_MORE;
}

/* Plain text counts as sent only once its records are, so the same timeouts hold as without TLS. */
static enum flow send_encrypted(struct server_connection *connection, nanos now)
{
    for (int i = 0; i < WRITES_A_TURN; i++) {
        struct slice plain = http_connection_output(connection->http, now);
        if (connection->encrypted == 0 && plain.len > 0) {
            connection->encrypted = MIN(plain.len, TLS_WRITE_MAX);
            if (!tls_session_write(connection->tls, slice_take(&plain, connection->encrypted))) {
                return FLOW_BROKEN;
            }
        }
        struct slice output = tls_session_output(connection->tls);
        if (output.len == 0) {
            return FLOW_DONE;
        }
        ssize_t count = send_some(connection, output, (struct slice){0});
        if (count < 0) {
            return FLOW_BROKEN;
        }
        tls_session_sent(connection->tls, (size_t)count);
        if ((size_t)count < output.len) {
            break;
        }
        http_connection_sent(connection->http, connection->encrypted);
        connection->encrypted = 0;
    }
    return FLOW_MORE;
}

static enum flow send_output(struct server_connection *connection, nanos now)
{
    return connection->tls != NULL ? send_encrypted(connection, now) : send_plain(connection, now);
}

void server_connection_flush(struct server_connection *connection)
{
    if (connection->http == NULL) {
        return;
    }
    /* Read afresh, so that the handler's time does not count as the caller's. */
    nanos now = clock_now();
    enum flow flow = send_output(connection, now);
    struct http_status status = http_connection_status(connection->http);
    if (flow == FLOW_BROKEN || status.phase == HTTP_PHASE_DEAD) {
        server_connection_close(connection);
    } else if (status.phase == HTTP_PHASE_FINISHED) {
        linger(connection, now);
    } else {
        connection->use = status.use;
        connection->stalled = status.stalled;
        connection->neglected = status.neglected;
        set_held(connection,
                 status.held + (connection->tls != NULL ? tls_session_held(connection->tls) : 0));
        wait_for(connection,
                 (status.wants_input ? UV_READABLE : 0) | (flow == FLOW_MORE ? UV_WRITABLE : 0),
                 status.due, now);
    }
}

void server_connection_flush_next(struct server_worker *worker)
{
    struct server_connection *connection = worker->unflushed;
    unqueue_flush(connection);
    server_connection_flush(connection);
}

/* Anyone can cause these, so they are logged seldom unless debugging. */
static void log_tls_failure(struct server_connection *connection, nanos now)
{
    struct server_worker *worker = connection->worker;
    enum log_level level = now >= worker->next_tls_log ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG;
    if (level == LOG_LEVEL_INFO) {
        worker->next_tls_log = now + TLS_LOG_INTERVAL;
    }
    counter_add(http_service_hits(worker->service, HTTP_LIMIT_TLS), 1);
    LOG_AT(level, "TLS failed with a caller", LOG_TEXT("name", worker->shared->name),
           LOG_TEXT("peer", connection->peer.address), LOG_TEXT("error", openssl_take_reason()),
           {0});
}

static bool decrypt(struct server_connection *connection, struct slice input, nanos now)
{
    for (;;) {
        struct slice plain;
        switch (tls_session_read(connection->tls, &input, connection->worker->plain, &plain)) {
        case TLS_DATA:
            http_connection_receive(connection->http, plain, now);
            break;
        case TLS_NEEDS_MORE:
            return true;
        case TLS_CLOSED:
            http_connection_receive_end(connection->http);
            return true;
        case TLS_FAILED:
            log_tls_failure(connection, now);
            return false;
        }
    }
}

/* False if the connection is to be closed. */
static bool receive(struct server_connection *connection, nanos now)
{
    struct server_worker *worker = connection->worker;
    ssize_t count = recv(connection->fd, worker->input, sizeof worker->input, 0);
    if (count < 0) {
        return errno == EAGAIN || errno == EINTR;
    }
    if (connection->http == NULL) {
        connection->linger_until = MIN(now + linger_time(connection), connection->linger_limit);
        return count > 0;
    }
    DL_DELETE(worker->connections, connection);
    DL_APPEND(worker->connections, connection);
    struct slice input = {worker->input, (size_t)count};
    if (count == 0) {
        http_connection_receive_end(connection->http);
    } else if (connection->tls == NULL) {
        http_connection_receive(connection->http, input, now);
    } else if (!decrypt(connection, input, now)) {
        linger(connection, now);
    }
    return true;
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct server_connection *connection = poll->data;
    struct server_worker *worker = connection->worker;
    if (status < 0 || ((events & UV_READABLE) != 0 && !receive(connection, clock_now()))) {
        server_connection_close(connection);
    } else {
        server_connection_flush(connection);
    }
    worker->enforce_budget(worker);
}

/* Reads and writes before a timeout is applied, since our own loop may be the one that is late. */
static bool catch_up(struct server_connection *connection, nanos now)
{
    if ((connection->events & UV_READABLE) != 0 && !receive(connection, now)) {
        return false;
    }
    return connection->http == NULL || send_output(connection, now) != FLOW_BROKEN;
}

static void on_timer(void *context)
{
    struct server_connection *connection = context;
    nanos now = clock_now();
    connection->timer_due = INT64_MAX;
    bool was_lingering = connection->http == NULL;
    if (!catch_up(connection, now) || (was_lingering && now >= connection->linger_until)) {
        server_connection_close(connection);
    } else if (was_lingering) {
        wait_for(connection, UV_READABLE, connection->linger_until, now);
    } else if (connection->http != NULL) {
        http_connection_expire(connection->http, now);
        server_connection_flush(connection);
    }
}

bool server_connection_open(struct server_connection *connection)
{
    struct server_worker *worker = connection->worker;
    if (uv_poll_init(worker->loop, &connection->poll, connection->fd) != 0) {
        tls_session_free(connection->tls);
        close(connection->fd);
        free(connection);
        return false;
    }
    connection->poll.data = connection;
    connection->timer = timer_new(worker->loop, on_timer, connection);
    connection->timer_due = INT64_MAX;
    connection->http =
        http_connection_new(worker->service, &connection->peer, connection, clock_now());
    return true;
}
