#include "policy/decision.h"

bool decision_is_ranked(const struct decision *decision)
{
    return decision->reason == REASON_RANKED || decision->reason == REASON_SMALL_CHANGE ||
           decision->reason == REASON_IN_ORDER;
}

bool decision_is_withdrawal(const struct decision *decision)
{
    return decision->action == ACTION_PATCH &&
           (decision->reason == REASON_CLOSED || decision->reason == REASON_WITHDRAWN ||
            decision->reason == REASON_EXCLUDED_ZERO);
}

const char *action_name(enum action action)
{
    static const char *const names[] = {
        [ACTION_SKIP] = "skip",
        [ACTION_KEEP] = "keep",
        [ACTION_PATCH] = "patch",
    };
    return names[action];
}

const char *reason_text(enum reason reason)
{
    static const char *const texts[] = {
        [REASON_BOUND] = "bound",
        [REASON_DELETING] = "being deleted",
        [REASON_UNHEALTHY] = "unhealthy",
        [REASON_IGNORED] = "Poolboy is told to ignore it",
        [REASON_NO_POOL] = "in no known pool",
        [REASON_LATER_RECORD] = "scored by a later release",
        [REASON_NO_CLUSTER] = "no cluster",
        [REASON_NO_SUBJECT] = "no subject yet",
        [REASON_UNREADABLE_SUBJECT] = "its subject could not be read",
        [REASON_NO_ANSWER] = "no ranking",
        [REASON_LEFT_OUT] = "the ranking leaves its cluster out",
        [REASON_RANKED] = "ranked",
        [REASON_SMALL_CHANGE] = "a small move waits for the resync",
        [REASON_IN_ORDER] = "already in order",
        [REASON_CLOSED] = "closed: last in line",
        [REASON_NEVER_SCORED] = "excluded, and never scored",
        [REASON_WITHDRAWN] = "excluded: score withdrawn",
        [REASON_EXCLUDED_KEPT] = "excluded: score kept",
        [REASON_EXCLUDED_ZERO] = "excluded: scored 0",
        [REASON_FOREIGN_SCORE] = "someone else set its score",
        [REASON_UNDONE] = "score put back",
        [REASON_NOTHING_TO_UNDO] = "never scored",
    };
    return texts[reason];
}
