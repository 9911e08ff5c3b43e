/* Calls the cluster-scheduler over HTTP, through a queue and a circuit breaker. */
#ifndef SCHEDULER_REMOTE_H
#define SCHEDULER_REMOTE_H

#include "scheduler/endpoint.h"

struct remote_settings {
    struct endpoint_settings endpoint;
    /* How long a call may take, and also how long a caller waits, with its time in the queue. */
    nanos timeout, controllers_timeout;
    size_t concurrency;
};

/* An error names the flag at fault. */
MUST_CHECK struct scheduler *remote_new(uv_loop_t *loop, const struct remote_settings *settings,
                                        struct error *error);

#endif
