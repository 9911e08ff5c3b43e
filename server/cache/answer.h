/*
 * One set's ranking, encoded once in both forms. Its contents never change, so any thread that
 * holds a reference may read it with no lock.
 */
#ifndef CACHE_ANSWER_H
#define CACHE_ANSWER_H

#include <stdatomic.h>

#include "base/clock.h"
#include "cache/drain.h"
#include "ranking/ranking.h"

struct answer {
    struct slice key;
    struct slice json;   /* for callers */
    struct slice proto;  /* an EvaluateResponse without `cache` */
    struct slice source; /* as the scheduler gave it; `json`, unless a cluster is drained */
    nanos fetched;       /* by clock_now() */
    nanos fetched_wall;
    uint64_t verdict; /* the same for two answers with the same scores and eligibility */
    size_t size;      /* of its one allocation */

    _Atomic size_t references;
    /* The cache's own notes, which a hit reads and writes without the cache's lock. */
    _Atomic uint64_t current_in; /* the epoch in which it is the answer for its key, or 0 */
    _Atomic nanos used_at;

    char bytes[];
};

struct answer_source {
    struct slice key;
    struct slice json;             /* a valid answer */
    const struct ranking *ranking; /* what `json` says; NULL if it is not at hand */
    nanos fetched, fetched_wall;
};

/* Each of these gives the caller one reference. */
NEVER_NULL struct answer *answer_new(const struct answer_source *source, const struct drain *drain);
/* The same answer as it looks under another drain; `answer` itself if that makes no difference. */
NEVER_NULL struct answer *answer_under(struct answer *answer, const struct drain *drain);
NEVER_NULL struct answer *answer_hold(struct answer *answer);
void answer_release(struct answer *answer); /* NULL is fine */

/* Never negative, though `now` may have been read before the answer came. */
static inline nanos answer_age(const struct answer *answer, nanos now)
{
    return MAX(now - answer->fetched, 0);
}

/* The ranking that callers see. It lives wholly in `arena`. */
struct ranking answer_ranking(const struct answer *answer, struct arena *arena);

#endif
