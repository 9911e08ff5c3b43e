#include "report/lineup.h"

#include "base/buf.h"
#include "base/mem.h"

struct lineup lineup_of(const struct pass_pool *pool, struct arena *arena)
{
    struct resources wanted = pool->pool != NULL ? pool->pool->resources : (struct resources){0};
    struct lineup line = {.places = arena_array(arena, pool->count, sizeof *line.places)};
    for (size_t i = 0; i < pool->count; i++) {
        const struct handle *handle = pool->decisions[i].handle;
        if (line_admits(handle)) {
            line.places[line.count++] = (struct place){
                .entry = line_entry(handle, handle->score, wanted),
                .decision = &pool->decisions[i],
            };
        }
    }
    mem_sort(line.places, line.count, sizeof *line.places, line_compare);
    for (size_t i = 0; i < line.count; i++) {
        struct place *place = &line.places[i];
        place->before = i + 1;
        place->entry = line_entry(place->decision->handle, place->decision->score, wanted);
    }
    mem_sort(line.places, line.count, sizeof *line.places, line_compare);
    return line;
}

struct number_text score_text(struct score score)
{
    return score.present ? number_format(score.value) : (struct number_text){"none"};
}

const char *clusters_text(struct clusters clusters, struct arena *arena)
{
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < clusters.count; i++) {
        buf_printf(&text, "%s%s", i > 0 ? "," : "", clusters.items[i]);
    }
    return clusters.count > 0 ? arena_copy(arena, buf_slice(&text)) : "-";
}
