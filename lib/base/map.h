/* A table from text to pointers, in the order of insertion. A zeroed map is empty and ready. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/slice.h"

struct map {
    struct map_entry *entries;
};

void *map_get(const struct map *map, struct slice key);
/* Copies the key. Returns the value that it replaced, or NULL. `value` is never NULL. */
void *map_put(struct map *map, struct slice key, void *value);
/* If the key is new, its value is `size` zeroed bytes, for free(). */
NEVER_NULL void *map_get_or_add(struct map *map, struct slice key, size_t size);
/* Returns the value that it removed, or NULL. */
void *map_remove(struct map *map, struct slice key);
size_t map_count(const struct map *map);
/* Empties it, passing each value to `free_value` unless that is NULL. */
void map_free(struct map *map, void (*free_value)(void *));

struct map_cursor {
    const char *key; /* ends with a NUL; valid until its entry is removed */
    void *value;
    struct map_entry *next;
};

/* The entry being visited may be removed; no other may. */
#define MAP_EACH(cursor, map)                                                                      \
    for (struct map_cursor cursor = {.next = (map)->entries}; map_advance(&(cursor));)
bool map_advance(struct map_cursor *cursor);

#endif
