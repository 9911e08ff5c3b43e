/* PodDisruptionBudgets, and the set of them by namespace. Nothing here locks. */
#ifndef DISRUPTION_BUDGET_H
#define DISRUPTION_BUDGET_H

#include "base/clock.h"
#include "base/map.h"
#include "disruption/selector.h"

/* spec.unhealthyPodEvictionPolicy */
enum unready_policy {
    UNREADY_IF_HEALTHY,
    UNREADY_ALWAYS,
    UNREADY_UNRECOGNIZED, /* from a newer Kubernetes, which asks clients to refuse such pods */
};

#define BUDGET_LOSSES_MAX 256

/* Immutable once in the set. All that it points to is in its arena. */
struct budget {
    struct arena arena;
    const char *namespace, *name;
    struct text_key id; /* "NAMESPACE/NAME/UID" */
    /* Why it could not be read; or NULL. If set, the fields below mean nothing. */
    const char *fault;
    struct selector selector;
    enum unready_policy unready_policy;
    bool status_is_current; /* observedGeneration has caught up with generation */
    int64_t disruptions_allowed, current_healthy, desired_healthy;
    const char **disrupted_pods; /* sorted */
    size_t disrupted_count;
    /* When we saw disruptions_allowed fall, once for each that it lost; the latest, in order. */
    nanos *losses;
    size_t loss_count;
};

/* From a policy/v1 object. It never fails, since a budget that we dropped would protect nothing. */
NEVER_NULL struct budget *budget_new(const cJSON *object);
void budget_free(struct budget *budget);
bool budget_has_disrupted(const struct budget *budget, const char *pod_name);

/* Those of one namespace, by name. */
struct budget_list {
    struct budget **items;
    size_t count, capacity;
};

/* Zeroed is empty and ready. */
struct budgets {
    struct map namespaces;
    size_t count;
};

/* Takes `budget`, which was seen at `wall`, in place of any of the same name. */
void budgets_put(struct budgets *budgets, struct budget *budget, nanos wall);
void budgets_remove(struct budgets *budgets, const char *namespace, const char *name);
/* NULL if the namespace has none. Valid until the set changes. */
const struct budget_list *budgets_in(const struct budgets *budgets, const char *namespace);
void budgets_free(struct budgets *budgets);

#endif
