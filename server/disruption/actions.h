/* Reads from Volcano's configuration which of its evicting actions must obey budgets. */
#ifndef DISRUPTION_ACTIONS_H
#define DISRUPTION_ACTIONS_H

#include "base/error.h"
#include "base/slice.h"

enum action {
    ACTION_RECLAIM,
    ACTION_PREEMPT,
    ACTION_SHUFFLE,
};

#define ACTION_COUNT (ACTION_SHUFFLE + 1)
/* For a set of actions in an unsigned. */
#define ACTION_BIT(action) (1U << (action))

NEVER_NULL const char *action_name(enum action action);
/* "reclaim", as Volcano writes it, or "ACTION_RECLAIM", as the API does. */
MUST_CHECK bool action_parse(const char *text, enum action *action);

/*
 * Reads a Volcano scheduler configuration: bare, or in a ConfigMap, which may be among other
 * objects. Gives the set of actions to filter. An error starts with "line N: ".
 */
MUST_CHECK bool actions_read(struct slice text, unsigned *filtered, struct error *error);

#endif
