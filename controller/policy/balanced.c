/*
 * Two groupings matter here. Rivals are handles that one claim could match: their first resources
 * have the same provider. Their scores are kept in order. A line is rivals with the same resources,
 * claim size and bias, which the same claims take one after another. Steps are counted along it.
 */
#include "policy/balanced.h"

#include <math.h>

#include "base/mem.h"
#include "base/text.h"
#include "policy/record.h"
#include "policy/reorder.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
/* Past this load, in percent, handles tie. */
#define LOAD_MAX 5000.0
/* Scores that would fall below this are squeezed between it and 0, ahead of closed clusters. */
#define SQUEEZE_BELOW 10.0

struct member {
    struct target *target;
    const struct handle *handle;
    uint64_t provider, shape;
    const struct claim_size *claim;
    double bias;
    const struct cluster_load *cluster; /* the fullest of its clusters */
    struct score held;                  /* a score of ours that it may keep */
    size_t step;
};

static double score_floor(const struct policy_settings *settings)
{
    return settings->pool_bias ? CLOSED_SCORE : 0;
}

static struct member member_of(const struct policy_settings *settings, struct load_model *model,
                               struct target *target)
{
    const struct handle *handle = target->decision->handle;
    struct member member = {
        .target = target,
        .handle = handle,
        .provider = handle->resources.count > 0 ? handle->resources.items[0].provider : 0,
        .claim = load_model_claim(model, target->pool),
        .bias = settings->pool_bias ? target->pool->score.value : 0,
        .cluster = load_model_find(model, target->clusters.items[0]),
    };
    for (size_t i = 0; i < handle->resources.count; i++) {
        const struct resource *resource = &handle->resources.items[i];
        member.shape = ((member.shape * 31 + resource->provider) * 31 + resource->name) * 31 +
                       resource->template;
    }
    for (size_t i = 1; i < target->clusters.count; i++) {
        const struct cluster_load *other = load_model_find(model, target->clusters.items[i]);
        if (load_model_after(model, other, member.claim, 1, 0) >
            load_model_after(model, member.cluster, member.claim, 1, 0)) {
            member.cluster = other;
        }
    }
    target->decision->row = member.cluster->row;
    struct score ours = handle->record.score;
    if (record_is_current(handle) && ours.present && ours.value > score_floor(settings)) {
        member.held = ours;
    }
    return member;
}

/* 0 for two handles of one line on one cluster. */
static int compare_queues(const struct member *a, const struct member *b)
{
    int order = COMPARE(a->provider, b->provider);
    order = order != 0 ? order : COMPARE(a->shape, b->shape);
    order = order != 0 ? order : COMPARE((uintptr_t)a->claim, (uintptr_t)b->claim);
    order = order != 0 ? order : COMPARE(a->bias, b->bias);
    return order != 0 ? order : COMPARE(a->cluster, b->cluster);
}

static int compare_ages(const struct handle *a, const struct handle *b)
{
    int order = COMPARE(a->created, b->created);
    order = order != 0 ? order : text_compare(a->name, b->name);
    return order != 0 ? order : text_compare(a->namespace, b->namespace);
}

/* Within a line and a cluster, in the order that Poolboy takes them, with newcomers last. */
static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    int order = compare_queues(a, b);
    order = order != 0 ? order : COMPARE(a->handle->healthy, b->handle->healthy);
    order = order != 0
                ? order
                : COMPARE(a->handle->ready != CONDITION_TRUE, b->handle->ready != CONDITION_TRUE);
    order = order != 0 ? order : COMPARE(b->held.present, a->held.present);
    order = order != 0 ? order : COMPARE(b->held.value, a->held.value);
    return order != 0 ? order : compare_ages(a->handle, b->handle);
}

/* The room that would be left, in percent. */
static double ideal_score(const struct policy_settings *settings, double load)
{
    double score = 100 - load;
    if (settings->pool_bias) {
        return round(fmax(score, CLOSED_SCORE + 1) * 100) / 100;
    }
    if (score >= SQUEEZE_BELOW) {
        return round(score * 100) / 100;
    }
    return round(SQUEEZE_BELOW * SQUEEZE_BELOW / (2 * SQUEEZE_BELOW - score) * 1e6) / 1e6;
}

static void fill_items(const struct policy_settings *settings, const struct load_model *model,
                       const struct member *members, size_t count, size_t lag,
                       struct reorder_item *items)
{
    for (size_t i = 0; i < count; i++) {
        const struct member *member = &members[i];
        double load = load_model_after(model, member->cluster, member->claim, member->step, lag);
        load = fmin(load, LOAD_MAX) - member->bias;
        items[i] = (struct reorder_item){.is_ready = member->handle->ready == CONDITION_TRUE,
                                         .held = member->held,
                                         .load = load_model_weigh(model, load),
                                         .ideal = ideal_score(settings, load),
                                         .position = i};
    }
}

/*
 * The scores in place were right before the latest figures. So of the guesses at how much of the
 * recent binds those figures show, the one that disturbs the order least is taken for true.
 */
static void order_rivals(const struct policy_settings *settings, const struct load_model *model,
                         const struct member *members, size_t count, struct arena *arena)
{
    AUTO_FREE struct reorder_item *items = mem_array(count, sizeof *items);
    AUTO_FREE struct reorder_item *trial = mem_array(count, sizeof *trial);
    size_t newcomers = 0;
    for (size_t i = 0; i < count; i++) {
        newcomers += members[i].held.present ? 0 : 1;
    }
    size_t fewest = SIZE_MAX;
    size_t chosen = 0;
    for (size_t lag = 0; lag < load_model_lags(model) && fewest > newcomers; lag++) {
        fill_items(settings, model, members, count, lag, trial);
        size_t changes = reorder_choose(trial, count, load_model_tolerance(model));
        if (changes < fewest) {
            fewest = changes;
            chosen = lag;
            memcpy(items, trial, count * sizeof *items);
        }
    }
    reorder_assign(items, count, score_floor(settings));

    struct load_forecast *forecasts = arena_array(arena, count, sizeof *forecasts);
    for (size_t i = 0; i < count; i++) {
        const struct member *member = &members[items[i].position];
        forecasts[i] =
            load_model_forecast(model, member->cluster, member->claim, member->step, chosen);
        member->target->decision->forecast = &forecasts[i];
        member->target->score = items[i].score;
        member->target->reason = items[i].is_kept ? REASON_IN_ORDER : REASON_RANKED;
    }
}

void balanced_targets(const struct policy_settings *settings, struct load_model *model,
                      struct target *targets, size_t count, struct arena *arena)
{
    AUTO_FREE struct member *members = mem_array(count, sizeof *members);
    for (size_t i = 0; i < count; i++) {
        members[i] = member_of(settings, model, &targets[i]);
    }
    mem_sort(members, count, sizeof *members, compare_members);
    for (size_t i = 0; i < count; i++) {
        bool follows = i > 0 && compare_queues(&members[i - 1], &members[i]) == 0;
        members[i].step = follows ? members[i - 1].step + 1 : 1;
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && members[end].provider == members[first].provider) {
            end++;
        }
        order_rivals(settings, model, members + first, end - first, arena);
    }
}
