#include "ranking/ranking.h"

const struct ranking_row *ranking_find(const struct ranking_rows *rows, const char *cluster)
{
    for (size_t i = 0; i < rows->count; i++) {
        if (strcmp(rows->items[i].name, cluster) == 0) {
            return &rows->items[i];
        }
    }
    return NULL;
}
