/* Private: the score of a handle whose cluster is ranked. */
#ifndef POLICY_SPREAD_H
#define POLICY_SPREAD_H

#include "policy/decide.h"

/* A ranked handle, and what it should hold. */
struct target {
    struct decision *decision; /* its `row` is the cluster that it is scored by */
    struct clusters clusters;  /* for its record */
    size_t step;
    double score;
    bool waits; /* its move is too small to write now */
};

/* Fills in `step`, `score` and `waits` for one pool's ranked handles, and may reorder them. */
void spread_targets(const struct policy_settings *settings, bool resync, const struct pool *pool,
                    struct target *targets, size_t count);

#endif
