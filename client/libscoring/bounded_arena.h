/* Many allocations with one lifetime and a limit. Unlike base/arena.h, it can fail. */
#ifndef LIBSCORING_BOUNDED_ARENA_H
#define LIBSCORING_BOUNDED_ARENA_H

#include <stdbool.h>

#include "base/macros.h"

/* Start with `{.room = limit}`. */
struct bounded_arena {
    size_t room; /* bytes that it may still hand out */
    bool over_limit;
    bool out_of_memory;
    struct arena_chunk *blocks;
};

/* Zeroed, and aligned for pointers and doubles. NULL on failure, with one of the flags set. */
MUST_CHECK void *bounded_arena_array(struct bounded_arena *arena, size_t count, size_t size);
/* The bytes that were asked for when an arena made `allocation`. */
size_t bounded_arena_size_of(const void *allocation);
void bounded_arena_free(struct bounded_arena *arena);

#endif
