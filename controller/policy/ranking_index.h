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
};

/* Leaves out a cluster whose rows contradict each other, or whose score is not a finite number. */
struct ranking_index ranking_index_of(const struct ranking *ranking, struct arena *arena);
/* NULL if the ranking leaves the cluster out. */
const struct indexed_row *ranking_index_find(const struct ranking_index *index, const char *cluster);

#endif
