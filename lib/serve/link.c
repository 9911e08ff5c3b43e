/* Moves bytes between a socket and its protocol code, through TLS if there is any. */
#include <errno.h>
#include <unistd.h>
#include <utlist.h>

#include "base/log.h"
#include "base/mem.h"
#include "io/timer.h"
#include "serve/station.h"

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

/* Gives how much the socket took, or -1 if it is broken. */
static ssize_t send_some(const struct link *link, struct slice bytes)
{
    ssize_t count = send(link->fd, bytes.data, bytes.len, MSG_NOSIGNAL);
    return count < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : count;
}

/* The last of TLS, an alert or close_notify, goes out if the socket takes it at once. */
static void end_tls(struct link *link)
{
    if (link->tls != NULL) {
        tls_session_close(link->tls);
        struct slice last = tls_session_output(link->tls);
        if (last.len > 0) {
            send_some(link, last);
        }
    }
}

static void end_protocols(struct link *link)
{
    http_connection_free(link->http);
    link->http = NULL;
    end_tls(link);
    tls_session_free(link->tls);
    link->tls = NULL;
}

static void on_closed(uv_handle_t *poll)
{
    free(poll->data);
}

void link_close(struct link *link)
{
    end_protocols(link);
    timer_free(link->timer);
    uv_close((uv_handle_t *)&link->poll, on_closed);
    close(link->fd);
    station_forget(link);
}

static void wait_for(struct link *link, int events, nanos due, nanos now)
{
    if (events != link->events) {
        link->events = events;
        uv_poll_start(&link->poll, events, on_poll);
    }
    /* A timer that fires early does no harm, so a request seldom has to touch it. */
    if (due < link->timer_due) {
        link->timer_due = due;
        timer_start(link->timer, MAX(due - now, 0));
    }
}

static nanos linger_time(const struct link *link)
{
    return link->station->drained != NULL ? HTTP_DRAIN_QUIET : LINGER;
}

/* Closing with unread input makes the kernel reset the connection, and the caller lose our last. */
static void linger(struct link *link, nanos now)
{
    end_protocols(link);
    station_weigh(link, 0);
    shutdown(link->fd, SHUT_WR);
    link->use = HTTP_USE_NONE;
    link->stalled = 0;
    link->linger_limit = now + link->station->all->limits.request_timeout;
    link->linger_until = MIN(now + linger_time(link), link->linger_limit);
    wait_for(link, UV_READABLE, link->linger_until, now);
}

static enum flow send_plain(struct link *link, nanos now)
{
    for (int i = 0; i < WRITES_A_TURN; i++) {
        struct slice output = http_connection_output(link->http, now);
        if (output.len == 0) {
            return FLOW_DONE;
        }
        ssize_t count = send_some(link, output);
        if (count < 0) {
            return FLOW_BROKEN;
        }
        http_connection_sent(link->http, (size_t)count);
        if ((size_t)count < output.len) {
            break;
        }
    }
    return FLOW_MORE;
}

/* Plain text counts as sent only once its records are, so the same timeouts hold as without TLS. */
static enum flow send_encrypted(struct link *link, nanos now)
{
    for (int i = 0; i < WRITES_A_TURN; i++) {
        struct slice plain = http_connection_output(link->http, now);
        if (link->encrypted == 0 && plain.len > 0) {
            link->encrypted = MIN(plain.len, TLS_WRITE_MAX);
            if (!tls_session_write(link->tls, slice_take(&plain, link->encrypted))) {
                return FLOW_BROKEN;
            }
        }
        struct slice output = tls_session_output(link->tls);
        if (output.len == 0) {
            return FLOW_DONE;
        }
        ssize_t count = send_some(link, output);
        if (count < 0) {
            return FLOW_BROKEN;
        }
        tls_session_sent(link->tls, (size_t)count);
        if ((size_t)count < output.len) {
            break;
        }
        http_connection_sent(link->http, link->encrypted);
        link->encrypted = 0;
    }
    return FLOW_MORE;
}

static enum flow send_output(struct link *link, nanos now)
{
    return link->tls != NULL ? send_encrypted(link, now) : send_plain(link, now);
}

void link_settle(struct link *link)
{
    if (link->http == NULL) {
        return;
    }
    /* Read afresh, so that the handler's time does not count as the caller's. */
    nanos now = clock_now();
    enum flow flow = send_output(link, now);
    struct http_status status = http_connection_status(link->http);
    if (flow == FLOW_BROKEN || status.phase == HTTP_PHASE_DEAD) {
        link_close(link);
    } else if (status.phase == HTTP_PHASE_FINISHED) {
        linger(link, now);
    } else {
        link->use = status.use;
        link->stalled = status.stalled;
        station_weigh(link, status.held + (link->tls != NULL ? tls_session_held(link->tls) : 0));
        wait_for(link,
                 (status.wants_input ? UV_READABLE : 0) | (flow == FLOW_MORE ? UV_WRITABLE : 0),
                 status.due, now);
    }
}

/* Anyone can cause these, so they are logged seldom unless debugging. */
static void log_tls_failure(struct link *link, nanos now)
{
    struct station *station = link->station;
    enum log_level level = now >= station->next_tls_log ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG;
    if (level == LOG_LEVEL_INFO) {
        station->next_tls_log = now + TLS_LOG_INTERVAL;
    }
    counter_add(http_service_hits(station->service, HTTP_LIMIT_TLS), 1);
    LOG_AT(level, "TLS failed with a caller", LOG_TEXT("name", station->all->name),
           LOG_TEXT("peer", link->peer.address), LOG_TEXT("error", tls_last_error()), {0});
}

static bool decrypt(struct link *link, struct slice input, nanos now)
{
    for (;;) {
        struct slice plain;
        switch (tls_session_read(link->tls, &input, link->station->plain, &plain, &link->peer)) {
        case TLS_DATA:
            http_connection_receive(link->http, plain, now);
            break;
        case TLS_NEEDS_MORE:
            return true;
        case TLS_CLOSED:
            http_connection_receive_end(link->http);
            return true;
        case TLS_FAILED:
            log_tls_failure(link, now);
            return false;
        }
    }
}

/* False if the link is to be closed. */
static bool receive(struct link *link, nanos now)
{
    struct station *station = link->station;
    ssize_t count = recv(link->fd, station->input, sizeof station->input, 0);
    if (count < 0) {
        return errno == EAGAIN || errno == EINTR;
    }
    if (link->http == NULL) {
        link->linger_until = MIN(now + linger_time(link), link->linger_limit);
        return count > 0;
    }
    DL_DELETE(station->links, link);
    DL_APPEND(station->links, link);
    struct slice input = {station->input, (size_t)count};
    if (count == 0) {
        http_connection_receive_end(link->http);
    } else if (link->tls == NULL) {
        http_connection_receive(link->http, input, now);
    } else if (!decrypt(link, input, now)) {
        linger(link, now);
    }
    return true;
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct link *link = poll->data;
    struct station *station = link->station;
    if (status < 0 || ((events & UV_READABLE) != 0 && !receive(link, clock_now()))) {
        link_close(link);
    } else {
        link_settle(link);
    }
    station_keep_to_budget(station);
}

/* If it is we who were late, the caller may have sent or read what would now count against it. */
static bool catch_up(struct link *link, nanos now)
{
    if ((link->events & UV_READABLE) != 0 && !receive(link, now)) {
        return false;
    }
    return link->http == NULL || send_output(link, now) != FLOW_BROKEN;
}

static void on_timer(void *context)
{
    struct link *link = context;
    nanos now = clock_now();
    link->timer_due = INT64_MAX;
    bool was_lingering = link->http == NULL;
    if (!catch_up(link, now) || (was_lingering && now >= link->linger_until)) {
        link_close(link);
    } else if (was_lingering) {
        wait_for(link, UV_READABLE, link->linger_until, now);
    } else if (link->http != NULL) {
        http_connection_expire(link->http, now);
        link_settle(link);
    }
}

bool link_open(struct link *link)
{
    struct station *station = link->station;
    if (uv_poll_init(station->loop, &link->poll, link->fd) != 0) {
        tls_session_free(link->tls);
        close(link->fd);
        free(link);
        return false;
    }
    link->poll.data = link;
    link->timer = timer_new(station->loop, on_timer, link);
    link->timer_due = INT64_MAX;
    link->http = http_connection_new(station->service, &link->peer, link, clock_now());
    return true;
}
