#include "client_tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "failure.h"

const char *client_tls_take_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return reason != NULL ? reason : "no reason given";
}

/* Without this, OpenSSL would ask for a pass phrase on the terminal. */
static int no_pass_phrase(char *out, int size, int writing, void *context)
{
    (void)out;
    (void)size;
    (void)writing;
    (void)context;
    return -1;
}

static bool add_authority(SSL_CTX *context, X509 *certificate, size_t index)
{
    (void)index;
    return X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate) == 1;
}

static bool add_to_chain(SSL_CTX *context, X509 *certificate, size_t index)
{
    return index == 0 ? SSL_CTX_use_certificate(context, certificate) == 1
                      : SSL_CTX_add1_chain_cert(context, certificate) == 1;
}

static bool add_certificates(SSL_CTX *context, const char *pem, const char *what,
                             bool (*add)(SSL_CTX *, X509 *, size_t), struct scoring_error *error)
{
    BIO *text = BIO_new_mem_buf(pem, -1);
    size_t count = 0;
    bool more = text != NULL;
    while (more) {
        X509 *certificate = PEM_read_bio_X509(text, NULL, no_pass_phrase, NULL);
        more = certificate != NULL && add(context, certificate, count++);
        X509_free(certificate);
    }
    BIO_free(text);
    unsigned long last = ERR_peek_last_error();
    if (ERR_GET_LIB(last) != ERR_LIB_PEM || ERR_GET_REASON(last) != PEM_R_NO_START_LINE) {
        return FAILURE(error, SCORING_CAUSE_ARGUMENT, "cannot use the %s: %s", what,
                       client_tls_take_reason());
    }
    ERR_clear_error();
    return count > 0 ||
           FAILURE(error, SCORING_CAUSE_ARGUMENT, "the %s has no BEGIN CERTIFICATE block", what);
}

static bool add_private_key(SSL_CTX *context, const char *pem, struct scoring_error *error)
{
    BIO *text = BIO_new_mem_buf(pem, -1);
    EVP_PKEY *key = text != NULL ? PEM_read_bio_PrivateKey(text, NULL, no_pass_phrase, NULL) : NULL;
    BIO_free(text);
    if (key == NULL) {
        return FAILURE(error, SCORING_CAUSE_ARGUMENT,
                       "the private key is not in PEM form, or is encrypted");
    }
    bool fits =
        SSL_CTX_use_PrivateKey(context, key) == 1 && SSL_CTX_check_private_key(context) == 1;
    EVP_PKEY_free(key);
    return fits ||
           FAILURE(error, SCORING_CAUSE_ARGUMENT, "the private key does not match the certificate");
}

static bool configure(SSL_CTX *context, bool system_authorities)
{
    static const unsigned char protocols[] = {2, 'h', '2'};
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);

    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE);
    /* Else a peer that sends records with no data could keep SSL_read from returning. */
    SSL_CTX_clear_mode(context, SSL_MODE_AUTO_RETRY);
    X509_VERIFY_PARAM *verify = SSL_CTX_get0_param(context);
    X509_VERIFY_PARAM_set_hostflags(verify, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    /* A partial chain lets an intermediate authority be the one that is trusted. */
    return X509_VERIFY_PARAM_set_flags(verify, X509_V_FLAG_PARTIAL_CHAIN) == 1 &&
           SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) == 1 &&
           SSL_CTX_set_alpn_protos(context, protocols, sizeof protocols) == 0 &&
           (!system_authorities || SSL_CTX_set_default_verify_paths(context) == 1);
}

SSL_CTX *client_tls_new(const char *ca_pem, const char *certificate_pem,
                        const char *private_key_pem, struct scoring_error *error)
{
    if ((certificate_pem == NULL) != (private_key_pem == NULL)) {
        failure_set(error, SCORING_CAUSE_ARGUMENT, "a certificate and its key go together");
        return NULL;
    }
    ERR_clear_error();
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    bool ready =
        ((context != NULL && configure(context, ca_pem == NULL)) ||
         FAILURE(error, SCORING_CAUSE_SYSTEM, "cannot set up TLS: %s", client_tls_take_reason())) &&
        (ca_pem == NULL || add_certificates(context, ca_pem, "CA", add_authority, error)) &&
        (certificate_pem == NULL ||
         (add_certificates(context, certificate_pem, "certificate", add_to_chain, error) &&
          add_private_key(context, private_key_pem, error)));
    ERR_clear_error();
    if (!ready) {
        SSL_CTX_free(context);
        return NULL;
    }
    return context;
}
