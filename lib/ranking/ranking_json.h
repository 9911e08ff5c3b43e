/* Candidate sets and rankings as the cluster-scheduler's JSON. No error quotes any content. */
#ifndef RANKING_RANKING_JSON_H
#define RANKING_RANKING_JSON_H

#include "base/json.h"
#include "ranking/candidate_set.h"
#include "ranking/ranking.h"

/* The most JSON values in a request, and in an answer. */
#define RANKING_REQUEST_VALUES_MAX 20000
#define RANKING_ANSWER_VALUES_MAX 50000

/* Appends the request's key. `*extended` says whether it has fields that the key leaves out. */
MUST_CHECK bool ranking_json_read_request(struct slice body, struct buf *key, bool *extended,
                                          struct error *error);
/* Appends the array that a request holds under "candidates". */
void ranking_json_write_candidates(struct buf *out, struct slice key);

/* Parses an answer into a tree that the caller owns, and that json_write gives back unchanged. */
MUST_CHECK cJSON *ranking_json_parse(struct slice body, struct error *error);
/* Checks that the tree is an answer. The ranking lives in `arena`, and points into the tree. */
MUST_CHECK bool ranking_json_read(const cJSON *tree, struct arena *arena, struct ranking *ranking,
                                  struct error *error);

void ranking_json_write(struct buf *out, const struct ranking *ranking);
/*
 * Writes `ranking` with the fields that only its `original` text has. It must be what that text
 * says, but for more rows at the end of `excluded`: first rows moved from `ranked`, in their order,
 * and then new ones.
 */
void ranking_json_rewrite(struct buf *out, struct slice original, const struct ranking *ranking);

#endif
