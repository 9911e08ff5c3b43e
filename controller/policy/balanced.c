/*
 * --policy balanced orders handles by the load that each one's cluster would reach if that handle
 * and those ahead of it were bound. A score is rewritten only to correct that order.
 *
 * A pool's handles on one cluster form a queue, in which each step adds one claim's load. Scores
 * are kept in order only among rivals: handles, in any pool, whose first resources have the same
 * provider, so that one claim could match them.
 */
#include <math.h>

#include "base/mem.h"
#include "base/text.h"
#include "model/record.h"
#include "policy/decide.h"
#include "policy/policy.h"
#include "policy/reorder.h"
#include "policy/upkeep.h"

/* Past this load, in percent, handles tie. */
#define LOAD_MAX 5000.0
/* Scores that would fall below this are squeezed between it and 0, ahead of closed clusters. */
#define SQUEEZE_BELOW 10.0
/* Behind the next handle to be bound, the order may be off by this many tolerances. */
#define REST_TOLERANCES 4

static double score_floor(const struct policy_settings *settings)
{
    return settings->pool_bias ? CLOSED_SCORE : 0;
}

static bool is_worse(const struct cluster_load *a, const struct cluster_load *b,
                     const struct claim_size *claim)
{
    int order = COMPARE(strain_overshoot(load_strain(a, claim, 1)) > 0,
                        strain_overshoot(load_strain(b, claim, 1)) > 0);
    return order != 0 ? order > 0 : load_after(a, claim, 1) > load_after(b, claim, 1);
}

static struct member member_of(struct pass *pass, const struct load_model *model,
                               const struct pass_pool *pool, struct decision *decision)
{
    const struct handle *handle = decision->handle;
    struct clusters ranked = decision->record.clusters;
    struct load_forecast *forecast = arena_alloc(&pass->arena, sizeof *forecast);
    forecast->claim = &model->claims[pool - pass->pools.items];
    forecast->cluster = load_model_find(model, ranked.items[0]);
    for (size_t i = 1; i < ranked.count; i++) {
        const struct cluster_load *other = load_model_find(model, ranked.items[i]);
        if (is_worse(other, forecast->cluster, forecast->claim)) {
            forecast->cluster = other;
        }
    }
    decision->row = forecast->cluster->row;
    decision->forecast = forecast;
    struct score ours = handle->record.score;
    bool may_keep = record_is_current(handle) && ours.value > score_floor(&pass->settings);
    return (struct member){
        .decision = decision,
        .handle = handle,
        .pool = pool,
        .provider = handle->resources.count > 0 ? handle->resources.items[0].provider : 0,
        .held = may_keep ? ours : (struct score){0},
        .is_ready = handle->ready == CONDITION_TRUE,
        .forecast = forecast,
    };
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
    order = order != 0 ? order : compare_pools(a->pool->pool, b->pool->pool);
    return order != 0 ? order : COMPARE(a->forecast->cluster, b->forecast->cluster);
}

/* 0 for two handles of one queue between which the score decides. */
static int compare_tiers(const struct member *a, const struct member *b)
{
    int order = compare_queues(a, b);
    order = order != 0 ? order : COMPARE(a->handle->healthy, b->handle->healthy);
    return order != 0 ? order : COMPARE(b->is_ready, a->is_ready);
}

/* Within a queue, in the order that Poolboy takes them, and those with no score of ours last. */
static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    int order = compare_tiers(a, b);
    order = order != 0 ? order : COMPARE(b->held.present, a->held.present);
    order = order != 0 ? order : COMPARE(b->held.value, a->held.value);
    return order != 0 ? order : handle_compare_ages(a->handle, b->handle);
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
        bool takes_held = unscored == count ||
                          (held < held_count &&
                           handle_compare_ages(members[held].handle, members[unscored].handle) < 0);
        members[takes_held ? held++ : unscored++].forecast->step = step++;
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

/* It goes by the queue's count, since its handles change places. */
static void count_within(struct member *members, size_t count)
{
    for (size_t first = 0, end = 0; first < count;) {
        size_t within = 0;
        for (; end < count && compare_queues(&members[first], &members[end]) == 0; end++) {
            within += members[end].handle->record.is_past_limit ? 0 : 1;
        }
        for (; first < end; first++) {
            members[first].were_within = within;
        }
    }
}

/* Makes a promoted handle the first of its queue. */
static void step_to_front(struct member *members, size_t count)
{
    const struct member *promoted = NULL;
    for (size_t i = 0; i < count; i++) {
        promoted = members[i].forecast->is_promoted ? &members[i] : promoted;
    }
    for (size_t i = 0; promoted != NULL && i < count; i++) {
        struct load_forecast *other = members[i].forecast;
        if (other->cluster == promoted->forecast->cluster &&
            other->step < promoted->forecast->step) {
            other->step++;
        }
    }
    if (promoted != NULL) {
        promoted->forecast->step = 1;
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

/* Adds an item for each of one pool's members, from `first` to `end`, but for a promoted one. */
static size_t line_up_pool(const struct pass *pass, const struct load_model *model,
                           struct member *members, size_t first, size_t end,
                           struct reorder_item *items)
{
    number_steps(members + first, end - first);
    step_to_front(members + first, end - first);
    double bias = pass->settings.pool_bias ? members[first].pool->pool->score.value : 0;
    size_t count = 0;
    for (size_t i = first; i < end; i++) {
        struct member *member = &members[i];
        struct load_forecast *forecast = member->forecast;
        forecast->projected = load_after(forecast->cluster, forecast->claim, forecast->step);
        forecast->is_past_limit = member_is_past_limit(member, forecast->step, model->tolerance);
        member->decision->record.is_past_limit = forecast->is_past_limit;
        member->decision->record.is_promoted = forecast->is_promoted;
        if (!forecast->is_promoted) {
            items[count++] = (struct reorder_item){
                .is_ready = member->is_ready,
                .held = member->held,
                .load = fmin(forecast->projected, LOAD_MAX) - bias,
                .position = i,
            };
        }
    }
    return count;
}

/* Raises the loads of those that are past a limit, to be `gap` or more above all others. */
static void put_past_limit_last(const struct member *members, struct reorder_item *items,
                                size_t count, double gap)
{
    double highest_within = -INFINITY;
    double lowest_past = INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (members[items[i].position].forecast->is_past_limit) {
            lowest_past = fmin(lowest_past, items[i].load);
        } else {
            highest_within = fmax(highest_within, items[i].load);
        }
    }
    double rise = fmax(highest_within + gap - lowest_past, 0);
    for (size_t i = 0; i < count; i++) {
        items[i].load += members[items[i].position].forecast->is_past_limit ? rise : 0;
    }
}

/* Scores a promoted handle above the rest of its pool, which lie around it in `members`. */
static void put_first(const struct member *members, size_t count, const struct member *promoted)
{
    const struct member *other = promoted;
    while (other > members && other[-1].pool == promoted->pool) {
        other--;
    }
    double top = -INFINITY;
    for (; other < members + count && other->pool == promoted->pool; other++) {
        top = other != promoted && other->is_ready ? fmax(top, other->decision->score.value) : top;
    }
    bool is_kept = promoted->held.present && promoted->held.value > top;
    promoted->decision->score = score_of(is_kept ? promoted->held.value : ceil(top) + 1);
    promoted->decision->reason = is_kept ? REASON_IN_ORDER : REASON_RANKED;
}

static void order_rivals(const struct pass *pass, const struct load_model *model,
                         struct upkeep *upkeep, struct member *members, size_t count)
{
    AUTO_FREE struct reorder_item *items = mem_array(count, sizeof *items);
    size_t lined = 0;
    double doubt = 0;
    for (size_t first = 0, end = 0, pool = 0; first < count; first = end, pool++) {
        while (end < count && members[end].pool == members[first].pool) {
            end++;
        }
        doubt += model->doubts[members[first].pool - pass->pools.items];
        upkeep_pool(upkeep, members + first, end - first);
        for (size_t n = line_up_pool(pass, model, members, first, end, items + lined); n > 0; n--) {
            items[lined++].pool = pool;
        }
    }
    struct tolerance tolerance = {.first = fmax(model->tolerance, model->jitter) + doubt,
                                  .rest = REST_TOLERANCES * model->tolerance + doubt};
    put_past_limit_last(members, items, lined, 2 * tolerance.rest);
    for (size_t i = 0; i < lined; i++) {
        items[i].ideal = ideal_score(&pass->settings, items[i].load);
    }
    reorder_choose(items, lined, tolerance);
    reorder_assign(items, lined, score_floor(&pass->settings));
    for (size_t i = 0; i < lined; i++) {
        struct decision *decision = members[items[i].position].decision;
        decision->score = score_of(items[i].score);
        decision->reason = items[i].is_kept ? REASON_IN_ORDER : REASON_RANKED;
    }
    for (size_t i = 0; i < count; i++) {
        if (members[i].forecast->is_promoted) {
            put_first(members, count, &members[i]);
        }
    }
}

/* Gives each ranked handle its score and its forecast. */
static void score_ranked(struct pass *pass, const struct ranking_index *ranking)
{
    struct load_model model = load_model_of(pass, ranking, &pass->arena);
    AUTO_FREE struct member *members = mem_array(pass_handle_count(pass), sizeof *members);
    size_t count = 0;
    for (size_t i = 0; i < pass->pools.count; i++) {
        const struct pass_pool *pool = &pass->pools.items[i];
        for (size_t j = 0; j < pool->count; j++) {
            if (decision_is_ranked(&pool->decisions[j])) {
                members[count++] = member_of(pass, &model, pool, &pool->decisions[j]);
            }
        }
    }
    mem_sort(members, count, sizeof *members, compare_members);
    count_within(members, count);
    struct upkeep *upkeep = upkeep_new(pass, &model, &pass->arena);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && members[end].provider == members[first].provider) {
            end++;
        }
        order_rivals(pass, &model, upkeep, members + first, end - first);
    }
}

/* It needs a ranking of its own only where the fleet's falls short. */
static void decide(struct pass *pass)
{
    struct pass_pool *pools = pass->pools.items;
    bool is_covered = true;
    for (size_t i = 0; is_covered && i < pass->pools.count; i++) {
        is_covered = fleet_view_covers(&pass->fleet, pools[i].clusters);
    }
    struct set_ranking ranking =
        pass_rank(pass, is_covered ? (struct clusters){0} : pass_clusters(pass));
    struct ranking_index *index = arena_alloc(&pass->arena, sizeof *index);
    *index = fleet_view_ranking(&pass->fleet, ranking.index, &pass->arena);
    ranking.index = index->count > 0 ? index : ranking.index;
    for (size_t i = 0; i < pass->pools.count; i++) {
        pools[i].ranking = ranking;
        decide_standings(pass, &pools[i]);
    }
    score_ranked(pass, index);
    for (size_t i = 0; i < pass->pools.count; i++) {
        decide_finish(pass, &pools[i], false);
        pools[i].failure =
            fleet_view_covers(&pass->fleet, pools[i].clusters) ? NULL : ranking.failure;
    }
}

const struct policy balanced_policy = {
    .name = "balanced",
    .goes_by_fleet = true,
    .decide = decide,
};
