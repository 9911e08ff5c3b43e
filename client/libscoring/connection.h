/* One connection to the proxy, from the look-up of its name to its end. */
#ifndef LIBSCORING_CONNECTION_H
#define LIBSCORING_CONNECTION_H

#include "resolver.h"
#include "session.h"
#include "transport.h"

/* What a client's connections share. It outlives them. */
struct connection_settings {
    struct endpoint endpoint;
    SSL_CTX *tls_context; /* NULL without TLS */
    nanos connect_timeout;
    nanos keepalive;
    int epoll_fd; /* each connection keeps in it the descriptor that it waits for */
};

enum connection_state {
    CONNECTION_RESOLVING,
    CONNECTION_DIALING,
    CONNECTION_SECURING,
    CONNECTION_TALKING,
    CONNECTION_ENDED,
};

struct connection {
    struct connection *next;
    bool retired; /* the client sets this to give it no more calls */
    struct session *session;
    enum connection_state state;
    struct scoring_error failure; /* once it has ended */

    const struct connection_settings *settings;
    struct lookup *lookup;
    const struct addrinfo *untried;
    struct transport transport;
    int watched_fd;
    uint32_t watched_events;
    nanos greet_by, dial_by, heard_at;
    nanos pong_by; /* NEVER unless a PING is out */
    struct slice unsent;
    char out[16384];
};

MUST_CHECK struct connection *connection_new(const struct connection_settings *settings, nanos now,
                                             struct scoring_error *error);
/* Fails its calls as session_free does. */
void connection_free(struct connection *connection);

/* Takes every step that it can without blocking, other than writing. */
void connection_advance(struct connection *connection, nanos now);
/* Writes what it can, and registers what it waits for. */
void connection_flush(struct connection *connection);

/* Whether it takes calls, now or once it is set up. */
bool connection_is_open(const struct connection *connection);
/* Whether there is nothing left to do but free it. */
bool connection_is_finished(const struct connection *connection);
/* When it must next be advanced even if nothing arrives; or NEVER. */
nanos connection_deadline(const struct connection *connection);

#endif
