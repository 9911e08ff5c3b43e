/* Candidate sets and rankings as the messages of scoring.v1. */
#ifndef RANKING_RANKING_PROTO_H
#define RANKING_RANKING_PROTO_H

#include "ranking/candidate_set.h"
#include "ranking/ranking.h"

/*
 * Reads an EvaluateRequest or a WatchRankingsRequest, which are alike, and appends its key.
 * `*max_age` is 0 if it gives none.
 */
MUST_CHECK bool ranking_proto_read_request(struct slice message, struct buf *key, nanos *max_age,
                                           struct error *error);
/* Appends the `candidates` of an EvaluateRequest or of a Ranking, which are alike too. */
void ranking_proto_write_candidates(struct buf *out, struct slice key);
/* Appends every field of an EvaluateResponse but `cache`. */
void ranking_proto_write(struct buf *out, const struct ranking *ranking);

#endif
