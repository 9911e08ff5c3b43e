/* A ranking as people and scripts read it. */
#ifndef SCORECTL_SHOW_H
#define SCORECTL_SHOW_H

#include <scoring.h>

#include "base/json.h"

/* The scores as bars, and under them the ranking's age. */
void show_ranking(struct buf *out, const struct scoring_ranking *ranking, bool color);

/* The caller owns these trees, which have the fields of EvaluateResponse and of Ranking. */
NEVER_NULL cJSON *show_ranking_json(const struct scoring_ranking *ranking);
NEVER_NULL cJSON *show_listed_json(const struct scoring_ranking *ranking);

#endif
