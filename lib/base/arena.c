#include "base/arena.h"

#include <stdalign.h>

#include "base/buf.h"
#include "base/mem.h"

/* Blocks start small, since many arenas hold one small object, and double up to a limit. */
#define BLOCK_MIN ((size_t)256)
#define BLOCK_MAX (64 * KIB)
/* Anything larger gets a block of just its size, or up to half of each block could go unused. */
#define SHARED_MAX (BLOCK_MAX / 8)

struct arena_block {
    struct arena_block *next;
    size_t used, capacity;
    alignas(max_align_t) char bytes[];
};

/* NULL if memory has run out. */
static void *take(struct arena *arena, size_t size, size_t alignment)
{
    if (size > SIZE_MAX / 2) {
        return NULL;
    }
    struct arena_block *block = arena->blocks;
    size_t start = block != NULL ? (block->used + alignment - 1) & ~(alignment - 1) : 0;
    if (block == NULL || start + size > block->capacity) {
        bool alone = size > SHARED_MAX;
        size_t capacity = alone ? size : MAX(size, MIN(MAX(arena->size, BLOCK_MIN), BLOCK_MAX));
        /* The first block is the one that is being filled. */
        struct arena_block **place = alone && block != NULL ? &block->next : &arena->blocks;
        block = calloc(1, sizeof *block + capacity);
        if (block == NULL) {
            return NULL;
        }
        block->capacity = capacity;
        block->next = *place;
        *place = block;
        arena->size += sizeof *block + capacity;
        start = 0;
    }
    block->used = start + size;
    return block->bytes + start;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    return mem_check(take(arena, size, alignof(max_align_t)));
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total)) {
        mem_exhausted();
    }
    return arena_alloc(arena, total);
}

char *arena_copy(struct arena *arena, struct slice bytes)
{
    char *copy = mem_check(take(arena, bytes.len + 1, 1));
    if (bytes.len > 0) {
        memcpy(copy, bytes.data, bytes.len);
    }
    return copy;
}

char *arena_text(struct arena *arena, const char *text)
{
    return text != NULL ? arena_copy(arena, slice_of(text)) : NULL;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    return arena_copy(arena, buf_slice(&text));
}

void arena_free(struct arena *arena)
{
    /* The arena may itself live in one of its blocks. */
    struct arena_block *block = arena->blocks;
    *arena = (struct arena){0};
    while (block != NULL) {
        struct arena_block *next = block->next;
        free(block);
        block = next;
    }
}

/* Each allocation is a word that holds its size, then whole words of contents. */
void *bounded_arena_array(struct bounded_arena *bounded, size_t count, size_t size)
{
    const size_t word = sizeof(uint64_t);
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bounded->room < 2 * word ||
        bytes > bounded->room - 2 * word) {
        bounded->over_limit = true;
        return NULL;
    }
    size_t cost = word + (bytes + word - 1) / word * word;
    uint64_t *start = take(&bounded->arena, cost, word);
    if (start == NULL) {
        bounded->out_of_memory = true;
        return NULL;
    }
    bounded->room -= cost;
    start[0] = bytes;
    return start + 1;
}

size_t bounded_arena_size_of(const void *allocation)
{
    return (size_t)((const uint64_t *)allocation)[-1];
}
