/* A ranking as people and scripts read it. */
#ifndef SCORECTL_FORMAT_RANKING_H
#define SCORECTL_FORMAT_RANKING_H

#include <scoring.h>

#include "base/json.h"

/* The scores as bars, and under them the ranking's age. */
void format_ranking(struct buf *out, const struct scoring_ranking *ranking, bool color);

/* The caller owns these trees, which have the fields of EvaluateResponse and of Ranking. */
NEVER_NULL cJSON *format_ranking_json(const struct scoring_ranking *ranking);
NEVER_NULL cJSON *format_listed_json(const struct scoring_ranking *ranking);

#endif
