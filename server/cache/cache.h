/*
 * The cache: which answer a caller gets, and when the scheduler is asked.
 *
 * It does no I/O, reads no clock, takes no lock and encodes nothing. Its owner makes the calls that
 * it asks for, called flights, and uses it from one thread at a time unless a function says
 * otherwise.
 *
 * An answer that it gives may predate the current drains. The owner checks with cache_obeys_drains,
 * makes a new one outside its lock, and hands that to cache_replace.
 */
#ifndef CACHE_CACHE_H
#define CACHE_CACHE_H

#include "base/limiter.h"
#include "cache/failure.h"
#include "cache/trace.h"
#include "cache/watch.h"

#define CACHE_FLIGHTS_MAX 4096
#define CACHE_FLIGHT_BYTES_MAX (4 * MIB) /* of their keys */
/* Refreshes of watched sets under way at once. More would only lengthen the queue. */
#define CACHE_REFRESHES_MAX 128

struct cache_settings {
    nanos ttl;
    nanos stale_while_revalidate; /* past the TTL */
    nanos stale_if_error;         /* past the TTL */
    size_t size;
    double rate_limit; /* flights a second for each rate limiter; 0 for no limit */
};

enum cache_state {
    CACHE_MISS,
    CACHE_HIT,
    CACHE_STALE,
    CACHE_STATE_COUNT,
};

NEVER_NULL const char *cache_state_name(enum cache_state state); /* "HIT" */

/* Either an answer, whose reference the receiver owns, or a failure. */
struct cache_result {
    struct answer *answer;
    enum cache_state state;
    struct failure failure;
};

/* A caller's wait for a flight. Its owner sets `wake` and `deadline`, and leaves the rest zeroed.
 */
struct waiter {
    /* Called once `result` is set. It must not block, nor use the cache. */
    void (*wake)(struct waiter *waiter);
    nanos deadline; /* when it stops waiting, no earlier than the waiters before it; or 0 */
    struct cache_result result;
    nanos max_age;
    struct flight *flight;
    LIST_ENTRY(waiter) link;
    TAILQ_ENTRY(waiter) by_deadline;
};

/* One call to the scheduler. It belongs to the cache, and goes on when its waiters leave. */
struct flight {
    struct slice key;    /* never changes, so it may be read with no lock */
    struct trace trace;  /* the same; of the caller that started it */
    bool is_invalidated; /* its answer goes to its waiters, and is not cached */
    bool is_for_watchers;
    bool is_repeat;         /* its set is watched, or was cached already */
    _Atomic nanos deadline; /* of its latest waiter; 0 if it has had none. It needs no lock. */
    LIST_HEAD(, waiter) waiters;
    char bytes[];
};

struct cache_query {
    struct slice key;
    const struct trace *trace;    /* or NULL */
    struct limiter *rate_limiter; /* charged if the query starts a flight; or NULL */
    nanos max_age;                /* an answer this old is used only if the scheduler fails; or 0 */
};

struct cache_stats {
    size_t entries, bytes, limit;
    size_t flights, watchers, watched_sets, drained;
    uint64_t evictions;
    uint64_t timeouts; /* of waiters */
};

struct cache;

/* `start` must not use the cache. Each flight must end in a later cache_complete. */
NEVER_NULL struct cache *cache_new(const struct cache_settings *settings,
                                   void (*start)(void *context, struct flight *flight),
                                   void *context);
/* Every flight must be complete, and every watcher left. */
void cache_free(struct cache *cache);

/* True if `waiter->result` is set now. Otherwise the waiter is woken later, unless it leaves. */
MUST_CHECK bool cache_get(struct cache *cache, const struct cache_query *query,
                          struct waiter *waiter, nanos now);
/* False if it was too late: the waiter has been woken. */
bool cache_leave(struct cache *cache, struct waiter *waiter);
/*
 * Whether cache_get would give this very answer as a hit; if so, this counts as a use of it. Safe
 * from any thread at any time.
 */
bool cache_hit(const struct cache *cache, struct answer *answer, nanos max_age, nanos now);

/* The set's answer, fresh or stale, as a reference for the caller; or NULL. It starts no flight. */
struct answer *cache_peek(struct cache *cache, struct slice key, nanos now);

/* Ends and frees a flight, with an answer that obeys the drains, or with NULL and a failure. */
void cache_complete(struct cache *cache, struct flight *flight, struct answer *answer,
                    const struct failure *failure, nanos now);
/* Keeps an answer of generation 0, unless it would evict one, or replace a fresh or later one. */
void cache_restore(struct cache *cache, struct answer *answer, nanos now);

/*
 * Only answers of the current generation can be fresh. Older ones are served only when the
 * scheduler fails. cache_refresh begins a new generation, and refreshes the watched sets.
 */
uint64_t cache_generation(const struct cache *cache);
void cache_refresh(struct cache *cache, nanos now);

/* An invalidation under way. It goes in steps, so that the cache can be used between them. */
struct invalidation {
    const char *cluster; /* only the sets that hold it; NULL for all */
    size_t slot;
    size_t removed;
};

/* Flights that are under way will not be cached. `cluster` must outlive the invalidation. */
MUST_CHECK struct invalidation cache_invalidate_begin(struct cache *cache, const char *cluster);
/* Drops some of the answers. Call it until it gives false. */
MUST_CHECK bool cache_invalidate_step(struct cache *cache, struct invalidation *invalidation,
                                      nanos now);

/* References that the holder releases. */
struct answers {
    struct answer **items;
    size_t count, capacity;
};

/*
 * Takes over the reference to `drains`, and appends the watched sets' answers to `watched`. Their
 * watchers hear of the drains as each goes through cache_replace.
 */
void cache_set_drains(struct cache *cache, struct drains *drains, struct answers *watched,
                      nanos now);
NEVER_NULL struct drains *cache_drains(const struct cache *cache);
/* Whether the answer is known to obey the current drains. Safe from any thread. */
bool cache_obeys_drains(const struct cache *cache, const struct answer *answer);
/* `answer` is what answer_with_drains made of `old`, and may be the same. */
void cache_replace(struct cache *cache, const struct answer *old, struct answer *answer);

/* Follows the set of `seen`, an answer that the watcher has had. False past a limit. */
MUST_CHECK bool cache_watch(struct cache *cache, struct watcher *watcher, const struct answer *seen,
                            nanos now);
void cache_unwatch(struct cache *cache, struct watcher *watcher);

/*
 * Wakes the waiters whose deadline is before `deadline`, with a stale answer or a timeout. Their
 * flights go on.
 */
void cache_time_out(struct cache *cache, nanos deadline, nanos now);
/* Refreshes the watched sets that are due, and drops some expired answers. Call it often. */
void cache_tick(struct cache *cache, nanos now);

/*
 * One step of a walk that starts with `*cursor` at 0. It meets each set that stays cached exactly
 * once, whatever happens between steps. `*answer` is a reference for the caller, or NULL when this
 * step found nothing that holds `cluster` (NULL for any). False at the end.
 */
bool cache_walk(struct cache *cache, size_t *cursor, const char *cluster, nanos now,
                struct answer **answer);

/* Hit or stale, by the answer's age. Safe from any thread. */
enum cache_state cache_state_of(const struct cache *cache, const struct answer *answer, nanos now);
struct cache_stats cache_stats(const struct cache *cache);

/* Spends one of a caller's `rate` scheduler calls a second; 0 is no limit. It can save up a second.
 */
MUST_CHECK bool cache_spend_rate(struct limiter *limiter, double rate, nanos now,
                                 struct failure *failure);

#endif
