/* Converts sets, rankings and fleets between libscoring's types and the policy's. */
#ifndef ENGINE_PROXY_TYPES_H
#define ENGINE_PROXY_TYPES_H

#include <scoring.h>

#include "policy/fleet_view.h"
#include "ranking/ranking.h"

/* A text that is the same exactly when two sets are, to be freed. */
NEVER_NULL char *set_key(struct clusters clusters);
/* Names only, so that callers share the proxy's answers. It points into `clusters` and `arena`. */
struct scoring_set set_for_proxy(struct clusters clusters, struct arena *arena);

/* Each result lives wholly in `arena`. */
struct ranking ranking_from_proxy(const struct scoring_ranking *answer, struct arena *arena);
struct fleet_view fleet_view_from_proxy(const struct scoring_fleet *fleet, struct arena *arena);

#endif
