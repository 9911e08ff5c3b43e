/* One call: its request, how far it has come, and the results that it has to give. */
#ifndef LIBSCORING_CALL_H
#define LIBSCORING_CALL_H

#include <sys/queue.h>

#include "base/clock.h"
#include "reply.h"

#define NEVER INT64_MAX

/* It is waiting for a connection while it is not over and has no session. */
struct scoring_call {
    struct scoring_client *client;
    TAILQ_ENTRY(scoring_call) in_client;
    scoring_callback *callback;
    void *context;

    uint8_t *request; /* with its gRPC prefix; kept for sending again */
    size_t request_len;
    nanos deadline;
    uint32_t timeout_ms;
    unsigned refusals;

    /* Kept by session.c. */
    struct session *session;
    LIST_ENTRY(scoring_call) in_session;
    size_t request_sent;
    int32_t stream_id;
    bool headers_sent;

    bool has_waited; /* for a connection, since an earlier turn */
    bool over;
    bool due; /* to be passed to its callback in this round */
    struct reply reply;
    struct decoded *given;
    struct scoring_result failure; /* its error is set if the call failed */
    bool failure_given;
};

/* Ends a call that has no session. */
void call_fail(struct scoring_call *call, const struct scoring_error *error);
/* The proxy turned the call away unread. It waits again, unless that has happened too often. */
void call_refuse(struct scoring_call *call);

bool call_is_waiting(const struct scoring_call *call);
nanos call_deadline(const struct scoring_call *call); /* or NEVER */
bool call_has_result(const struct scoring_call *call);
/* The next result, or the last one again. The call must have a result, or be over. */
const struct scoring_result *call_take_result(struct scoring_call *call);
/* Frees what it holds, but not the struct. */
void call_release(struct scoring_call *call);

#endif
