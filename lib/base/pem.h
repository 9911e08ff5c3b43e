/*
 * Gives an OpenSSL context its certificates and key from PEM text, at either end of a connection.
 * Nothing here aborts, asks for a passphrase, or leaves an error in OpenSSL's queue.
 */
#ifndef BASE_PEM_H
#define BASE_PEM_H

#include <openssl/types.h>

#include "base/error.h"

/* Trusts each certificate, be it a root or an intermediate. An error calls the text `what`. */
MUST_CHECK bool pem_trust(SSL_CTX *context, const char *text, const char *what,
                          struct error *error);
/* `chain` starts with our own certificate. */
MUST_CHECK bool pem_identify(SSL_CTX *context, const char *chain, const char *key,
                             struct error *error);

/* OpenSSL's first reason for what just failed on this thread. Clears its queue of errors. */
NEVER_NULL const char *openssl_take_reason(void);

#endif
