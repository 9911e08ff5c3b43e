#include "cache/cache.h"

#include "base/mem.h"
#include "cache/store.h"
#include "ranking/candidate_set.h"

/* Workers that hit one answer would fight over its cache line if each hit wrote to it. */
#define USE_RESOLUTION (50 * MICROSECOND)
/* However short the TTL, a watched set is not refreshed more often than this. */
#define REFRESH_INTERVAL_MIN (100 * MILLISECOND)
/* However long the TTL, a watched set whose refresh failed is tried again after this. */
#define REFRESH_RETRY (5 * SECOND)
#define SWEEP_SLOTS 512
#define WALK_SLOTS 256
/* A step of a purge searches this much of the keys, counting each slot as a little more. */
#define PURGE_BYTES (64 * KIB)
#define PURGE_BYTES_PER_SLOT 256

struct cache {
    struct cache_settings settings;
    /* Rises with each change of the drain. An answer of an older epoch is redone when it is used.
     */
    _Atomic uint64_t epoch;
    struct drain drain;
    struct store store;
    struct watches watches;
    struct map flights; /* those that are not void */
    size_t flight_count, flight_bytes, refresh_count;
    size_t sweep_slot;
    void (*launch)(void *context, struct flight *flight);
    void *context;
};

const char *cache_state_name(enum cache_state state)
{
    static const char *const names[] = {
        [CACHE_MISS] = "MISS", [CACHE_HIT] = "HIT", [CACHE_STALE] = "STALE"};
    return names[state];
}

struct cache *cache_new(const struct cache_settings *settings,
                        void (*launch)(void *context, struct flight *flight), void *context)
{
    struct cache *cache = mem_alloc(sizeof *cache);
    cache->settings = *settings;
    atomic_init(&cache->epoch, 1);
    cache->store.limit = settings->size;
    cache->launch = launch;
    cache->context = context;
    return cache;
}

void cache_free(struct cache *cache)
{
    store_free(&cache->store);
    drain_free(&cache->drain);
    free(cache);
}

static bool is_within(const struct cache *cache, const struct answer *answer, nanos past_ttl,
                      nanos now)
{
    return answer_age(answer, now) < cache->settings.ttl + past_ttl;
}

enum cache_state cache_state_of(const struct cache *cache, const struct answer *answer, nanos now)
{
    return is_within(cache, answer, 0, now) ? CACHE_HIT : CACHE_STALE;
}

/* Once a refresh has failed, only stale-if-error keeps an answer in use. */
static bool is_expired(const struct cache *cache, const struct store_entry *entry, nanos now)
{
    nanos revalidating = entry->refresh_failed ? 0 : cache->settings.stale_while_revalidate;
    return !is_within(cache, entry->answer, MAX(revalidating, cache->settings.stale_if_error), now);
}

static nanos last_used(const struct answer *answer)
{
    return atomic_load_explicit(&answer->used_at, memory_order_relaxed);
}

static void note_use(struct answer *answer, nanos now)
{
    if (now - last_used(answer) >= USE_RESOLUTION) {
        atomic_store_explicit(&answer->used_at, now, memory_order_relaxed);
    }
}

bool cache_hit(const struct cache *cache, struct answer *answer, nanos now)
{
    if (answer->current_in != cache->epoch || !is_within(cache, answer, 0, now)) {
        return false;
    }
    note_use(answer, now);
    return true;
}

static struct store_entry *keep(struct cache *cache, struct answer *answer, nanos used_at)
{
    struct store_entry *entry = store_put(&cache->store, answer, used_at);
    if (entry != NULL) {
        answer->current_in = cache->epoch;
    }
    return entry;
}

/* The entry as a caller may see it: not expired, and under today's drain. Or NULL. */
static struct store_entry *usable(struct cache *cache, struct store_entry *entry, nanos now)
{
    if (entry != NULL && is_expired(cache, entry, now)) {
        store_remove(&cache->store, entry);
        return NULL;
    }
    if (entry != NULL && entry->answer->current_in != cache->epoch) {
        struct answer *answer = answer_under(entry->answer, &cache->drain);
        entry = keep(cache, answer, last_used(entry->answer));
        answer_release(answer);
    }
    return entry;
}

static struct store_entry *find(struct cache *cache, struct slice key, nanos now)
{
    return usable(cache, store_find(&cache->store, key), now);
}

static struct flight *take_off(struct cache *cache, struct slice key, const struct trace *trace,
                               bool is_refresh)
{
    struct flight *flight = mem_alloc(sizeof *flight + key.len);
    flight->key = (struct slice){memcpy(flight->bytes, key.data, key.len), key.len};
    if (trace != NULL) {
        flight->trace = *trace;
    }
    flight->is_refresh = is_refresh;
    atomic_init(&flight->can_wait, is_refresh);
    map_put(&cache->flights, key, flight);
    cache->refresh_count += is_refresh ? 1 : 0;
    cache->flight_count++;
    cache->flight_bytes += key.len;
    cache->launch(cache->context, flight);
    return flight;
}

static struct flight *take_off_for(struct cache *cache, const struct cache_query *query, nanos now,
                                   struct failure *failure)
{
    if (cache->flight_count >= CACHE_FLIGHTS_MAX ||
        cache->flight_bytes + query->key.len > CACHE_FLIGHT_BYTES_MAX) {
        *failure = failure_of(FAILURE_HELD_BACK, "too many sets are waiting for the scheduler");
        failure->retry_after = SECOND;
        return NULL;
    }
    if (!rate_limiter_spend(query->rate_limiter, cache->settings.rate_limit, now, failure)) {
        return NULL;
    }
    return take_off(cache, query->key, query->trace, false);
}

static void give(struct waiter *waiter, struct answer *answer, enum cache_state state)
{
    waiter->result.answer = answer_hold(answer);
    waiter->result.state = state;
    waiter->result.failure.kind = FAILURE_NONE;
}

bool cache_get(struct cache *cache, const struct cache_query *query, struct waiter *waiter,
               nanos now)
{
    struct store_entry *entry = find(cache, query->key, now);
    if (entry != NULL) {
        note_use(entry->answer, now);
        if (is_within(cache, entry->answer, 0, now)) {
            give(waiter, entry->answer, CACHE_HIT);
            return true;
        }
    }
    struct flight *flight = map_get(&cache->flights, query->key);
    /* While the scheduler is failing, one caller at a time waits to see whether it still is. */
    bool retry_is_under_way = flight != NULL && entry != NULL && entry->refresh_failed;
    if (flight == NULL) {
        flight = take_off_for(cache, query, now, &waiter->result.failure);
    }
    if (entry != NULL &&
        (flight == NULL || retry_is_under_way ||
         is_within(cache, entry->answer, cache->settings.stale_while_revalidate, now))) {
        give(waiter, entry->answer, CACHE_STALE);
        return true;
    }
    if (flight == NULL) {
        return true;
    }
    flight->can_wait = false;
    waiter->flight = flight;
    LIST_INSERT_HEAD(&flight->waiters, waiter, link);
    return false;
}

bool cache_leave(struct waiter *waiter)
{
    if (waiter->flight == NULL) {
        return false;
    }
    LIST_REMOVE(waiter, link);
    waiter->flight = NULL;
    return true;
}

static nanos next_refresh(const struct cache *cache, nanos from)
{
    return from + MAX(cache->settings.ttl, REFRESH_INTERVAL_MIN);
}

static void refresh_due_sets(struct cache *cache, nanos now)
{
    MAP_EACH (cursor, &cache->watches.sets) {
        struct watched_set *set = cursor.value;
        struct slice key = watched_key(set);
        if (cache->refresh_count >= CACHE_REFRESHES_MAX) {
            return;
        }
        if (set->refresh_at <= now && map_get(&cache->flights, key) == NULL) {
            take_off(cache, key, NULL, true);
            set->refresh_at = next_refresh(cache, now);
            /* To the back of the line, so that every set gets its turn. */
            map_put(&cache->watches.sets, key, map_remove(&cache->watches.sets, key));
        }
    }
}

static void publish(struct cache *cache, struct answer *answer, nanos now)
{
    struct store_entry *entry = keep(cache, answer, now);
    if (entry != NULL) {
        entry->refresh_failed = false;
    }
    struct watched_set *set = map_get(&cache->watches.sets, answer->key);
    if (set != NULL) {
        set->refresh_at = next_refresh(cache, answer->fetched);
        watched_set_offer(set, answer);
    }
}

/* What the waiters of a failed flight get in place of the failure; or NULL. */
static struct answer *fall_back(struct cache *cache, const struct flight *flight,
                                const struct failure *failure, nanos now)
{
    struct store_entry *entry = store_find(&cache->store, flight->key);
    if (entry != NULL && !flight->is_void) {
        entry->refresh_failed = true;
    }
    struct watched_set *set = map_get(&cache->watches.sets, flight->key);
    if (set != NULL && failure->kind != FAILURE_INVALID) {
        set->refresh_at = MIN(set->refresh_at, now + REFRESH_RETRY);
    }
    entry = usable(cache, entry, now);
    return entry != NULL && failure->kind != FAILURE_INVALID ? entry->answer : NULL;
}

void cache_land(struct cache *cache, struct flight *flight, struct answer *answer,
                const struct failure *failure, nanos now)
{
    enum cache_state state = CACHE_MISS;
    if (answer == NULL) {
        answer = fall_back(cache, flight, failure, now);
        state = answer != NULL ? cache_state_of(cache, answer, now) : state;
    } else if (!flight->is_void) {
        publish(cache, answer, now);
    }
    for (struct waiter *waiter; (waiter = LIST_FIRST(&flight->waiters)) != NULL;) {
        cache_leave(waiter);
        if (answer != NULL) {
            give(waiter, answer, state);
        } else {
            waiter->result.failure = *failure;
        }
        waiter->wake(waiter);
    }
    if (!flight->is_void) {
        map_remove(&cache->flights, flight->key);
    }
    cache->flight_count--;
    cache->flight_bytes -= flight->key.len;
    cache->refresh_count -= flight->is_refresh ? 1 : 0;
    free(flight);
}

static bool holds(struct slice key, const char *cluster)
{
    return cluster == NULL || candidate_set_has(key, cluster);
}

struct purge cache_purge_begin(struct cache *cache, const char *cluster)
{
    MAP_EACH (cursor, &cache->flights) {
        struct flight *flight = cursor.value;
        if (holds(flight->key, cluster)) {
            flight->is_void = true;
            map_remove(&cache->flights, flight->key);
        }
    }
    return (struct purge){.cluster = cluster};
}

bool cache_purge_step(struct cache *cache, struct purge *purge, nanos now)
{
    for (size_t work = 0; purge->slot < cache->store.slots.count; purge->slot++) {
        if (work >= PURGE_BYTES) {
            return true;
        }
        struct store_entry *entry = cache->store.slots.items[purge->slot];
        work += PURGE_BYTES_PER_SLOT + (entry != NULL ? entry->answer->key.len : 0);
        if (entry != NULL && holds(entry->answer->key, purge->cluster)) {
            purge->removed += is_expired(cache, entry, now) ? 0 : 1;
            store_remove(&cache->store, entry);
        }
    }
    /* Last, since a watcher that came meanwhile may have been given a doomed answer. */
    MAP_EACH (cursor, &cache->watches.sets) {
        struct watched_set *set = cursor.value;
        if (holds(watched_key(set), purge->cluster)) {
            set->refresh_at = now;
        }
    }
    refresh_due_sets(cache, now);
    return false;
}

void cache_set_drain(struct cache *cache, struct drain *drain, nanos now)
{
    drain_free(&cache->drain);
    cache->drain = *drain;
    *drain = (struct drain){0};
    cache->epoch++;
    MAP_EACH (cursor, &cache->watches.sets) {
        struct watched_set *set = cursor.value;
        struct store_entry *entry = find(cache, watched_key(set), now);
        if (entry != NULL) {
            watched_set_offer(set, entry->answer);
        } else {
            set->refresh_at = now;
        }
    }
    refresh_due_sets(cache, now);
}

const struct drain *cache_drain(const struct cache *cache)
{
    return &cache->drain;
}

bool cache_watch(struct cache *cache, struct watcher *watcher, const struct answer *seen, nanos now)
{
    /* Since the watcher had its answer, the set may have been refreshed, drained or invalidated. */
    struct store_entry *entry = find(cache, seen->key, now);
    nanos refresh_at = entry != NULL ? next_refresh(cache, entry->answer->fetched) : now;
    if (!watches_add(&cache->watches, watcher, seen, refresh_at)) {
        return false;
    }
    if (entry != NULL) {
        watcher_offer(watcher, entry->answer);
    }
    return true;
}

void cache_unwatch(struct cache *cache, struct watcher *watcher)
{
    watches_remove(&cache->watches, watcher);
}

void cache_tick(struct cache *cache, nanos now)
{
    refresh_due_sets(cache, now);
    for (size_t i = 0; i < MIN(SWEEP_SLOTS, cache->store.slots.count); i++) {
        cache->sweep_slot = (cache->sweep_slot + 1) % cache->store.slots.count;
        struct store_entry *entry = cache->store.slots.items[cache->sweep_slot];
        if (entry != NULL && is_expired(cache, entry, now)) {
            store_remove(&cache->store, entry);
        }
    }
}

bool cache_walk(struct cache *cache, size_t *cursor, const char *cluster, nanos now,
                struct answer **answer)
{
    *answer = NULL;
    if (*cursor >= cache->store.slots.count) {
        return false;
    }
    size_t end = MIN(*cursor + WALK_SLOTS, cache->store.slots.count);
    while (*answer == NULL && *cursor < end) {
        struct store_entry *entry = cache->store.slots.items[(*cursor)++];
        if (entry != NULL && holds(entry->answer->key, cluster)) {
            entry = usable(cache, entry, now);
            *answer = entry != NULL ? answer_hold(entry->answer) : NULL;
        }
    }
    return true;
}

struct cache_stats cache_stats(const struct cache *cache)
{
    return (struct cache_stats){
        .entries = cache->store.heap.count,
        .bytes = cache->store.bytes,
        .limit = cache->store.limit,
        .flights = cache->flight_count,
        .watchers = cache->watches.watcher_count,
        .watched_sets = map_count(&cache->watches.sets),
        .drained = map_count(&cache->drain.clusters),
        .evictions = cache->store.evictions,
    };
}
