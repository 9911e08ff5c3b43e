/*
 * A connection with no socket, and a handler that writes down what it is told. The fuzzer uses it
 * too, so it needs no cmocka, and aborts when the transport breaks a promise. Its routes:
 *
 *     /echo   answers with the body        /deny   refuses at the head
 *     /big    answers with RIG_BIG bytes   /later  holds the exchange for the test to answer
 *     /chat   echoes each gRPC message     /watch  streams `latest`, and ends when told of a
 * shutdown
 */
#ifndef RIG_H
#define RIG_H

#include "base/buf.h"
#include "http/connection.h"

#define RIG_LIMIT 1000
#define RIG_BIG (200 * KIB)
#define RIG_REQUEST_TIMEOUT (10 * SECOND)
#define RIG_IDLE_TIMEOUT (5 * MINUTE)

struct rig {
    struct http_service *service;
    struct http_connection *connection;
    struct http_peer peer;
    nanos now;
    struct buf events; /* a line for each call of the handler */
    struct buf output; /* what the connection has sent */
    struct http_exchange *held[HTTP_STREAMS_MAX];
    size_t held_count;
    size_t open, bodies, wakes;
    const char *latest;
    const char *last_body; /* where the handler found it */
};

void rig_open(struct rig *rig);
void rig_close(struct rig *rig);
#define OPEN_RIG(name)                                                                             \
    CLEANUP(rig_close) struct rig name;                                                            \
    rig_open(&(name))

/* Gives the connection a copy of the bytes that is freed at once, and sends nothing. */
void rig_give(struct rig *rig, struct slice bytes);
/* Moves all that the connection has to send into `output`. */
void rig_flush(struct rig *rig);
void rig_feed(struct rig *rig, struct slice bytes); /* both */
/* Lets time pass, calling on the connection when it asks to be. It sends only if `is_reading`. */
void rig_wait(struct rig *rig, nanos duration, bool is_reading);
/* Sends `latest` on each held stream that can take it. */
void rig_publish(struct rig *rig, const char *latest);

struct http_status rig_status(struct rig *rig);
uint64_t rig_hits(struct rig *rig, enum http_limit limit);

#endif
