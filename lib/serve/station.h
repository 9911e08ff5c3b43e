/*
 * A station is one server's part on one loop: the connections there, each a link between a socket
 * and the protocol code. All of it belongs to that loop's thread, but for the calls marked below.
 */
#ifndef SERVE_STATION_H
#define SERVE_STATION_H

#include <stdatomic.h>

#include "http/connection.h"
#include "serve/server.h"
#include "serve/tls_session.h"

/* One read a turn, so that a busy connection cannot starve the others. */
#define READ_MAX (32 * KIB)

/* What a server's stations share. Only the counts change. */
struct stations {
    const char *name;
    struct server_limits limits;
    struct station **items;
    size_t count;
    atomic_size_t connections, buffered_bytes;
};

struct station {
    struct stations *all;
    uv_loop_t *loop;
    struct mailbox *mailbox;
    struct http_service *service;
    struct link *links; /* the one that has been silent longest is first */
    struct link *awake; /* those with something to send */
    uv_prepare_t before_poll;
    size_t held;
    bool is_over_budget;
    nanos next_tls_log, next_trim;
    atomic_bool is_asked_to_shed;
    struct letter shed;
    /* Posted to `owner` once the station is draining and empty. */
    struct letter *drained;
    struct mailbox *owner;
    char input[READ_MAX];
    char plain[TLS_RECORD_MAX];
};

struct link {
    struct letter arrival;
    struct station *station;
    struct link *prev, *next;
    struct link *awake_prev, *awake_next; /* awake_prev is NULL unless it is in that list */
    int fd, events;
    uv_poll_t poll;
    struct timer *timer;
    nanos timer_due;
    struct tls_session *tls;      /* or NULL */
    size_t encrypted;             /* bytes of output whose records are on their way */
    struct http_connection *http; /* NULL once all that is left is to close gently */
    nanos linger_until, linger_limit;
    struct http_peer peer;
    size_t held, stalled; /* as in struct http_status */
    enum http_use use;
};

/* station.c */
NEVER_NULL struct station *station_new(struct stations *all, uv_loop_t *loop,
                                       struct mailbox *mailbox, const struct http_handler *handler,
                                       void *context);
void station_free(struct station *station);
/* From any thread: hands over an accepted socket, and its session if it has one. */
void station_give(struct station *station, int fd, struct tls_session *tls,
                  const struct http_peer *peer);
/* Closes the connection that has least to lose, and of those the quietest. Never one in a call. */
bool station_evict(struct station *station);
void station_drain(struct station *station, struct mailbox *owner, struct letter *drained);
size_t station_cut(struct station *station); /* gives how many it closed */
/* For a link to report what it holds, and that it is closing. */
void station_weigh(struct link *link, size_t held);
void station_forget(struct link *link);
/* Sheds load if weighing found the server over its budget. It may close any link. */
void station_keep_to_budget(struct station *station);

/* link.c */
MUST_CHECK bool link_open(struct link *link); /* on failure, nothing is left of it */
/* Sends what there is to send, and sets what to wait for. It may close the link. */
void link_settle(struct link *link);
void link_close(struct link *link);

#endif
