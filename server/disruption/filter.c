/* Checks each pod against its budget, in the same steps as Kubernetes' own eviction handler. */
#include "disruption/filter.h"

/* The handler evicts nothing more while a budget's disruptedPods is longer than this. */
#define DISRUPTED_PODS_MAX 2000

const char *protection_reason(enum protection protection)
{
    static const char *const reasons[PROTECTION_COUNT] = {
        [PROTECTION_NONE] = "",
        [PROTECTION_SYSTEM] = "system_pod",
        [PROTECTION_EXHAUSTED] = "budget_exhausted",
        [PROTECTION_OFFERED] = "budget_offered",
        [PROTECTION_OUTDATED] = "budget_outdated",
        [PROTECTION_MULTIPLE] = "multiple_budgets",
        [PROTECTION_BACKLOGGED] = "budget_backlogged",
        [PROTECTION_INVALID] = "budget_invalid",
    };
    return reasons[protection];
}

/* What this list of pods has taken from one budget. */
struct budget_charge {
    const char *name, *id; /* copies, since a verdict outlives the budget */
    int64_t evictions;
    const struct budget_offers *offered;
    int64_t room;     /* for pods that have not been offered yet */
    int64_t settling; /* what the room gains if the status stays as it is */
};

struct charges {
    const struct filter_query *query;
    struct arena *arena;
    size_t new_offers;
    struct text_index by_budget; /* a pod brings at most one */
};

static struct budget_charge *charge_of(struct charges *charges, const struct budget *budget)
{
    struct text_slot *slot = text_index_find(&charges->by_budget, budget->id);
    if (slot->value == NULL) {
        struct budget_charge *charge = arena_alloc(charges->arena, sizeof *charge);
        charge->name = arena_text(charges->arena, budget->name);
        if (charges->query->offers != NULL) {
            charge->id = arena_text(charges->arena, budget->id.text);
            charge->offered = offers_against(charges->query->offers, budget);
            const struct preemptor *who = &charges->query->preemptor;
            charge->room = offers_room(charge->offered, budget, who->job, who->wall);
            charge->settling =
                offers_room(charge->offered, budget, who->job, INT64_MAX) - charge->room;
        }
        *slot = (struct text_slot){budget->id, charge};
    }
    return slot->value;
}

static bool is_already_down(const struct pod *pod)
{
    return pod->deleting || pod->phase == POD_PENDING || pod->phase == POD_SUCCEEDED ||
           pod->phase == POD_FAILED;
}

/* A pod can go only once, so one that is on offer already takes no more room. */
static bool take_room(struct charges *charges, struct budget_charge *charge, const struct pod *pod)
{
    const struct offers *offers = charges->query->offers;
    if (offers == NULL || offers_find(charge->offered, pod) != NULL) {
        return true;
    }
    if (charge->room <= 0 || offers->count + charges->new_offers >= OFFERS_MAX) {
        return false;
    }
    charge->room--;
    charges->new_offers++;
    return true;
}

static enum protection try_charge(const struct budget *budget, const struct pod *pod,
                                  struct charges *charges, struct budget_charge *charge)
{
    bool is_healthy =
        budget->desired_healthy > 0 && budget->current_healthy >= budget->desired_healthy;
    if (!pod->ready && budget->unready_policy == UNREADY_UNRECOGNIZED) {
        return PROTECTION_INVALID;
    }
    if (!pod->ready && (budget->unready_policy == UNREADY_ALWAYS || is_healthy)) {
        return PROTECTION_NONE;
    }
    if (!budget->status_is_current) {
        return PROTECTION_OUTDATED;
    }
    /* Here we follow Volcano: the handler would charge such a pod a second time. */
    if (budget_has_disrupted(budget, pod->name)) {
        return PROTECTION_NONE;
    }
    if ((int64_t)budget->disrupted_count + charge->evictions > DISRUPTED_PODS_MAX) {
        return PROTECTION_BACKLOGGED;
    }
    if (charge->evictions >= budget->disruptions_allowed) {
        return PROTECTION_EXHAUSTED;
    }
    if (!take_room(charges, charge, pod)) {
        return PROTECTION_OFFERED;
    }
    charge->evictions++;
    return PROTECTION_NONE;
}

static struct verdict verdict_of(const struct budgets *budgets, const struct pod *pod,
                                 struct charges *charges)
{
    if (pod->system) {
        return (struct verdict){.protection = PROTECTION_SYSTEM};
    }
    const struct budget_list *list = budgets_in(budgets, pod->namespace);
    if (list == NULL || is_already_down(pod)) {
        return (struct verdict){0};
    }
    const struct budget *selected = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const struct budget *budget = list->items[i];
        /* There is no telling which pods it means, so it may mean any. */
        if (budget->fault != NULL) {
            return (struct verdict){PROTECTION_INVALID, .budget = charge_of(charges, budget)->name};
        }
        if (!selector_matches(&budget->selector, pod)) {
            continue;
        }
        if (selected != NULL) {
            return (struct verdict){PROTECTION_MULTIPLE,
                                    .budget = charge_of(charges, selected)->name};
        }
        selected = budget;
    }
    if (selected == NULL) {
        return (struct verdict){0};
    }
    struct budget_charge *charge = charge_of(charges, selected);
    struct budget_charge before = *charge;
    enum protection protection = try_charge(selected, pod, charges, charge);
    return (struct verdict){
        .protection = protection,
        .budget = protection != PROTECTION_NONE ? charge->name : NULL,
        .charged = charge->evictions > before.evictions ? charge->id : NULL,
        .is_new_offer = charge->room < before.room,
        .may_go_soon = protection == PROTECTION_OFFERED && charge->settling > 0 &&
                       charge->room + charge->settling > 0,
    };
}

struct verdict *filter_victims(const struct budgets *budgets, const struct filter_query *query,
                               struct arena *arena, struct error *error)
{
    const struct pod *pods = query->pods;
    struct verdict *verdicts = arena_array(arena, query->count, sizeof *verdicts);
    AUTO_ARENA struct arena scratch = {0};
    struct charges charges = {query, arena, .by_budget = text_index_new(&scratch, query->count)};
    struct text_index seen = text_index_new(&scratch, query->count); /* each pod's verdict */
    for (size_t i = 0; verdicts != NULL && i < query->count; i++) {
        const struct pod *pod = &pods[i];
        struct text_slot *slot = text_index_find(&seen, pod->id);
        const struct verdict *earlier = slot->value;
        if (earlier == NULL) {
            *slot = (struct text_slot){pod->id, &verdicts[i]};
            verdicts[i] = verdict_of(budgets, pod, &charges);
        } else if (pod_same_state(pod, &pods[earlier - verdicts])) {
            verdicts[i] = *earlier;
        } else {
            error_set(error, "pod %s/%s is listed twice, with different labels or state",
                      pod->namespace, pod->name);
            verdicts = NULL;
        }
    }
    return verdicts;
}
