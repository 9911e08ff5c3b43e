#include "pool.h"

#include <stdint.h>
#include <stdlib.h>

enum {
    BLOCK_WORDS = 1024
};

/* Each allocation is a word that holds its size, then whole words of contents. */
struct pool_block {
    struct pool_block *next;
    size_t used, capacity;
    uint64_t words[];
};

static struct pool_block *block_with_room(struct pool *pool, size_t words)
{
    struct pool_block *current = pool->blocks;
    if (current != NULL && current->capacity - current->used >= words) {
        return current;
    }
    /* A large one gets a block to itself, behind the current one, so that little is wasted. */
    bool large = words > BLOCK_WORDS / 8;
    size_t capacity = large ? words : BLOCK_WORDS;
    struct pool_block *block = calloc(1, sizeof *block + capacity * sizeof(uint64_t));
    if (block == NULL) {
        return NULL;
    }
    struct pool_block **place = large && current != NULL ? &current->next : &pool->blocks;
    block->capacity = capacity;
    block->next = *place;
    *place = block;
    return block;
}

void *pool_array(struct pool *pool, size_t count, size_t size)
{
    const size_t overhead = 2 * sizeof(uint64_t);
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || pool->room < overhead ||
        bytes > pool->room - overhead) {
        pool->over_limit = true;
        return NULL;
    }
    size_t words = 1 + (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    struct pool_block *block = block_with_room(pool, words);
    if (block == NULL) {
        pool->out_of_memory = true;
        return NULL;
    }
    uint64_t *start = block->words + block->used;
    block->used += words;
    pool->room -= words * sizeof(uint64_t);
    start[0] = bytes;
    return start + 1;
}

size_t pool_size_of(const void *allocation)
{
    return (size_t)((const uint64_t *)allocation)[-1];
}

void pool_free(struct pool *pool)
{
    while (pool->blocks != NULL) {
        struct pool_block *block = pool->blocks;
        pool->blocks = block->next;
        free(block);
    }
}
