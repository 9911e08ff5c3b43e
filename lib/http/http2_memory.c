#include "http/http2_memory.h"

#include <stdalign.h>
#include <string.h>

#include "base/mem.h"

#define CLASS_STEP 32
#define SPARE_BYTES_MAX (512 * KIB)

struct http2_pool_block {
    size_t size; /* of `bytes` */
    struct http2_pool_block *next;
    alignas(max_align_t) char bytes[];
};

static void *take(size_t size, void *context)
{
    struct http2_pool_account *account = context;
    struct http2_pool *pool = account->pool;
    size_t class = size / CLASS_STEP;
    struct http2_pool_block *block = class < HTTP2_POOL_CLASSES ? pool->spare[class] : NULL;
    if (block != NULL) {
        pool->spare[class] = block->next;
        pool->spare_bytes -= block->size;
    } else {
        if (size > SIZE_MAX / 2) {
            mem_exhausted();
        }
        size = class * CLASS_STEP + CLASS_STEP - 1;
        /* Not zeroed: most of a session's frame buffer is never touched, and so not resident. */
        block = mem_check(malloc(sizeof *block + size));
        block->size = size;
    }
    account->bytes += block->size;
    return block->bytes;
}

static void release_block(void *bytes, void *context)
{
    if (bytes == NULL) {
        return;
    }
    struct http2_pool_account *account = context;
    struct http2_pool *pool = account->pool;
    struct http2_pool_block *block = CONTAINER_OF(bytes, struct http2_pool_block, bytes);
    size_t class = block->size / CLASS_STEP;
    account->bytes -= block->size;
    if (class >= HTTP2_POOL_CLASSES || pool->spare_bytes >= SPARE_BYTES_MAX) {
        free(block);
        return;
    }
    block->next = pool->spare[class];
    pool->spare[class] = block;
    pool->spare_bytes += block->size;
}

static void *take_zeroed(size_t count, size_t size, void *context)
{
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total)) {
        mem_exhausted();
    }
    return memset(take(total, context), 0, total);
}

static void *resize(void *old, size_t size, void *context)
{
    void *bytes = take(size, context);
    if (old != NULL) {
        memcpy(bytes, old, MIN(size, CONTAINER_OF(old, struct http2_pool_block, bytes)->size));
        release_block(old, context);
    }
    return bytes;
}

nghttp2_mem http2_pool_allocator(struct http2_pool_account *account)
{
    return (nghttp2_mem){account, take, release_block, take_zeroed, resize};
}

void http2_pool_free(struct http2_pool *pool)
{
    for (size_t i = 0; i < HTTP2_POOL_CLASSES; i++) {
        while (pool->spare[i] != NULL) {
            struct http2_pool_block *block = pool->spare[i];
            pool->spare[i] = block->next;
            free(block);
        }
    }
    pool->spare_bytes = 0;
}
