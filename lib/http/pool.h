/*
 * nghttp2's allocator. It keeps freed small blocks for the next request, of which nghttp2 takes a
 * dozen, and counts what each session holds. A pool belongs to one thread. Zeroed is ready.
 */
#ifndef HTTP_POOL_H
#define HTTP_POOL_H

#include <nghttp2/nghttp2.h>

#define POOL_CLASSES 16

struct pool {
    struct pool_block *spare[POOL_CLASSES];
    size_t spare_bytes;
};

struct pool_account {
    struct pool *pool;
    size_t bytes;
};

/* `account` must outlive whatever is allocated through the result. */
nghttp2_mem pool_allocator(struct pool_account *account);
void pool_free(struct pool *pool);

#endif
