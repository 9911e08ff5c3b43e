/* The rules that both policies share: which handles are scored, and what the rest get. Pure. */
#ifndef POLICY_DECIDE_H
#define POLICY_DECIDE_H

#include "policy/decision.h"
#include "policy/fleet_view.h"
#include "policy/ranking_index.h"
#include "policy/settings.h"

/* The first step: all that can be said with no ranking. `pool` may be NULL. */
struct decision decide_start(const struct handle *handle, const struct pool *pool,
                             const struct map *subjects, struct arena *arena);

/* Whether a decision from decide_start waits for its clusters to be ranked. */
static inline bool decide_needs_ranking(const struct decision *decision)
{
    return decision->reason == REASON_NO_ANSWER;
}

/* One pool's decisions, and what the next two steps go by. */
struct pool_decisions {
    const struct policy_settings *settings;
    const struct fleet_view *fleet;
    const struct ranking_index *ranking; /* NULL if there is none */
    bool is_pending;                     /* one may still come */
    const struct pool *pool;
    struct decision *items;
    size_t count;
    struct arena *arena;
};

/* The second step: fills `targets` with the handles that are ranked, and returns how many. */
size_t decide_targets(const struct pool_decisions *decisions, struct target *targets);

/*
 * The last step, once each target has its score. Poolboy counts no score as 0, which is not last
 * in line if a ranked handle's score `reaches_zero`.
 */
void decide_finish(const struct pool_decisions *decisions, const struct target *targets,
                   size_t count, bool reaches_zero);

/* Puts back the score that we replaced, and removes what we added to the status. */
struct decision decide_undo(const struct handle *handle);

#endif
