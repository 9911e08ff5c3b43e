/* A TCP socket, with or without TLS, that never blocks and never raises SIGPIPE. */
#ifndef LIBSCORING_WIRE_H
#define LIBSCORING_WIRE_H

#include <netdb.h>
#include <openssl/ssl.h>
#include <scoring.h>

#include "base/slice.h"

/* The most that one TLS record holds. A smaller read could leave bytes where poll cannot see. */
#define WIRE_READ_SIZE 16384

/* Start with `{.fd = -1}`. It must not move once it has TLS. */
struct wire {
    int fd;
    bool wants_write; /* the last step that was blocked waits to write, not to read */
    SSL *tls;
    BIO_METHOD *socket_method;
    int socket_error; /* the errno under a failure of TLS */
};

enum wire_step {
    WIRE_DONE,
    WIRE_BLOCKED,
    WIRE_FAILED
};

/* These two give 0, EINPROGRESS, or the errno of a failure. */
int wire_connect(struct wire *wire, const struct addrinfo *address);
int wire_connect_status(const struct wire *wire);

/* Prepares a handshake that checks the peer's certificate against `host`. */
MUST_CHECK bool wire_add_tls(struct wire *wire, SSL_CTX *trust, const char *host,
                             struct scoring_error *error);
enum wire_step wire_handshake(struct wire *wire, struct scoring_error *error);

/* The end of the stream is a failure. */
enum wire_step wire_read(struct wire *wire, char out[static WIRE_READ_SIZE], size_t *len,
                         struct scoring_error *error);
/* Removes what it wrote from `*bytes`. After WIRE_BLOCKED, offer the same bytes again. */
enum wire_step wire_write(struct wire *wire, struct slice *bytes, struct scoring_error *error);
void wire_close(struct wire *wire); /* leaves it as it started */

#endif
