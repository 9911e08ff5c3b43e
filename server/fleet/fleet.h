/*
 * Keeps the table of clusters current. All of it belongs to the main thread.
 *
 * With the built-in scheduler the table always has a ranking. A remote scheduler is asked for one
 * ranking of all the clusters, through the cache, and only while somebody waits or watches.
 */
#ifndef FLEET_FLEET_H
#define FLEET_FLEET_H

#include "fleet/history.h"
#include "fleet/reservations.h"
#include "fleet/table.h"

struct fleet;

struct fleet_figures {
    const struct capacity *capacity; /* borrowed until the next fleet_set_figures */
    const char *error; /* why the file was rejected or the figures are not updated; or NULL */
    bool cannot_rank;  /* the built-in scheduler is failing, for that reason */
};

/* Each setter replaces the input before it, and copies what it is given unless it says so. */
void fleet_set_figures(struct fleet *fleet, const struct fleet_figures *figures);
/* The clusters that a remote scheduler has ranked lately. */
void fleet_set_known(struct fleet *fleet, const char *const *names, size_t count);
/* Every drain in force, from commands and from the overrides file. */
void fleet_set_drains(struct fleet *fleet, const struct fleet_drain *drains, size_t count);

/* Each result is valid until the caller returns to the loop, or changes the fleet. */
NEVER_NULL const struct fleet_table *fleet_table(struct fleet *fleet);
NEVER_NULL const struct reservations *fleet_reservations(const struct fleet *fleet);
/* NULL for a cluster that is not in the table. */
const struct cluster_history *fleet_history(struct fleet *fleet, const char *cluster);

/* `changed` runs after each Place and Release on this replica. It must not change the fleet. */
void fleet_on_reservation(struct fleet *fleet, void (*changed)(void *context), void *context);
/* Takes a copy of another replica's record, unless it is old news, has lapsed or is not valid. */
void fleet_merge_reservation(struct fleet *fleet, const struct reservation *record);

#endif
