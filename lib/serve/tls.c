#include "serve/tls.h"

#include <openssl/ssl.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/pem.h"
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

/* A new context has new ticket keys, so no session is resumed after the client CA changes. */
static bool load(void *context, const struct slice *texts, struct error *error)
{
    struct tls *tls = context;
    SSL_CTX *fresh = new_context();
    if (!pem_identify(fresh, texts[0].data, texts[1].data, error) ||
        (tls->has_client_ca && !pem_trust(fresh, texts[2].data, "client CA", error))) {
        SSL_CTX_free(fresh);
        return false;
    }
    if (tls->has_client_ca) {
        SSL_CTX_set_verify(fresh, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    }
    if (X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(fresh))) < 0) {
        log_warn("the TLS certificate has expired, so callers will refuse it");
    }
    SSL_CTX_free(tls->context);
    tls->context = fresh;
    return true;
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
