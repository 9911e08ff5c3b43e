/*
 * The drains in force: those that were commanded, which are records, and those of the overrides
 * file. It gives them to the broker and the fleet, logs each change, and ends each on time.
 */
#ifndef FLEET_DRAIN_SET_H
#define FLEET_DRAIN_SET_H

#include "fleet/fleet.h"

/* Only drain_set.c changes it. */
struct drain_set {
    struct broker *broker;
    struct fleet *fleet;
    struct sync *sync; /* of the drains' document */
    struct drains *overrides;
    struct map commanded; /* from each cluster to a copy of the record that is in force */
    struct timer *end_timer, *name_timer;
};

NEVER_NULL struct drain_set *drain_set_new(uv_loop_t *loop, struct broker *broker,
                                           struct fleet *fleet);
void drain_set_free(struct drain_set *set); /* after state_stop; NULL is fine */

/* The `load` of the watched overrides file, whose context is the set. */
MUST_CHECK bool drain_set_load_overrides(void *context, const struct slice *texts,
                                         struct error *error);
/* Adds the names of the fleet's clusters, but for those that it lists only because of a drain. */
void drain_set_known_names(const struct drain_set *set, struct map *names);

#endif
