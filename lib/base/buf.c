#include "base/buf.h"

#include <stdio.h>

#include "base/mem.h"
#include "base/number.h"

#define CAPACITY_MIN ((size_t)64)

void buf_grow(struct buf *buf, size_t more)
{
    if (more > SIZE_MAX / 4 - buf->len) {
        mem_exhausted();
    }
    buf->capacity = MAX(buf->len + more + 1, MAX(buf->capacity * 2, CAPACITY_MIN));
    buf->data = mem_resize(buf->data, buf->capacity, 1);
}

void buf_add_uint(struct buf *buf, uint64_t value)
{
    struct number_text room;
    buf_add_slice(buf, number_format_uint(&room, value));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buf_vprintf(buf, format, args);
    va_end(args);
}

void buf_vprintf(struct buf *buf, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    char *end = buf_reserve(buf, 0);
    size_t room = buf->capacity - buf->len;
    int wanted = vsnprintf(end, room, format, args);
    size_t len = wanted > 0 ? (size_t)wanted : 0;
    if (len >= room) {
        vsnprintf(buf_reserve(buf, len), len + 1, format, again);
    }
    va_end(again);
    buf->len += len;
}

const char *buf_text(struct buf *buf)
{
    *buf_reserve(buf, 0) = '\0';
    return buf->data;
}

char *buf_release(struct buf *buf)
{
    *buf_reserve(buf, 0) = '\0';
    char *text = buf->data;
    *buf = (struct buf){0};
    return text;
}

void buf_consume(struct buf *buf, size_t count)
{
    struct slice rest = buf_slice(buf);
    slice_take(&rest, count);
    if (count > 0 && rest.len > 0) {
        memmove(buf->data, rest.data, rest.len);
    }
    buf->len = rest.len;
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}

void buf_wipe(struct buf *buf)
{
    if (buf->data != NULL) {
        explicit_bzero(buf->data, buf->capacity);
    }
    buf_free(buf);
}
