#include "disruption/guard.h"

#include <pthread.h>

#include "base/mem.h"
#include "base/metrics.h"
#include "base/units.h"

struct guard {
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

struct guard *guard_new(nanos max_stale)
{
    struct guard *guard = mem_alloc(sizeof *guard);
    guard->max_stale = max_stale;
    /* By default, a steady flow of requests would keep the main loop waiting to write. */
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&guard->lock, &attributes);
    pthread_rwlockattr_destroy(&attributes);
    return guard;
}

void guard_free(struct guard *guard)
{
    if (guard != NULL) {
        pthread_rwlock_destroy(&guard->lock);
        budgets_free(&guard->budgets);
        free(guard);
    }
}

void guard_put(struct guard *guard, struct budget *budget)
{
    pthread_rwlock_wrlock(&guard->lock);
    budgets_put(&guard->budgets, budget);
    pthread_rwlock_unlock(&guard->lock);
}

void guard_remove(struct guard *guard, const char *namespace, const char *name)
{
    pthread_rwlock_wrlock(&guard->lock);
    budgets_remove(&guard->budgets, namespace, name);
    pthread_rwlock_unlock(&guard->lock);
}

void guard_set_current(struct guard *guard)
{
    pthread_rwlock_wrlock(&guard->lock);
    guard->listed = true;
    guard->broken = false;
    pthread_rwlock_unlock(&guard->lock);
}

void guard_set_broken(struct guard *guard, nanos since, const char *cause)
{
    pthread_rwlock_wrlock(&guard->lock);
    guard->broken = true;
    guard->broken_since = since;
    error_set(&guard->cause, "%s", cause);
    pthread_rwlock_unlock(&guard->lock);
}

void guard_set_actions(struct guard *guard, unsigned filtered)
{
    guard->actions = filtered;
}

bool guard_filters(const struct guard *guard, enum action action)
{
    return (guard->actions & ACTION_BIT(action)) != 0;
}

/* The caller holds the lock. */
static bool check_available(const struct guard *guard, nanos now, struct error *error)
{
    if (!guard->listed) {
        return FAIL(error, "the proxy has not yet listed the disruption budgets%s%s",
                    guard->broken ? ": " : "", guard->broken ? guard->cause.message : "");
    }
    nanos age = MAX(now - guard->broken_since, 0);
    return !guard->broken || age < guard->max_stale ||
           FAIL(error, "the proxy has not heard of the disruption budgets for %s: %s",
                units_format_duration(age).text, guard->cause.message);
}

bool guard_is_available(struct guard *guard, nanos now, struct error *error)
{
    pthread_rwlock_rdlock(&guard->lock);
    bool available = check_available(guard, now, error);
    pthread_rwlock_unlock(&guard->lock);
    return available;
}

static void count_verdicts(struct guard *guard, const struct verdict *verdicts, size_t count)
{
    uint64_t counts[PROTECTION_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        counts[verdicts[i].protection]++;
    }
    for (size_t i = 0; i < PROTECTION_COUNT; i++) {
        atomic_fetch_add_explicit(&guard->verdicts[i], counts[i], memory_order_relaxed);
    }
}

enum guard_outcome guard_judge(struct guard *guard, const struct pod *pods, size_t count, nanos now,
                               struct arena *arena, struct verdict **verdicts, struct error *error)
{
    pthread_rwlock_rdlock(&guard->lock);
    bool available = check_available(guard, now, error);
    *verdicts = available ? filter_victims(&guard->budgets, pods, count, arena, error) : NULL;
    pthread_rwlock_unlock(&guard->lock);
    if (*verdicts == NULL) {
        return available ? GUARD_MALFORMED : GUARD_UNAVAILABLE;
    }
    count_verdicts(guard, *verdicts, count);
    return GUARD_ANSWERED;
}

static const struct metric available_metric = {
    .name = "scoring_proxy_disruption_available",
    .type = METRIC_GAUGE,
    .help = "1 while the disruption budgets are current enough to answer from, else 0.",
};
static const struct metric budgets_metric = {
    .name = "scoring_proxy_disruption_budgets",
    .type = METRIC_GAUGE,
    .help = "PodDisruptionBudgets that the proxy holds.",
};
static const struct metric victims_metric = {
    .name = "scoring_proxy_disruption_victims_total",
    .type = METRIC_COUNTER,
    .help = "Pods that the filter let go.",
};
static const struct metric protected_metric = {
    .name = "scoring_proxy_disruption_protected_total",
    .type = METRIC_COUNTER,
    .help = "Pods that the filter protected, by reason.",
};

static void write_single(struct buf *out, const struct metric *metric, uint64_t value)
{
    metrics_header(out, metric);
    metrics_value(out, metric, NULL, (double)value);
}

void guard_write_metrics(struct guard *guard, nanos now, struct buf *out)
{
    struct error ignored;
    pthread_rwlock_rdlock(&guard->lock);
    write_single(out, &available_metric, check_available(guard, now, &ignored));
    write_single(out, &budgets_metric, guard->budgets.count);
    pthread_rwlock_unlock(&guard->lock);

    write_single(out, &victims_metric, guard->verdicts[PROTECTION_NONE]);
    metrics_header(out, &protected_metric);
    for (enum protection i = PROTECTION_NONE + 1; i < PROTECTION_COUNT; i++) {
        metrics_value(out, &protected_metric, LABELS({"reason", protection_reason(i)}),
                      (double)guard->verdicts[i]);
    }
}
