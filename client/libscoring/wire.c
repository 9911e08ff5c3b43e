#include "wire.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>
#include <unistd.h>

#include "failure.h"
#include "trust.h"

int wire_connect(struct wire *wire, const struct addrinfo *address)
{
    wire->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    wire->wants_write = true;
    const int on = 1;
    if (wire->fd < 0 || setsockopt(wire->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        connect(wire->fd, address->ai_addr, address->ai_addrlen) != 0) {
        return errno;
    }
    return 0;
}

int wire_connect_status(const struct wire *wire)
{
    if (poll(&(struct pollfd){.fd = wire->fd, .events = POLLOUT}, 1, 0) <= 0) {
        return EINPROGRESS;
    }
    int status = 0;
    socklen_t size = sizeof status;
    return getsockopt(wire->fd, SOL_SOCKET, SO_ERROR, &status, &size) == 0 ? status : errno;
}

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

/* OpenSSL's own socket BIO uses write(), which raises SIGPIPE. */
static int bio_write(BIO *bio, const char *data, int len)
{
    struct wire *wire = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    ssize_t sent = send(wire->fd, data, (size_t)len, MSG_NOSIGNAL);
    if (sent < 0 && would_block()) {
        BIO_set_retry_write(bio);
    } else if (sent < 0) {
        wire->socket_error = errno;
    }
    return (int)sent;
}

static int bio_read(BIO *bio, char *out, int size)
{
    struct wire *wire = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    ssize_t received = recv(wire->fd, out, (size_t)size, 0);
    if (received < 0 && would_block()) {
        BIO_set_retry_read(bio);
    } else if (received < 0) {
        wire->socket_error = errno;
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

static bool attach_socket(struct wire *wire)
{
    BIO_METHOD *method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "scoring");
    wire->socket_method = method;
    if (method == NULL || BIO_meth_set_write(method, bio_write) != 1 ||
        BIO_meth_set_read(method, bio_read) != 1 || BIO_meth_set_ctrl(method, bio_control) != 1) {
        return false;
    }
    BIO *bio = BIO_new(method);
    if (bio == NULL) {
        return false;
    }
    BIO_set_data(bio, wire);
    SSL_set_bio(wire->tls, bio, bio);
    return true;
}

/* An address is checked as one, and is never sent as a server name. */
static bool expect_host(SSL *tls, const char *host)
{
    return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host) == 1 ||
           (SSL_set1_host(tls, host) == 1 && SSL_set_tlsext_host_name(tls, host) == 1);
}

bool wire_add_tls(struct wire *wire, SSL_CTX *trust, const char *host, struct scoring_error *error)
{
    ERR_clear_error();
    wire->tls = SSL_new(trust);
    if (wire->tls == NULL || !attach_socket(wire) || !expect_host(wire->tls, host)) {
        return FAILURE(error, SCORING_CAUSE_SYSTEM, "cannot set up TLS: %s", trust_take_reason());
    }
    return true;
}

static enum wire_step lost(int number, struct scoring_error *error)
{
    if (number == 0) {
        failure_set(error, SCORING_CAUSE_LOST, "the server closed the connection");
    } else {
        failure_errno(error, SCORING_CAUSE_LOST, "the connection broke", number);
    }
    return WIRE_FAILED;
}

static enum wire_step tls_step(struct wire *wire, int status, struct scoring_error *error)
{
    int kind = SSL_get_error(wire->tls, status);
    wire->wants_write = kind == SSL_ERROR_WANT_WRITE;
    if (kind == SSL_ERROR_NONE) {
        return WIRE_DONE;
    }
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) {
        return WIRE_BLOCKED;
    }
    const char *reason = trust_take_reason();
    if (kind != SSL_ERROR_SSL) {
        return lost(wire->socket_error, error);
    }
    long verdict = SSL_get_verify_result(wire->tls);
    if (verdict != X509_V_OK) {
        failure_set(error, SCORING_CAUSE_TLS, "the server's certificate is not trusted: %s",
                    X509_verify_cert_error_string(verdict));
    } else {
        failure_set(error, SCORING_CAUSE_TLS, "TLS failed: %s", reason);
    }
    return WIRE_FAILED;
}

enum wire_step wire_handshake(struct wire *wire, struct scoring_error *error)
{
    ERR_clear_error();
    enum wire_step step = tls_step(wire, SSL_connect(wire->tls), error);
    if (step != WIRE_DONE) {
        return step;
    }
    const unsigned char *protocol = NULL;
    unsigned len = 0;
    SSL_get0_alpn_selected(wire->tls, &protocol, &len);
    if (!slice_is((struct slice){(const char *)protocol, len}, "h2")) {
        failure_set(error, SCORING_CAUSE_ANSWER, "the server does not offer HTTP/2 over TLS");
        return WIRE_FAILED;
    }
    return WIRE_DONE;
}

enum wire_step wire_read(struct wire *wire, char out[static WIRE_READ_SIZE], size_t *len,
                         struct scoring_error *error)
{
    if (wire->tls != NULL) {
        ERR_clear_error();
        return tls_step(wire, SSL_read_ex(wire->tls, out, WIRE_READ_SIZE, len), error);
    }
    wire->wants_write = false;
    ssize_t received = recv(wire->fd, out, WIRE_READ_SIZE, 0);
    if (received > 0) {
        *len = (size_t)received;
        return WIRE_DONE;
    }
    return received < 0 && would_block() ? WIRE_BLOCKED : lost(received < 0 ? errno : 0, error);
}

enum wire_step wire_write(struct wire *wire, struct slice *bytes, struct scoring_error *error)
{
    if (wire->tls != NULL) {
        size_t written = 0;
        ERR_clear_error();
        int status = SSL_write_ex(wire->tls, bytes->data, bytes->len, &written);
        slice_take(bytes, written);
        return tls_step(wire, status, error);
    }
    ssize_t sent = send(wire->fd, bytes->data, bytes->len, MSG_NOSIGNAL);
    wire->wants_write = sent < 0;
    if (sent < 0) {
        return would_block() ? WIRE_BLOCKED : lost(errno, error);
    }
    slice_take(bytes, (size_t)sent);
    return WIRE_DONE;
}

void wire_close(struct wire *wire)
{
    SSL_free(wire->tls);
    BIO_meth_free(wire->socket_method);
    if (wire->fd >= 0) {
        close(wire->fd);
    }
    *wire = (struct wire){.fd = -1};
}
