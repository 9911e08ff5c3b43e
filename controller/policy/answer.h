/* What the scheduler said about each cluster, in a form that is cheap to look up. */
#ifndef POLICY_ANSWER_H
#define POLICY_ANSWER_H

#include "ranking/ranking.h"

struct verdict {
    const struct ranking_row *row;
    bool excluded;
};

/* Sorted by cluster, each once. It borrows the rows. */
struct answer {
    struct verdict *items;
    size_t count;
};

/* Leaves out a cluster whose rows contradict each other, or whose score is not a finite number. */
struct answer answer_of(const struct ranking *ranking, struct arena *arena);
/* NULL if the answer leaves the cluster out. */
const struct verdict *answer_find(const struct answer *answer, const char *cluster);

#endif
