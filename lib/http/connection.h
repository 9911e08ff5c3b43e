/*
 * The server's side of one connection, as bytes in and bytes out. It tells HTTP/1.1 from HTTP/2 by
 * the first bytes. The owner moves the bytes and keeps the time, on the service's thread. After any
 * call or wake it sends http_connection_output until that is empty or the peer takes no more, then
 * acts on http_connection_status. A handler may not call anything here.
 */
#ifndef HTTP_CONNECTION_H
#define HTTP_CONNECTION_H

#include "http/service.h"

/* During a shutdown, how long to wait for a request that may already be on its way. */
#define HTTP_SHUTDOWN_QUIET SECOND

enum http_phase {
    HTTP_PHASE_OPEN,
    /* All is sent. Close gently: a reset for unread input could destroy the last answer. */
    HTTP_PHASE_FINISHED,
    HTTP_PHASE_DEAD, /* close at once */
};

/* The most that a caller would lose if its connection were closed. */
enum http_use {
    HTTP_USE_NONE,
    HTTP_USE_STREAM, /* a stream that has had an answer, and could be opened again */
    HTTP_USE_CALL,   /* a whole request that the handler is at work on */
};

struct http_status {
    enum http_phase phase;
    bool wants_input;
    enum http_use use;
    size_t held;    /* bytes of unfinished requests and unsent answers */
    size_t stalled; /* the part of that which waits for the caller, not for the handler */
    /* The whole of any retired shared bytes, times how long the caller has read nothing. */
    size_t neglected;
    nanos due; /* when to call http_connection_expire; INT64_MAX for never */
};

struct http_connection;

/* `peer` must outlive it. `owner` is passed to the service's `wake`. */
NEVER_NULL struct http_connection *http_connection_new(struct http_service *service,
                                                       const struct http_peer *peer, void *owner,
                                                       nanos now);
/* Ends each open exchange as gone. NULL is fine. */
void http_connection_free(struct http_connection *connection);

/* Takes all of `bytes`, and keeps no pointer to them. */
void http_connection_receive(struct http_connection *connection, struct slice bytes, nanos now);
/* The peer will send no more. Over HTTP/1.1, its whole requests are still answered. */
void http_connection_receive_end(struct http_connection *connection);

/* The bytes to send next, valid until the next call. */
struct slice http_connection_output(struct http_connection *connection, nanos now);
/* Bytes that follow those, and may be sent with them. */
struct slice http_connection_more_output(const struct http_connection *connection);
void http_connection_sent(struct http_connection *connection, size_t count);

struct http_status http_connection_status(struct http_connection *connection);
/* Acts on whatever was due by `now`. */
void http_connection_expire(struct http_connection *connection, nanos now);
/* Tells the caller to go elsewhere, and finishes once its calls have. */
void http_connection_shutdown(struct http_connection *connection, nanos now);
/* Gives up memory: refuses the requests that are being buffered or, if there are none, closes. */
void http_connection_free_memory(struct http_connection *connection);

#endif
