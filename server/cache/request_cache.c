#include "cache/request_cache.h"

#include "base/hash.h"

/* A body may sit in any of this many slots, so that a few bodies that collide all stay. */
#define WAYS 4

static size_t way(uint64_t hash, size_t index)
{
    return (hash + index) % REQUEST_CACHE_SLOTS;
}

static bool matches(const struct request_cache_slot *slot, uint64_t hash, struct slice body)
{
    return slot->answer != NULL && slot->hash == hash &&
           slice_equal(body, (struct slice){slot->body, slot->len});
}

const struct request_cache_slot *request_cache_get(const struct request_cache *request_cache,
                                                   struct slice body)
{
    uint64_t hash = hash_bytes(body.data, body.len);
    for (size_t i = 0; i < WAYS; i++) {
        if (matches(&request_cache->slots[way(hash, i)], hash, body)) {
            return &request_cache->slots[way(hash, i)];
        }
    }
    return NULL;
}

static void clear(struct request_cache *request_cache, struct request_cache_slot *slot)
{
    if (slot->answer != NULL) {
        request_cache->bytes -= slot->len + slot->answer->size;
        answer_release(slot->answer);
        free(slot->body);
        *slot = (struct request_cache_slot){0};
    }
}

static nanos last_used(const struct request_cache_slot *slot)
{
    return slot->answer != NULL ? slot->answer->used_at : INT64_MIN;
}

/* The body's own slot, else a free one, else the one that has gone unused for longest. */
static struct request_cache_slot *choose_slot(struct request_cache *request_cache, uint64_t hash,
                                              struct slice body)
{
    struct request_cache_slot *chosen = &request_cache->slots[way(hash, 0)];
    for (size_t i = 0; i < WAYS; i++) {
        struct request_cache_slot *slot = &request_cache->slots[way(hash, i)];
        if (matches(slot, hash, body)) {
            return slot;
        }
        if (last_used(slot) < last_used(chosen)) {
            chosen = slot;
        }
    }
    return chosen;
}

void request_cache_put(struct request_cache *request_cache, struct slice body,
                       struct answer *answer, nanos max_age)
{
    size_t cost = body.len + answer->size;
    if (cost > request_cache->limit / 4) {
        return;
    }
    uint64_t hash = hash_bytes(body.data, body.len);
    struct request_cache_slot *slot = choose_slot(request_cache, hash, body);
    clear(request_cache, slot);
    while (request_cache->bytes + cost > request_cache->limit) {
        clear(request_cache, &request_cache->slots[request_cache->hand]);
        request_cache->hand = (request_cache->hand + 1) % REQUEST_CACHE_SLOTS;
    }
    *slot = (struct request_cache_slot){answer_hold(answer), max_age, hash,
                                        mem_copy(body.data, body.len), body.len};
    request_cache->bytes += cost;
}

void request_cache_free(struct request_cache *request_cache)
{
    for (size_t i = 0; i < REQUEST_CACHE_SLOTS; i++) {
        clear(request_cache, &request_cache->slots[i]);
    }
}
