/* Converts libscoring's rankings and fleets to the policy's types. */
#ifndef ENGINE_PROXY_TYPES_H
#define ENGINE_PROXY_TYPES_H

#include <scoring.h>

#include "policy/fleet_view.h"
#include "ranking/ranking.h"

/* Each result lives wholly in `arena`. */
struct ranking ranking_from_proxy(const struct scoring_ranking *answer, struct arena *arena);
struct fleet_view fleet_view_from_proxy(const struct scoring_fleet *fleet, struct arena *arena);

#endif
