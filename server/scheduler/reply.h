/* What to make of the remote scheduler's response. A 200 is not an answer until it is checked. */
#ifndef SCHEDULER_REPLY_H
#define SCHEDULER_REPLY_H

#include "base/json.h"
#include "io/fetch.h"
#include "scheduler/scheduler.h"

#define REPLY_SIZE_MAX (4 * MIB)

/* `reply` points into the rest, and into the response. */
struct judged_reply {
    enum scheduler_outcome outcome;
    struct scheduler_reply reply;
    bool is_overloaded; /* its Retry-After is for every request, not just this one */
    cJSON *tree;
    struct arena arena;
    struct ranking ranking;
};

/* `api_key` (or NULL) is the key that was sent, which no message may repeat. */
void reply_judge(struct judged_reply *judged, enum scheduler_route route,
                 const struct fetch_response *response, const char *api_key);
void reply_free(struct judged_reply *judged);

#endif
