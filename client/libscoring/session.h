/* The calls on one HTTP/2 connection. It takes bytes and gives bytes, and has no socket. */
#ifndef LIBSCORING_SESSION_H
#define LIBSCORING_SESSION_H

#include <nghttp2/nghttp2.h>

#include "call.h"
#include "endpoint.h"

/* Only session.c changes it. */
struct session {
    nghttp2_session *http2;
    LIST_HEAD(, scoring_call) calls;
    size_t call_count;
    bool greeted;  /* the peer's SETTINGS have come */
    bool used;     /* it has had a call */
    bool violated; /* the peer broke the protocol, and nghttp2 has said goodbye */
    char *out;     /* during session_produce */
    size_t out_room;
};

MUST_CHECK struct session *session_new(void);
/* Calls that never left wait again; the others fail with `why`. NULL is fine. */
void session_free(struct session *session, const struct scoring_error *why);

/* Whether it can ever take another call. */
bool session_is_open(const struct session *session);
bool session_has_room(const struct session *session);

/* Sends a waiting call, or fails it. `api_key` may be NULL. */
void session_start(struct session *session, struct scoring_call *call,
                   const struct endpoint *endpoint, const char *api_key, nanos now);
/* Takes the call off its session, if it has one, and resets its stream. */
void session_cancel(struct scoring_call *call);
void session_ping(struct session *session);

/* After either of these fails, the session is good only for session_free. */
MUST_CHECK bool session_receive(struct session *session, struct slice bytes,
                                struct scoring_error *error);
/* Writes up to `size` bytes, and sets `*len`. */
MUST_CHECK bool session_produce(struct session *session, char *out, size_t size, size_t *len,
                                struct scoring_error *error);

#endif
