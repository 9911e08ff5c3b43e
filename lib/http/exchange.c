/* Creates, ends and recycles exchanges, and counts the memory that they hold. */
#include "http/exchange.h"

#include <utlist.h>

#include "base/mem.h"
#include "http/internal.h"

#define SPARE_EXCHANGES_MAX HTTP_STREAMS_MAX
#define SPARE_BUF_MAX (2 * KIB)

const struct http_request *http_request(const struct http_exchange *exchange)
{
    return &exchange->request;
}

void *http_state(struct http_exchange *exchange)
{
    return exchange->state;
}

void http_buf_recycle(struct buf *buf)
{
    if (buf->capacity > SPARE_BUF_MAX) {
        buf_free(buf);
    }
    buf->len = 0;
}

size_t http_buf_held(const struct buf *buf)
{
    return MIN(buf->capacity, buf->len + 512 * KIB);
}

static size_t exchange_size(const struct http_service *service)
{
    return sizeof(struct http_exchange) + service->options.handler->state_size;
}

struct http_exchange *http_exchange_new(struct http_connection *connection,
                                        enum http_protocol protocol)
{
    struct http_service *service = connection->service;
    struct http_exchange *exchange = service->spare_exchanges;
    if (exchange != NULL) {
        service->spare_exchanges = exchange->next;
        service->spare_count--;
        size_t kept = offsetof(struct http_exchange, prev);
        memset((char *)exchange + kept, 0, exchange_size(service) - kept);
    } else {
        exchange = mem_alloc(exchange_size(service));
    }
    exchange->connection = connection;
    exchange->request.protocol = protocol;
    exchange->request.peer = connection->peer;
    exchange->request.started = connection->now;
    exchange->request.now = connection->now;
    DL_APPEND(connection->exchanges, exchange);
    return exchange;
}

void http_exchange_end(struct http_exchange *exchange, struct http_outcome outcome)
{
    const struct http_service_options *options = &exchange->connection->service->options;
    enum stage before = exchange->stage;
    if (before == STAGE_ENDED) {
        return;
    }
    exchange->stage = STAGE_ENDED;
    exchange->connection->unsent_answers += http_exchange_unsent(exchange);
    if (before != STAGE_HEAD && options->handler->on_end != NULL) {
        options->handler->on_end(options->context, exchange, &outcome);
    }
}

void http_exchange_end_as_gone(struct http_exchange *exchange)
{
    http_exchange_end(exchange, (struct http_outcome){HTTP_END_GONE, 499, GRPC_CANCELLED});
}

static void wipe(struct buf *buf)
{
    if (buf->len > 0) {
        explicit_bzero(buf->data, buf->len);
    }
}

void http_exchange_release(struct http_exchange *exchange)
{
    struct http_connection *connection = exchange->connection;
    struct http_service *service = connection->service;
    http_exchange_end_as_gone(exchange);
    DL_DELETE(connection->exchanges, exchange);
    connection->unsent_answers -= http_exchange_unsent(exchange);
    connection->last_request = connection->now;
    if (connection->borrower == exchange) {
        connection->borrower = NULL;
    }

    wipe(&exchange->parts[HTTP_HEADER_API_KEY]);
    wipe(&exchange->parts[HTTP_HEADER_AUTHORIZATION]);
    free(exchange->stream.trailers);
    http_shared_release(exchange->rest);
    if (service->spare_count == SPARE_EXCHANGES_MAX) {
        http_exchange_free(exchange);
        return;
    }
    for (size_t i = 0; i < PART_COUNT; i++) {
        http_buf_recycle(&exchange->parts[i]);
    }
    http_buf_recycle(&exchange->body);
    http_buf_recycle(&exchange->answer);
    exchange->next = service->spare_exchanges;
    service->spare_exchanges = exchange;
    service->spare_count++;
}

void http_exchange_free(struct http_exchange *exchange)
{
    for (size_t i = 0; i < PART_COUNT; i++) {
        buf_free(&exchange->parts[i]);
    }
    buf_free(&exchange->body);
    buf_free(&exchange->answer);
    free(exchange);
}

size_t http_exchange_held(const struct http_exchange *exchange)
{
    size_t held = exchange_size(exchange->connection->service) + http_buf_held(&exchange->body) +
                  http_buf_held(&exchange->answer) + http_shared_held(exchange->rest);
    for (size_t i = 0; i < PART_COUNT; i++) {
        held += exchange->parts[i].capacity;
    }
    return held;
}
