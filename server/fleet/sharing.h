/*
 * What replicas share besides the ledger: drains, invalidations, known clusters, the last good
 * rankings and the last figures. It listens to the broker, stores what that reports, and gives the
 * broker and the fleet what other replicas stored. Main thread only.
 */
#ifndef FLEET_SHARING_H
#define FLEET_SHARING_H

#include "fleet/fleet.h"

struct sharing_options {
    struct state *state;
    struct broker *broker;
    struct fleet *fleet;
    nanos ranking_lifetime; /* for how long after its fetch a ranking can be served */
    bool learns_clusters;   /* from its rankings, as it must with a remote scheduler */
};

struct sharing;

NEVER_NULL struct sharing *sharing_new(uv_loop_t *loop, const struct sharing_options *options);
void sharing_free(struct sharing *sharing); /* after state_stop; NULL is fine */

/* Puts an overrides file in force, beside the drains that were commanded. */
MUST_CHECK bool sharing_load_overrides(struct sharing *sharing, struct slice text,
                                       struct error *error);

/* Gives `source` the stored figures. Until then, sharing_store_figures does nothing. */
void sharing_restore_figures(struct sharing *sharing, struct figures_source *source);
/* Call after each change. It stores them about once a minute, and if `is_last`. */
void sharing_store_figures(struct sharing *sharing, bool is_last);

/* Drain and Undrain. */
struct route_table sharing_routes(struct sharing *sharing);

#endif
