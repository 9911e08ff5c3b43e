#include "fleet/ranker.h"

#include "base/mem.h"
#include "ranking/candidate_set.h"

/* Whatever the TTL, attempts are this far apart at least, and at most that far after a failure. */
#define INTERVAL_MIN (100 * MILLISECOND)
#define RETRY_MAX (5 * SECOND)
/* An answer outlives its TTL by this much at least, so that a watcher's refresh can begin first. */
#define EXPIRY_DELAY_MIN SECOND

static nanos interval(const struct ranker *ranker)
{
    return MAX(ranker->settings.ttl, INTERVAL_MIN);
}

static struct candidates list_clusters(const struct capacity *capacity, size_t room,
                                       struct arena *arena)
{
    size_t count = capacity != NULL ? capacity->count : 0;
    struct candidates list = {arena_array(arena, count + room, sizeof *list.items), count};
    for (size_t i = 0; i < count; i++) {
        list.items[i].name = capacity->clusters[i].name;
    }
    return list;
}

void ranker_set_clusters(struct ranker *ranker, const struct capacity *capacity,
                         const char *const *known, size_t known_count)
{
    AUTO_ARENA struct arena arena = {0};
    struct candidates list = list_clusters(capacity, known_count, &arena);
    for (size_t i = 0; i < known_count; i++) {
        if (capacity == NULL || capacity_find(capacity, known[i]) == NULL) {
            list.items[list.count++].name = known[i];
        }
    }
    list.count = MIN(list.count, CANDIDATES_MAX);
    AUTO_BUF struct buf key = {0};
    struct error no_clusters;
    if (!candidate_set_key(list, &key, &no_clusters)) {
        key.len = 0;
    }
    if (!slice_equal(buf_slice(&key), buf_slice(&ranker->key))) {
        ranker->key.len = 0;
        buf_add_slice(&ranker->key, buf_slice(&key));
        ranker->has_new_clusters = true;
    }
}

void ranker_also_ask(struct ranker *ranker, const char *cluster, nanos until)
{
    size_t len = strlen(cluster);
    bool has_room = map_count(&ranker->others) < CANDIDATES_MAX ||
                    map_get(&ranker->others, slice_of(cluster)) != NULL;
    if (len > 0 && len <= CANDIDATE_NAME_MAX && has_room) {
        *(nanos *)map_get_or_add(&ranker->others, slice_of(cluster), sizeof until) = until;
    }
}

/* The key of the clusters, with as many of the others as there is room for. */
static void make_asked_key(struct ranker *ranker, nanos now)
{
    struct candidate items[CANDIDATES_MAX];
    struct candidates list = {items, 0};
    struct slice rest = buf_slice(&ranker->key);
    while (list.count < CANDIDATES_MAX && candidate_set_next(&rest, &items[list.count])) {
        list.count++;
    }
    MAP_EACH (other, &ranker->others) {
        if (*(const nanos *)other.value <= now) {
            free(map_remove(&ranker->others, slice_of(other.key)));
        } else if (list.count < CANDIDATES_MAX) {
            items[list.count++] = (struct candidate){.name = other.key};
        }
    }
    struct error no_clusters;
    ranker->asked.len = 0;
    if (!candidate_set_key(list, &ranker->asked, &no_clusters)) {
        ranker->asked.len = 0;
    }
}

static void set_answer(struct ranker *ranker, struct answer *answer)
{
    answer_release(ranker->answer);
    ranker->answer = answer;
}

static void end_attempt(struct ranker *ranker, struct failure failure, nanos now)
{
    ranker->failure = failure;
    bool is_fresh = failure.kind == FAILURE_NONE && ranker->answer != NULL;
    ranker->due = is_fresh ? ranker->answer->fetched + interval(ranker)
                           : now + MIN(interval(ranker), RETRY_MAX);
}

/* If the set has changed meanwhile, the result serves until the next call, which is due at once. */
static void on_result(void *context, struct cache_result *result)
{
    struct ranker *ranker = context;
    nanos now = clock_now();
    ranker->pending = NULL;
    /* The ranking of an earlier set is better than none. */
    if (result->answer != NULL ||
        (ranker->answer != NULL && slice_equal(ranker->answer->key, buf_slice(&ranker->asked)))) {
        set_answer(ranker, result->answer);
    }
    struct failure failure = result->failure;
    if (result->answer != NULL) {
        failure = result->state == CACHE_STALE
                      ? failure_of(FAILURE_SCHEDULER, "the scheduler is failing")
                      : (struct failure){.kind = FAILURE_NONE};
    }
    end_attempt(ranker, failure, now);
    ranker->is_cached =
        failure.kind == FAILURE_NONE && broker_hit(ranker->broker, ranker->answer, 0, now);
    ranker->changed(ranker->context);
}

void ranker_ask(struct ranker *ranker, nanos now)
{
    bool is_due = ranker->is_cached ? !broker_hit(ranker->broker, ranker->answer, 0, now)
                                    : now >= ranker->due;
    if (!(is_due || ranker->has_new_clusters) || ranker->pending != NULL) {
        return;
    }
    make_asked_key(ranker, now);
    if (ranker->asked.len == 0) {
        return;
    }
    ranker->has_new_clusters = false;
    /* With a maximum age the call waits for the refresh, and does not get the stale answer. */
    struct cache_query query = {.key = buf_slice(&ranker->asked), .max_age = interval(ranker)};
    struct recipient recipient = {ranker->queue, on_result, ranker};
    struct cache_result result;
    ranker->pending = broker_get(ranker->broker, &query, &recipient, now, &result);
    if (ranker->pending == NULL) {
        on_result(ranker, &result);
    }
}

void ranker_rank(struct ranker *ranker, const struct figures *figures, nanos now)
{
    AUTO_ARENA struct arena arena = {0};
    struct candidates list = list_clusters(&figures->capacity, 0, &arena);
    size_t count = 0;
    for (size_t i = 0; i < list.count; i++) {
        if (figures_can_rank(figures, list.items[i].name)) {
            list.items[count++] = list.items[i];
        }
    }
    nanos wall = clock_wall();
    struct ranking ranking = capacity_rank(&figures->capacity, list.items, count, wall, &arena);
    if (figures->outage != NULL && ranking.ranked.count == 0) {
        end_attempt(ranker, failure_of(FAILURE_SCHEDULER, "%s", figures->outage), now);
    } else {
        struct answer_source source = {.ranking = &ranking, .fetched = now, .fetched_wall = wall};
        set_answer(ranker, answer_new(&source, &(struct drains){0}));
        end_attempt(ranker, (struct failure){.kind = FAILURE_NONE}, now);
    }
    ranker->changed(ranker->context);
}

bool ranker_is_stale(const struct ranker *ranker, nanos now)
{
    return ranker->failure.kind != FAILURE_NONE ||
           answer_age(ranker->answer, now) >= interval(ranker);
}

void ranker_expire(struct ranker *ranker, nanos now)
{
    /* While a refresh is under way and none has failed, its result decides. */
    bool is_refreshing = ranker->pending != NULL && ranker->failure.kind == FAILURE_NONE;
    nanos lifetime = interval(ranker) + MAX(ranker->settings.stale_if_error, EXPIRY_DELAY_MIN);
    if (ranker->answer != NULL && !is_refreshing && answer_age(ranker->answer, now) >= lifetime) {
        set_answer(ranker, NULL);
        ranker->is_cached = false;
        ranker->changed(ranker->context);
    }
}

void ranker_free(struct ranker *ranker)
{
    pending_result_cancel(ranker->pending);
    answer_release(ranker->answer);
    buf_free(&ranker->key);
    buf_free(&ranker->asked);
    map_free(&ranker->others, free);
}
