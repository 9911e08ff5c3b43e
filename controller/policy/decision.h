/* What the policy decided for one handle, and why. */
#ifndef POLICY_DECISION_H
#define POLICY_DECISION_H

#include "model/location.h"
#include "ranking/ranking.h"

/* What a handle on a closed cluster gets where having no score would not put it last. */
#define CLOSED_SCORE (-1000000.0)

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
    REASON_IN_ORDER,
    REASON_CLOSED,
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
    struct location location; /* of a handle that needs a ranking */
    struct clusters bound_on; /* of one that is bound */
    enum action action;
    enum reason reason;
    struct score score; /* what the handle holds afterwards */
    /* The row that gave the score or the exclusion; or NULL. */
    const struct ranking_row *row;
    const struct load_forecast *forecast; /* under --policy balanced, if it is ranked; or NULL */
    bool retry; /* look again with back-off, after fetching its subjects anew */

    /* Whether the status must be written, which it may be under any action; and with what. */
    bool write_status;
    struct record record;
    struct placements placements;
};

static inline struct clusters decision_clusters(const struct decision *decision)
{
    return decision->handle->bound ? decision->bound_on : decision->location.clusters;
}

static inline bool decision_writes(const struct decision *decision)
{
    return decision->action == ACTION_PATCH || decision->write_status;
}

/* Whether its score comes from a ranking, be it new or kept. */
bool decision_is_ranked(const struct decision *decision);
/* Whether it moves a handle on a closed or excluded cluster to the back of the line. */
bool decision_is_withdrawal(const struct decision *decision);

const char *action_name(enum action action); /* "patch" */
const char *reason_text(enum reason reason); /* a short phrase, for people */

#endif
