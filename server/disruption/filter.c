/* The order of the tests here is that of Kubernetes' own eviction handler. */
#include "disruption/filter.h"

#include "base/buf.h"

/* The handler evicts nothing more while a budget's disruptedPods is longer than this. */
#define DISRUPTED_PODS_MAX 2000

const char *protection_reason(enum protection protection)
{
    static const char *const reasons[PROTECTION_COUNT] = {
        [PROTECTION_NONE] = "",
        [PROTECTION_EXHAUSTED] = "budget_exhausted",
        [PROTECTION_OUTDATED] = "budget_outdated",
        [PROTECTION_MULTIPLE] = "multiple_budgets",
        [PROTECTION_BACKLOGGED] = "budget_backlogged",
        [PROTECTION_INVALID] = "budget_invalid",
    };
    return reasons[protection];
}

/* What this list of pods has taken from one budget. */
struct account {
    const char *name; /* a copy, since a verdict outlives the budget */
    int64_t charged;
};

struct ledger {
    struct arena *arena;
    struct map accounts; /* by the budget's address */
};

static struct account *account_of(struct ledger *ledger, const struct budget *budget)
{
    struct slice key = {(const char *)&budget, sizeof budget};
    struct account *account = map_get(&ledger->accounts, key);
    if (account == NULL) {
        account = arena_alloc(ledger->arena, sizeof *account);
        account->name = arena_text(ledger->arena, budget->name);
        map_put(&ledger->accounts, key, account);
    }
    return account;
}

static bool is_already_down(const struct pod *pod)
{
    return pod->deleting || pod->phase == POD_PENDING || pod->phase == POD_SUCCEEDED ||
           pod->phase == POD_FAILED;
}

static bool is_healthy(const struct budget *budget)
{
    return budget->desired_healthy > 0 && budget->current_healthy >= budget->desired_healthy;
}

static enum protection charge(const struct budget *budget, const struct pod *pod,
                              struct account *account)
{
    if (!pod->ready && budget->unready_policy == UNREADY_UNRECOGNIZED) {
        return PROTECTION_INVALID;
    }
    if (!pod->ready && (budget->unready_policy == UNREADY_ALWAYS || is_healthy(budget))) {
        return PROTECTION_NONE;
    }
    if (!budget->status_is_current) {
        return PROTECTION_OUTDATED;
    }
    /* Here we follow Volcano: the handler would charge such a pod a second time. */
    if (budget_has_disrupted(budget, pod->name)) {
        return PROTECTION_NONE;
    }
    if ((int64_t)budget->disrupted_count + account->charged > DISRUPTED_PODS_MAX) {
        return PROTECTION_BACKLOGGED;
    }
    if (account->charged >= budget->disruptions_allowed) {
        return PROTECTION_EXHAUSTED;
    }
    account->charged++;
    return PROTECTION_NONE;
}

static struct verdict judge(const struct budgets *budgets, const struct pod *pod,
                            struct ledger *ledger)
{
    const struct budget_list *list = budgets_in(budgets, pod->namespace);
    if (list == NULL || is_already_down(pod)) {
        return (struct verdict){0};
    }
    const struct budget *selected = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const struct budget *budget = list->items[i];
        /* There is no telling which pods it means, so it may mean any. */
        if (budget->fault != NULL) {
            return (struct verdict){PROTECTION_INVALID, account_of(ledger, budget)->name};
        }
        if (!selector_matches(&budget->selector, pod)) {
            continue;
        }
        if (selected != NULL) {
            return (struct verdict){PROTECTION_MULTIPLE, account_of(ledger, selected)->name};
        }
        selected = budget;
    }
    if (selected == NULL) {
        return (struct verdict){0};
    }
    struct account *account = account_of(ledger, selected);
    enum protection protection = charge(selected, pod, account);
    return (struct verdict){protection, protection != PROTECTION_NONE ? account->name : NULL};
}

struct verdict *filter_victims(const struct budgets *budgets, const struct pod *pods, size_t count,
                               struct arena *arena, struct error *error)
{
    struct verdict *verdicts = arena_array(arena, count, sizeof *verdicts);
    struct ledger ledger = {.arena = arena};
    struct map judged = {0}; /* "namespace/name" to its verdict */
    AUTO_BUF struct buf key = {0};
    for (size_t i = 0; verdicts != NULL && i < count; i++) {
        const struct pod *pod = &pods[i];
        key.len = 0;
        buf_add_text(&key, pod->namespace);
        buf_add_char(&key, '/');
        buf_add_text(&key, pod->name);
        const struct verdict *earlier = map_put(&judged, buf_slice(&key), &verdicts[i]);
        if (earlier == NULL) {
            verdicts[i] = judge(budgets, pod, &ledger);
        } else if (pod_same_state(pod, &pods[earlier - verdicts])) {
            verdicts[i] = *earlier;
        } else {
            error_set(error, "pod %s is listed twice, with different labels or state",
                      buf_text(&key));
            verdicts = NULL;
        }
    }
    map_free(&judged, NULL);
    map_free(&ledger.accounts, NULL);
    return verdicts;
}
