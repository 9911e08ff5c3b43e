#include "base/mem.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void mem_exhausted(void)
{
    fputs("out of memory\n", stderr);
    abort();
}

void *mem_check(void *allocated)
{
    if (allocated == NULL) {
        mem_exhausted();
    }
    return allocated;
}

void *mem_alloc(size_t size)
{
    return mem_array(1, size);
}

void *mem_array(size_t count, size_t size)
{
    return mem_check(calloc(MAX(count, 1), MAX(size, 1)));
}

void *mem_resize(void *old, size_t count, size_t size)
{
    return mem_check(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

char *mem_copy(const void *data, size_t size)
{
    char *copy = mem_check(malloc(size + 1));
    if (size > 0) {
        memcpy(copy, data, size);
    }
    copy[size] = '\0';
    return copy;
}

char *mem_text(const char *text)
{
    return text != NULL ? mem_copy(text, strlen(text)) : NULL;
}

char *mem_format(const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int len = vasprintf(&text, format, args);
    va_end(args);
    return mem_check(len < 0 ? NULL : text);
}

void *mem_grow(void *items, size_t count, size_t *capacity, size_t size)
{
    if (count >= *capacity) {
        *capacity = MAX(count * 2, 4);
        items = mem_resize(items, *capacity, size);
    }
    memset((char *)items + count * size, 0, size);
    return items;
}

void mem_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1) {
        qsort(items, count, size, compare);
    }
}

void mem_free_pointer(void *pointer_to_pointer)
{
    void *pointer;
    memcpy(&pointer, pointer_to_pointer, sizeof pointer);
    free(pointer);
}
