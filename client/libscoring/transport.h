/* A TCP socket, with or without TLS, that never blocks and never raises SIGPIPE. */
#ifndef LIBSCORING_TRANSPORT_H
#define LIBSCORING_TRANSPORT_H

#include <netdb.h>
#include <openssl/ssl.h>
#include <scoring.h>

#include "base/address.h"
#include "base/slice.h"

/* The most that one TLS record holds. A smaller read could leave bytes where poll cannot see. */
#define TRANSPORT_READ_SIZE 16384

/* Start with `{.fd = -1}`. It must not move once it has TLS. */
struct transport {
    int fd;
    bool wants_write; /* the last step that was blocked waits to write, not to read */
    SSL *tls;
    BIO_METHOD *socket_method;
};

enum transport_step {
    TRANSPORT_DONE,
    TRANSPORT_BLOCKED,
    TRANSPORT_FAILED
};

/* Each text is as in scoring_options, and may be NULL. The caller owns the context. */
MUST_CHECK SSL_CTX *transport_context_new(const char *ca_pem, const char *certificate_pem,
                                          const char *private_key_pem, struct scoring_error *error);

/* These two give 0, EINPROGRESS, or the errno of a failure. */
int transport_connect(struct transport *transport, const struct addrinfo *address);
int transport_connect_status(const struct transport *transport);

/* Prepares a handshake that checks the peer's certificate against the host of `address`. */
MUST_CHECK bool transport_add_tls(struct transport *transport, SSL_CTX *tls_context,
                                  const struct address *address, struct scoring_error *error);
enum transport_step transport_handshake(struct transport *transport, struct scoring_error *error);

/* The end of the stream is a failure. */
enum transport_step transport_read(struct transport *transport,
                                   char out[static TRANSPORT_READ_SIZE], size_t *len,
                                   struct scoring_error *error);
/* Removes what it wrote from `*bytes`. After TRANSPORT_BLOCKED, offer the same bytes again. */
enum transport_step transport_write(struct transport *transport, struct slice *bytes,
                                    struct scoring_error *error);
void transport_close(struct transport *transport); /* leaves it as it started */

#endif
