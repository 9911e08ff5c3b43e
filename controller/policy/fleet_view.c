#include "policy/fleet_view.h"

#include "base/mem.h"
#include "base/text.h"

void fleet_view_sort(struct fleet_view *view)
{
    mem_sort(view->clusters, view->count, sizeof *view->clusters, text_compare_pointers);
}

const struct cluster_view *fleet_view_find(const struct fleet_view *view, const char *name)
{
    return view->count > 0 ? bsearch(&name, view->clusters, view->count, sizeof *view->clusters,
                                     text_compare_pointers)
                           : NULL;
}

bool fleet_view_is_drained(const struct fleet_view *view, const char *name)
{
    const struct cluster_view *cluster = fleet_view_find(view, name);
    return cluster != NULL && cluster->is_drained;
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

struct ranking fleet_view_rows(const struct fleet_view *view, struct arena *arena)
{
    struct ranking ranking = {
        .ranked.items = arena_array(arena, view->count, sizeof(struct ranking_row)),
        .excluded.items = arena_array(arena, view->count, sizeof(struct ranking_row)),
    };
    for (size_t i = 0; i < view->count; i++) {
        const struct cluster_view *cluster = &view->clusters[i];
        struct ranking_rows *rows = cluster->is_closed ? &ranking.excluded : &ranking.ranked;
        if (is_settled(cluster)) {
            rows->items[rows->count++] = (struct ranking_row){
                .name = cluster->name, .has_score = cluster->has_score, .score = cluster->score};
        }
    }
    return ranking;
}

struct ranking_index fleet_view_ranking(const struct fleet_view *view,
                                        const struct ranking_index *answer, struct arena *arena)
{
    if (answer != NULL && answer->overrides_fleet) {
        return *answer;
    }
    size_t answered = answer != NULL ? answer->count : 0;
    struct ranking ranking = {
        .ranked = fleet_view_rows(view, arena).ranked,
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
    return ranking_index_of(&ranking, arena);
}
