/* The steps of `scorectl victims`: reading pods from kubectl's output, and asking about them. */
#ifndef SCORECTL_VICTIMS_H
#define SCORECTL_VICTIMS_H

#include <scoring.h>

#include "base/arena.h"
#include "base/error.h"

/* A zeroed list is empty and ready. */
struct pods {
    struct scoring_pod *items;
    size_t count, capacity;
    struct arena arena; /* holds their texts and labels */
};

/* Adds, in order, the pods of a JSON or YAML file of Pods and lists of them. "-" is stdin. */
MUST_CHECK bool pods_read(struct pods *pods, const char *path, struct error *error);
void pods_free(struct pods *pods);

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

/*
 * Asks the proxy about any number of pods. A long list goes in several calls, to stay within the
 * proxy's limits. It is split only between namespaces, which share no budget, so the verdicts are
 * those that one call would give.
 */
MUST_CHECK bool victim_batches_run(struct victim_batches *batches, struct scoring_client *client,
                                   enum scoring_action action, const struct pods *pods,
                                   uint32_t timeout_ms);
/* Before the client is freed. */
void victim_batches_free(struct victim_batches *batches);

#endif
