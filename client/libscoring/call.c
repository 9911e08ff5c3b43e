#include "call.h"

#include <stdlib.h>

#include "failure.h"

/* Enough for a rolling restart, where a new connection can reach a replica that is stopping too. */
enum {
    REFUSALS_MAX = 5
};

void call_fail(struct scoring_call *call, const struct scoring_error *error)
{
    call->over = true;
    call->failure.error = *error;
    /* A watch still gives the result that came before its end. */
    if (!rpcs[call->reply.rpc].streams) {
        reply_free(&call->reply);
    }
}

void call_refuse(struct scoring_call *call)
{
    if (++call->refusals >= REFUSALS_MAX) {
        struct scoring_error error;
        failure_set(&error, SCORING_CAUSE_LOST, "the proxy turned the call away %d times",
                    REFUSALS_MAX);
        call_fail(call, &error);
    }
}

bool call_is_waiting(const struct scoring_call *call)
{
    return !call->over && call->session == NULL;
}

nanos call_deadline(const struct scoring_call *call)
{
    return call->over || (rpcs[call->reply.rpc].streams && call->reply.answered) ? NEVER
                                                                                 : call->deadline;
}

bool call_has_result(const struct scoring_call *call)
{
    if (call->reply.latest != NULL) {
        return call->over || rpcs[call->reply.rpc].streams;
    }
    return call->failure.error.code != SCORING_OK && !call->failure_given;
}

const struct scoring_result *call_take_result(struct scoring_call *call)
{
    if (call->reply.latest != NULL) {
        decoded_free(call->given);
        call->given = call->reply.latest;
        call->reply.latest = NULL;
    } else if (call->failure.error.code != SCORING_OK) {
        call->failure_given = true;
        return &call->failure;
    }
    return &call->given->result;
}

void call_release(struct scoring_call *call)
{
    reply_free(&call->reply);
    decoded_free(call->given);
    free(call->request);
}
