#include "serve/tls_session.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>

#include "base/mem.h"

/* OpenSSL's buffers while a handshake is under way. */
#define HANDSHAKE_BYTES (48 * KIB)

struct tls_session {
    SSL *ssl;
    struct slice *input; /* during tls_session_read */
    struct buf output;
    size_t handshake_len; /* bytes taken before it ended */
    bool is_established, has_failed;
};

static int read_input(BIO *bio, char *out, size_t size, size_t *count)
{
    struct tls_session *session = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    if (session->input == NULL || session->input->len == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    struct slice taken = slice_take(session->input, size);
    memcpy(out, taken.data, taken.len);
    *count = taken.len;
    session->handshake_len += session->is_established ? 0 : taken.len;
    return 1;
}

static int write_output(BIO *bio, const char *data, size_t len, size_t *count)
{
    struct tls_session *session = BIO_get_data(bio);
    buf_add(&session->output, data, len);
    *count = len;
    return 1;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio;
    (void)number;
    (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

/* OpenSSL's own memory BIOs would copy the input, and never give their buffers back. */
static BIO_METHOD *method;

static void make_method(void)
{
    method = mem_check(BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "tls_session"));
    BIO_meth_set_read_ex(method, read_input);
    BIO_meth_set_write_ex(method, write_output);
    BIO_meth_set_ctrl(method, control);
}

struct tls_session *tls_session_new(SSL_CTX *context)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_method);
    struct tls_session *session = mem_alloc(sizeof *session);
    BIO *bio = mem_check(BIO_new(method));
    BIO_set_data(bio, session);
    BIO_set_init(bio, 1);
    session->ssl = mem_check(SSL_new(context));
    SSL_set_bio(session->ssl, bio, bio);
    SSL_set_accept_state(session->ssl);
    return session;
}

void tls_session_free(struct tls_session *session)
{
    if (session != NULL) {
        SSL_free(session->ssl);
        buf_free(&session->output);
        free(session);
    }
}

enum tls_result tls_session_read(struct tls_session *session, struct slice *input,
                                 char space[TLS_RECORD_MAX], struct slice *plain)
{
    /* A record is read whole, so nothing waits inside OpenSSL once the input is used up. */
    if (input->len == 0) {
        return TLS_NEEDS_MORE;
    }
    size_t len = 0;
    ERR_clear_error();
    session->input = input;
    int result = SSL_read_ex(session->ssl, space, TLS_RECORD_MAX, &len);
    session->input = NULL;
    session->is_established = session->is_established || SSL_is_init_finished(session->ssl);
    *plain = (struct slice){space, len};
    switch (SSL_get_error(session->ssl, result)) {
    case SSL_ERROR_NONE:
        return TLS_DATA;
    case SSL_ERROR_WANT_READ:
        return TLS_NEEDS_MORE;
    case SSL_ERROR_ZERO_RETURN:
        return TLS_CLOSED;
    default:
        session->has_failed = true;
        return TLS_FAILED;
    }
}

bool tls_session_write(struct tls_session *session, struct slice plain)
{
    size_t written = 0;
    session->has_failed =
        session->has_failed || SSL_write_ex(session->ssl, plain.data, plain.len, &written) != 1;
    return !session->has_failed;
}

void tls_session_close(struct tls_session *session)
{
    if (session->is_established && !session->has_failed) {
        SSL_shutdown(session->ssl);
    }
}

struct slice tls_session_output(const struct tls_session *session)
{
    return buf_slice(&session->output);
}

void tls_session_sent(struct tls_session *session, size_t count)
{
    if (count == session->output.len) {
        buf_free(&session->output);
    } else {
        buf_consume(&session->output, count);
    }
}

size_t tls_session_held(const struct tls_session *session)
{
    if (!session->is_established) {
        return session->handshake_len > 0 ? HANDSHAKE_BYTES + session->handshake_len : 0;
    }
    return session->output.capacity + (SSL_has_pending(session->ssl) ? TLS_RECORD_MAX : 0);
}
