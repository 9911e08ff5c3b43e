/* Learns the clusters from what a remote scheduler ranks, and gives their names to the fleet. */
#ifndef FLEET_KNOWN_CLUSTERS_H
#define FLEET_KNOWN_CLUSTERS_H

#include "fleet/fleet.h"
#include "state/sync.h"

struct known_clusters;

/* `sync` is that of the rankings' document. */
NEVER_NULL struct known_clusters *known_clusters_new(uv_loop_t *loop, struct sync *sync,
                                                     struct fleet *fleet);
void known_clusters_free(struct known_clusters *known); /* NULL is fine */

/* Only ranked rows count, so a tenant's name, which is always excluded, never becomes known. */
void known_clusters_learn(struct known_clusters *known, const struct answer *answer);
/* Call when records have come from the store. */
void known_clusters_update(struct known_clusters *known);

#endif
