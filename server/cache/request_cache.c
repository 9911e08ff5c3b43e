#include "cache/request_cache.h"

#include "base/mem.h"

/* The entry, the table's node and bucket, and malloc's headers. */
#define BOOKKEEPING_BYTES 160

static size_t cost_of(size_t body_len, const struct answer *answer)
{
    return body_len + answer->size + BOOKKEEPING_BYTES;
}

const struct cached_request *request_cache_get(const struct request_cache *request_cache,
                                               struct slice body)
{
    return map_get(&request_cache->by_body, body);
}

static void forget(struct request_cache *request_cache, struct slice body)
{
    struct cached_request *request = map_remove(&request_cache->by_body, body);
    if (request != NULL) {
        request_cache->bytes -= cost_of(request->body_len, request->answer);
        answer_release(request->answer);
        free(request);
    }
}

static void shrink_to(struct request_cache *request_cache, size_t bytes)
{
    MAP_EACH (oldest, &request_cache->by_body) {
        if (request_cache->bytes <= bytes) {
            break;
        }
        const struct cached_request *request = oldest.value;
        forget(request_cache, (struct slice){oldest.key, request->body_len});
    }
}

void request_cache_put(struct request_cache *request_cache, struct slice body,
                       struct answer *answer, nanos max_age)
{
    size_t cost = cost_of(body.len, answer);
    if (cost > request_cache->limit / 4) {
        return;
    }
    forget(request_cache, body);
    shrink_to(request_cache, request_cache->limit - cost);
    struct cached_request *request = mem_alloc(sizeof *request);
    *request = (struct cached_request){answer_hold(answer), max_age, body.len};
    map_put(&request_cache->by_body, body, request);
    request_cache->bytes += cost;
}

void request_cache_free(struct request_cache *request_cache)
{
    shrink_to(request_cache, 0);
}
