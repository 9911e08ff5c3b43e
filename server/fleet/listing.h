/* The table of clusters as the message that ListClusters and WatchClusters send. */
#ifndef FLEET_LISTING_H
#define FLEET_LISTING_H

#include "fleet/fleet.h"
#include "scoring/v1/fleet.pb-c.h"

/* Each result lives in `arena`, and points into what it is made from. */

/* The message in two parts: the clusters alone, and the rest, which changes by the second. */
NEVER_NULL Scoring__V1__ListClustersResponse *listing_clusters(struct fleet *fleet,
                                                               struct arena *arena);
NEVER_NULL Scoring__V1__ListClustersResponse *listing_head(const struct fleet_table *table,
                                                           struct arena *arena);
/* What Place would take on each cluster, in the table's order. All zero with no capacity file. */
NEVER_NULL struct placement_room *
listing_rooms(struct fleet *fleet, const struct placement_inputs *inputs, struct arena *arena);
NEVER_NULL Scoring__V1__ClusterNodes *listing_nodes(const struct nodes *nodes, struct arena *arena);
NEVER_NULL Scoring__V1__ClusterDrain *listing_drain(const struct fleet_drain *drain,
                                                    struct arena *arena);

#endif
