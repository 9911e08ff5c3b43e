/*
 * The drains in force: those that were commanded, which are records, and those of the overrides
 * file. It gives them to the broker and the fleet, logs each change, and ends each on time.
 */
#ifndef FLEET_DRAIN_SET_H
#define FLEET_DRAIN_SET_H

#include "broker/broker.h"
#include "fleet/fleet.h"
#include "state/records.h"

struct drain_set_options {
    struct broker *broker;
    struct fleet *fleet;
    const struct records *drains;   /* both must outlive the set */
    const struct records *rankings; /* for the known clusters */
};

struct drain_set;

NEVER_NULL struct drain_set *drain_set_new(uv_loop_t *loop,
                                           const struct drain_set_options *options);
void drain_set_free(struct drain_set *set); /* NULL is fine */

/* Call when the records have changed. */
void drain_set_update(struct drain_set *set);
MUST_CHECK bool drain_set_load_overrides(struct drain_set *set, struct slice text,
                                         struct error *error);
bool drain_set_is_overridden(const struct drain_set *set, const char *cluster);

/* Adds the names of the fleet's clusters, but for those that it lists only because of a drain. */
void drain_set_known_names(const struct drain_set *set, struct map *names);

#endif
