/*
 * Asks the proxy about any number of pods. A long list goes in several calls, to stay within the
 * proxy's limits. It is split only between namespaces, which share no budget, so the verdicts are
 * those that one call would give.
 */
#ifndef SCORECTL_VICTIM_BATCHES_H
#define SCORECTL_VICTIM_BATCHES_H

#include "pods.h"

struct verdicts {
    const struct scoring_verdict **items;
    size_t count, capacity;
};

/* Start it zeroed. */
struct victim_batches {
    struct verdicts victims, kept; /* each in the order of the pods */
    bool filtered;

    /* After a failure. */
    struct scoring_error failure;
    const char *oversized; /* the namespace that is too much for one call, or NULL */

    struct batch *items; /* own the verdicts */
    size_t count, capacity;
};

MUST_CHECK bool victim_batches_run(struct victim_batches *batches, struct scoring_client *client,
                                   enum scoring_action action, const struct pods *pods,
                                   uint32_t timeout_ms);
/* Before the client is freed. */
void victim_batches_free(struct victim_batches *batches);

#endif
