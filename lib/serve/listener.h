/* A listening socket on a loop. */
#ifndef SERVE_LISTENER_H
#define SERVE_LISTENER_H

#include <uv.h>

#include "base/address.h"
#include "http/exchange.h"

struct listener_options {
    const char *name; /* static */
    const struct address *address;
    /* Takes over `fd`, which does not block. */
    void (*on_connection)(void *context, int fd, const struct http_peer *peer);
    /* A caller waits, but descriptors have run out. The listener pauses, then tries again. */
    void (*on_exhausted)(void *context);
    void *context;
};

struct listener;

/* An empty host is every interface, IPv4 and IPv6. Of a name's addresses, IPv4 ones go first. */
MUST_CHECK struct listener *listener_new(uv_loop_t *loop, const struct listener_options *options,
                                         struct error *error);
/* Takes the connections that the kernel has already accepted, which closing would reset. */
void listener_accept_waiting(struct listener *listener);
void listener_free(struct listener *listener); /* NULL is fine */

#endif
