/* gzip, through zlib. */
#ifndef BASE_GZIP_H
#define BASE_GZIP_H

#include "base/buf.h"

enum gzip_result {
    GZIP_OK,
    GZIP_MALFORMED,
    GZIP_TOO_LARGE,
};

/*
 * Inflates `bytes` into the empty `out`, which the caller frees whatever the result. It stops as
 * soon as there are more than `limit` bytes, so time and memory depend on the limit alone.
 */
MUST_CHECK enum gzip_result gzip_inflate(struct buf *out, struct slice bytes, size_t limit);
/* Fills the empty `out`, favouring speed over size. `bytes` must be under 4 GiB. */
void gzip_deflate(struct buf *out, struct slice bytes);

#endif
