/* The rules that both policies share: which handles are scored, and what the rest get. Pure. */
#ifndef POLICY_DECIDE_H
#define POLICY_DECIDE_H

#include "policy/pass.h"

/* The first step: all that can be said with no ranking. `pool` may be NULL. */
struct decision decide_start(const struct handle *handle, const struct pool *pool,
                             const struct map *subjects, struct arena *arena);

/* Whether a decision from decide_start waits for its clusters to be ranked. */
static inline bool decide_needs_ranking(const struct decision *decision)
{
    return decision->reason == REASON_NO_ANSWER;
}

/*
 * The second step, by the pool's ranking. A handle that it ranks gets REASON_RANKED, its ranked
 * clusters in its record, and the lowest of them as its row. The policy then chooses its score.
 */
void decide_standings(struct pass *pass, const struct pass_pool *pool);

/*
 * The last step. Poolboy counts no score as 0, which is not last in line if a ranked handle's score
 * `reaches_zero`.
 */
void decide_finish(struct pass *pass, const struct pass_pool *pool, bool reaches_zero);

/* Puts back the score that we replaced, and removes what we added to the status. */
struct decision decide_undo(const struct handle *handle);

#endif
