#include "disruption/budget.h"

#include "base/field.h"
#include "base/mem.h"
#include "base/text.h"

static bool read_count(const cJSON *holder, const char *key, int64_t *count, struct error *error)
{
    size_t value = 0;
    bool read = field_count(holder, key, 0, SIZE_MAX, &value, error);
    *count = (int64_t)value;
    return read;
}

static bool read_spec(const cJSON *spec, struct budget *budget, struct error *error)
{
    const char *policy = "IfHealthyBudget";
    if (!field_text(spec, "unhealthyPodEvictionPolicy", &policy, error)) {
        return false;
    }
    if (!text_equal(policy, "IfHealthyBudget")) {
        budget->unready_policy =
            text_equal(policy, "AlwaysAllow") ? UNREADY_ALWAYS : UNREADY_UNRECOGNIZED;
    }
    return selector_read(json_get(spec, "selector"), &budget->arena, &budget->selector, error) ||
           FAIL_WRAP(error, "selector");
}

static bool read_status(const cJSON *metadata, const cJSON *status, struct budget *budget,
                        struct error *error)
{
    int64_t generation = 0;
    int64_t observed = 0;
    const cJSON *disrupted = NULL;
    if (!read_count(metadata, "generation", &generation, error) ||
        !read_count(status, "observedGeneration", &observed, error) ||
        !read_count(status, "disruptionsAllowed", &budget->disruptions_allowed, error) ||
        !read_count(status, "currentHealthy", &budget->current_healthy, error) ||
        !read_count(status, "desiredHealthy", &budget->desired_healthy, error) ||
        !field_object(status, "disruptedPods", &disrupted, error)) {
        return false;
    }
    budget->status_is_current = observed >= generation;
    const char **names = arena_array(&budget->arena, json_count(disrupted), sizeof *names);
    JSON_EACH (pod, disrupted) {
        names[budget->disrupted_count++] = arena_text(&budget->arena, pod->string);
    }
    mem_sort(names, budget->disrupted_count, sizeof *names, text_compare_pointers);
    budget->disrupted_pods = names;
    return true;
}

struct budget *budget_new(const cJSON *object)
{
    struct budget *budget = mem_alloc(sizeof *budget);
    const cJSON *metadata = json_get(object, "metadata");
    budget->namespace = arena_copy(&budget->arena, slice_of(json_text(metadata, "namespace")));
    budget->name = arena_copy(&budget->arena, slice_of(json_text(metadata, "name")));
    const char *id = arena_format(&budget->arena, "%s/%s/%.*s", budget->namespace, budget->name,
                                  SLICE_ARGS(slice_of(json_text(metadata, "uid"))));
    budget->id = TEXT_KEY(id);
    const cJSON *spec = NULL;
    const cJSON *status = NULL;
    struct error error;
    if (!field_object(object, "spec", &spec, &error) ||
        !field_object(object, "status", &status, &error) || !read_spec(spec, budget, &error) ||
        !read_status(metadata, status, budget, &error)) {
        budget->fault = arena_text(&budget->arena, error.message);
    }
    return budget;
}

void budget_free(struct budget *budget)
{
    arena_free(&budget->arena);
    free(budget);
}

bool budget_has_disrupted(const struct budget *budget, const char *pod_name)
{
    return bsearch(&pod_name, budget->disrupted_pods, budget->disrupted_count,
                   sizeof *budget->disrupted_pods, text_compare_pointers) != NULL;
}

/* Finds where `name` is, or where it belongs. */
static bool locate(const struct budget_list *list, const char *name, size_t *index)
{
    *index = 0;
    while (*index < list->count && strcmp(list->items[*index]->name, name) < 0) {
        ++*index;
    }
    return *index < list->count && strcmp(list->items[*index]->name, name) == 0;
}

static void inherit_losses(struct budget *budget, const struct budget *old, nanos wall)
{
    int64_t fall = MAX(old->disruptions_allowed - budget->disruptions_allowed, 0);
    size_t lost = MIN((size_t)fall, BUDGET_LOSSES_MAX);
    size_t kept = MIN(old->loss_count, BUDGET_LOSSES_MAX - lost);
    budget->loss_count = kept + lost;
    budget->losses = arena_array(&budget->arena, budget->loss_count, sizeof *budget->losses);
    for (size_t i = 0; i < budget->loss_count; i++) {
        budget->losses[i] = i < kept ? old->losses[old->loss_count - kept + i] : wall;
    }
}

void budgets_put(struct budgets *budgets, struct budget *budget, nanos wall)
{
    struct budget_list *list =
        map_get_or_add(&budgets->namespaces, slice_of(budget->namespace), sizeof *list);
    size_t index = 0;
    if (locate(list, budget->name, &index)) {
        inherit_losses(budget, list->items[index], wall);
        budget_free(list->items[index]);
    } else {
        *ARRAY_PUSH(list) = NULL;
        memmove(&list->items[index + 1], &list->items[index],
                (list->count - 1 - index) * sizeof *list->items);
        budgets->count++;
    }
    list->items[index] = budget;
}

static void list_free(void *pointer)
{
    struct budget_list *list = pointer;
    for (size_t i = 0; i < list->count; i++) {
        budget_free(list->items[i]);
    }
    free(list->items);
    free(list);
}

void budgets_remove(struct budgets *budgets, const char *namespace, const char *name)
{
    struct budget_list *list = map_get(&budgets->namespaces, slice_of(namespace));
    size_t index = 0;
    if (list == NULL || !locate(list, name, &index)) {
        return;
    }
    budget_free(list->items[index]);
    list->count--;
    memmove(&list->items[index], &list->items[index + 1],
            (list->count - index) * sizeof *list->items);
    budgets->count--;
    if (list->count == 0) {
        list_free(map_remove(&budgets->namespaces, slice_of(namespace)));
    }
}

const struct budget_list *budgets_in(const struct budgets *budgets, const char *namespace)
{
    return map_get(&budgets->namespaces, slice_of(namespace));
}

void budgets_free(struct budgets *budgets)
{
    map_free(&budgets->namespaces, list_free);
    budgets->count = 0;
}
