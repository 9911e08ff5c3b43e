/* Many allocations with one lifetime. A zeroed arena is empty and ready. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/macros.h"
#include "base/slice.h"

struct arena {
    struct arena_block *blocks;
    size_t size; /* bytes taken from the system */
};

NEVER_NULL void *arena_alloc(struct arena *arena, size_t size); /* zeroed */
NEVER_NULL void *arena_array(struct arena *arena, size_t count, size_t size);
NEVER_NULL char *arena_copy(struct arena *arena, struct slice bytes); /* adds a NUL */
NEVER_NULL char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_text(struct arena *arena, const char *text); /* a copy; NULL for NULL */
void arena_free(struct arena *arena);                    /* leaves it empty and ready */

#define AUTO_ARENA CLEANUP(arena_free)

/* An arena with a limit, which fails and never aborts. Start with `{.room = limit}`. */
struct bounded_arena {
    struct arena arena;
    size_t room; /* bytes that it may still hand out */
    bool over_limit, out_of_memory;
};

/* Zeroed, and aligned for pointers and doubles. NULL on failure, with one of the flags set. */
MUST_CHECK void *bounded_arena_array(struct bounded_arena *bounded, size_t count, size_t size);
/* The bytes that were asked for when bounded_arena_array made `allocation`. */
size_t bounded_arena_size_of(const void *allocation);

#endif
