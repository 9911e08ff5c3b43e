#include "cache/cache.h"

#include "base/mem.h"
#include "cache/lru.h"
#include "ranking/candidate_set.h"

/* Workers that hit one answer would fight over its cache line if each hit wrote to it. */
#define USE_RESOLUTION (50 * MICROSECOND)
/* However short the TTL, a watched set is not refreshed more often than this. */
#define REFRESH_INTERVAL_MIN (100 * MILLISECOND)
/* However long the TTL, a watched set whose refresh failed is tried again after this. */
#define REFRESH_RETRY (5 * SECOND)
#define SWEEP_SLOTS 512
/* A step of a walk searches this much of the keys, counting each slot as a little more. */
#define WALK_BYTES (64 * KIB)
#define WALK_BYTES_PER_SLOT 256

struct cache {
    struct cache_settings settings;
    /* Hits read these two with no lock. */
    _Atomic uint64_t generation, drains_version;
    struct drains *drains;
    struct lru lru;
    struct watches watches;
    struct map flights; /* those that are not invalidated */
    size_t flight_count, flight_bytes, refresh_count;
    TAILQ_HEAD(, waiter) waiters; /* in the order of their deadlines */
    uint64_t timeouts;
    size_t sweep_slot;
    void (*start)(void *context, struct flight *flight);
    void *context;
};

const char *cache_state_name(enum cache_state state)
{
    static const char *const names[] = {
        [CACHE_MISS] = "MISS", [CACHE_HIT] = "HIT", [CACHE_STALE] = "STALE"};
    return names[state];
}

struct cache *cache_new(const struct cache_settings *settings,
                        void (*start)(void *context, struct flight *flight), void *context)
{
    struct cache *cache = mem_alloc(sizeof *cache);
    cache->settings = *settings;
    atomic_init(&cache->generation, 1);
    cache->drains = drains_new();
    cache->lru.limit = settings->size;
    TAILQ_INIT(&cache->waiters);
    cache->start = start;
    cache->context = context;
    return cache;
}

void cache_free(struct cache *cache)
{
    lru_free(&cache->lru);
    drains_release(cache->drains);
    free(cache);
}

static bool is_within(const struct cache *cache, const struct answer *answer, nanos past_ttl,
                      nanos now)
{
    return answer_age(answer, now) < cache->settings.ttl + past_ttl;
}

/* Whether a caller may get the answer without the scheduler having been tried first. */
static bool is_acceptable(const struct cache *cache, const struct answer *answer, nanos past_ttl,
                          nanos max_age, nanos now)
{
    return answer->generation == cache->generation && is_within(cache, answer, past_ttl, now) &&
           (max_age == 0 || answer_age(answer, now) < max_age);
}

static bool is_fresh(const struct cache *cache, const struct answer *answer, nanos max_age,
                     nanos now)
{
    return is_acceptable(cache, answer, 0, max_age, now);
}

enum cache_state cache_state_of(const struct cache *cache, const struct answer *answer, nanos now)
{
    return is_fresh(cache, answer, 0, now) ? CACHE_HIT : CACHE_STALE;
}

static bool is_expired(const struct cache *cache, const struct lru_entry *entry, nanos now)
{
    const struct cache_settings *settings = &cache->settings;
    return !is_within(cache, entry->answer, settings->stale_if_error, now) &&
           (entry->refresh_failed ||
            !is_acceptable(cache, entry->answer, settings->stale_while_revalidate, 0, now));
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

bool cache_obeys_drains(const struct cache *cache, const struct answer *answer)
{
    return answer->drains_version == cache->drains_version;
}

bool cache_hit(const struct cache *cache, struct answer *answer, nanos max_age, nanos now)
{
    if (!answer->is_cached || !cache_obeys_drains(cache, answer) ||
        !is_fresh(cache, answer, max_age, now)) {
        return false;
    }
    note_use(answer, now);
    return true;
}

/* Gives the entry back; or removes it and gives NULL. */
static struct lru_entry *unless_expired(struct cache *cache, struct lru_entry *entry, nanos now)
{
    if (entry != NULL && is_expired(cache, entry, now)) {
        lru_remove(&cache->lru, entry);
        return NULL;
    }
    return entry;
}

static struct lru_entry *find(struct cache *cache, struct slice key, nanos now)
{
    return unless_expired(cache, lru_find(&cache->lru, key), now);
}

struct answer *cache_peek(struct cache *cache, struct slice key, nanos now)
{
    struct lru_entry *entry = find(cache, key, now);
    return entry != NULL ? answer_hold(entry->answer) : NULL;
}

static struct flight *start_flight(struct cache *cache, struct slice key, const struct trace *trace,
                                   bool is_for_watchers, nanos deadline)
{
    struct flight *flight = mem_alloc(sizeof *flight + key.len);
    flight->key = (struct slice){memcpy(flight->bytes, key.data, key.len), key.len};
    if (trace != NULL) {
        flight->trace = *trace;
    }
    flight->is_for_watchers = is_for_watchers;
    flight->is_repeat = is_for_watchers || lru_find(&cache->lru, key) != NULL;
    atomic_init(&flight->deadline, deadline);
    map_put(&cache->flights, key, flight);
    cache->refresh_count += is_for_watchers ? 1 : 0;
    cache->flight_count++;
    cache->flight_bytes += key.len;
    cache->start(cache->context, flight);
    return flight;
}

bool cache_spend_rate(struct limiter *limiter, double rate, nanos now, struct failure *failure)
{
    if (rate <= 0) {
        return true;
    }
    nanos wait = limiter_delay(limiter, now);
    if (wait > 0) {
        *failure =
            failure_of(FAILURE_OVER_LIMIT,
                       "this key has spent its rate limit of %g scheduler calls a second", rate);
        failure->retry_after = wait;
        return false;
    }
    nanos cost = (nanos)((double)SECOND / rate);
    limiter_spend(limiter, cost, MAX(SECOND - cost, 0), now);
    return true;
}

static struct flight *start_flight_for(struct cache *cache, const struct cache_query *query,
                                       nanos deadline, nanos now, struct failure *failure)
{
    if (cache->flight_count >= CACHE_FLIGHTS_MAX ||
        cache->flight_bytes + query->key.len > CACHE_FLIGHT_BYTES_MAX) {
        *failure = failure_of(FAILURE_HELD_BACK, "too many sets are waiting for the scheduler");
        failure->retry_after = SECOND;
        return NULL;
    }
    if (query->rate_limiter != NULL &&
        !cache_spend_rate(query->rate_limiter, cache->settings.rate_limit, now, failure)) {
        return NULL;
    }
    return start_flight(cache, query->key, query->trace, false, deadline);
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
    struct lru_entry *entry = find(cache, query->key, now);
    if (entry != NULL) {
        note_use(entry->answer, now);
        if (is_fresh(cache, entry->answer, query->max_age, now)) {
            give(waiter, entry->answer, CACHE_HIT);
            return true;
        }
    }
    struct flight *flight = map_get(&cache->flights, query->key);
    /* While the scheduler is failing, one caller at a time waits to see whether it still is. */
    bool gets_stale = entry != NULL &&
                      ((flight != NULL && entry->refresh_failed) ||
                       is_acceptable(cache, entry->answer, cache->settings.stale_while_revalidate,
                                     query->max_age, now));
    if (flight == NULL) {
        flight = start_flight_for(cache, query, gets_stale ? 0 : waiter->deadline, now,
                                  &waiter->result.failure);
    }
    if (entry != NULL && (gets_stale || flight == NULL)) {
        give(waiter, entry->answer, CACHE_STALE);
        return true;
    }
    if (flight == NULL) {
        return true;
    }
    flight->deadline = waiter->deadline;
    waiter->max_age = query->max_age;
    waiter->flight = flight;
    LIST_INSERT_HEAD(&flight->waiters, waiter, link);
    TAILQ_INSERT_TAIL(&cache->waiters, waiter, by_deadline);
    return false;
}

bool cache_leave(struct cache *cache, struct waiter *waiter)
{
    if (waiter->flight == NULL) {
        return false;
    }
    LIST_REMOVE(waiter, link);
    TAILQ_REMOVE(&cache->waiters, waiter, by_deadline);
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
            start_flight(cache, key, NULL, true, 0);
            set->refresh_at = next_refresh(cache, now);
            /* To the back of the line, so that every set gets its turn. */
            map_put(&cache->watches.sets, key, map_remove(&cache->watches.sets, key));
        }
    }
}

static void publish(struct cache *cache, struct answer *answer, nanos now)
{
    struct lru_entry *entry = lru_put(&cache->lru, answer, now);
    if (entry != NULL) {
        entry->refresh_failed = false;
    }
    struct watched_set *set = map_get(&cache->watches.sets, answer->key);
    if (set != NULL) {
        set->refresh_at = next_refresh(cache, answer->fetched);
        watched_set_offer(set, answer);
    }
}

static void note_failure(struct cache *cache, const struct flight *flight,
                         const struct failure *failure, nanos now)
{
    struct lru_entry *entry = lru_find(&cache->lru, flight->key);
    if (entry != NULL && !flight->is_invalidated) {
        entry->refresh_failed = true;
    }
    unless_expired(cache, entry, now);
    struct watched_set *set = map_get(&cache->watches.sets, flight->key);
    if (set != NULL && failure->kind != FAILURE_INVALID) {
        set->refresh_at = MIN(set->refresh_at, now + REFRESH_RETRY);
    }
}

/* Gives the waiter the cached answer in place of the failure, if there is one. */
static void fall_back(struct cache *cache, struct waiter *waiter, const struct failure *failure,
                      nanos now)
{
    struct lru_entry *entry = find(cache, waiter->flight->key, now);
    if (entry == NULL || failure->kind == FAILURE_INVALID) {
        waiter->result.failure = *failure;
        return;
    }
    give(waiter, entry->answer,
         is_fresh(cache, entry->answer, waiter->max_age, now) ? CACHE_HIT : CACHE_STALE);
}

void cache_time_out(struct cache *cache, nanos deadline, nanos now)
{
    for (struct waiter *waiter; (waiter = TAILQ_FIRST(&cache->waiters)) != NULL &&
                                waiter->deadline != 0 && waiter->deadline < deadline;) {
        struct failure failure =
            failure_of(FAILURE_TIMEOUT, "the scheduler is too slow for the calls queued");
        fall_back(cache, waiter, &failure, now);
        cache_leave(cache, waiter);
        cache->timeouts++;
        waiter->wake(waiter);
    }
}

void cache_complete(struct cache *cache, struct flight *flight, struct answer *answer,
                    const struct failure *failure, nanos now)
{
    if (answer == NULL) {
        note_failure(cache, flight, failure, now);
    } else if (!flight->is_invalidated) {
        publish(cache, answer, now);
    }
    for (struct waiter *waiter; (waiter = LIST_FIRST(&flight->waiters)) != NULL;) {
        if (answer != NULL) {
            give(waiter, answer, CACHE_MISS);
        } else {
            fall_back(cache, waiter, failure, now);
        }
        cache_leave(cache, waiter);
        waiter->wake(waiter);
    }
    if (!flight->is_invalidated) {
        map_remove(&cache->flights, flight->key);
    }
    cache->flight_count--;
    cache->flight_bytes -= flight->key.len;
    cache->refresh_count -= flight->is_for_watchers ? 1 : 0;
    free(flight);
}

void cache_restore(struct cache *cache, struct answer *answer, nanos now)
{
    const struct lru_entry *entry = find(cache, answer->key, now);
    size_t room = cache->lru.limit - cache->lru.bytes;
    if (entry != NULL) {
        if (entry->answer->fetched_wall >= answer->fetched_wall ||
            is_fresh(cache, entry->answer, 0, now)) {
            return;
        }
        room += lru_cost(entry->answer);
    }
    if (lru_cost(answer) <= room && is_within(cache, answer, cache->settings.stale_if_error, now)) {
        lru_put(&cache->lru, answer, answer->fetched);
    }
}

static bool holds(struct slice key, const char *cluster)
{
    return cluster == NULL || candidate_set_has(key, cluster);
}

/* One step of a walk: the next entry that holds `cluster`, if that is near; or NULL. */
static struct lru_entry *walk(struct cache *cache, size_t *cursor, const char *cluster, nanos now)
{
    for (size_t work = 0; work < WALK_BYTES && *cursor < cache->lru.slots.count;) {
        struct lru_entry *entry = cache->lru.slots.items[(*cursor)++];
        if (entry != NULL && holds(entry->answer->key, cluster)) {
            return unless_expired(cache, entry, now);
        }
        work += WALK_BYTES_PER_SLOT + (entry != NULL ? entry->answer->key.len : 0);
    }
    return NULL;
}

static void refresh_watched_sets(struct cache *cache, const char *cluster, nanos now)
{
    MAP_EACH (cursor, &cache->watches.sets) {
        struct watched_set *set = cursor.value;
        if (holds(watched_key(set), cluster)) {
            set->refresh_at = now;
        }
    }
    refresh_due_sets(cache, now);
}

uint64_t cache_generation(const struct cache *cache)
{
    return cache->generation;
}

void cache_refresh(struct cache *cache, nanos now)
{
    cache->generation++;
    refresh_watched_sets(cache, NULL, now);
}

struct invalidation cache_invalidate_begin(struct cache *cache, const char *cluster)
{
    MAP_EACH (cursor, &cache->flights) {
        struct flight *flight = cursor.value;
        if (holds(flight->key, cluster)) {
            flight->is_invalidated = true;
            map_remove(&cache->flights, flight->key);
        }
    }
    return (struct invalidation){.cluster = cluster};
}

bool cache_invalidate_step(struct cache *cache, struct invalidation *invalidation, nanos now)
{
    struct lru_entry *entry = walk(cache, &invalidation->slot, invalidation->cluster, now);
    if (entry != NULL) {
        lru_remove(&cache->lru, entry);
        invalidation->removed++;
    }
    if (invalidation->slot < cache->lru.slots.count) {
        return true;
    }
    /* This comes last: a watcher that came between the steps may have got a dropped answer. */
    refresh_watched_sets(cache, invalidation->cluster, now);
    return false;
}

void cache_set_drains(struct cache *cache, struct drains *drains, struct answers *watched,
                      nanos now)
{
    drains_release(cache->drains);
    cache->drains = drains;
    drains->version = ++cache->drains_version;
    MAP_EACH (cursor, &cache->watches.sets) {
        struct watched_set *set = cursor.value;
        struct answer *answer = cache_peek(cache, watched_key(set), now);
        if (answer != NULL) {
            *ARRAY_PUSH(watched) = answer;
        } else {
            set->refresh_at = now;
        }
    }
    refresh_due_sets(cache, now);
}

struct drains *cache_drains(const struct cache *cache)
{
    return cache->drains;
}

void cache_replace(struct cache *cache, const struct answer *old, struct answer *answer)
{
    if (!cache_obeys_drains(cache, answer)) {
        return;
    }
    /* The answer to a forwarded request, or of an invalidated flight, is not for watchers. */
    struct watched_set *set = map_get(&cache->watches.sets, answer->key);
    if (set != NULL && (old->is_cached || old->fetched == set->fetched)) {
        watched_set_offer(set, answer);
    }
    if (old->is_cached && old != answer) {
        lru_put(&cache->lru, answer, last_used(old));
    }
}

bool cache_watch(struct cache *cache, struct watcher *watcher, const struct answer *seen, nanos now)
{
    /* Since the watcher had its answer, the set may have been refreshed, drained or invalidated. */
    struct lru_entry *entry = find(cache, seen->key, now);
    bool is_current = entry != NULL && entry->answer->generation == cache->generation;
    nanos refresh_at = is_current ? next_refresh(cache, entry->answer->fetched) : now;
    if (!watches_add(&cache->watches, watcher, seen, refresh_at)) {
        return false;
    }
    if (entry != NULL && cache_obeys_drains(cache, entry->answer)) {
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
    for (size_t i = 0; i < MIN(SWEEP_SLOTS, cache->lru.slots.count); i++) {
        cache->sweep_slot = (cache->sweep_slot + 1) % cache->lru.slots.count;
        unless_expired(cache, cache->lru.slots.items[cache->sweep_slot], now);
    }
}

bool cache_walk(struct cache *cache, size_t *cursor, const char *cluster, nanos now,
                struct answer **answer)
{
    bool goes_on = *cursor < cache->lru.slots.count;
    struct lru_entry *entry = walk(cache, cursor, cluster, now);
    *answer = entry != NULL ? answer_hold(entry->answer) : NULL;
    return goes_on;
}

struct cache_stats cache_stats(const struct cache *cache)
{
    return (struct cache_stats){
        .entries = cache->lru.heap.count,
        .bytes = cache->lru.bytes,
        .limit = cache->lru.limit,
        .flights = cache->flight_count,
        .watchers = cache->watches.watcher_count,
        .watched_sets = map_count(&cache->watches.sets),
        .drained = map_count(&cache->drains->clusters),
        .timeouts = cache->timeouts,
        .evictions = cache->lru.evictions,
    };
}
