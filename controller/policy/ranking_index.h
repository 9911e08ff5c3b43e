/* A ranking, sorted by cluster for quick look-up. */
#ifndef POLICY_RANKING_INDEX_H
#define POLICY_RANKING_INDEX_H

#include "ranking/ranking.h"

struct indexed_row {
    const struct ranking_row *row;
    bool excluded;
};

/* Sorted by cluster, each once. It borrows the rows. */
struct ranking_index {
    struct indexed_row *items;
    size_t count;
    /* It is newer than the fleet's ranking, which is stale: one bad cluster can make the scheduler
     * fail on the whole fleet and on no other set. So it can reopen a closed cluster. */
    bool overrides_fleet;
};

/* Ten times the scale that schedulers use. */
#define RANKING_SCORE_MAX 1000.0

/* False for an absurd score, which the policy treats as no score at all. */
static inline bool ranking_score_is_sane(double score)
{
    return score >= -RANKING_SCORE_MAX && score <= RANKING_SCORE_MAX;
}

/* Leaves out a cluster whose rows contradict each other, or whose score is absurd. */
struct ranking_index ranking_index_of(const struct ranking *ranking, struct arena *arena);
/* NULL if the ranking leaves the cluster out. */
const struct indexed_row *ranking_index_find(const struct ranking_index *index,
                                             const char *cluster);

#endif
