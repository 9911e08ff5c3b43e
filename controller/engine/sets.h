/* Sets of clusters and their rankings, between the policy's types and libscoring's. */
#ifndef ENGINE_SETS_H
#define ENGINE_SETS_H

#include <scoring.h>

#include "policy/model.h"
#include "ranking/ranking.h"

/* Appends bytes that are the same exactly when two sets are, for the key of a map. */
void sets_key(struct buf *key, struct clusters clusters);
/* Names only, so that pools share the proxy's answers. It points into `clusters` and `arena`. */
struct scoring_set sets_request(struct clusters clusters, struct arena *arena);
/* A copy that lives wholly in `arena`. */
NEVER_NULL struct ranking *sets_ranking(const struct scoring_ranking *answer, struct arena *arena);
/* Differs when a score or an exclusion does, and is never 0. Good within this process only. */
uint64_t sets_digest(const struct scoring_ranking *answer);

#endif
