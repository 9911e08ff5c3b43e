#include "connection.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "failure.h"

/* For each turn, so that a fast peer cannot hold up the caller's loop. */
enum {
    READS_MAX = 16
};

/* Closing is not enough: a forked child may hold the descriptor open. */
static void unwatch(struct connection *connection)
{
    if (connection->watched_fd >= 0) {
        epoll_ctl(connection->settings->epoll_fd, EPOLL_CTL_DEL, connection->watched_fd, NULL);
        connection->watched_fd = -1;
    }
}

/* Call with the failure set. */
static void end(struct connection *connection)
{
    connection->state = CONNECTION_ENDED;
    struct scoring_error *failure = &connection->failure;
    if (failure->cause == SCORING_CAUSE_LOST && !connection->session->greeted) {
        failure_set(failure, SCORING_CAUSE_CONNECT, "%s hung up with no HTTP/2 greeting",
                    connection->settings->endpoint.authority);
    }
}

static void watch(struct connection *connection, int fd, uint32_t events)
{
    bool same_fd = connection->watched_fd == fd;
    if (same_fd && connection->watched_events == events) {
        return;
    }
    if (!same_fd) {
        unwatch(connection);
    }
    if (epoll_ctl(connection->settings->epoll_fd, same_fd ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, fd,
                  &(struct epoll_event){.events = events}) != 0) {
        failure_errno(&connection->failure, SCORING_CAUSE_SYSTEM, "cannot poll", errno);
        end(connection);
        return;
    }
    connection->watched_fd = fd;
    connection->watched_events = events;
}

struct connection *connection_new(const struct connection_settings *settings, nanos now,
                                  struct scoring_error *error)
{
    struct connection *connection = calloc(1, sizeof *connection);
    if (connection == NULL || (connection->session = session_new()) == NULL) {
        failure_set(error, SCORING_CAUSE_SYSTEM, "out of memory");
        free(connection);
        return NULL;
    }
    connection->settings = settings;
    connection->transport.fd = -1;
    connection->watched_fd = -1;
    connection->greet_by = now + settings->connect_timeout;
    connection->pong_by = NEVER;
    connection->lookup = lookup_start(&settings->endpoint.address, error);
    if (connection->lookup == NULL) {
        connection_free(connection);
        return NULL;
    }
    return connection;
}

void connection_free(struct connection *connection)
{
    unwatch(connection);
    session_free(connection->session, &connection->failure);
    transport_close(&connection->transport);
    lookup_free(connection->lookup);
    explicit_bzero(connection->out, sizeof connection->out);
    free(connection);
}

static void fail_to_connect(struct connection *connection, int number)
{
    const struct endpoint *endpoint = &connection->settings->endpoint;
    char what[sizeof endpoint->authority + 32];
    snprintf(what, sizeof what, "cannot connect to %s", endpoint->authority);
    bool ours = number == EMFILE || number == ENFILE || number == ENOMEM || number == ENOBUFS;
    failure_errno(&connection->failure, ours ? SCORING_CAUSE_SYSTEM : SCORING_CAUSE_CONNECT, what,
                  number);
    end(connection);
}

/* `status` is why the last address failed. An address gets half the time left, if others follow. */
static void dial_next(struct connection *connection, int status, nanos now)
{
    while (connection->untried != NULL) {
        const struct addrinfo *address = connection->untried;
        connection->untried = address->ai_next;
        unwatch(connection);
        transport_close(&connection->transport);
        status = transport_connect(&connection->transport, address);
        if (status == 0 || status == EINPROGRESS) {
            nanos left = connection->greet_by - now;
            connection->dial_by = now + (connection->untried != NULL ? left / 2 : left);
            connection->state = CONNECTION_DIALING;
            return;
        }
    }
    fail_to_connect(connection, status);
}

static void resolve(struct connection *connection, nanos now)
{
    if (lookup_is_done(connection->lookup)) {
        connection->untried = lookup_result(connection->lookup, &connection->failure);
        if (connection->untried == NULL) {
            end(connection);
        } else {
            dial_next(connection, 0, now);
        }
    } else if (now >= connection->greet_by) {
        failure_set(&connection->failure, SCORING_CAUSE_RESOLVE, "the look-up of %s timed out",
                    connection->settings->endpoint.address.host);
        end(connection);
    }
}

static void dial(struct connection *connection, nanos now)
{
    const struct connection_settings *settings = connection->settings;
    int status = transport_connect_status(&connection->transport);
    if (status == EINPROGRESS) {
        if (now >= connection->dial_by) {
            dial_next(connection, ETIMEDOUT, now);
        }
    } else if (status != 0) {
        dial_next(connection, status, now);
    } else if (settings->tls_context == NULL) {
        connection->state = CONNECTION_TALKING;
    } else if (transport_add_tls(&connection->transport, settings->tls_context,
                                 &settings->endpoint.address, &connection->failure)) {
        connection->state = CONNECTION_SECURING;
    } else {
        end(connection);
    }
}

static void secure(struct connection *connection)
{
    enum transport_step step = transport_handshake(&connection->transport, &connection->failure);
    if (step == TRANSPORT_DONE) {
        connection->state = CONNECTION_TALKING;
    } else if (step == TRANSPORT_FAILED) {
        end(connection);
    }
}

/* True if anything came. */
static bool receive(struct connection *connection)
{
    char bytes[TRANSPORT_READ_SIZE];
    for (int reads = 0; reads < READS_MAX; reads++) {
        size_t len = 0;
        enum transport_step step =
            transport_read(&connection->transport, bytes, &len, &connection->failure);
        if (step == TRANSPORT_BLOCKED) {
            return reads > 0;
        }
        if (step == TRANSPORT_FAILED ||
            !session_receive(connection->session, (struct slice){bytes, len},
                             &connection->failure)) {
            end(connection);
            break;
        }
    }
    return true;
}

static void check_silence(struct connection *connection, nanos now)
{
    const struct connection_settings *settings = connection->settings;
    if (now < connection_deadline(connection)) {
        return;
    }
    if (!connection->session->greeted) {
        failure_set(&connection->failure, SCORING_CAUSE_CONNECT,
                    "%s took the connection but sent no HTTP/2 greeting",
                    settings->endpoint.authority);
        end(connection);
    } else if (connection->pong_by != NEVER) {
        failure_set(&connection->failure, SCORING_CAUSE_LOST,
                    "the connection is dead: a PING got no answer");
        end(connection);
    } else {
        session_ping(connection->session);
        connection->pong_by = now + settings->keepalive;
    }
}

void connection_advance(struct connection *connection, nanos now)
{
    if (connection->state == CONNECTION_RESOLVING) {
        resolve(connection, now);
    }
    if (connection->state == CONNECTION_DIALING) {
        dial(connection, now);
    }
    if (connection->state == CONNECTION_SECURING) {
        secure(connection);
    }
    if (connection->state == CONNECTION_TALKING && receive(connection)) {
        connection->heard_at = now;
        connection->pong_by = NEVER;
    }
    if (connection->state == CONNECTION_SECURING || connection->state == CONNECTION_TALKING) {
        check_silence(connection, now);
    }
}

static void transmit(struct connection *connection)
{
    enum transport_step step = TRANSPORT_DONE;
    while (step == TRANSPORT_DONE) {
        if (connection->unsent.len == 0) {
            connection->unsent.data = connection->out;
            if (!session_produce(connection->session, connection->out, sizeof connection->out,
                                 &connection->unsent.len, &connection->failure)) {
                end(connection);
                return;
            }
            if (connection->unsent.len == 0) {
                return;
            }
        }
        step = transport_write(&connection->transport, &connection->unsent, &connection->failure);
    }
    if (step == TRANSPORT_FAILED) {
        /* The peer's last words, a GOAWAY or a TLS alert, say more than the failed write. */
        receive(connection);
        end(connection);
    }
}

void connection_flush(struct connection *connection)
{
    if (connection->state == CONNECTION_TALKING) {
        transmit(connection);
    }
    if (connection->state == CONNECTION_RESOLVING) {
        watch(connection, lookup_fd(connection->lookup), EPOLLIN);
    } else if (connection->state != CONNECTION_ENDED) {
        watch(connection, connection->transport.fd,
              connection->transport.wants_write ? EPOLLIN | EPOLLOUT : EPOLLIN);
    }
}

bool connection_is_open(const struct connection *connection)
{
    return connection->state != CONNECTION_ENDED && !connection->retired &&
           (!connection->session->greeted || session_is_open(connection->session));
}

bool connection_is_finished(const struct connection *connection)
{
    return connection->state == CONNECTION_ENDED ||
           (!connection_is_open(connection) && connection->session->call_count == 0);
}

nanos connection_deadline(const struct connection *connection)
{
    if (connection->state == CONNECTION_DIALING) {
        return connection->dial_by;
    }
    if (!connection->session->greeted) {
        return connection->greet_by;
    }
    if (connection->pong_by != NEVER || connection->session->call_count == 0) {
        return connection->pong_by;
    }
    return connection->heard_at + connection->settings->keepalive;
}
