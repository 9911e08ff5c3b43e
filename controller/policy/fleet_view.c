#include "policy/fleet_view.h"

#include <math.h>

#include "base/mem.h"

/* Two clusters that swap places by moving less than this are only jittering. */
#define SWAP_POINTS 2.0

static int compare_clusters(const void *a, const void *b)
{
    return strcmp(((const struct cluster_view *)a)->name, ((const struct cluster_view *)b)->name);
}

void fleet_view_sort(struct fleet_view *view)
{
    mem_sort(view->clusters, view->count, sizeof *view->clusters, compare_clusters);
}

const struct cluster_view *fleet_view_find(const struct fleet_view *view, const char *name)
{
    size_t low = 0;
    for (size_t high = view->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = strcmp(name, view->clusters[middle].name);
        if (order == 0) {
            return &view->clusters[middle];
        }
        low = order > 0 ? middle + 1 : low;
        high = order > 0 ? high : middle;
    }
    return NULL;
}

struct fleet_view fleet_view_with_open(const struct fleet_view *view, const char *name,
                                       struct arena *arena)
{
    struct fleet_view copy = *view;
    copy.clusters = arena_array(arena, view->count, sizeof *copy.clusters);
    for (size_t i = 0; i < view->count; i++) {
        copy.clusters[i] = view->clusters[i];
        copy.clusters[i].is_closed &= strcmp(copy.clusters[i].name, name) != 0;
    }
    return copy;
}

static bool is_settled(const struct cluster_view *cluster)
{
    return cluster != NULL && (cluster->is_closed || cluster->has_score);
}

bool fleet_view_covers(const struct fleet_view *view, struct clusters set)
{
    bool covers = true;
    for (size_t i = 0; covers && i < set.count; i++) {
        covers = is_settled(fleet_view_find(view, set.items[i]));
    }
    return covers;
}

struct ranking_index fleet_view_ranking(const struct fleet_view *view,
                                        const struct ranking_index *answer, struct arena *arena)
{
    size_t answered = answer != NULL ? answer->count : 0;
    struct ranking ranking = {
        .ranked.items = arena_array(arena, view->count, sizeof(struct ranking_row)),
        .excluded.items = arena_array(arena, answered, sizeof(struct ranking_row)),
    };
    for (size_t i = 0; i < answered; i++) {
        const struct indexed_row *entry = &answer->items[i];
        if (is_settled(fleet_view_find(view, entry->row->name))) {
            continue;
        }
        if (!entry->excluded) {
            return *answer;
        }
        ranking.excluded.items[ranking.excluded.count++] = *entry->row;
    }
    for (size_t i = 0; i < view->count; i++) {
        const struct cluster_view *cluster = &view->clusters[i];
        if (cluster->has_score && !cluster->is_closed) {
            ranking.ranked.items[ranking.ranked.count++] =
                (struct ranking_row){.name = cluster->name,
                                     .eligible = true,
                                     .has_score = true,
                                     .score = cluster->score};
        }
    }
    return ranking_index_of(&ranking, arena);
}

static bool same_state(const struct cluster_view *a, const struct cluster_view *b)
{
    return a == NULL || b == NULL ? a == b
                                  : a->is_closed == b->is_closed && a->has_score == b->has_score;
}

bool fleet_view_concerns(const struct fleet_view *before, const struct fleet_view *after,
                         struct clusters set, double points)
{
    double rise = 0;
    double fall = 0;
    const struct cluster_view *best_before = NULL;
    const struct cluster_view *best_after = NULL;
    for (size_t i = 0; i < set.count; i++) {
        const struct cluster_view *was = fleet_view_find(before, set.items[i]);
        const struct cluster_view *is = fleet_view_find(after, set.items[i]);
        if (!same_state(was, is)) {
            return true;
        }
        if (was == NULL || !was->has_score) {
            continue;
        }
        rise = fmax(rise, is->score - was->score);
        fall = fmax(fall, was->score - is->score);
        best_before = best_before == NULL || was->score > best_before->score ? was : best_before;
        best_after = best_after == NULL || is->score > best_after->score ? is : best_after;
    }
    if (best_before == NULL || best_after == NULL || rise + fall == 0) {
        return false;
    }
    /* A scheduler may stretch a set's scores, so that a new best moves them all a long way. */
    bool has_new_best = strcmp(best_before->name, best_after->name) != 0;
    return rise + fall >= (has_new_best ? fmin(points, SWAP_POINTS) : points);
}
