/*
 * The cache: which answer a caller gets, and when the scheduler is asked.
 *
 * It does no I/O, reads no clock and takes no lock. Its owner makes the calls that it asks for,
 * called flights, and uses it from one thread at a time, but for cache_hit.
 */
#ifndef CACHE_CACHE_H
#define CACHE_CACHE_H

#include "cache/rate_limiter.h"
#include "cache/trace.h"
#include "cache/watch.h"

#define CACHE_FLIGHTS_MAX 4096
#define CACHE_FLIGHT_BYTES_MAX (4 * MIB) /* of their keys */
/* Refreshes of watched sets under way at once. More would only time out in the queue. */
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

/* A caller's wait for a flight. Its owner sets `wake` and leaves the rest zeroed. */
struct waiter {
    /* Called from cache_land once `result` is set. It must not block, nor use the cache. */
    void (*wake)(struct waiter *waiter);
    struct cache_result result;
    struct flight *flight;
    LIST_ENTRY(waiter) link;
};

/* One call to the scheduler. It belongs to the cache, and goes on when its waiters leave. */
struct flight {
    struct slice key;      /* never changes, so it may be read with no lock */
    struct trace trace;    /* the same; of the caller that set it off */
    bool is_void;          /* invalidated on the way: its answer goes to its waiters alone */
    bool is_refresh;       /* of a watched set */
    _Atomic bool can_wait; /* a refresh that no caller has joined; may be read with no lock */
    LIST_HEAD(, waiter) waiters;
    char bytes[];
};

struct cache_query {
    struct slice key;
    const struct trace *trace;
    struct rate_limiter *rate_limiter; /* charged if the query sets off a flight */
};

struct cache_stats {
    size_t entries, bytes, limit;
    size_t flights, watchers, watched_sets, drained;
    uint64_t evictions;
};

struct cache;

/* `launch` must not use the cache before it returns. It must see to a cache_land later. */
NEVER_NULL struct cache *cache_new(const struct cache_settings *settings,
                                   void (*launch)(void *context, struct flight *flight),
                                   void *context);
/* Every flight must have landed, and every watcher left. */
void cache_free(struct cache *cache);

/* True if `waiter->result` is set now. Otherwise the waiter is woken later, unless it leaves. */
MUST_CHECK bool cache_get(struct cache *cache, const struct cache_query *query,
                          struct waiter *waiter, nanos now);
/* False if it was too late: the waiter has been woken. */
bool cache_leave(struct waiter *waiter);
/*
 * Whether cache_get would give this very answer as a hit; if so, this counts as a use of it. Safe
 * from any thread at any time.
 */
bool cache_hit(const struct cache *cache, struct answer *answer, nanos now);

/* Ends and frees a flight, with an answer made under cache_drain, or with NULL and a failure. */
void cache_land(struct cache *cache, struct flight *flight, struct answer *answer,
                const struct failure *failure, nanos now);

/* An invalidation under way. It goes in steps, so that the cache can be used between them. */
struct purge {
    const char *cluster;
    size_t slot;
    size_t removed;
};

/* Dooms the sets that hold `cluster`, which must outlive the purge, or all sets for NULL. */
MUST_CHECK struct purge cache_purge_begin(struct cache *cache, const char *cluster);
/* Call it until it gives false. No answer asked for before the beginning is then cached, or will
 * be. */
MUST_CHECK bool cache_purge_step(struct cache *cache, struct purge *purge, nanos now);

/* Takes over the contents of `drain`. */
void cache_set_drain(struct cache *cache, struct drain *drain, nanos now);
NEVER_NULL const struct drain *cache_drain(const struct cache *cache);

/* Follows the set of `seen`, an answer that the watcher has had. False past a limit. */
MUST_CHECK bool cache_watch(struct cache *cache, struct watcher *watcher, const struct answer *seen,
                            nanos now);
void cache_unwatch(struct cache *cache, struct watcher *watcher);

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

#endif
