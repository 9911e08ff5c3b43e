#include "transport.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>
#include <unistd.h>

#include "client_tls.h"
#include "failure.h"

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
    } else if (sent < 0) {
        transport->socket_error = errno;
    }
    return (int)sent;
}

static int bio_read(BIO *bio, char *out, int size)
{
    struct transport *transport = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    ssize_t received = recv(transport->fd, out, (size_t)size, 0);
    if (received < 0 && would_block()) {
        BIO_set_retry_read(bio);
    } else if (received < 0) {
        transport->socket_error = errno;
    }
    return (int)received;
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
        BIO_meth_set_read(method, bio_read) != 1 || BIO_meth_set_ctrl(method, bio_control) != 1) {
        return false;
    }
    BIO *bio = BIO_new(method);
    if (bio == NULL) {
        return false;
    }
    BIO_set_data(bio, transport);
    SSL_set_bio(transport->tls, bio, bio);
    return true;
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
        return FAILURE(error, SCORING_CAUSE_SYSTEM, "cannot set up TLS: %s",
                       client_tls_take_reason());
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
    int kind = SSL_get_error(transport->tls, status);
    transport->wants_write = kind == SSL_ERROR_WANT_WRITE;
    if (kind == SSL_ERROR_NONE) {
        return TRANSPORT_DONE;
    }
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) {
        return TRANSPORT_BLOCKED;
    }
    const char *reason = client_tls_take_reason();
    if (kind != SSL_ERROR_SSL) {
        return lost(transport->socket_error, error);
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
