/* Many allocations with one lifetime and a limit. Unlike base/arena.h, it can fail. */
#ifndef LIBSCORING_POOL_H
#define LIBSCORING_POOL_H

#include <stdbool.h>

#include "base/macros.h"

/* Start with `{.room = limit}`. */
struct pool {
    size_t room; /* bytes that it may still hand out */
    bool over_limit;
    bool out_of_memory;
    struct pool_block *blocks;
};

/* Zeroed, and aligned for pointers and doubles. NULL on failure, with one of the flags set. */
MUST_CHECK void *pool_array(struct pool *pool, size_t count, size_t size);
/* The bytes that were asked for when a pool made `allocation`. */
size_t pool_size_of(const void *allocation);
void pool_free(struct pool *pool);

#endif
