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

/* The handles on one cluster move together or wait together, so that their order never flaps. */
static void place_group(const struct rules *rules, struct target *group, size_t count)
{
    assign_steps(group, count);
    double base = group[0].decision->row->score;
    const struct target *anchor = NULL;
    bool waits = true;
    for (size_t i = 0; i < count; i++) {
        struct target *target = &group[i];
        target->score = score_at(rules, base, target->step);
        if (holds_our_score(target) && target->step == target->decision->handle->record.step) {
            waits = waits && fabs(move_of(target)) < rules->min_change;
            anchor = anchor != NULL ? anchor : target;
        }
    }
    if (!waits || anchor == NULL) {
        return;
    }
    double held_base = move_of(anchor) != 0 ? tidy(base - move_of(anchor)) : base;
    for (size_t i = 0; i < count; i++) {
        struct target *target = &group[i];
        if (holds_our_score(target) && target->step == target->decision->handle->record.step) {
            target->waits = true;
        } else {
            target->score = score_at(rules, held_base, target->step);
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
