#include "bounded_arena.h"

#include <stdint.h>
#include <stdlib.h>

enum {
    BLOCK_WORDS = 1024
};

/* Each allocation is a word that holds its size, then whole words of contents. */
struct arena_chunk {
    struct arena_chunk *next;
    size_t used, capacity;
    uint64_t words[];
};

static struct arena_chunk *block_with_room(struct bounded_arena *arena, size_t words)
{
    struct arena_chunk *current = arena->blocks;
    if (current != NULL && current->capacity - current->used >= words) {
        return current;
    }
    /* A large one gets a block to itself, behind the current one, so that little is wasted. */
    bool large = words > BLOCK_WORDS / 8;
    size_t capacity = large ? words : BLOCK_WORDS;
    struct arena_chunk *block = calloc(1, sizeof *block + capacity * sizeof(uint64_t));
    if (block == NULL) {
        return NULL;
    }
    struct arena_chunk **place = large && current != NULL ? &current->next : &arena->blocks;
    block->capacity = capacity;
    block->next = *place;
    *place = block;
    return block;
}

void *bounded_arena_array(struct bounded_arena *arena, size_t count, size_t size)
{
    const size_t overhead = 2 * sizeof(uint64_t);
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || arena->room < overhead ||
        bytes > arena->room - overhead) {
        arena->over_limit = true;
        return NULL;
    }
    size_t words = 1 + (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    struct arena_chunk *block = block_with_room(arena, words);
    if (block == NULL) {
        arena->out_of_memory = true;
        return NULL;
    }
    uint64_t *start = block->words + block->used;
    block->used += words;
    arena->room -= words * sizeof(uint64_t);
    start[0] = bytes;
    return start + 1;
}

size_t bounded_arena_size_of(const void *allocation)
{
    return (size_t)((const uint64_t *)allocation)[-1];
}

void bounded_arena_free(struct bounded_arena *arena)
{
    while (arena->blocks != NULL) {
        struct arena_chunk *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}
