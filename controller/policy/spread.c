#include "policy/spread.h"

#include <math.h>

#include "base/mem.h"
#include "policy/line.h"
#include "policy/record.h"

/* Steps that would go below this are squeezed, in order, between it and a withdrawn handle's 0. */
#define LOWEST_WHOLE_STEP 0.01
#define PRECISION 1e6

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

static void place_alone(const struct rules *rules, struct target *target)
{
    target->score = score_at(rules, target->decision->row->score, 0);
    target->waits = holds_our_score(target) && fabs(move_of(target)) < rules->min_change;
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
    enum condition a = ((const struct target *)left)->decision->handle->ready;
    enum condition b = ((const struct target *)right)->decision->handle->ready;
    return a != b ? (int)a - (int)b : compare_targets(left, right);
}

/*
 * The handles on one cluster wait together or move together, so that they keep their order.
 *
 * A gap in the steps stands for a bind that the ranking has not seen. Once the cluster's score
 * falls far enough to be followed, the gap would count that load twice. They are all rewritten
 * then anyway, so closing it costs no write.
 */
static void place_group(const struct rules *rules, struct target *group, size_t count)
{
    assign_steps(group, count);
    double base = group[0].decision->row->score;
    double rise = 0;
    double fall = 0;
    for (struct target *target = group; target < group + count; target++) {
        target->score = score_at(rules, base, target->step);
        double move = keeps_its_step(target) ? move_of(target) : 0;
        rise = MAX(rise, move);
        fall = MAX(fall, -move);
    }
    if (MAX(rise, fall) < rules->min_change) {
        for (size_t i = 0; i < count; i++) {
            group[i].waits = keeps_its_step(&group[i]);
        }
    } else if (!rules->resync && fall > 0 && fall >= rules->min_change) {
        mem_sort(group, count, sizeof *group, compare_ready_first);
        for (size_t i = 0; i < count; i++) {
            group[i].step = i + 1;
            group[i].score = score_at(rules, base, i + 1);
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
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && targets[end].decision->row == targets[start].decision->row) {
            end++;
        }
        place_group(&rules, &targets[start], end - start);
    }
}
