/*
 * What feeds the budget filter's store: the configuration file and the watch on Kubernetes. These
 * functions belong to the main loop's thread.
 */
#ifndef DISRUPTION_DISRUPTION_H
#define DISRUPTION_DISRUPTION_H

#include <uv.h>

#include "disruption/budget_store.h"
#include "kube/options.h"

struct disruption_options {
    const char *config; /* NULL leaves the filter off */
    nanos max_stale;
};

struct disruption;

/* It makes no call before it returns, so a failure is a wrong setting. */
MUST_CHECK struct disruption *disruption_new(uv_loop_t *loop,
                                             const struct disruption_options *options,
                                             const struct kube_options *kube, struct error *error);
/* Call once no other thread uses its store. NULL is fine. */
void disruption_free(struct disruption *disruption);

struct budget_store *disruption_store(const struct disruption *disruption); /* NULL for NULL */

#endif
