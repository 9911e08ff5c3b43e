#include "channel.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>
#include <unistd.h>

#include "failure.h"
#include "trust.h"

int channel_connect(struct channel *channel, const struct addrinfo *address)
{
    channel->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    channel->wants_write = true;
    const int on = 1;
    if (channel->fd < 0 || setsockopt(channel->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        connect(channel->fd, address->ai_addr, address->ai_addrlen) != 0) {
        return errno;
    }
    return 0;
}

int channel_connect_status(const struct channel *channel)
{
    if (poll(&(struct pollfd){.fd = channel->fd, .events = POLLOUT}, 1, 0) <= 0) {
        return EINPROGRESS;
    }
    int status = 0;
    socklen_t size = sizeof status;
    return getsockopt(channel->fd, SOL_SOCKET, SO_ERROR, &status, &size) == 0 ? status : errno;
}

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

/* OpenSSL's own socket BIO uses write(), which raises SIGPIPE. */
static int bio_write(BIO *bio, const char *data, int len)
{
    struct channel *channel = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    ssize_t sent = send(channel->fd, data, (size_t)len, MSG_NOSIGNAL);
    if (sent < 0 && would_block()) {
        BIO_set_retry_write(bio);
    } else if (sent < 0) {
        channel->socket_error = errno;
    }
    return (int)sent;
}

static int bio_read(BIO *bio, char *out, int size)
{
    struct channel *channel = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    ssize_t received = recv(channel->fd, out, (size_t)size, 0);
    if (received < 0 && would_block()) {
        BIO_set_retry_read(bio);
    } else if (received < 0) {
        channel->socket_error = errno;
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

static bool attach_socket(struct channel *channel)
{
    BIO_METHOD *method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "scoring");
    channel->socket_method = method;
    if (method == NULL || BIO_meth_set_write(method, bio_write) != 1 ||
        BIO_meth_set_read(method, bio_read) != 1 || BIO_meth_set_ctrl(method, bio_control) != 1) {
        return false;
    }
    BIO *bio = BIO_new(method);
    if (bio == NULL) {
        return false;
    }
    BIO_set_data(bio, channel);
    SSL_set_bio(channel->tls, bio, bio);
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

bool channel_add_tls(struct channel *channel, SSL_CTX *trust, const struct address *address,
                     struct scoring_error *error)
{
    ERR_clear_error();
    channel->tls = SSL_new(trust);
    if (channel->tls == NULL || !attach_socket(channel) || !expect_host(channel->tls, *address)) {
        return FAILURE(error, SCORING_CAUSE_SYSTEM, "cannot set up TLS: %s", trust_take_reason());
    }
    return true;
}

static enum channel_step lost(int number, struct scoring_error *error)
{
    if (number == 0) {
        failure_set(error, SCORING_CAUSE_LOST, "the server closed the connection");
    } else {
        failure_errno(error, SCORING_CAUSE_LOST, "the connection broke", number);
    }
    return CHANNEL_FAILED;
}

static enum channel_step tls_step(struct channel *channel, int status, struct scoring_error *error)
{
    int kind = SSL_get_error(channel->tls, status);
    channel->wants_write = kind == SSL_ERROR_WANT_WRITE;
    if (kind == SSL_ERROR_NONE) {
        return CHANNEL_DONE;
    }
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) {
        return CHANNEL_BLOCKED;
    }
    const char *reason = trust_take_reason();
    if (kind != SSL_ERROR_SSL) {
        return lost(channel->socket_error, error);
    }
    long verdict = SSL_get_verify_result(channel->tls);
    if (verdict != X509_V_OK) {
        failure_set(error, SCORING_CAUSE_TLS, "the server's certificate is not trusted: %s",
                    X509_verify_cert_error_string(verdict));
    } else {
        failure_set(error, SCORING_CAUSE_TLS, "TLS failed: %s", reason);
    }
    return CHANNEL_FAILED;
}

enum channel_step channel_handshake(struct channel *channel, struct scoring_error *error)
{
    ERR_clear_error();
    enum channel_step step = tls_step(channel, SSL_connect(channel->tls), error);
    if (step != CHANNEL_DONE) {
        return step;
    }
    const unsigned char *protocol = NULL;
    unsigned len = 0;
    SSL_get0_alpn_selected(channel->tls, &protocol, &len);
    if (!slice_is((struct slice){(const char *)protocol, len}, "h2")) {
        failure_set(error, SCORING_CAUSE_ANSWER, "the server does not offer HTTP/2 over TLS");
        return CHANNEL_FAILED;
    }
    return CHANNEL_DONE;
}

enum channel_step channel_read(struct channel *channel, char out[static CHANNEL_READ_SIZE],
                               size_t *len, struct scoring_error *error)
{
    if (channel->tls != NULL) {
        ERR_clear_error();
        return tls_step(channel, SSL_read_ex(channel->tls, out, CHANNEL_READ_SIZE, len), error);
    }
    channel->wants_write = false;
    ssize_t received = recv(channel->fd, out, CHANNEL_READ_SIZE, 0);
    if (received > 0) {
        *len = (size_t)received;
        return CHANNEL_DONE;
    }
    return received < 0 && would_block() ? CHANNEL_BLOCKED : lost(received < 0 ? errno : 0, error);
}

enum channel_step channel_write(struct channel *channel, struct slice *bytes,
                                struct scoring_error *error)
{
    if (channel->tls != NULL) {
        size_t written = 0;
        ERR_clear_error();
        int status = SSL_write_ex(channel->tls, bytes->data, bytes->len, &written);
        slice_take(bytes, written);
        return tls_step(channel, status, error);
    }
    ssize_t sent = send(channel->fd, bytes->data, bytes->len, MSG_NOSIGNAL);
    channel->wants_write = sent < 0;
    if (sent < 0) {
        return would_block() ? CHANNEL_BLOCKED : lost(errno, error);
    }
    slice_take(bytes, (size_t)sent);
    return CHANNEL_DONE;
}

void channel_close(struct channel *channel)
{
    SSL_free(channel->tls);
    BIO_meth_free(channel->socket_method);
    if (channel->fd >= 0) {
        close(channel->fd);
    }
    *channel = (struct channel){.fd = -1};
}
