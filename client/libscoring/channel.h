/* A TCP socket, with or without TLS, that never blocks and never raises SIGPIPE. */
#ifndef LIBSCORING_CHANNEL_H
#define LIBSCORING_CHANNEL_H

#include <netdb.h>
#include <openssl/ssl.h>
#include <scoring.h>

#include "base/address.h"
#include "base/slice.h"

/* The most that one TLS record holds. A smaller read could leave bytes where poll cannot see. */
#define CHANNEL_READ_SIZE 16384

/* Start with `{.fd = -1}`. It must not move once it has TLS. */
struct channel {
    int fd;
    bool wants_write; /* the last step that was blocked waits to write, not to read */
    SSL *tls;
    BIO_METHOD *socket_method;
    int socket_error; /* the errno under a failure of TLS */
};

enum channel_step {
    CHANNEL_DONE,
    CHANNEL_BLOCKED,
    CHANNEL_FAILED
};

/* These two give 0, EINPROGRESS, or the errno of a failure. */
int channel_connect(struct channel *channel, const struct addrinfo *address);
int channel_connect_status(const struct channel *channel);

/* Prepares a handshake that checks the peer's certificate against the host of `address`. */
MUST_CHECK bool channel_add_tls(struct channel *channel, SSL_CTX *trust,
                                const struct address *address, struct scoring_error *error);
enum channel_step channel_handshake(struct channel *channel, struct scoring_error *error);

/* The end of the stream is a failure. */
enum channel_step channel_read(struct channel *channel, char out[static CHANNEL_READ_SIZE],
                               size_t *len, struct scoring_error *error);
/* Removes what it wrote from `*bytes`. After CHANNEL_BLOCKED, offer the same bytes again. */
enum channel_step channel_write(struct channel *channel, struct slice *bytes,
                                struct scoring_error *error);
void channel_close(struct channel *channel); /* leaves it as it started */

#endif
