/*
 * The three documents that the state is kept in, and the stores that --state names for them. Each
 * has its own limits and rate, so that a flood of rankings or reservations cannot hold up a drain.
 */
#ifndef STATE_DOCUMENTS_H
#define STATE_DOCUMENTS_H

#include "state/sync.h"

enum document_id {
    DOCUMENT_DRAINS,   /* and invalidations */
    DOCUMENT_RANKINGS, /* and known clusters */
    DOCUMENT_RESERVATIONS,
    DOCUMENT_COUNT,
};

extern const struct sync_rules document_rules[DOCUMENT_COUNT];

struct document_stores {
    struct store *stores[DOCUMENT_COUNT];
    struct kube_client *client; /* or NULL; free it after the stores */
};

/* Fills the zeroed `opened`, or leaves it so. `location` is the value of --state. */
MUST_CHECK bool documents_open(uv_loop_t *loop, const char *location,
                               const struct kube_options *kube, struct document_stores *opened,
                               struct error *error);
/* Another key, in plain text, of the ConfigMap that a checked `location` names. `key` is static. */
NEVER_NULL struct store *documents_store_beside(struct kube_client *client, const char *location,
                                                const char *key);

#endif
