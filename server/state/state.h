/*
 * The records that replicas share, and that outlive them, in the store that --state names. They are
 * kept as three documents, each with its own limits and rate, so that a flood of rankings or
 * reservations cannot hold up a drain. Main thread only.
 */
#ifndef STATE_STATE_H
#define STATE_STATE_H

#include "kube/options.h"
#include "state/sync.h"

enum document_id {
    DOCUMENT_DRAINS,       /* small and urgent */
    DOCUMENT_RANKINGS,     /* large, and can be made again */
    DOCUMENT_RESERVATIONS, /* large, and changed only by transactions */
    DOCUMENT_COUNT,
};

extern const struct sync_rules document_rules[DOCUMENT_COUNT];

struct state_options {
    /* "memory", "file:PATH" or "configmap:[NAMESPACE/]NAME"; NULL for the default file */
    const char *location;
    const char *listen; /* the address that names the default file */
    const struct kube_options *kube;
};

struct state;

/* Fails only for a wrong setting. It does not wait for the store. */
MUST_CHECK struct state *state_new(uv_loop_t *loop, const struct state_options *options,
                                   struct error *error);
/* Call between broker_stop and workers_free, which delivers the answers to changes under way. */
void state_stop(struct state *state);
void state_free(struct state *state); /* NULL is fine, here and in state_stop */

NEVER_NULL struct sync *state_sync(const struct state *state, enum document_id document);
bool state_is_persistent(const struct state *state);

/*
 * Runs the loop until the store has been read and has all our records, or has failed, or a few
 * seconds have passed. Call it before serving and after, and never from a callback.
 */
void state_flush(struct state *state);
void state_write_metrics(const struct state *state, struct buf *out);

/* Another key, in plain text, of the ConfigMap that a checked `location` names. `key` is static. */
NEVER_NULL struct store *state_store_beside(struct kube_client *client, const char *location,
                                            const char *key);

#endif
