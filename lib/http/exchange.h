/*
 * One request and its answer, the same over HTTP/1.1, HTTP/2 and gRPC. This is all that a handler
 * sees of the transport.
 *
 * The transport owns an exchange. It is valid from on_head until on_end returns, on its
 * connection's thread only. Answers are copied, and sent later from the loop: no function here
 * calls the handler back, except that one which ends an exchange calls on_end, for that exchange
 * alone, before it returns.
 */
#ifndef HTTP_EXCHANGE_H
#define HTTP_EXCHANGE_H

#include "base/clock.h"
#include "base/slice.h"
#include "http/grpc_wire.h"
#include "http/shared.h"

struct http_exchange;

enum http_protocol {
    HTTP_PROTOCOL_1,
    HTTP_PROTOCOL_2,
    HTTP_PROTOCOL_GRPC
};

/* The request headers that are kept. Repeats are joined by ", ". */
enum http_header {
    HTTP_HEADER_API_KEY, /* x-api-key */
    HTTP_HEADER_AUTHORIZATION,
    HTTP_HEADER_CACHE_CONTROL,
    HTTP_HEADER_CONTENT_TYPE,
    HTTP_HEADER_REQUEST_ID, /* x-request-id */
    HTTP_HEADER_TRACEPARENT,
    HTTP_HEADER_TRACESTATE,
    HTTP_HEADER_COUNT,
};

/* Who is at the other end of a connection. */
struct http_peer {
    char address[56]; /* "10.0.0.7:51234" or "[::1]:51234" */
};

/* It lives as long as its exchange. The text is the caller's: any bytes but CR, LF and NUL. */
struct http_request {
    enum http_protocol protocol;
    struct slice method;
    struct slice path;                       /* not decoded; for gRPC, "/package.Service/Method" */
    struct slice query;                      /* without the "?" */
    struct slice headers[HTTP_HEADER_COUNT]; /* empty if absent */
    const struct http_peer *peer;
    nanos started;  /* by clock_now(), when its head was read */
    nanos now;      /* when its latest bytes were read; it spares a handler reading the clock */
    nanos deadline; /* from grpc-timeout, or 0 */
};

enum http_end {
    HTTP_END_ANSWERED, /* by the handler */
    HTTP_END_REFUSED,  /* by the transport: too large, too slow, malformed, or past its deadline */
    HTTP_END_GONE,     /* the caller hung up or reset the stream, or the server was freed */
};

struct http_outcome {
    enum http_end end;
    int status;          /* unless it is gRPC; 499 when the caller is gone */
    enum grpc_code code; /* if it is gRPC; GRPC_CANCELLED when the caller is gone */
};

/* Only on_head is required, with the callbacks of whichever way it asks for the rest. */
struct http_handler {
    size_t state_size; /* of what http_state points to */
    /*
     * The head has come, and none of the body is buffered. Before it returns, it must end the
     * exchange, or call http_read_body or grpc_read_messages.
     */
    void (*on_head)(void *context, struct http_exchange *exchange);
    /* The whole body, or the one gRPC message without its prefix. Valid during the call only. */
    void (*on_body)(void *context, struct http_exchange *exchange, struct slice body);
    /* Each message of a gRPC request stream, valid during the call only; then the stream's end. */
    void (*on_message)(void *context, struct http_exchange *exchange, struct slice message);
    void (*on_last_message)(void *context, struct http_exchange *exchange);
    /* grpc_can_send gave false, and would now give true. */
    void (*on_writable)(void *context, struct http_exchange *exchange);
    /*
     * The server is shutting down: end this exchange if it is a stream with no end of its own.
     * Called once for each that is left open after on_body or grpc_read_messages, also for one that
     * starts during the shutdown.
     */
    void (*on_shutdown)(void *context, struct http_exchange *exchange);
    /* Called once for each on_head, however it ended. Drop every pointer to the exchange. */
    void (*on_end)(void *context, struct http_exchange *exchange,
                   const struct http_outcome *outcome);
};

NEVER_NULL const struct http_request *http_request(const struct http_exchange *exchange);
/* The handler's own `state_size` bytes, zeroed before on_head, so that it need not allocate. */
NEVER_NULL void *http_state(struct http_exchange *exchange);

/* Asks for on_body. Past `limit` bytes, as sent or inflated, it is 413 or RESOURCE_EXHAUSTED. */
void http_read_body(struct http_exchange *exchange, size_t limit);
/* Asks for on_message, with a limit for each. Messages wait while the answers go unread. */
void grpc_read_messages(struct http_exchange *exchange, size_t limit);

struct http_field {
    const char *name;   /* lower case, and static */
    struct slice value; /* a field whose value is empty or has a control character is left out */
};

#define HTTP_FIELDS_MAX 8
#define HTTP_JSON "application/json"

struct http_response {
    int status;
    const char *content_type; /* or NULL */
    struct slice body;        /* left out for HEAD */
    const struct http_field *fields;
    size_t field_count;
};

/* Ends an exchange that is not gRPC. It adds date and content-length. */
void http_respond(struct http_exchange *exchange, const struct http_response *response);
/* Each _shared function sends `rest`, which may be NULL, as the end of the body or message. */
void http_respond_shared(struct http_exchange *exchange, const struct http_response *response,
                         struct http_shared *rest);

struct http_failure {
    int status;
    enum grpc_code code;
    const char *detail;
    const struct http_field *fields; /* headers, or gRPC trailers */
    size_t field_count;
};

/* Ends any exchange: `status` with {"detail": ...}, or `code` with grpc-message. */
void http_fail(struct http_exchange *exchange, const struct http_failure *failure);

/* Ends a gRPC exchange with one message (given without its prefix) and OK. */
void grpc_respond(struct http_exchange *exchange, struct slice message);
void grpc_respond_shared(struct http_exchange *exchange, struct slice message,
                         struct http_shared *rest);
/*
 * False while earlier messages wait for the caller to read; on_writable follows. Ask before each
 * grpc_send of a stream, and keep only the latest value meanwhile.
 */
bool grpc_can_send(struct http_exchange *exchange);
void grpc_send(struct http_exchange *exchange, struct slice message);
/* After this one, send no other until grpc_can_send gives true. */
void grpc_send_shared(struct http_exchange *exchange, struct slice message,
                      struct http_shared *rest);
/* Ends a gRPC exchange, after what was sent. `message` may be NULL. */
void grpc_finish(struct http_exchange *exchange, enum grpc_code code, const char *message);

#endif
