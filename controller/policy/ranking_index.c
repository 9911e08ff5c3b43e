#include "policy/ranking_index.h"

#include "base/mem.h"
#include "base/text.h"

static int compare_names(const void *a, const void *b)
{
    return text_compare(((const struct indexed_row *)a)->row->name,
                        ((const struct indexed_row *)b)->row->name);
}

static bool agrees(const struct indexed_row *entry, const struct indexed_row *first)
{
    if (entry->excluded || first->excluded) {
        return entry->excluded == first->excluded;
    }
    const struct ranking_row *row = entry->row;
    return row->has_score && ranking_score_is_sane(row->score) && row->score == first->row->score;
}

struct ranking_index ranking_index_of(const struct ranking *ranking, struct arena *arena)
{
    size_t count = 0;
    struct indexed_row *items =
        arena_array(arena, ranking->ranked.count + ranking->excluded.count, sizeof *items);
    for (size_t i = 0; i < ranking->ranked.count; i++) {
        items[count++] = (struct indexed_row){.row = &ranking->ranked.items[i]};
    }
    for (size_t i = 0; i < ranking->excluded.count; i++) {
        items[count++] = (struct indexed_row){.row = &ranking->excluded.items[i], .excluded = true};
    }
    mem_sort(items, count, sizeof *items, compare_names);

    struct ranking_index index = {.items = items};
    for (size_t next = 0; next < count;) {
        struct indexed_row first = items[next];
        bool sound = true;
        for (; next < count && compare_names(&items[next], &first) == 0; next++) {
            sound = sound && agrees(&items[next], &first);
        }
        if (sound) {
            items[index.count++] = first;
        }
    }
    return index;
}

const struct indexed_row *ranking_index_find(const struct ranking_index *index, const char *cluster)
{
    if (index->count == 0) {
        return NULL;
    }
    struct indexed_row key = {.row = &(struct ranking_row){.name = cluster}};
    return bsearch(&key, index->items, index->count, sizeof key, compare_names);
}
