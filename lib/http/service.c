#include "http/service.h"

#include "base/mem.h"
#include "http/internal.h"

static const char *const limit_names[HTTP_LIMIT_COUNT] = {
    [HTTP_LIMIT_HEAD_SIZE] = "head_size",       [HTTP_LIMIT_BODY_SIZE] = "body_size",
    [HTTP_LIMIT_REQUEST_TIME] = "request_time", [HTTP_LIMIT_UNREAD_ANSWER] = "unread_answer",
    [HTTP_LIMIT_PROTOCOL] = "protocol",         [HTTP_LIMIT_BUFFERED_BYTES] = "buffered_bytes",
    [HTTP_LIMIT_CONNECTIONS] = "connections",   [HTTP_LIMIT_TLS] = "tls",
};

struct http_service *http_service_new(const struct http_service_options *options)
{
    struct http_service *service = mem_alloc(sizeof *service);
    service->options = *options;
    return service;
}

void http_service_free(struct http_service *service)
{
    if (service == NULL) {
        return;
    }
    while (service->spare_exchanges != NULL) {
        struct http_exchange *exchange = service->spare_exchanges;
        service->spare_exchanges = exchange->next;
        http_exchange_free(exchange);
    }
    buf_free(&service->spare_out);
    http2_pool_free(&service->http2_pool);
    free(service);
}

struct counter *http_service_hits(struct http_service *service, enum http_limit limit)
{
    return &service->hits[limit];
}

const char *http_limit_name(enum http_limit limit)
{
    return limit_names[limit];
}
