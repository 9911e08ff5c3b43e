/* The table of clusters as the message that ListClusters and WatchClusters send. */
#ifndef FLEET_LISTING_H
#define FLEET_LISTING_H

#include "fleet/fleet.h"
#include "scoring/v1/fleet.pb-c.h"

/* Each result lives in `arena`, and points into what it is made from. */

/* The message in parts: one cluster, and all but the clusters, which changes by the second. */
NEVER_NULL Scoring__V1__Cluster *listing_cluster(struct fleet *fleet,
                                                 const struct placement_inputs *inputs,
                                                 const struct fleet_cluster *row,
                                                 struct arena *arena);
NEVER_NULL Scoring__V1__ListClustersResponse *listing_head(const struct fleet_table *table,
                                                           struct arena *arena);
/* Stands for all that listing_cluster takes from the ledger. */
uint64_t listing_promises_digest(struct ledger *ledger, const char *cluster, nanos now);
/* What Place would take there. Zero with no capacity file. */
struct placement_room listing_room(struct fleet *fleet, const struct placement_inputs *inputs,
                                   const struct fleet_cluster *row, struct arena *arena);
NEVER_NULL Scoring__V1__ClusterNodes *listing_nodes(const struct nodes *nodes, struct arena *arena);
NEVER_NULL Scoring__V1__ClusterDrain *listing_drain(const struct fleet_drain *drain,
                                                    struct arena *arena);

#endif
