/*
 * What replicas share to ride out an outage: the last good rankings, their invalidations and the
 * last figures. It stores ours, and gives the broker what other replicas stored. Main thread only.
 */
#ifndef FLEET_SHARING_H
#define FLEET_SHARING_H

#include "fleet/fleet.h"

struct sharing_options {
    struct state *state;
    struct broker *broker;
    struct fleet *fleet;
    nanos ranking_lifetime; /* for how long after its fetch a ranking can be served */
};

struct sharing;

/* Release it with free(), after state_stop and workers_free. */
NEVER_NULL struct sharing *sharing_new(const struct sharing_options *options);

/* Gives `source` the stored figures. Until then, sharing_store_figures does nothing. */
void sharing_restore_figures(struct sharing *sharing, struct figures_source *source);
/* Call after each change. It stores them about once a minute, and if `is_last`. */
void sharing_store_figures(struct sharing *sharing, bool is_last);

extern const struct route sharing_routes[]; /* Invalidate; its context is the sharing */

#endif
