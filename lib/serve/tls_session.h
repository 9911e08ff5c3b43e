/* The server's side of one TLS connection, as bytes in and bytes out. One thread at a time. */
#ifndef SERVE_TLS_SESSION_H
#define SERVE_TLS_SESSION_H

#include <openssl/types.h>

#include "base/buf.h"

#define TLS_RECORD_MAX (16 * KIB)

enum tls_result {
    TLS_DATA,
    TLS_NEEDS_MORE,
    TLS_CLOSED,
    TLS_FAILED
};

struct tls_session;

NEVER_NULL struct tls_session *tls_session_new(SSL_CTX *context);
void tls_session_free(struct tls_session *session); /* NULL is fine */

/*
 * Takes bytes from `*input` and, for TLS_DATA, gives plain text in `space`. Call it until it gives
 * something else.
 */
enum tls_result tls_session_read(struct tls_session *session, struct slice *input,
                                 char space[TLS_RECORD_MAX], struct slice *plain);
MUST_CHECK bool tls_session_write(struct tls_session *session, struct slice plain);
/* Adds close_notify to the output, if the session is sound. */
void tls_session_close(struct tls_session *session);

/* What is to go to the peer. */
struct slice tls_session_output(const struct tls_session *session);
void tls_session_sent(struct tls_session *session, size_t count);
/* An estimate of the memory that it holds beyond that of an idle session. */
size_t tls_session_held(const struct tls_session *session);

#endif
