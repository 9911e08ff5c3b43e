/*
 * Scores handles under --policy balanced. A pool's handles on one cluster form a queue, in which
 * each step adds one claim's load. Scores are kept in order only among rivals: handles, in any
 * pool, whose first resources have the same provider, so that one claim could match them.
 */
#include "policy/balanced.h"

#include <math.h>

#include "base/mem.h"
#include "base/text.h"
#include "model/lists.h"
#include "model/record.h"
#include "policy/reorder.h"

/* Past this load, in percent, handles tie. */
#define LOAD_MAX 5000.0
/* Scores that would fall below this are squeezed between it and 0, ahead of closed clusters. */
#define SQUEEZE_BELOW 10.0

struct member {
    struct target *target;
    const struct handle *handle;
    uint64_t provider;
    const struct claim_size *claim;
    double bias;
    const struct cluster_load *cluster; /* the fullest of its clusters */
    struct score held;                  /* a score of ours that it may keep */
    bool is_ready;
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
        .is_ready = handle->ready == CONDITION_TRUE,
        .claim = load_model_claim(model, target->pool),
        .bias = settings->pool_bias ? target->pool->score.value : 0,
        .cluster = load_model_find(model, target->clusters.items[0]),
    };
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

static int compare_pools(const struct pool *a, const struct pool *b)
{
    int order = a == b ? 0 : text_compare(a->name, b->name);
    return order != 0 || a == b ? order : text_compare(a->namespace, b->namespace);
}

/* 0 for two handles of one queue. */
static int compare_queues(const struct member *a, const struct member *b)
{
    int order = COMPARE(a->provider, b->provider);
    order = order != 0 ? order : compare_pools(a->target->pool, b->target->pool);
    return order != 0 ? order : COMPARE(a->cluster, b->cluster);
}

/* 0 for two handles of one queue between which the score decides. */
static int compare_tiers(const struct member *a, const struct member *b)
{
    int order = compare_queues(a, b);
    order = order != 0 ? order : COMPARE(a->handle->healthy, b->handle->healthy);
    return order != 0 ? order : COMPARE(b->is_ready, a->is_ready);
}

static int compare_ages(const struct handle *a, const struct handle *b)
{
    int order = COMPARE(a->created, b->created);
    order = order != 0 ? order : text_compare(a->name, b->name);
    return order != 0 ? order : text_compare(a->namespace, b->namespace);
}

/* Within a queue, in the order that Poolboy takes them, and those with no score of ours last. */
static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    int order = compare_tiers(a, b);
    order = order != 0 ? order : COMPARE(b->held.present, a->held.present);
    order = order != 0 ? order : COMPARE(b->held.value, a->held.value);
    return order != 0 ? order : compare_ages(a->handle, b->handle);
}

/*
 * Numbers one tier of a queue, from `step` on. Those with no score join the others by age, so that
 * a pass whose writes have only partly landed gives the same steps as the one before it.
 */
static void number_tier(struct member *members, size_t count, size_t step)
{
    size_t held_count = 0;
    while (held_count < count && members[held_count].held.present) {
        held_count++;
    }
    for (size_t held = 0, unscored = held_count; held < held_count || unscored < count;) {
        bool takes_held =
            unscored == count ||
            (held < held_count && compare_ages(members[held].handle, members[unscored].handle) < 0);
        members[takes_held ? held++ : unscored++].step = step++;
    }
}

static void number_steps(struct member *members, size_t count)
{
    for (size_t queue = 0, first = 0, end = 0; first < count; first = end) {
        queue = compare_queues(&members[queue], &members[first]) == 0 ? queue : first;
        while (end < count && compare_tiers(&members[first], &members[end]) == 0) {
            end++;
        }
        number_tier(members + first, end - first, first - queue + 1);
    }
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
    for (size_t i = 0, pool = 0; i < count; i++) {
        const struct member *member = &members[i];
        pool += i > 0 && member->target->pool != members[i - 1].target->pool ? 1 : 0;
        double load = load_model_after(model, member->cluster, member->claim, member->step, lag);
        load = fmin(load, LOAD_MAX) - member->bias;
        items[i] = (struct reorder_item){.pool = pool,
                                         .is_ready = member->is_ready,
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
    number_steps(members, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && members[end].provider == members[first].provider) {
            end++;
        }
        order_rivals(settings, model, members + first, end - first, arena);
    }
}
