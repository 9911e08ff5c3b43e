/* A growing run of bytes that owns its memory. A zeroed buf is empty and ready. */
#ifndef BASE_BUF_H
#define BASE_BUF_H

#include <stdarg.h>
#include <stdint.h>

#include "base/macros.h"
#include "base/slice.h"

struct buf {
    char *data;
    size_t len;
    size_t capacity;
};

void buf_grow(struct buf *buf, size_t more);

/* Makes room for `more` bytes and returns where they go. The caller then adds to `len`. */
static inline char *buf_reserve(struct buf *buf, size_t more)
{
    /* One byte is always spare, for the NUL of buf_text. */
    if (buf->capacity - buf->len <= more) {
        buf_grow(buf, more);
    }
    return buf->data + buf->len;
}

static inline void buf_add(struct buf *buf, const void *data, size_t len)
{
    if (len > 0) {
        memcpy(buf_reserve(buf, len), data, len);
        buf->len += len;
    }
}

static inline void buf_add_slice(struct buf *buf, struct slice slice)
{
    buf_add(buf, slice.data, slice.len);
}

static inline void buf_add_text(struct buf *buf, const char *text)
{
    buf_add_slice(buf, slice_of(text));
}

static inline void buf_add_char(struct buf *buf, char byte)
{
    buf_add(buf, &byte, 1);
}

static inline struct slice buf_slice(const struct buf *buf)
{
    return (struct slice){buf->data, buf->len};
}

void buf_add_uint(struct buf *buf, uint64_t value);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list args) PRINTF_LIKE(2, 0);

/* The contents with a NUL after them, valid until the buf changes. */
NEVER_NULL const char *buf_text(struct buf *buf);
/* The same, for the caller to free(). Leaves the buf empty. */
NEVER_NULL char *buf_release(struct buf *buf);
/* Drops up to `count` bytes from the front. */
void buf_consume(struct buf *buf, size_t count);
void buf_free(struct buf *buf); /* leaves it empty and ready */
void buf_wipe(struct buf *buf); /* buf_free, for one that held a secret */

#define AUTO_BUF CLEANUP(buf_free)

#endif
