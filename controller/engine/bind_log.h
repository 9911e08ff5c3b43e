/*
 * Records each bind: a line in the log, and a Kubernetes Event if our role allows it. Everything
 * here belongs to the loop's thread.
 */
#ifndef ENGINE_BIND_LOG_H
#define ENGINE_BIND_LOG_H

#include "kube/client.h"
#include "policy/inventory.h"

/* Further binds get no Event, so that a slow API server costs no memory. */
#define EVENTS_IN_FLIGHT_MAX 128

struct bind {
    const struct handle *handle; /* as it is now, bound */
    const char *uid;             /* the handle's; or NULL */
    struct clusters clusters;
    const char *drained;            /* one of them that is drained; or NULL */
    const struct handle *runner_up; /* or NULL */
    struct clusters runner_up_clusters;
    nanos ranking_age; /* negative if there is no ranking */
};

struct bind_log;

/* With no `client`, it makes no Events. */
NEVER_NULL struct bind_log *bind_log_new(struct kube_client *client);
void bind_log_free(struct bind_log *log); /* NULL is fine */
void bind_log_add(struct bind_log *log, const struct bind *bind);

/* The group's handle that the claim would have got in place of `bound`; or NULL. Pure. */
const struct handle *bind_runner_up(const struct handle *bound, const struct pool_group *group,
                                    nanos wall);

#endif
