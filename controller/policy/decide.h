/* What each handle of a pool gets: objects and a ranking in, writes out. */
#ifndef POLICY_DECIDE_H
#define POLICY_DECIDE_H

#include "policy/placement.h"
#include "policy/ranking_index.h"
#include "policy/settings.h"

enum action {
    ACTION_SKIP,  /* not ours to score */
    ACTION_KEEP,  /* the score stays */
    ACTION_PATCH, /* the score changes */
};

enum reason {
    REASON_BOUND,
    REASON_DELETING,
    REASON_UNHEALTHY,
    REASON_IGNORED,
    REASON_NO_POOL,
    REASON_LATER_RECORD,
    REASON_NO_CLUSTER,
    REASON_NO_SUBJECT,
    REASON_UNREADABLE_SUBJECT,
    REASON_NO_ANSWER,
    REASON_LEFT_OUT,
    REASON_RANKED,
    REASON_SMALL_CHANGE,
    REASON_NEVER_SCORED,
    REASON_WITHDRAWN,
    REASON_EXCLUDED_KEPT,
    REASON_EXCLUDED_ZERO,
    REASON_FOREIGN_SCORE,
    REASON_UNDONE,
    REASON_NOTHING_TO_UNDO,
};

/* Points into the handle, its subjects, the ranking and the arena that it was made with. */
struct decision {
    const struct handle *handle;
    struct location location;
    enum action action;
    enum reason reason;
    struct score score; /* what the handle holds afterwards */
    /* The row that gave the score or the exclusion; or NULL. */
    const struct ranking_row *row;
    bool retry; /* look again with back-off, after fetching its subjects anew */

    /* Whether the status must be written, which it may be under any action; and with what. */
    bool write_status;
    struct record record;
    struct placements placements;
};

/* The first half of a decision: all that can be said with no ranking. `pool` may be NULL. */
struct decision decide_start(const struct handle *handle, const struct pool *pool,
                             const struct map *subjects, struct arena *arena);

/* Whether a decision from decide_start waits for its clusters to be ranked. */
static inline bool decide_needs_ranking(const struct decision *decision)
{
    return decision->reason == REASON_NO_ANSWER;
}

/*
 * Completes, once, the decisions of all of a pool's handles. `answer` is NULL if the proxy failed.
 * At a `resync`, --min-change holds nothing back.
 */
void decide_pool(const struct policy_settings *settings, bool resync, const struct pool *pool,
                 const struct ranking_index *answer, struct decision *decisions, size_t count,
                 struct arena *arena);

/* Puts back the score that we replaced, and removes what we added to the status. */
struct decision decide_undo(const struct handle *handle);

const char *action_name(enum action action); /* "patch" */
const char *reason_text(enum reason reason); /* a short phrase, for people */

#endif
