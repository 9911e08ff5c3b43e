/*
 * What replicas share and what outlives them: drains, invalidations, known clusters, the last good
 * rankings and reservations. It listens to the broker and the fleet, keeps what they report in
 * memory and in the store that --state names, and gives them what other replicas stored. All of it
 * belongs to the main thread.
 */
#ifndef STATE_STATE_H
#define STATE_STATE_H

#include "api/route.h"
#include "broker/broker.h"
#include "fleet/fleet.h"
#include "kube/options.h"

struct state_options {
    const char *location; /* "file:PATH" or "configmap:[NAMESPACE/]NAME"; NULL for memory alone */
    const struct kube_options *kube;
    struct broker *broker;
    struct fleet *fleet;
    nanos ranking_lifetime; /* for how long after its fetch a ranking can be served */
    bool learns_clusters;   /* from its rankings, as it must with a remote scheduler */
};

struct state;

/* Fails only for a wrong setting. It does not wait for the store. */
MUST_CHECK struct state *state_new(uv_loop_t *loop, const struct state_options *options,
                                   struct error *error);
/* Call between broker_stop and workers_free, which delivers the answers to drains under way. */
void state_stop(struct state *state);
void state_free(struct state *state); /* NULL is fine, here and in state_stop */

/*
 * Runs the loop until the store has been read and has all our records, or has failed, or a few
 * seconds have passed. Call it before serving and after, and never from a callback.
 */
void state_flush(struct state *state);

/* Puts an overrides file in force, beside the drains that were commanded. */
MUST_CHECK bool state_load_overrides(struct state *state, struct slice text, struct error *error);

/* Drain and Undrain. */
struct route_table state_routes(struct state *state);
void state_write_metrics(const struct state *state, struct buf *out);

#endif
