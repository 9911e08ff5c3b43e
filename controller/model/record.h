/*
 * status.scoring, which tells our scores from other people's.
 *
 * It is written before the score that it announces, so the spec holds `score` if that write landed
 * and `previous` if it did not. Anything else is someone else's, and becomes `original` when we
 * replace it. `generation` tells a write that never landed from one that was later reverted.
 */
#ifndef MODEL_RECORD_H
#define MODEL_RECORD_H

#include "model/reader.h"

#define RECORD_VERSION 1

struct record record_read(struct reader *reader, const cJSON *handle);
/* For a merge patch: a field that is absent is null, and so is a record that is. */
cJSON *record_json(const struct record *record);
cJSON *score_json(struct score score);
bool record_equal(const struct record *a, const struct record *b);

/* Whether the spec is as we left it. */
bool record_is_current(const struct handle *handle);
/* Gives `record`, the handle's, the scores and generation that announce `score`. */
struct record record_announce(const struct handle *handle, struct record record,
                              struct score score);

#endif
