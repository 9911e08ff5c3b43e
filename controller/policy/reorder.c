#include "policy/reorder.h"

#include <math.h>

#include "base/mem.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PRECISION 1e6 /* scores have at most six decimals */

/* Among equal scores the highest load comes first, since Poolboy may take any of them. */
static int compare_held(const void *left, const void *right)
{
    const struct reorder_item *a = left;
    const struct reorder_item *b = right;
    int order = COMPARE(b->held.present, a->held.present);
    order = order != 0 ? order : COMPARE(b->held.value, a->held.value);
    order = order != 0 ? order : COMPARE(b->load, a->load);
    return order != 0 ? order : COMPARE(a->position, b->position);
}

static bool is_in_order(const struct reorder_item *items, size_t count, double tolerance)
{
    double highest = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (items[i].load < highest - tolerance) {
            return false;
        }
        highest = MAX(highest, items[i].load);
    }
    return true;
}

/* Keeps a longest subsequence whose loads never fall, found by patience sorting. */
static void keep_longest_run(struct reorder_item *items, size_t count)
{
    AUTO_FREE size_t *tails = mem_array(count, sizeof *tails);
    AUTO_FREE size_t *previous = mem_array(count, sizeof *previous);
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        size_t low = 0;
        for (size_t high = length; low < high;) {
            size_t middle = low + (high - low) / 2;
            bool extends = items[tails[middle]].load <= items[i].load;
            low = extends ? middle + 1 : low;
            high = extends ? high : middle;
        }
        previous[i] = low > 0 ? tails[low - 1] : 0;
        tails[low] = i;
        length = MAX(length, low + 1);
    }
    for (size_t i = tails[length - 1]; length > 0; i = previous[i], length--) {
        items[i].is_kept = true;
    }
}

/* Also keeps each item that is within `tolerance` of being in order with all that are kept. */
static void keep_near_misses(struct reorder_item *items, size_t count, double tolerance)
{
    AUTO_FREE double *next_kept = mem_array(count, sizeof *next_kept);
    double load = INFINITY;
    for (size_t i = count; i-- > 0;) {
        next_kept[i] = load;
        load = items[i].is_kept ? items[i].load : load;
    }
    double highest = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        struct reorder_item *item = &items[i];
        item->is_kept |=
            item->load >= highest - tolerance && next_kept[i] >= item->load - tolerance;
        highest = item->is_kept ? MAX(highest, item->load) : highest;
    }
}

/* Gives up the best ready item's score, if otherwise a much worse one would be bound next. */
static void mend_first(struct reorder_item *items, size_t count, double tolerance)
{
    bool any_is_ready = false;
    for (size_t i = 0; i < count; i++) {
        any_is_ready = any_is_ready || items[i].is_ready;
    }
    struct reorder_item *best = NULL;
    double first_kept = INFINITY;
    double ahead = -INFINITY; /* the highest load of those kept, up to that one */
    double first_moved = INFINITY;
    for (struct reorder_item *item = items; item < items + count; item++) {
        ahead = item->is_kept && isinf(first_kept) ? MAX(ahead, item->load) : ahead;
        if (item->is_ready != any_is_ready) {
            continue;
        }
        best = best == NULL || item->load < best->load ? item : best;
        first_kept = item->is_kept && isinf(first_kept) ? item->load : first_kept;
        first_moved = item->is_kept ? first_moved : MIN(first_moved, item->load);
    }
    double first = first_moved < ahead || isinf(first_kept) ? first_moved : first_kept;
    if (best != NULL && first > best->load + tolerance) {
        best->is_kept = false;
    }
}

size_t reorder_choose(struct reorder_item *items, size_t count, struct tolerance tolerance)
{
    mem_sort(items, count, sizeof *items, compare_held);
    size_t held = 0;
    while (held < count && items[held].held.present) {
        held++;
    }
    bool in_order = is_in_order(items, held, tolerance.rest);
    for (size_t i = 0; i < count; i++) {
        items[i].is_kept = in_order && i < held;
    }
    if (!in_order) {
        keep_longest_run(items, held);
        keep_near_misses(items, held, tolerance.rest);
    }
    mend_first(items, count, tolerance.first);
    size_t changes = 0;
    for (size_t i = 0; i < count; i++) {
        changes += items[i].is_kept ? 0 : 1;
    }
    return changes;
}

static int compare_loads(const void *left, const void *right)
{
    const struct reorder_item *a = *(struct reorder_item *const *)left;
    const struct reorder_item *b = *(struct reorder_item *const *)right;
    int order = COMPARE(a->load, b->load);
    return order != 0 ? order : COMPARE(a->position, b->position);
}

/* Scores `items` in order, strictly between `low` and `high`. False if there is no room. */
static bool fit_between(struct reorder_item **items, size_t count, double low, double high)
{
    double room = fmin(high - low, 2) / (double)(count + 1);
    if (room < 2 / PRECISION) {
        return false;
    }
    double unit = pow(10, floor(log10(room)));
    double step = fmax(floor(room / unit), 1) * unit; /* one digit, to keep scores short */
    for (size_t i = 0; i < count; i++) {
        double score = fmax(items[i]->ideal, low + step * (double)(count - i));
        score = fmin(score, high - step * (double)(i + 1));
        items[i]->score = round(score * PRECISION) / PRECISION;
    }
    return true;
}

/* Each of `moved`, in order of load, goes ahead of the first kept item with a higher load. */
static bool fit_all(const struct reorder_item *items, size_t count, struct reorder_item **moved,
                    size_t moved_count, double floor)
{
    double high = INFINITY;
    size_t first = 0;
    for (size_t i = 0; i < count; i++) {
        if (!items[i].is_kept) {
            continue;
        }
        size_t end = first;
        while (end < moved_count && moved[end]->load < items[i].load) {
            end++;
        }
        if (end > first && !fit_between(moved + first, end - first, items[i].score, high)) {
            return false;
        }
        first = end;
        high = items[i].score;
    }
    return first == moved_count || fit_between(moved + first, moved_count - first, floor, high);
}

void reorder_assign(struct reorder_item *items, size_t count, double floor)
{
    AUTO_FREE struct reorder_item **moved = mem_array(count, sizeof *moved);
    size_t moved_count = 0;
    for (size_t i = 0; i < count; i++) {
        items[i].score = items[i].held.value;
        if (!items[i].is_kept) {
            moved[moved_count++] = &items[i];
        }
    }
    mem_sort(moved, moved_count, sizeof *moved, compare_loads);
    if (!fit_all(items, count, moved, moved_count, floor)) {
        /* Two neighbours have no room left between them, so the whole line starts afresh. */
        for (size_t i = 0; i < count; i++) {
            items[i].is_kept = false;
            items[i].score = items[i].ideal;
        }
    }
}
