/* The interface of the remote and built-in schedulers. All of it belongs to the main thread. */
#ifndef SCHEDULER_SCHEDULER_H
#define SCHEDULER_SCHEDULER_H

#include "base/metrics.h"
#include "cache/failure.h"
#include "cache/trace.h"
#include "ranking/ranking.h"
#include "scheduler/breaker.h"

/* A caller waits this much past the timeout, so that a call which started at once fails first. */
#define SCHEDULER_TIMEOUT_GRACE (50 * MILLISECOND)

enum scheduler_route {
    SCHEDULER_CLUSTERS,
    SCHEDULER_CONTROLLERS,
    SCHEDULER_ROUTE_COUNT,
};

NEVER_NULL const char *scheduler_route_name(enum scheduler_route route); /* "clusters" */

/* Valid during the callback only. */
struct scheduler_reply {
    struct failure failure;
    const struct ranking *ranking; /* NULL for controllers */
    struct slice json;             /* a remote scheduler's own text, validated; or empty */
};

/* What it points to must stay until `done` is called. */
struct scheduler_request {
    enum scheduler_route route;
    struct slice key;  /* the set of candidates; empty for controllers */
    struct slice body; /* to send as it is; empty to send the set */
    const struct trace *trace;
    /* When the latest of its callers gives up; 0 if none has waited. NULL for a forwarded body. */
    const _Atomic nanos *deadline;
    bool is_refresh; /* no caller waited for it when it was made */
    /* Called exactly once, perhaps before `ask` returns. It must not ask again. */
    void (*done)(void *context, const struct scheduler_reply *reply);
    void *context;
};

/* How a call that was made ended. */
enum scheduler_outcome {
    SCHEDULER_OK,
    SCHEDULER_REJECTED,
    SCHEDULER_UNAUTHORIZED,
    SCHEDULER_ERROR,
    SCHEDULER_MALFORMED,
    SCHEDULER_TIMEOUT,
    SCHEDULER_UNREACHABLE,
    SCHEDULER_OUTCOME_COUNT,
};

struct scheduler_health {
    const char *kind; /* "remote", "built-in" or "none" */
    enum breaker_state breaker;
    size_t active, queued;
    nanos queued_since; /* of the oldest queued call, by clock_now(); 0 if there is none */
    uint64_t calls[SCHEDULER_OUTCOME_COUNT];
    uint64_t held_back; /* requests that failed with no call made */
    uint64_t absurd_answers;
    struct histogram duration;
    uint64_t consecutive_failures;
    nanos last_success, last_failure; /* by clock_wall(); 0 for never */
    struct failure failure;           /* the last */
};

struct scheduler {
    void (*ask)(struct scheduler *scheduler, const struct scheduler_request *request);
    /* Fails the requests that are under way, then frees. */
    void (*free)(struct scheduler *scheduler);
    nanos timeout; /* how long a caller waits for a ranking; 0 if each comes at once */
    struct scheduler_health health;
};

extern const struct metric scheduler_duration_metric;

/* For the schedulers themselves: counts a call, and fails a request. */
void scheduler_count(struct scheduler *scheduler, enum scheduler_outcome outcome,
                     const struct failure *failure, nanos duration);
void scheduler_fail(const struct scheduler_request *request, struct failure failure);

/* One that fails every request, for a proxy that serves only the disruption filter. */
NEVER_NULL struct scheduler *scheduler_none(void);

#endif
