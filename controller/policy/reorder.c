#include "policy/reorder.h"

#include <math.h>

#include "base/mem.h"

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

/* The front of one line: a pool's, or that of all pools. Only ready items count, if it has any. */
struct front {
    bool has_ready;
    struct reorder_item *best;
    const struct reorder_item *first_kept;
    double highest_ahead; /* the highest load among all kept items, up to `first_kept` */
    const struct reorder_item *first_moved;
};

static void add_to_front(struct front *front, struct reorder_item *item, double highest_ahead)
{
    if (item->is_ready && !front->has_ready) {
        *front = (struct front){.has_ready = true};
    }
    if (item->is_ready != front->has_ready) {
        return;
    }
    if (front->best == NULL || item->load < front->best->load) {
        front->best = item;
    }
    if (item->is_kept && front->first_kept == NULL) {
        front->first_kept = item;
        front->highest_ahead = highest_ahead;
    }
    if (!item->is_kept && (front->first_moved == NULL || item->load < front->first_moved->load)) {
        front->first_moved = item;
    }
}

/* The item that would be bound next, once reorder_assign has placed those that move. */
static const struct reorder_item *next_bound(const struct front *front)
{
    bool moved_leads =
        front->first_kept == NULL ||
        (front->first_moved != NULL && front->first_moved->load < front->highest_ahead);
    return moved_leads ? front->first_moved : front->first_kept;
}

/* Moves each line's best item, if a much worse one would be bound next. Returns whether any did. */
static bool mend_fronts(struct reorder_item *items, size_t count, double tolerance)
{
    size_t pools = 0;
    for (size_t i = 0; i < count; i++) {
        pools = MAX(pools, items[i].pool + 1);
    }
    AUTO_FREE struct front *fronts = mem_array(pools + 1, sizeof *fronts);
    double highest = -INFINITY;
    for (struct reorder_item *item = items; item < items + count; item++) {
        highest = item->is_kept ? MAX(highest, item->load) : highest;
        add_to_front(&fronts[item->pool], item, highest);
        add_to_front(&fronts[pools], item, highest);
    }
    bool has_moved = false;
    for (const struct front *front = fronts; front <= fronts + pools; front++) {
        const struct reorder_item *next = next_bound(front);
        if (next != NULL && front->best->is_kept && next->load > front->best->load + tolerance) {
            front->best->is_kept = false;
            has_moved = true;
        }
    }
    return has_moved;
}

void reorder_choose(struct reorder_item *items, size_t count, struct tolerance tolerance)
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
    while (mend_fronts(items, count, tolerance.first)) {
        /* Moving one item can change where another pool's will land. */
    }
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
