/*
 * Writes answers for callers. The rows were encoded when the answer was made, so these only add
 * what differs from one call to the next, such as the age.
 */
#ifndef API_ENCODE_H
#define API_ENCODE_H

#include "cache/cache.h"

/* Appends the `cache` field of an EvaluateResponse. */
void encode_cache_info(struct buf *out, const struct answer *answer, enum cache_state state,
                       nanos now);
/* Appends all the fields of an EvaluateResponse. */
void encode_response(struct buf *out, const struct answer *answer, enum cache_state state,
                     nanos now);
/* Appends one of the `rankings` of a ListRankingsResponse, and the same as a JSON object. */
void encode_ranking(struct buf *out, const struct answer *answer, enum cache_state state,
                    nanos now);
void encode_ranking_json(struct buf *out, const struct answer *answer, enum cache_state state,
                         nanos now);

#endif
