#include "base/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

const char *openssl_take_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return reason != NULL ? reason : "no reason given";
}

/* Without this, OpenSSL would ask at the terminal. */
static int refuse_passphrase(char *out, int size, int is_writing, void *was_asked)
{
    (void)out;
    (void)size;
    (void)is_writing;
    *(bool *)was_asked = true;
    return -1;
}

static bool add_authority(SSL_CTX *context, X509 *certificate)
{
    X509_STORE *store = SSL_CTX_get_cert_store(context);
    return X509_STORE_add_cert(store, certificate) == 1 &&
           X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN) == 1;
}

static bool add_to_chain(SSL_CTX *context, X509 *certificate)
{
    return SSL_CTX_get0_certificate(context) == NULL
               ? SSL_CTX_use_certificate(context, certificate) == 1
               : SSL_CTX_add1_chain_cert(context, certificate) == 1;
}

static bool add_certificates(SSL_CTX *context, const char *text, const char *what,
                             bool (*add)(SSL_CTX *, X509 *), struct error *error)
{
    ERR_clear_error();
    BIO *reader = BIO_new_mem_buf(text, -1);
    size_t count = 0;
    bool is_usable = reader != NULL;
    for (; is_usable; count++) {
        X509 *certificate = PEM_read_bio_X509(reader, NULL, refuse_passphrase, &(bool){false});
        if (certificate == NULL) {
            break;
        }
        is_usable = add(context, certificate);
        X509_free(certificate);
    }
    BIO_free(reader);
    bool is_at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
    const char *reason = openssl_take_reason();
    if (!is_usable) {
        return FAIL(error, "the %s cannot be used: %s", what, reason);
    }
    if (!is_at_end) {
        return FAIL(error, "certificate %zu of the %s is damaged", count + 1, what);
    }
    return count > 0 ||
           FAIL(error, "the %s has no \"BEGIN CERTIFICATE\" block; it must be PEM", what);
}

bool pem_trust(SSL_CTX *context, const char *text, const char *what, struct error *error)
{
    return add_certificates(context, text, what, add_authority, error);
}

static bool add_key(SSL_CTX *context, const char *text, struct error *error)
{
    BIO *reader = BIO_new_mem_buf(text, -1);
    bool is_encrypted = false;
    EVP_PKEY *key = reader != NULL
                        ? PEM_read_bio_PrivateKey(reader, NULL, refuse_passphrase, &is_encrypted)
                        : NULL;
    bool is_read = key != NULL;
    bool fits = is_read && X509_check_private_key(SSL_CTX_get0_certificate(context), key) == 1 &&
                SSL_CTX_use_PrivateKey(context, key) == 1;
    EVP_PKEY_free(key);
    BIO_free(reader);
    ERR_clear_error();
    if (!is_read) {
        return FAIL(error, is_encrypted
                               ? "the key is encrypted; save it without a passphrase"
                               : "the key has no whole \"PRIVATE KEY\" block; it must be PEM");
    }
    return fits || FAIL(error, "the key does not belong to the first certificate");
}

bool pem_identify(SSL_CTX *context, const char *chain, const char *key, struct error *error)
{
    return add_certificates(context, chain, "certificate chain", add_to_chain, error) &&
           add_key(context, key, error);
}
