/*
 * The budgets and the configuration as the workers share them, and the one way to ask for verdicts.
 * Any thread may call any function here, between guard_new and guard_free.
 */
#ifndef DISRUPTION_GUARD_H
#define DISRUPTION_GUARD_H

#include "base/buf.h"
#include "base/clock.h"
#include "disruption/actions.h"
#include "disruption/filter.h"

struct guard;

/* It refuses until guard_set_current, and once the watch has been broken for `max_stale`. */
NEVER_NULL struct guard *guard_new(nanos max_stale);
void guard_free(struct guard *guard); /* NULL is fine */

void guard_put(struct guard *guard, struct budget *budget); /* takes it */
void guard_remove(struct guard *guard, const char *namespace, const char *name);
/* It holds every budget, and hears of each change. */
void guard_set_current(struct guard *guard);
void guard_set_broken(struct guard *guard, nanos since, const char *cause);

/* A set of ACTION_BITs. */
void guard_set_actions(struct guard *guard, unsigned filtered);
bool guard_filters(const struct guard *guard, enum action action);

/* How a request ends. Each but the first comes with an error. */
enum guard_outcome {
    GUARD_ANSWERED,
    GUARD_MALFORMED,
    GUARD_TOO_LARGE,
    GUARD_UNAVAILABLE,
};

/* Fails, with the reason, while it refuses. */
MUST_CHECK bool guard_is_available(struct guard *guard, nanos now, struct error *error);
/* filter_victims on the budgets of this moment. It counts the verdicts for the metrics. */
MUST_CHECK enum guard_outcome guard_judge(struct guard *guard, const struct pod *pods, size_t count,
                                          nanos now, struct arena *arena, struct verdict **verdicts,
                                          struct error *error);

void guard_write_metrics(struct guard *guard, nanos now, struct buf *out);

#endif
