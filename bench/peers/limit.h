/* The HTTP/2 side of limit_server: nghttp2, giving every request the same answer. */
#ifndef LIMIT_H
#define LIMIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <nghttp2/nghttp2.h>

struct limit_answer {
    bool grpc;
    size_t size;
    uint8_t body[4096];
};

/* `answer` must outlive the session, which the caller frees with nghttp2_session_del. */
nghttp2_session *limit_http2_new(struct limit_answer *answer);

/* Takes what one read gave, and sends all that it causes in one write. False ends the session. */
bool limit_http2_serve(nghttp2_session *session, int fd, const uint8_t *input, size_t size);

#endif
