#include "fleet/nearest.h"

#include <ctype.h>

#include "base/mem.h"
#include "base/text.h"

/* Levenshtein's distance, one row of the table at a time. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t len = strlen(b);
    AUTO_FREE size_t *row = mem_array(len + 1, sizeof *row);
    for (size_t j = 0; j <= len; j++) {
        row[j] = j;
    }
    for (; *a != '\0'; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= len; j++) {
            bool differs = tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]);
            size_t replaced = diagonal + differs;
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[len];
}

const char *nearest_name(const struct map *names, const char *typed)
{
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    MAP_EACH (name, names) {
        size_t distance = edit_distance(typed, name.key);
        if (distance < least || (distance == least && text_compare(name.key, nearest) < 0)) {
            nearest = name.key;
            least = distance;
        }
    }
    return nearest;
}
