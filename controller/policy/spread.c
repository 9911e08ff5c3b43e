#include "policy/spread.h"

#include <math.h>

#include "base/mem.h"
#include "model/line.h"
#include "model/record.h"

/* Steps that would go below this are squeezed, in order, between it and a withdrawn handle's 0. */
#define LOWEST_WHOLE_STEP 0.01
#define PRECISION 1e6
#define BURST_MIN 2 /* binds on one cluster */

struct rules {
    double spread, bias, min_change;
    bool resync;
};

/* Drops the noise of binary arithmetic, so that 73.69 less 5 is written as 68.69. */
static double tidy(double value)
{
    return fabs(value) < 1e9 ? round(value * PRECISION) / PRECISION : value;
}

static double score_at(const struct rules *rules, double base, size_t step)
{
    double score = base;
    if (step > 1 && base > 0) {
        double lowest = MIN(base, LOWEST_WHOLE_STEP);
        score = tidy(base - (double)(step - 1) * rules->spread);
        if (score < lowest) {
            score = fmin(base, fmax(tidy(lowest / (1 + (lowest - score) / 100)), 1 / PRECISION));
        }
    }
    return rules->bias != 0 ? tidy(score + rules->bias) : score;
}

static bool holds_our_score(const struct target *target)
{
    const struct handle *handle = target->decision->handle;
    return handle->score.present && handle->record.state == RECORD_PRESENT &&
           score_equal(handle->score, handle->record.score);
}

/* How far a score of ours would move. */
static double move_of(const struct target *target)
{
    return tidy(target->score - target->decision->handle->score.value);
}

/* Leaves the handle's score as it is until the resync. */
static void defer(struct target *target)
{
    double held = target->decision->handle->score.value;
    target->reason = target->score != held ? REASON_SMALL_CHANGE : REASON_RANKED;
    target->score = held;
}

static void place_alone(const struct rules *rules, struct target *target)
{
    target->score = score_at(rules, target->decision->row->score, 0);
    if (holds_our_score(target) && fabs(move_of(target)) < rules->min_change) {
        defer(target);
    }
}

/* By cluster; then by step, with those that have none last, as Poolboy would take them. */
static int compare_targets(const void *left, const void *right)
{
    const struct target *a = left;
    const struct target *b = right;
    if (a->decision->row != b->decision->row) {
        return strcmp(a->decision->row->name, b->decision->row->name);
    }
    if (a->step != b->step) {
        return a->step != 0 && (b->step == 0 || a->step < b->step) ? -1 : 1;
    }
    return line_compare(&(struct line_entry){.handle = a->decision->handle},
                        &(struct line_entry){.handle = b->decision->handle});
}

/* Each keeps its step if it can, and a newcomer takes the first that is free. */
static void assign_steps(struct target *group, size_t count)
{
    size_t last = 0;
    for (size_t i = 0; i < count; i++) {
        if (group[i].step == last) {
            group[i].step = 0;
        }
        last = MAX(last, group[i].step);
    }
    size_t free_step = 1;
    size_t holder = 0;
    for (size_t i = 0; i < count; i++) {
        if (group[i].step != 0) {
            continue;
        }
        for (; holder < count && group[holder].step <= free_step; holder++) {
            free_step += group[holder].step == free_step ? 1 : 0;
        }
        group[i].step = free_step++;
    }
}

static bool keeps_its_step(const struct target *target)
{
    return holds_our_score(target) && target->step == target->decision->handle->record.step;
}

/* Poolboy takes the ready ones first whatever their scores, so they get the first steps. */
static int compare_ready_first(const void *left, const void *right)
{
    bool a = ((const struct target *)left)->decision->handle->ready == CONDITION_TRUE;
    bool b = ((const struct target *)right)->decision->handle->ready == CONDITION_TRUE;
    return a != b ? (int)b - (int)a : compare_targets(left, right);
}

/* A pool's handles on one cluster. */
struct group {
    struct target *targets;
    size_t count;
};

/* The group that starts at `first`; empty at `end`. */
static struct group group_at(struct target *first, const struct target *end)
{
    struct group group = {first, 0};
    while (first + group.count < end && first[group.count].decision->row == first->decision->row) {
        group.count++;
    }
    return group;
}

/* Whether several of the steps ahead of its last ready handle are empty, or held by handles that
 * are not ready. Each such step stands for a bind. */
static bool had_burst(struct group group)
{
    size_t ready = 0;
    size_t last = 0;
    for (const struct target *target = group.targets; target < group.targets + group.count;
         target++) {
        if (target->decision->handle->ready != CONDITION_FALSE) {
            ready++;
            last = MAX(last, target->step);
        }
    }
    return last - ready >= BURST_MIN;
}

/* They wait together or move together, so that they keep their order. Returns the largest fall. */
static double place_group(const struct rules *rules, struct group group)
{
    assign_steps(group.targets, group.count);
    double rise = 0;
    double fall = 0;
    for (struct target *target = group.targets; target < group.targets + group.count; target++) {
        target->score = score_at(rules, target->decision->row->score, target->step);
        double move = keeps_its_step(target) ? move_of(target) : 0;
        rise = MAX(rise, move);
        fall = MAX(fall, -move);
    }
    for (size_t i = 0; MAX(rise, fall) < rules->min_change && i < group.count; i++) {
        if (keeps_its_step(&group.targets[i])) {
            defer(&group.targets[i]);
        }
    }
    return fall;
}

static void close_gaps(const struct rules *rules, struct group group)
{
    mem_sort(group.targets, group.count, sizeof *group.targets, compare_ready_first);
    for (size_t i = 0; i < group.count; i++) {
        struct target *target = &group.targets[i];
        target->step = i + 1;
        target->score = score_at(rules, target->decision->row->score, target->step);
        target->reason = REASON_RANKED;
    }
}

/*
 * A gap in the steps stands for a bind that the ranking has not seen. Once a cluster that took a
 * burst falls far enough to be followed, the ranking has seen the burst, and its gaps would count
 * that load twice. They close on every cluster of the burst at once: scores are relative, so those
 * from before it cannot be compared with those from after.
 */
static void place_groups(const struct rules *rules, struct target *targets,
                         const struct target *end)
{
    bool burst_seen = false;
    for (struct group group = group_at(targets, end); group.count > 0;
         group = group_at(group.targets + group.count, end)) {
        double fall = place_group(rules, group);
        burst_seen |= !rules->resync && fall > 0 && fall >= rules->min_change && had_burst(group);
    }
    for (struct group group = group_at(targets, end); burst_seen && group.count > 0;
         group = group_at(group.targets + group.count, end)) {
        if (had_burst(group)) {
            close_gaps(rules, group);
        }
    }
}

void spread_targets(const struct policy_settings *settings, bool resync, const struct pool *pool,
                    struct target *targets, size_t count)
{
    struct rules rules = {
        .spread = settings->spread,
        .bias = settings->pool_bias ? pool->score.value : 0,
        .min_change = resync ? 0 : settings->min_change,
        .resync = resync,
    };
    if (rules.spread == 0) {
        for (size_t i = 0; i < count; i++) {
            place_alone(&rules, &targets[i]);
        }
        return;
    }
    for (size_t i = 0; i < count; i++) {
        targets[i].step = targets[i].decision->handle->record.step;
    }
    mem_sort(targets, count, sizeof *targets, compare_targets);
    place_groups(&rules, targets, targets + count);
}
