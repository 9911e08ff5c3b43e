/* Formats a ranking as text for a terminal, or as JSON. */
#ifndef SCORECTL_FORMAT_RANKING_H
#define SCORECTL_FORMAT_RANKING_H

#include <scoring.h>

#include "base/clock.h"
#include "base/json.h"

/* The time from `then` to `wall`, in whole seconds and never negative: "1m30s". */
struct clock_text format_time_since(nanos then, nanos wall);

/* The scores as bars, and under them the ranking's age. */
void format_ranking(struct buf *out, const struct scoring_ranking *ranking, bool color);

/* The caller owns these trees, which have the fields of EvaluateResponse and of Ranking. */
NEVER_NULL cJSON *format_ranking_json(const struct scoring_ranking *ranking);
NEVER_NULL cJSON *format_listed_json(const struct scoring_ranking *ranking);

#endif
