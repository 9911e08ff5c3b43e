/* What the HTTP/2 files share. */
#ifndef HTTP_HTTP2_H
#define HTTP_HTTP2_H

#include <nghttp2/nghttp2.h>

#include "http/internal.h"

struct http2 {
    nghttp2_session *session;
    struct http2_pool_account memory;
    struct http_exchange *in_headers; /* the one whose header block is arriving */
    unsigned faults;                  /* streams that we had to reset, less those that ended well */
    bool has_stopped_requests;
};

/* Applies the policy for a failed allocation to a result from nghttp2. True for success. */
bool http2_check(ssize_t result);

/* http2_receive.c */
void http2_set_receive_callbacks(nghttp2_session_callbacks *callbacks);

/* http2_send.c */
void http2_set_send_callbacks(nghttp2_session_callbacks *callbacks);
void http2_send_continue(struct http_exchange *exchange);
void http2_respond(struct http_exchange *exchange, const struct http_response *response,
                   struct http_shared *rest);
void http2_send_message(struct http_exchange *exchange, struct slice message);
void http2_send_status(struct http_exchange *exchange, const struct http_failure *status);

/* http2.c */
void http2_stop_requests(struct http_connection *connection);
void http2_reset(struct http_exchange *exchange, uint32_t code);

#endif
