/*
 * A table from text to pointers for the length of one call. Unlike a map, it knows its size and
 * borrows its keys, so it allocates once instead of once for each pod.
 */
#ifndef DISRUPTION_TEXT_INDEX_H
#define DISRUPTION_TEXT_INDEX_H

#include "base/arena.h"
#include "base/hash.h"

/* A text that is hashed once, and compared without being read unless the hashes agree. */
struct text_key {
    const char *text;
    uint64_t hash;
};

#define TEXT_KEY(text) ((struct text_key){(text), hash_bytes((text), strlen(text))})
#define TEXT_KEY_EQUAL(a, b) ((a).hash == (b).hash && strcmp((a).text, (b).text) == 0)

struct text_index {
    struct text_slot {
        struct text_key key; /* its text is NULL while the slot is free */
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
static inline struct text_slot *text_index_find(const struct text_index *index, struct text_key key)
{
    size_t at = key.hash % index->size;
    while (index->slots[at].key.text != NULL && !TEXT_KEY_EQUAL(index->slots[at].key, key)) {
        at = at + 1 < index->size ? at + 1 : 0;
    }
    return &index->slots[at];
}

#endif
