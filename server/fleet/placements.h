/* Shows the ledger: as the message of ListPlacements, and as metrics. Main thread only. */
#ifndef FLEET_PLACEMENTS_H
#define FLEET_PLACEMENTS_H

#include "fleet/fleet.h"

/* Both results live in `arena`, and point into what they are made from. */
NEVER_NULL Scoring__V1__ListPlacementsResponse *placements_listing(struct fleet *fleet,
                                                                   struct arena *arena);
NEVER_NULL Scoring__V1__ClusterCount **placements_seats(struct cluster_counts seats,
                                                        struct arena *arena);

void placements_write_metrics(struct buf *out, struct fleet *fleet);

#endif
