/* Compressed gRPC messages: the limit holds, and it changes nothing for a message within it. */
#include "fuzz.h"

#include "base/gzip.h"

#define SMALL_LIMIT ((size_t)100)
#define LARGE_LIMIT (64 * KIB)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice bytes = {(const char *)data, size};
    AUTO_BUF struct buf small = {0};
    AUTO_BUF struct buf large = {0};
    enum gzip_result with_small = gzip_inflate(&small, bytes, SMALL_LIMIT);
    enum gzip_result with_large = gzip_inflate(&large, bytes, LARGE_LIMIT);
    fuzz_require(small.len <= SMALL_LIMIT + 1 && large.len <= LARGE_LIMIT + 1);
    if (large.len > SMALL_LIMIT) {
        fuzz_require(with_small == GZIP_TOO_LARGE);
    } else {
        fuzz_require(with_small == with_large && slice_equal(buf_slice(&small), buf_slice(&large)));
    }
    return 0;
}
