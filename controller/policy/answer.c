#include "policy/answer.h"

#include <math.h>

#include "base/mem.h"
#include "base/text.h"

static int compare_verdicts(const void *a, const void *b)
{
    return text_compare(((const struct verdict *)a)->row->name,
                        ((const struct verdict *)b)->row->name);
}

static bool agrees(const struct verdict *verdict, const struct verdict *first)
{
    if (verdict->excluded || first->excluded) {
        return verdict->excluded == first->excluded;
    }
    const struct ranking_row *row = verdict->row;
    return row->has_score && isfinite(row->score) && row->score == first->row->score;
}

struct answer answer_of(const struct ranking *ranking, struct arena *arena)
{
    size_t count = 0;
    struct verdict *items =
        arena_array(arena, ranking->ranked.count + ranking->excluded.count, sizeof *items);
    for (size_t i = 0; i < ranking->ranked.count; i++) {
        items[count++] = (struct verdict){.row = &ranking->ranked.items[i]};
    }
    for (size_t i = 0; i < ranking->excluded.count; i++) {
        items[count++] = (struct verdict){.row = &ranking->excluded.items[i], .excluded = true};
    }
    mem_sort(items, count, sizeof *items, compare_verdicts);

    struct answer answer = {.items = items};
    for (size_t next = 0; next < count;) {
        struct verdict first = items[next];
        bool sound = true;
        for (; next < count && compare_verdicts(&items[next], &first) == 0; next++) {
            sound = sound && agrees(&items[next], &first);
        }
        if (sound) {
            items[answer.count++] = first;
        }
    }
    return answer;
}

const struct verdict *answer_find(const struct answer *answer, const char *cluster)
{
    if (answer->count == 0) {
        return NULL;
    }
    struct verdict key = {.row = &(struct ranking_row){.name = cluster}};
    return bsearch(&key, answer->items, answer->count, sizeof key, compare_verdicts);
}
