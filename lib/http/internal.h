/*
 * The private types and functions of lib/http. Calls go one way: service.c and connection.c, then
 * each protocol's files, then request.c, answer.c, and last exchange.c and output.c.
 */
#ifndef HTTP_INTERNAL_H
#define HTTP_INTERNAL_H

#include <stdalign.h>
#include <time.h>

#include "base/buf.h"
#include "http/http2_memory.h"
#include "http/service.h"

#define NEVER INT64_MAX
/* With this much waiting for the peer, a connection neither produces nor reads any more. */
#define OUTPUT_HIGH (64 * KIB)

/* The parts of a head that are kept: each enum http_header, then these. */
enum head_part {
    PART_METHOD = HTTP_HEADER_COUNT,
    PART_TARGET,
    PART_COUNT,
    PART_NONE = PART_COUNT,
};

enum stage {
    STAGE_HEAD,     /* the head is arriving; the handler knows nothing yet */
    STAGE_ON_HEAD,  /* inside on_head */
    STAGE_BODY,     /* arriving, or whole and waiting for earlier answers to be read */
    STAGE_MESSAGES, /* a gRPC request stream is open */
    STAGE_HANDLING, /* the handler has the whole request */
    STAGE_ENDED,    /* the answer may still be on its way out */
};

/* Why the transport turns a request down. */
enum refusal {
    REFUSAL_NONE,
    REFUSAL_MALFORMED,
    REFUSAL_HOST,
    REFUSAL_VERSION,
    REFUSAL_CODING,
    REFUSAL_EXPECTATION,
    REFUSAL_CONNECT,
    REFUSAL_HEAD_SIZE,
    REFUSAL_BODY_SIZE,
    REFUSAL_SLOW,
    REFUSAL_MEMORY,
    REFUSAL_DEADLINE,
    REFUSAL_BAD_TIMEOUT,
    REFUSAL_COMPRESSION,
    REFUSAL_MESSAGE_FLAGS,
    REFUSAL_BAD_GZIP,
    REFUSAL_MESSAGE_CUT,
    REFUSAL_MESSAGE_COUNT,
    REFUSAL_MESSAGES_UNREAD,
    REFUSAL_NO_ANSWER,
};

/* What HTTP/2 knows of an exchange. */
struct stream {
    int32_t id;
    size_t head_size;
    size_t sent; /* of the answer, and then of its shared rest */
    bool is_answering, is_deferred, is_reset;
    struct trailers *trailers; /* NULL for a plain OK */
};

struct http_exchange {
    /* These keep their memory from one use to the next. */
    struct buf parts[PART_COUNT];
    struct buf body, answer;

    /* From here on, all is zeroed for each use. */
    struct http_exchange *prev, *next;
    struct http_connection *connection;
    struct http_request request;
    enum stage stage;
    enum refusal head_refusal; /* found in the head */
    nanos timeout;             /* from grpc-timeout, if has_timeout */
    nanos ended;               /* when it was first seen to be over with its answer unsent */
    uint64_t declared;         /* content-length */
    size_t limit;
    struct slice borrowed; /* the body so far, while it is one run of the bytes being received */
    bool has_timeout, expects_continue, is_request_whole, wants_writable, knows_of_shutdown;
    bool allows_gzip; /* by grpc-encoding; each message says whether it is compressed */
    struct stream stream;
    struct http_shared *rest; /* follows `answer`; or NULL */
    alignas(max_align_t) char state[];
};

/* A protocol. Only `receive` and `produce` may release an exchange. */
struct codec {
    void (*receive)(struct http_connection *connection, struct slice bytes);
    /* Carries on with what had to wait, and adds to the output. */
    void (*produce)(struct http_connection *connection);
    void (*send_continue)(struct http_exchange *exchange);
    void (*respond)(struct http_exchange *exchange, const struct http_response *response,
                    struct http_shared *rest);
    /* For gRPC, so NULL in HTTP/1.1. */
    void (*send_message)(struct http_exchange *exchange, struct slice message);
    void (*send_status)(struct http_exchange *exchange, const struct http_failure *status);
    /* Gives up on an exchange that has ended, whose caller neither reads nor finishes sending. */
    void (*abandon)(struct http_exchange *exchange);
    /* Tells the caller that a shutdown has begun; may be NULL. */
    void (*announce_shutdown)(struct http_connection *connection);
    /* Takes no further request. */
    void (*stop_requests)(struct http_connection *connection);
    size_t (*held)(const struct http_connection *connection);
    void (*free)(struct http_connection *connection);
};

struct http_connection {
    struct http_service *service;
    const struct http_peer *peer;
    void *owner;
    const struct codec *codec; /* NULL until the protocol is known */
    union {
        struct http1 *http1;
        struct http2 *http2;
    };
    size_t preface_len;              /* bytes so far that match HTTP/2's preface */
    struct http_exchange *exchanges; /* oldest first */
    struct http_exchange *borrower;
    struct buf out;
    size_t out_sent;
    struct slice tail; /* follows `out`: what is unsent of `tail_owner` */
    struct http_shared *tail_owner;
    size_t unsent_answers; /* bytes that ended exchanges have yet to put in `out` */
    nanos now;
    nanos last_request;     /* when the latest exchange was released, or the connection opened */
    nanos last_output;      /* when the output last shrank, or stopped being empty */
    nanos last_answer;      /* when any of an answer's body last entered the output */
    nanos stop_requests_at; /* NEVER unless it is shutting down and still takes requests */
    bool is_flush_due;      /* the owner will ask for output without being told */
    bool has_waiting;       /* some exchange needs http_request_advance */
    bool is_blocked;        /* the codec has all the input that it can hold */
    bool is_shutting_down, has_input_ended, is_finishing, is_dead;
};

struct http_service {
    struct http_service_options options;
    struct counter hits[HTTP_LIMIT_COUNT];
    size_t burst; /* bytes of answers since any connection was last asked for output */
    struct http_exchange *spare_exchanges;
    size_t spare_count;
    struct buf spare_out;
    struct http2_pool http2_pool;
    time_t date_second;
    char date[32];
};

static inline void http_service_count(struct http_service *service, enum http_limit limit)
{
    counter_add(&service->hits[limit], 1);
}

/* output.c */
NEVER_NULL struct buf *http_output_buffer(struct http_connection *connection);
void http_output_release(struct http_connection *connection); /* once all of it is sent */
void http_output_notify(struct http_connection *connection);

static inline size_t http_connection_unsent(const struct http_connection *connection)
{
    return connection->out.len - connection->out_sent + connection->tail.len;
}

/* shared.c. Each takes NULL. */
struct http_shared *http_shared_hold(struct http_shared *shared);
void http_shared_release(struct http_shared *shared);
size_t http_shared_held(const struct http_shared *shared); /* one holder's part of the budget */

static inline size_t http_exchange_unsent(const struct http_exchange *exchange)
{
    return exchange->answer.len + http_shared_bytes(exchange->rest).len - exchange->stream.sent;
}

/* exchange.c */
NEVER_NULL struct http_exchange *http_exchange_new(struct http_connection *connection,
                                                   enum http_protocol protocol);
/* Tells the handler, if it knows of the exchange and has not been told yet. */
void http_exchange_end(struct http_exchange *exchange, struct http_outcome outcome);
void http_exchange_end_as_gone(struct http_exchange *exchange);
/* Ends it as gone, if it has not ended, and keeps its memory for the next. */
void http_exchange_release(struct http_exchange *exchange);
void http_exchange_free(struct http_exchange *exchange);
size_t http_exchange_held(const struct http_exchange *exchange);
/* Empties a buffer, and keeps its memory only if that is small. */
void http_buf_recycle(struct buf *buf);
/* What of a buffer counts against the budget; room that was never written to is not resident. */
size_t http_buf_held(const struct buf *buf);

/* request.c: a codec reports a request's parts, in this order. */
enum head_part http_request_part_named(struct slice lower_case_name);
/* The buffer for one more value of a header. */
NEVER_NULL struct buf *http_request_open_part(struct http_exchange *exchange, enum head_part part);
void http_request_head_done(struct http_exchange *exchange);
/* `data` must stay valid until http_request_keep_borrowed. */
void http_request_data(struct http_exchange *exchange, struct slice data);
void http_request_done(struct http_exchange *exchange);
void http_request_keep_borrowed(struct http_connection *connection);
/* http_answer_refuse, and frees the body. Do not call it while the handler is reading the body. */
void http_request_refuse(struct http_exchange *exchange, enum refusal refusal);
/* Gives the handler whatever it may now be given. */
void http_request_advance(struct http_exchange *exchange);

/* answer.c */
struct slice http_answer_date(struct http_service *service);
void http_answer_refuse(struct http_exchange *exchange, enum refusal refusal);
bool http_answer_has_room(const struct http_exchange *exchange);
bool http_answer_field_is_safe(const struct http_field *field);
bool http_answer_has_body(const struct http_exchange *exchange,
                          const struct http_response *response);

/* http1.c, http2.c */
void http1_start(struct http_connection *connection);
void http2_start(struct http_connection *connection);

#endif
