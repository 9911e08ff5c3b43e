#include "serve/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "base/log.h"
#include "base/mem.h"
#include "io/watched_file.h"

#define PEM_MAX MIB

struct tls {
    SSL_CTX *context;
    struct watched_file *files;
    bool has_client_ca;
};

static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *chosen_len,
                           const unsigned char *offered, unsigned offered_len, void *context)
{
    static const unsigned char ours[] = "\x02h2\x08http/1.1\x08http/1.0";
    (void)ssl;
    (void)context;
    int result = SSL_select_next_proto((unsigned char **)chosen, chosen_len, ours, sizeof ours - 1,
                                       offered, offered_len);
    return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static SSL_CTX *new_context(void)
{
    static const unsigned char id[] = "scoring";
    SSL_CTX *context = mem_check(SSL_CTX_new(TLS_server_method()));
    /* What HTTP/2 asks of TLS 1.2 (RFC 9113, 9.2). */
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
    SSL_CTX_set_options(context, SSL_OP_NO_COMPRESSION | SSL_OP_NO_RENEGOTIATION);
    /* Idle connections keep no buffers. Sessions resume by ticket, so there is no cache. */
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_session_id_context(context, id, sizeof id - 1);
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    return context;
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

static BIO *reader_of(struct slice text)
{
    return mem_check(BIO_new_mem_buf(text.len > 0 ? text.data : "", (int)text.len));
}

/* Every certificate in a file, of which there must be one at least. */
static STACK_OF(X509) * read_certificates(struct slice text, const char *what, struct error *error)
{
    STACK_OF(X509) *certificates = mem_check(sk_X509_new_null());
    BIO *reader = reader_of(text);
    bool was_asked = false;
    X509 *certificate = NULL;
    ERR_clear_error();
    while ((certificate = PEM_read_bio_X509(reader, NULL, refuse_passphrase, &was_asked)) != NULL) {
        if (sk_X509_push(certificates, certificate) == 0) {
            mem_exhausted();
        }
    }
    BIO_free(reader);
    int count = sk_X509_num(certificates);
    if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
        error_set(error, "certificate %d of the %s file is damaged", count + 1, what);
    } else if (count == 0) {
        error_set(error, "the %s file has no \"BEGIN CERTIFICATE\" block; it must be PEM", what);
    } else {
        return certificates;
    }
    sk_X509_pop_free(certificates, X509_free);
    return NULL;
}

static EVP_PKEY *read_key(struct slice text, struct error *error)
{
    BIO *reader = reader_of(text);
    bool was_asked = false;
    EVP_PKEY *key = PEM_read_bio_PrivateKey(reader, NULL, refuse_passphrase, &was_asked);
    BIO_free(reader);
    if (key == NULL) {
        error_set(error, was_asked
                             ? "the key is encrypted; save it without a passphrase"
                             : "the key file has no whole \"PRIVATE KEY\" block; it must be PEM");
    }
    return key;
}

static bool use_pair(SSL_CTX *context, X509 *leaf, EVP_PKEY *key, STACK_OF(X509) * chain,
                     struct error *error)
{
    if (X509_check_private_key(leaf, key) != 1) {
        return FAIL(error, "the key does not belong to the first certificate");
    }
    if (SSL_CTX_use_cert_and_key(context, leaf, key, chain, 1) != 1) {
        return FAIL(error, "the certificate cannot be used: %s", tls_last_error());
    }
    if (X509_cmp_current_time(X509_get0_notAfter(leaf)) < 0) {
        log_warn("the TLS certificate has expired, so callers will refuse it");
    }
    return true;
}

static bool use_identity(SSL_CTX *context, struct slice chain_text, struct slice key_text,
                         struct error *error)
{
    STACK_OF(X509) *chain = read_certificates(chain_text, "certificate", error);
    if (chain == NULL) {
        return false;
    }
    X509 *leaf = sk_X509_shift(chain);
    EVP_PKEY *key = read_key(key_text, error);
    bool is_usable = key != NULL && use_pair(context, leaf, key, chain, error);
    EVP_PKEY_free(key);
    X509_free(leaf);
    sk_X509_pop_free(chain, X509_free);
    return is_usable;
}

static bool require_certificates(SSL_CTX *context, struct slice text, struct error *error)
{
    STACK_OF(X509) *authorities = read_certificates(text, "client CA", error);
    if (authorities == NULL) {
        return false;
    }
    X509_STORE *store = SSL_CTX_get_cert_store(context);
    bool is_usable = true;
    for (int i = 0; is_usable && i < sk_X509_num(authorities); i++) {
        is_usable = X509_STORE_add_cert(store, sk_X509_value(authorities, i)) == 1;
    }
    sk_X509_pop_free(authorities, X509_free);
    /* What the file holds is trusted, be it a root or an intermediate. */
    X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    return is_usable || FAIL(error, "the client CA cannot be used: %s", tls_last_error());
}

/* A new context has new ticket keys, so no session is resumed after the client CA changes. */
static bool load(void *context, const struct slice *texts, struct error *error)
{
    struct tls *tls = context;
    SSL_CTX *fresh = new_context();
    bool is_usable = use_identity(fresh, texts[0], texts[1], error) &&
                     (!tls->has_client_ca || require_certificates(fresh, texts[2], error));
    ERR_clear_error();
    SSL_CTX_free(is_usable ? tls->context : fresh);
    if (is_usable) {
        tls->context = fresh;
    }
    return is_usable;
}

struct tls *tls_new(uv_loop_t *loop, const struct server_tls *files, struct error *error)
{
    if (files->certificate == NULL || files->key == NULL) {
        error_set(error, "TLS needs both a certificate and its key");
        return NULL;
    }
    struct tls *tls = mem_alloc(sizeof *tls);
    tls->has_client_ca = files->client_ca != NULL;
    struct watched_file_options options = {
        .paths = {files->certificate, files->key, files->client_ca},
        .limit = PEM_MAX,
        .load = load,
        .context = tls,
    };
    tls->files = watched_file_new(loop, &options, error);
    if (tls->files == NULL) {
        tls_free(tls);
        return NULL;
    }
    return tls;
}

struct tls_session *tls_accept(struct tls *tls)
{
    return tls_session_new(tls->context);
}

void tls_free(struct tls *tls)
{
    if (tls != NULL) {
        watched_file_free(tls->files);
        SSL_CTX_free(tls->context);
        free(tls);
    }
}
