/*
 * The current budgets and configuration, shared by all threads, and the filter on them.
 * Any thread may call any function here, between budget_store_new and budget_store_free.
 */
#ifndef DISRUPTION_BUDGET_STORE_H
#define DISRUPTION_BUDGET_STORE_H

#include "base/buf.h"
#include "cache/failure.h"
#include "disruption/actions.h"
#include "disruption/filter.h"

struct budget_store;

/* It refuses until the watch has worked, and once that has been broken for `max_stale`. */
NEVER_NULL struct budget_store *budget_store_new(nanos max_stale);
void budget_store_free(struct budget_store *store); /* NULL is fine */

void budget_store_put(struct budget_store *store, struct budget *budget, nanos wall); /* takes it */
void budget_store_remove(struct budget_store *store, const char *namespace, const char *name);
/* With no `failure`, the watch works and the store holds every budget. Else it broke `since`. */
void budget_store_set_watch(struct budget_store *store, const char *failure, nanos since);

/* A set of ACTION_BITs. */
void budget_store_set_actions(struct budget_store *store, unsigned filtered);
bool budget_store_covers(const struct budget_store *store, enum action action);

/* filter_victims on the budgets of this moment. Each kind of failure comes with an error. */
MUST_CHECK enum failure_kind budget_store_filter(struct budget_store *store,
                                                 const struct filter_query *query, nanos now,
                                                 struct arena *arena, struct verdict **verdicts,
                                                 struct error *error);
/* For the metrics. */
void budget_store_count(struct budget_store *store, const struct verdict *verdicts, size_t count);

void budget_store_write_metrics(struct budget_store *store, nanos now, struct buf *out);

#endif
