/*
 * nghttp2's allocator. It keeps freed small blocks for the next request, of which nghttp2 takes a
 * dozen, and counts what each session holds. A pool belongs to one thread. Zeroed is ready.
 */
#ifndef HTTP_HTTP2_MEMORY_H
#define HTTP_HTTP2_MEMORY_H

#include <nghttp2/nghttp2.h>

#define HTTP2_POOL_CLASSES 16

struct http2_pool {
    struct http2_pool_block *spare[HTTP2_POOL_CLASSES];
    size_t spare_bytes;
};

struct http2_pool_account {
    struct http2_pool *pool;
    size_t bytes;
};

/* `account` must outlive whatever is allocated through the result. */
nghttp2_mem http2_pool_allocator(struct http2_pool_account *account);
void http2_pool_free(struct http2_pool *pool);

#endif
