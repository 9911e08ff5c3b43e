#include "base/gzip.h"

#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/mem.h"

#define GZIP_WINDOW_BITS (16 + MAX_WBITS) /* 16 asks for the gzip wrapper */
#define MEMORY_LEVEL 8                    /* zlib's default */
#define STEP (16 * KIB)

enum gzip_result gzip_inflate(struct buf *out, struct slice bytes, size_t limit)
{
    if (bytes.len > UINT_MAX) {
        return GZIP_TOO_LARGE;
    }
    z_stream stream = {.next_in = (const Bytef *)bytes.data, .avail_in = (uInt)bytes.len};
    int status = inflateInit2(&stream, GZIP_WINDOW_BITS);
    while (status == Z_OK && out->len <= limit) {
        size_t room = MIN(limit - out->len, STEP) + 1;
        stream.next_out = (Bytef *)buf_reserve(out, room);
        stream.avail_out = (uInt)room;
        status = inflate(&stream, Z_NO_FLUSH);
        out->len += room - stream.avail_out;
        if (status == Z_STREAM_END && stream.avail_in > 0) {
            status = inflateReset(&stream); /* gzip data may have several members */
        }
    }
    inflateEnd(&stream);
    if (status == Z_MEM_ERROR) {
        mem_exhausted();
    }
    if (out->len > limit) {
        return GZIP_TOO_LARGE;
    }
    return status == Z_STREAM_END ? GZIP_OK : GZIP_MALFORMED;
}

void gzip_deflate(struct buf *out, struct slice bytes)
{
    z_stream stream = {.next_in = (const Bytef *)bytes.data, .avail_in = (uInt)bytes.len};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        mem_exhausted();
    }
    for (int status = Z_OK; status == Z_OK; out->len += STEP - stream.avail_out) {
        stream.next_out = (Bytef *)buf_reserve(out, STEP);
        stream.avail_out = STEP;
        status = deflate(&stream, Z_FINISH);
    }
    deflateEnd(&stream);
}
