/*
 * The keyless port that schedulers call. It has a thread and a memory budget of its own, so that
 * nothing sent to it can starve the main port. These functions belong to the main loop's thread.
 */
#ifndef DISRUPTION_EXTENDER_H
#define DISRUPTION_EXTENDER_H

#include "disruption/budget_store.h"
#include "kube/options.h"
#include "serve/server.h"

struct extender;

struct extender_options {
    const char *address;
    const struct server_limits *limits; /* of which it takes the timeouts */
    struct budget_store *store;         /* must outlive it */
    const char *state; /* --state, or NULL; replicas share their offers if it names a ConfigMap */
    const struct kube_options *kube;
};

/* Starts serving. */
MUST_CHECK struct extender *extender_new(uv_loop_t *loop, const struct extender_options *options,
                                         struct error *error);
void extender_free(struct extender *extender); /* NULL is fine */

/* To shut it down, and for its metrics. NULL for NULL. */
struct server *extender_server(const struct extender *extender);
bool extender_is_stuck(const struct extender *extender); /* false for NULL */
void extender_write_metrics(const struct extender *extender, struct buf *out);

#endif
