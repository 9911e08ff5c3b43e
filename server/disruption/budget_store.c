#include "disruption/budget_store.h"

#include <pthread.h>

#include "base/mem.h"
#include "base/metrics.h"
#include "base/units.h"

struct budget_store {
    nanos max_stale;
    _Atomic unsigned actions;
    _Atomic uint64_t verdicts[PROTECTION_COUNT];

    pthread_rwlock_t lock; /* over all that follows */
    struct budgets budgets;
    bool listed;
    bool broken;
    nanos broken_since;
    struct error cause;
};

struct budget_store *budget_store_new(nanos max_stale)
{
    struct budget_store *store = mem_alloc(sizeof *store);
    store->max_stale = max_stale;
    /* By default, a steady flow of requests would keep the main loop waiting to write. */
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&store->lock, &attributes);
    pthread_rwlockattr_destroy(&attributes);
    return store;
}

void budget_store_free(struct budget_store *store)
{
    if (store != NULL) {
        pthread_rwlock_destroy(&store->lock);
        budgets_free(&store->budgets);
        free(store);
    }
}

void budget_store_put(struct budget_store *store, struct budget *budget, nanos wall)
{
    pthread_rwlock_wrlock(&store->lock);
    budgets_put(&store->budgets, budget, wall);
    pthread_rwlock_unlock(&store->lock);
}

void budget_store_remove(struct budget_store *store, const char *namespace, const char *name)
{
    pthread_rwlock_wrlock(&store->lock);
    budgets_remove(&store->budgets, namespace, name);
    pthread_rwlock_unlock(&store->lock);
}

void budget_store_set_watch(struct budget_store *store, const char *failure, nanos since)
{
    pthread_rwlock_wrlock(&store->lock);
    store->listed |= failure == NULL;
    store->broken = failure != NULL;
    store->broken_since = since;
    error_set(&store->cause, "%s", store->broken ? failure : "");
    pthread_rwlock_unlock(&store->lock);
}

void budget_store_set_actions(struct budget_store *store, unsigned filtered)
{
    store->actions = filtered;
}

bool budget_store_covers(const struct budget_store *store, enum action action)
{
    return (store->actions & ACTION_BIT(action)) != 0;
}

/* The caller holds the lock. */
static bool check_available(const struct budget_store *store, nanos now, struct error *error)
{
    if (!store->listed) {
        return FAIL(error, "the proxy has not yet listed the disruption budgets%s%s",
                    store->broken ? ": " : "", store->cause.message);
    }
    nanos age = MAX(now - store->broken_since, 0);
    return !store->broken || age < store->max_stale ||
           FAIL(error, "the proxy has not heard of the disruption budgets for %s: %s",
                units_format_duration(age).text, store->cause.message);
}

void budget_store_count(struct budget_store *store, const struct verdict *verdicts, size_t count)
{
    uint64_t counts[PROTECTION_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        counts[verdicts[i].protection]++;
    }
    for (size_t i = 0; i < PROTECTION_COUNT; i++) {
        atomic_fetch_add_explicit(&store->verdicts[i], counts[i], memory_order_relaxed);
    }
}

enum failure_kind budget_store_filter(struct budget_store *store, const struct filter_query *query,
                                      nanos now, struct arena *arena, struct verdict **verdicts,
                                      struct error *error)
{
    pthread_rwlock_rdlock(&store->lock);
    bool available = check_available(store, now, error);
    *verdicts = available ? filter_victims(&store->budgets, query, arena, error) : NULL;
    pthread_rwlock_unlock(&store->lock);
    if (*verdicts == NULL) {
        return available ? FAILURE_INVALID : FAILURE_HELD_BACK;
    }
    return FAILURE_NONE;
}

void budget_store_write_metrics(struct budget_store *store, nanos now, struct buf *out)
{
    struct error ignored;
    pthread_rwlock_rdlock(&store->lock);
    metrics_gauge(out, "scoring_proxy_disruption_available",
                  "1 while the disruption budgets are current enough to answer from, else 0.",
                  check_available(store, now, &ignored) ? 1 : 0);
    metrics_gauge(out, "scoring_proxy_disruption_budgets",
                  "PodDisruptionBudgets that the proxy holds.", (double)store->budgets.count);
    pthread_rwlock_unlock(&store->lock);

    metrics_counter(out, "scoring_proxy_disruption_victims_total", "Pods that the filter let go.",
                    store->verdicts[PROTECTION_NONE]);
    struct metric metric = metrics_start_counter(out, "scoring_proxy_disruption_protected_total",
                                                 "Pods that the filter protected, by reason.");
    for (enum protection i = PROTECTION_NONE + 1; i < PROTECTION_COUNT; i++) {
        metrics_value(out, &metric, LABELS({"reason", protection_reason(i)}),
                      (double)store->verdicts[i]);
    }
}
