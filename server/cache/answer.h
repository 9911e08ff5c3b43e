/*
 * One set's ranking: parsed, and encoded once for each protocol. Its contents never change, so any
 * thread that holds a reference may read them with no lock.
 */
#ifndef CACHE_ANSWER_H
#define CACHE_ANSWER_H

#include <stdalign.h>

#include "base/buf.h"
#include "cache/drains.h"

struct answer {
    struct slice key;
    /* What callers get, with the drains applied. */
    struct slice json;
    struct slice proto; /* an EvaluateResponse without `cache` */
    nanos fetched;      /* by clock_now() */
    nanos fetched_wall;
    uint64_t generation; /* cache_generation when it was fetched; 0 if another process did that */

    /* A hit reads and writes these without the cache's lock. */
    _Atomic bool is_cached;          /* it is the cache's answer for its key */
    _Atomic uint64_t drains_version; /* of drains that it is known to obey */
    _Atomic nanos used_at;
    _Atomic size_t references;

    struct ranking ranking;     /* what `json` and `proto` say */
    struct ranking original;    /* what the scheduler said, before any drain */
    struct slice original_json; /* a remote scheduler's text, which may have fields of its own */
    uint64_t digest;            /* equal for two answers with the same scores and eligibility */
    uint64_t drains_digest;
    size_t size; /* of its one allocation */
    alignas(struct ranking_row) char bytes[];
};

struct answer_source {
    struct slice key;
    const struct ranking *ranking;
    struct slice json; /* the text that `ranking` was read from; or empty */
    nanos fetched, fetched_wall;
    uint64_t generation;
};

/* Each of these three gives the caller one reference. */
NEVER_NULL struct answer *answer_new(const struct answer_source *source,
                                     const struct drains *drains);
/* The same answer under other drains; `answer` itself if they make no difference to it. */
NEVER_NULL struct answer *answer_with_drains(struct answer *answer, const struct drains *drains);
NEVER_NULL struct answer *answer_hold(struct answer *answer);
void answer_release(struct answer *answer); /* NULL is fine */

/* Never negative, though `now` may have been read before the answer came. */
static inline nanos answer_age(const struct answer *answer, nanos now)
{
    return MAX(now - answer->fetched, 0);
}

/* Appends the scheduler's answer as JSON, before any drain. */
void answer_write_original(const struct answer *answer, struct buf *out);

#endif
