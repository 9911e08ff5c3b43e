/* Checks the remote scheduler's HTTP response, even a 200, and makes it a scheduler_reply. */
#ifndef SCHEDULER_REPLY_H
#define SCHEDULER_REPLY_H

#include "base/json.h"
#include "io/fetch.h"
#include "scheduler/scheduler.h"

#define REPLY_SIZE_MAX (4 * MIB)

/* `reply` points into the response, `tree`, `arena` and `ranking`. */
struct checked_reply {
    enum scheduler_outcome outcome;
    struct scheduler_reply reply;
    bool is_overloaded; /* its Retry-After is for the whole route, not just this one */
    cJSON *tree;
    struct arena arena;
    struct ranking ranking;
};

/* `api_key` (or NULL) is the key that was sent, which no message may repeat. */
void reply_check(struct checked_reply *checked, enum scheduler_route route,
                 const struct fetch_response *response, const char *api_key);
void reply_free(struct checked_reply *checked);

#endif
