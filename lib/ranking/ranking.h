/* A scheduler's answer for one set of candidates. Its scores mean nothing outside that set. */
#ifndef RANKING_RANKING_H
#define RANKING_RANKING_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/clock.h"

/* Scores run from 0 to 100. One that is further from 0 than this can only be a fault. */
#define RANKING_ABSURD_SCORE 1e6

/* One part of a score, such as "cpu". */
struct ranking_part {
    const char *name;
    double value;
};

/* A text that is absent is NULL. */
struct ranking_row {
    const char *name;
    const char *handle_name;
    const char *handle_namespace;
    bool eligible;
    bool has_score; /* always, on a ranked row */
    double score;
    struct ranking_part *parts;
    size_t part_count;
    const char *reason;
};

struct ranking_rows {
    struct ranking_row *items;
    size_t count;
};

/* Everything that it points to lives in an arena of its maker's choosing. */
struct ranking {
    struct ranking_rows ranked; /* best first */
    struct ranking_rows excluded;
    const char *strategy;
    const char *generated_at;
    nanos observed; /* when its oldest load figures were measured, by the wall clock; or 0 */
};

/* The first row for `cluster`, or NULL. Linear. */
const struct ranking_row *ranking_find(const struct ranking_rows *rows, const char *cluster);

/* The first ranked row with a score past RANKING_ABSURD_SCORE, or NULL. */
const struct ranking_row *ranking_find_absurd(const struct ranking *ranking);

/*
 * A deep copy in one block: `room` must have ranking_size bytes, aligned for a row. The copy of a
 * zeroed ranking takes none.
 */
size_t ranking_size(const struct ranking *ranking);
struct ranking ranking_copy(const struct ranking *ranking, void *room);

#endif
