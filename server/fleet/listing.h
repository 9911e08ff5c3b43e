/* The table of clusters as the message that ListClusters and WatchClusters send. Pure. */
#ifndef FLEET_LISTING_H
#define FLEET_LISTING_H

#include "fleet/reservations.h"
#include "fleet/table.h"
#include "scoring/v1/fleet.pb-c.h"

/* Both results live in `arena`, and point into what they are made from. */
NEVER_NULL Scoring__V1__ListClustersResponse *listing_new(const struct fleet_table *table,
                                                          const struct reservations *reservations,
                                                          struct arena *arena);
NEVER_NULL Scoring__V1__ClusterDrain *listing_drain(const struct fleet_drain *drain,
                                                    struct arena *arena);

#endif
