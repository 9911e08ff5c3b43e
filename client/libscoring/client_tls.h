/* The client's OpenSSL context: the authorities that it trusts, and its own certificate. */
#ifndef LIBSCORING_CLIENT_TLS_H
#define LIBSCORING_CLIENT_TLS_H

#include <openssl/ssl.h>
#include <scoring.h>

#include "base/macros.h"

/* Each text is as in scoring_options, and may be NULL. The caller owns the context. */
MUST_CHECK SSL_CTX *client_tls_new(const char *ca_pem, const char *certificate_pem,
                                   const char *private_key_pem, struct scoring_error *error);

/* OpenSSL's first reason for what just failed on this thread. Clears its queue of errors. */
NEVER_NULL const char *client_tls_take_reason(void);

#endif
