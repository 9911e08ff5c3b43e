#include "decoder.h"

#include "base/clock.h"

const void *decode_each(const struct decoder *decoder, const void *messages, size_t count,
                        size_t item_size, item_decoder *decode)
{
    const void **pointers = bounded_arena_array(decoder->arena, count, sizeof *pointers);
    char *items = bounded_arena_array(decoder->arena, count, item_size);
    if (pointers == NULL || items == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        void *item = items + i * item_size;
        if (!decode(decoder, ((const void *const *)messages)[i], item)) {
            return NULL;
        }
        pointers[i] = item;
    }
    return pointers;
}

const void *decode_one(const struct decoder *decoder, const void *message, size_t item_size,
                       item_decoder *decode)
{
    void *item = bounded_arena_array(decoder->arena, 1, item_size);
    return item != NULL && decode(decoder, message, item) ? item : NULL;
}

bool decode_time(const struct decoder *decoder, const char *field,
                 const Google__Protobuf__Timestamp *time, int64_t *ns)
{
    if (time != NULL && (__builtin_mul_overflow(time->seconds, SECOND, ns) ||
                         __builtin_add_overflow(*ns, time->nanos, ns))) {
        return FAILURE(decoder->error, SCORING_CAUSE_ANSWER, "malformed answer: %s is out of range",
                       field);
    }
    return true;
}

bool decode_cache(const struct decoder *decoder, const Scoring__V1__CacheInfo *cache,
                  enum scoring_cache_state *state, uint32_t *age_seconds, int64_t *fetched_at_ns)
{
    if (cache == NULL) {
        return true;
    }
    bool known = (unsigned)cache->state <= SCORING_CACHE_STALE;
    *state = known ? (enum scoring_cache_state)cache->state : SCORING_CACHE_UNSPECIFIED;
    *age_seconds = cache->age_seconds;
    return decode_time(decoder, "fetched_at", cache->fetched_at, fetched_at_ns);
}
