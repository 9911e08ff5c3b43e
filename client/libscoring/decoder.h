/* The steps that all RPCs share in turning an unpacked message into a scoring_result. */
#ifndef LIBSCORING_DECODER_H
#define LIBSCORING_DECODER_H

#include <scoring/v1/scoring.pb-c.h>

#include "bounded_arena.h"
#include "failure.h"

/* A result points into its message. A step that fails sets `error`, or a flag of the arena. */
struct decoder {
    struct bounded_arena *arena;
    size_t asked; /* the number of sets or pods in the request */
    struct scoring_error *error;
};

#define MALFORMED(decoder, what)                                                                   \
    FAILURE((decoder)->error, SCORING_CAUSE_ANSWER, "malformed answer: %s", what)

typedef bool item_decoder(const struct decoder *decoder, const void *message, void *item);

/* Results hold arrays of pointers, so that what they point to can gain fields. NULL on failure. */
const void *decode_each(const struct decoder *decoder, const void *messages, size_t count,
                        size_t item_size, item_decoder *decode);
/* Fills the array `to` and its `count` from the repeated `field` of `message`. */
#define DECODE_EACH(decoder, message, field, to, count, decode)                                    \
    ((count) = (message)->n_##field,                                                               \
     ((to) = decode_each((decoder), (message)->field, (count), sizeof **(to), (decode))) != NULL)

/* The same for one message. */
const void *decode_one(const struct decoder *decoder, const void *message, size_t item_size,
                       item_decoder *decode);
#define DECODE_ONE(decoder, message, to, decode)                                                   \
    (((to) = decode_one((decoder), (message), sizeof *(to), (decode))) != NULL)

/* These leave their outputs alone when the message is NULL. */
MUST_CHECK bool decode_time(const struct decoder *decoder, const char *field,
                            const Google__Protobuf__Timestamp *time, int64_t *ns);
#define DECODE_TIME(decoder, message, field, to)                                                   \
    decode_time((decoder), #field, (message)->field, &(to)->field##_ns)
MUST_CHECK bool decode_cache(const struct decoder *decoder, const Scoring__V1__CacheInfo *cache,
                             enum scoring_cache_state *state, uint32_t *age_seconds,
                             int64_t *fetched_at_ns);
#define DECODE_CACHE(decoder, cache, to)                                                           \
    decode_cache((decoder), (cache), &(to)->cache_state, &(to)->age_seconds, &(to)->fetched_at_ns)

#endif
