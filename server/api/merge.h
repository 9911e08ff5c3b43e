/* A merged batch: makes the union of its sets, and picks each set's rows from the answer. */
#ifndef API_MERGE_H
#define API_MERGE_H

#include "base/buf.h"
#include "base/error.h"
#include "base/map.h"
#include "ranking/ranking.h"

/* Zeroed, it is empty and ready. */
struct merge {
    struct map members;
    struct buf candidates; /* the members, as in a key but unsorted */
    struct arena arena;
    struct merge_row *rows; /* of the ranking, sorted by candidate */
    size_t row_count;
};

/* Fails when the union would pass the limit on candidates. */
MUST_CHECK bool merge_add(struct merge *merge, struct slice key, struct error *error);
/* Appends the union's key. Fails if it is empty. */
MUST_CHECK bool merge_key(struct merge *merge, struct buf *key, struct error *error);
/*
 * Appends the EvaluateResponse for one set, without `cache`: its own rows of the union's `ranking`,
 * which must be the same each time, in their order.
 */
void merge_write_share(struct merge *merge, const struct ranking *ranking, struct slice key,
                       struct buf *out);
void merge_free(struct merge *merge);

#endif
