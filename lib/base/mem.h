/*
 * Allocation for the programs. A failed allocation prints one line and aborts: every input is
 * bounded, so running out means a limit set too low, and a restart loses nothing. libscoring runs
 * in other people's processes, so it must not reach this file, nor buf, nor an unbounded arena.
 */
#ifndef BASE_MEM_H
#define BASE_MEM_H

#include <stdlib.h>

#include "base/macros.h"

/* All of these are released with free(). */
NEVER_NULL void *mem_alloc(size_t size);               /* zeroed */
NEVER_NULL void *mem_array(size_t count, size_t size); /* zeroed */
NEVER_NULL void *mem_resize(void *old, size_t count, size_t size);
NEVER_NULL char *mem_copy(const void *data, size_t size); /* adds a NUL */
NEVER_NULL char *mem_format(const char *format, ...) PRINTF_LIKE(1, 2);
char *mem_text(const char *text); /* a copy; NULL for NULL */

/* Applies the policy to a pointer that another library allocated. */
NEVER_NULL void *mem_check(void *allocated);
_Noreturn void mem_exhausted(void);

/* Returns `items` with room for the element at `count`, which is zeroed. */
NEVER_NULL void *mem_grow(void *items, size_t count, size_t *capacity, size_t size);

/* Appends a zeroed element to a `{T *items; size_t count, capacity;}`, and points to it. */
#define ARRAY_PUSH(array)                                                                          \
    ((array)->items =                                                                              \
         mem_grow((array)->items, (array)->count, &(array)->capacity, sizeof *(array)->items),     \
     &(array)->items[(array)->count++])

/* qsort, which may not be given the NULL of an empty array. */
void mem_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

void mem_free_pointer(void *pointer_to_pointer);
#define AUTO_FREE CLEANUP(mem_free_pointer)

#endif
