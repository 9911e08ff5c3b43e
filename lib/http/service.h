/* What the connections of one port share on one thread: the handler, the limits, spare memory. */
#ifndef HTTP_SERVICE_H
#define HTTP_SERVICE_H

#include "base/metrics.h"
#include "http/exchange.h"

#define HTTP_HEAD_MAX (16 * KIB)
#define HTTP_STREAMS_MAX 256

enum http_limit {
    HTTP_LIMIT_HEAD_SIZE,
    HTTP_LIMIT_BODY_SIZE,
    HTTP_LIMIT_REQUEST_TIME,
    HTTP_LIMIT_UNREAD_ANSWER,
    HTTP_LIMIT_PROTOCOL,
    HTTP_LIMIT_BUFFERED_BYTES,
    HTTP_LIMIT_CONNECTIONS,
    HTTP_LIMIT_TLS,
    HTTP_LIMIT_COUNT,
};

struct http_service_options {
    const struct http_handler *handler;
    void *context;
    nanos request_timeout, idle_timeout;
    size_t burst_max; /* bytes of answers that the handler may give before any is sent */
    /* A connection has something to send: call http_connection_output, but not from in here. */
    void (*wake)(void *owner);
};

struct http_service;

NEVER_NULL struct http_service *http_service_new(const struct http_service_options *options);
void http_service_free(struct http_service *service); /* after its connections; NULL is fine */

/* How often a limit was met. Any thread may read it. */
NEVER_NULL struct counter *http_service_hits(struct http_service *service, enum http_limit limit);
NEVER_NULL const char *http_limit_name(enum http_limit limit);

#endif
