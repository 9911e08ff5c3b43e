#include "http/shared.h"

#include "base/mem.h"
#include "http/internal.h"

struct http_shared {
    _Atomic size_t references;
    _Atomic bool is_retired;
    struct buf bytes;
};

struct http_shared *http_shared_new(struct buf *bytes)
{
    struct http_shared *shared = mem_alloc(sizeof *shared);
    shared->references = 1;
    shared->bytes = *bytes;
    *bytes = (struct buf){0};
    return shared;
}

struct slice http_shared_bytes(const struct http_shared *shared)
{
    return shared != NULL ? buf_slice(&shared->bytes) : (struct slice){0};
}

struct http_shared *http_shared_hold(struct http_shared *shared)
{
    if (shared != NULL) {
        shared->references++;
    }
    return shared;
}

void http_shared_release(struct http_shared *shared)
{
    if (shared != NULL && --shared->references == 0) {
        buf_free(&shared->bytes);
        free(shared);
    }
}

void http_shared_retire(struct http_shared *shared)
{
    if (shared != NULL) {
        shared->is_retired = true;
        http_shared_release(shared);
    }
}

size_t http_shared_held(const struct http_shared *shared)
{
    return shared != NULL && shared->is_retired ? shared->bytes.len / shared->references : 0;
}
