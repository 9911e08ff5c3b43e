#include "transport.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <unistd.h>

#include "base/pem.h"
#include "failure.h"

static bool configure(SSL_CTX *context, bool system_authorities)
{
    static const unsigned char protocols[] = {2, 'h', '2'};
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);

    /* HTTP/2 marks its own ends, so a missing close_notify is no more than a lost connection. */
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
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

SSL_CTX *transport_context_new(const char *ca_pem, const char *certificate_pem,
                               const char *private_key_pem, struct scoring_error *error)
{
    if ((certificate_pem == NULL) != (private_key_pem == NULL)) {
        failure_set(error, SCORING_CAUSE_ARGUMENT, "a certificate and its key go together");
        return NULL;
    }
    ERR_clear_error();
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    struct error fault;
    if (context == NULL || !configure(context, ca_pem == NULL)) {
        failure_set(error, SCORING_CAUSE_SYSTEM, "cannot set up TLS: %s", openssl_take_reason());
    } else if ((ca_pem != NULL && !pem_trust(context, ca_pem, "CA", &fault)) ||
               (certificate_pem != NULL &&
                !pem_identify(context, certificate_pem, private_key_pem, &fault))) {
        failure_set(error, SCORING_CAUSE_ARGUMENT, "%s", fault.message);
    } else {
        return context;
    }
    SSL_CTX_free(context);
    return NULL;
}

int transport_connect(struct transport *transport, const struct addrinfo *address)
{
    transport->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    transport->wants_write = true;
    const int on = 1;
    if (transport->fd < 0 ||
        setsockopt(transport->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        connect(transport->fd, address->ai_addr, address->ai_addrlen) != 0) {
        return errno;
    }
    return 0;
}

int transport_connect_status(const struct transport *transport)
{
    if (poll(&(struct pollfd){.fd = transport->fd, .events = POLLOUT}, 1, 0) <= 0) {
        return EINPROGRESS;
    }
    int status = 0;
    socklen_t size = sizeof status;
    return getsockopt(transport->fd, SOL_SOCKET, SO_ERROR, &status, &size) == 0 ? status : errno;
}

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

/* OpenSSL's own socket BIO uses write(), which raises SIGPIPE. */
static int bio_write(BIO *bio, const char *data, int len)
{
    struct transport *transport = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    ssize_t sent = send(transport->fd, data, (size_t)len, MSG_NOSIGNAL);
    if (sent < 0 && would_block()) {
        BIO_set_retry_write(bio);
    }
    return (int)sent;
}

static long bio_control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio;
    (void)number;
    (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static bool attach_socket(struct transport *transport)
{
    BIO_METHOD *method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "scoring");
    transport->socket_method = method;
    if (method == NULL || BIO_meth_set_write(method, bio_write) != 1 ||
        BIO_meth_set_ctrl(method, bio_control) != 1) {
        return false;
    }
    BIO *bio = BIO_new(method);
    if (bio == NULL) {
        return false;
    }
    BIO_set_data(bio, transport);
    SSL_set0_wbio(transport->tls, bio);
    return SSL_set_rfd(transport->tls, transport->fd) == 1;
}

/*
 * An address is checked as one, and is never sent as a server name. The dot that ends a fully
 * qualified name is for the resolver alone (RFC 6066, 3).
 */
static bool expect_host(SSL *tls, struct address address)
{
    char *host = address.host;
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host) == 1) {
        return true;
    }
    size_t len = strlen(host);
    /* An empty name would turn the check off. */
    if (len > 1 && host[len - 1] == '.') {
        host[len - 1] = '\0';
    }
    return SSL_set1_host(tls, host) == 1 && SSL_set_tlsext_host_name(tls, host) == 1;
}

bool transport_add_tls(struct transport *transport, SSL_CTX *tls_context,
                       const struct address *address, struct scoring_error *error)
{
    ERR_clear_error();
    transport->tls = SSL_new(tls_context);
    if (transport->tls == NULL || !attach_socket(transport) ||
        !expect_host(transport->tls, *address)) {
        return FAILURE(error, SCORING_CAUSE_SYSTEM, "cannot set up TLS: %s", openssl_take_reason());
    }
    return true;
}

static enum transport_step lost(int number, struct scoring_error *error)
{
    if (number == 0) {
        failure_set(error, SCORING_CAUSE_LOST, "the server closed the connection");
    } else {
        failure_errno(error, SCORING_CAUSE_LOST, "the connection broke", number);
    }
    return TRANSPORT_FAILED;
}

static enum transport_step tls_step(struct transport *transport, int status,
                                    struct scoring_error *error)
{
    int number = errno;
    int kind = SSL_get_error(transport->tls, status);
    transport->wants_write = kind == SSL_ERROR_WANT_WRITE;
    if (kind == SSL_ERROR_NONE) {
        return TRANSPORT_DONE;
    }
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) {
        return TRANSPORT_BLOCKED;
    }
    const char *reason = openssl_take_reason();
    if (kind != SSL_ERROR_SSL) {
        return lost(kind == SSL_ERROR_SYSCALL ? number : 0, error);
    }
    long verdict = SSL_get_verify_result(transport->tls);
    if (verdict != X509_V_OK) {
        failure_set(error, SCORING_CAUSE_TLS, "the server's certificate is not trusted: %s",
                    X509_verify_cert_error_string(verdict));
    } else {
        failure_set(error, SCORING_CAUSE_TLS, "TLS failed: %s", reason);
    }
    return TRANSPORT_FAILED;
}

enum transport_step transport_handshake(struct transport *transport, struct scoring_error *error)
{
    ERR_clear_error();
    enum transport_step step = tls_step(transport, SSL_connect(transport->tls), error);
    if (step != TRANSPORT_DONE) {
        return step;
    }
    const unsigned char *protocol = NULL;
    unsigned len = 0;
    SSL_get0_alpn_selected(transport->tls, &protocol, &len);
    if (!slice_is((struct slice){(const char *)protocol, len}, "h2")) {
        failure_set(error, SCORING_CAUSE_ANSWER, "the server does not offer HTTP/2 over TLS");
        return TRANSPORT_FAILED;
    }
    return TRANSPORT_DONE;
}

enum transport_step transport_read(struct transport *transport,
                                   char out[static TRANSPORT_READ_SIZE], size_t *len,
                                   struct scoring_error *error)
{
    if (transport->tls != NULL) {
        ERR_clear_error();
        return tls_step(transport, SSL_read_ex(transport->tls, out, TRANSPORT_READ_SIZE, len),
                        error);
    }
    transport->wants_write = false;
    ssize_t received = recv(transport->fd, out, TRANSPORT_READ_SIZE, 0);
    if (received > 0) {
        *len = (size_t)received;
        return TRANSPORT_DONE;
    }
    return received < 0 && would_block() ? TRANSPORT_BLOCKED
                                         : lost(received < 0 ? errno : 0, error);
}

enum transport_step transport_write(struct transport *transport, struct slice *bytes,
                                    struct scoring_error *error)
{
    if (transport->tls != NULL) {
        size_t written = 0;
        ERR_clear_error();
        int status = SSL_write_ex(transport->tls, bytes->data, bytes->len, &written);
        slice_take(bytes, written);
        return tls_step(transport, status, error);
    }
    ssize_t sent = send(transport->fd, bytes->data, bytes->len, MSG_NOSIGNAL);
    transport->wants_write = sent < 0;
    if (sent < 0) {
        return would_block() ? TRANSPORT_BLOCKED : lost(errno, error);
    }
    slice_take(bytes, (size_t)sent);
    return TRANSPORT_DONE;
}

void transport_close(struct transport *transport)
{
    SSL_free(transport->tls);
    BIO_meth_free(transport->socket_method);
    if (transport->fd >= 0) {
        close(transport->fd);
    }
    *transport = (struct transport){.fd = -1};
}
