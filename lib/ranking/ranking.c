#include "ranking/ranking.h"

#include <math.h>

const struct ranking_row *ranking_find(const struct ranking_rows *rows, const char *cluster)
{
    for (size_t i = 0; i < rows->count; i++) {
        if (strcmp(rows->items[i].name, cluster) == 0) {
            return &rows->items[i];
        }
    }
    return NULL;
}

const struct ranking_row *ranking_find_absurd(const struct ranking *ranking)
{
    for (size_t i = 0; i < ranking->ranked.count; i++) {
        if (fabs(ranking->ranked.items[i].score) > RANKING_ABSURD_SCORE) {
            return &ranking->ranked.items[i];
        }
    }
    return NULL;
}

static size_t text_size(const char *text)
{
    return text != NULL ? strlen(text) + 1 : 0;
}

static size_t arrays_size(const struct ranking_rows *rows)
{
    size_t size = rows->count * sizeof *rows->items;
    for (size_t i = 0; i < rows->count; i++) {
        size += rows->items[i].part_count * sizeof(struct ranking_part);
    }
    return size;
}

static size_t texts_size(const struct ranking_rows *rows)
{
    size_t size = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const struct ranking_row *row = &rows->items[i];
        size += text_size(row->name) + text_size(row->handle_name) +
                text_size(row->handle_namespace) + text_size(row->reason);
        for (size_t j = 0; j < row->part_count; j++) {
            size += text_size(row->parts[j].name);
        }
    }
    return size;
}

size_t ranking_size(const struct ranking *ranking)
{
    return arrays_size(&ranking->ranked) + arrays_size(&ranking->excluded) +
           texts_size(&ranking->ranked) + texts_size(&ranking->excluded) +
           text_size(ranking->strategy) + text_size(ranking->generated_at);
}

/* Copies to `*room`, and moves that past the copy. */
static void *append(char **room, const void *data, size_t size)
{
    if (size == 0) {
        return NULL;
    }
    *room += size;
    return memcpy(*room - size, data, size);
}

static void copy_text(char **room, const char **text)
{
    *text = append(room, *text, text_size(*text));
}

static void copy_rows(struct ranking_rows *rows, char **arrays, char **texts)
{
    rows->items = append(arrays, rows->items, rows->count * sizeof *rows->items);
    for (size_t i = 0; i < rows->count; i++) {
        struct ranking_row *row = &rows->items[i];
        copy_text(texts, &row->name);
        copy_text(texts, &row->handle_name);
        copy_text(texts, &row->handle_namespace);
        copy_text(texts, &row->reason);
        row->parts = append(arrays, row->parts, row->part_count * sizeof *row->parts);
        for (size_t j = 0; j < row->part_count; j++) {
            copy_text(texts, &row->parts[j].name);
        }
    }
}

struct ranking ranking_copy(const struct ranking *ranking, void *room)
{
    /* The arrays come first, where they stay aligned. */
    char *arrays = room;
    char *texts = arrays + arrays_size(&ranking->ranked) + arrays_size(&ranking->excluded);
    struct ranking copy = *ranking;
    copy_rows(&copy.ranked, &arrays, &texts);
    copy_rows(&copy.excluded, &arrays, &texts);
    copy_text(&texts, &copy.strategy);
    copy_text(&texts, &copy.generated_at);
    return copy;
}
