/* Whom the client trusts, and who it says it is, as an OpenSSL context. */
#ifndef LIBSCORING_TRUST_H
#define LIBSCORING_TRUST_H

#include <openssl/ssl.h>
#include <scoring.h>

#include "base/macros.h"

/* Each text is as in scoring_options, and may be NULL. The caller owns the context. */
MUST_CHECK SSL_CTX *trust_new(const char *ca_pem, const char *certificate_pem,
                              const char *private_key_pem, struct scoring_error *error);

/* OpenSSL's first reason for what just failed on this thread. Clears its queue of errors. */
NEVER_NULL const char *trust_take_reason(void);

#endif
