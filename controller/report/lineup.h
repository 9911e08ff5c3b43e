/* Private: a pool's handles as Poolboy would bind them, before and after a pass. */
#ifndef REPORT_LINEUP_H
#define REPORT_LINEUP_H

#include "base/number.h"
#include "policy/line.h"
#include "policy/pass.h"

struct place {
    struct line_entry entry; /* first, so that line_compare sorts places */
    const struct decision *decision;
    size_t before; /* its place in line before the pass, from 1 */
};

/* In the order after the pass, without the handles that Poolboy would not bind. */
struct lineup {
    struct place *places;
    size_t count;
};

/* For a claim that asks for just what the pool makes. */
struct lineup lineup_of(const struct pass_pool *pool, struct arena *arena);

/* "none" for a score that is absent. */
struct number_text score_text(struct score score);
/* The names with commas between them, or "-". */
const char *clusters_text(struct clusters clusters, struct arena *arena);

#endif
