/*
 * A table from text to pointers for the length of one call. Unlike a map, it knows its size and
 * borrows its keys, so it allocates once instead of once for each pod.
 */
#ifndef DISRUPTION_TEXT_INDEX_H
#define DISRUPTION_TEXT_INDEX_H

#include "base/arena.h"
#include "base/hash.h"

struct text_index {
    struct text_slot {
        const char *key; /* NULL while it is free */
        void *value;
    } * slots;
    size_t size;
};

static inline struct text_index text_index_new(struct arena *arena, size_t most_keys)
{
    size_t size = 2 * most_keys + 1;
    return (struct text_index){arena_array(arena, size, sizeof(struct text_slot)), size};
}

/* The slot that has `key`, or else the free one where it belongs. */
static inline struct text_slot *text_index_find(const struct text_index *index, const char *key)
{
    size_t at = hash_bytes(key, strlen(key)) % index->size;
    while (index->slots[at].key != NULL && strcmp(index->slots[at].key, key) != 0) {
        at = at + 1 < index->size ? at + 1 : 0;
    }
    return &index->slots[at];
}

#endif
