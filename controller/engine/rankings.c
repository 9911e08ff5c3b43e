#include "engine/rankings.h"

#include <stdio.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/random.h"
#include "engine/proxy_types.h"
#include "engine/queue.h"
#include "engine/unknown_watch.h"
#include "io/timer.h"

/* As many as a proxy puts to its scheduler at once. More would time out in the proxy's queue. */
#define SETS_IN_FLIGHT 8
/* Retries get one call each and only so many at once, so a failing set holds up no other. */
#define RETRIES_IN_FLIGHT 4
/* With one more set of the largest size, still within the 1 MiB that the proxy takes. */
#define BATCH_BYTES_MAX (512 * KIB)
/* Time for the fleet and a set's ranking to catch up with each other. */
#define REVIEW_DELAY SECOND
/* A command that must end gives each set two tries, and stops when so many sets fail in a row. */
#define TRIES_MAX 2
#define FAILED_SETS_MAX 24

/* Why a set waits to be asked about, in the order that they are served. */
enum need {
    NEED_RETRY,
    NEED_FIRST,
    NEED_MOVED,
    NEED_ROUTINE, /* a resync or a poll */
    NEEDS,
    NEED_NOTHING = NEEDS,
};

struct set {
    char *key;
    struct arena arena;
    struct clusters clusters;
    struct fleet_view baseline; /* its clusters, as the fleet showed them when we last asked */
    struct map users;

    struct ranking ranking;
    struct arena ranking_arena;
    bool has_ranking;
    bool is_stale;                 /* the proxy could not renew it */
    struct scoring_error *failure; /* of the last call, which also dropped the ranking */
    nanos fetched_at;              /* of the last ranking that it had; or 0 */
    nanos proxy_fetched_at;        /* the same, by the proxy's clock */

    enum need need;
    unsigned tries;
    bool in_flight;
    bool is_pending;  /* it is new, or a resync began, and no call has ended since */
    nanos newer_than; /* an answer fetched before this will not do; or 0 */
    nanos due_since;  /* of a first or changed ranking that we have not got yet; or 0 */
};

struct sets {
    struct set **items;
    size_t count, capacity;
};

struct batch {
    struct rankings *rankings;
    struct scoring_call *call; /* NULL while this batch is not in use */
    struct set *sets[SETS_IN_FLIGHT];
    size_t count;
    bool is_retry;
    nanos sent_at;
};

struct rankings {
    struct rankings_options options;
    struct map sets;           /* by key */
    struct map users;          /* to the `struct sets` that each uses */
    struct map waiting[NEEDS]; /* of sets, in order */
    struct queue retries;
    struct batch batches[SETS_IN_FLIGHT];
    size_t in_flight, retries_in_flight;
    size_t failed_sets; /* on their first try, since any set was last ranked */
    struct timer *send, *poll, *review;
    struct unknown_watch unknown;
};

static void set_need(struct rankings *rankings, struct set *set, enum need need)
{
    if (set->need != NEED_NOTHING) {
        map_remove(&rankings->waiting[set->need], slice_of(set->key));
    }
    set->need = need;
    if (need != NEED_NOTHING) {
        map_put(&rankings->waiting[need], slice_of(set->key), set);
        timer_start(rankings->send, 0);
    }
}

/* A failing set waits out its back-off. */
static void ask_again(struct rankings *rankings, struct set *set, enum need need)
{
    if (set->failure == NULL && need < set->need) {
        set_need(rankings, set, need);
    }
}

static void free_set(void *pointer)
{
    struct set *set = pointer;
    map_free(&set->users, NULL);
    arena_free(&set->arena);
    arena_free(&set->ranking_arena);
    free(set->failure);
    free(set->key);
    free(set);
}

static void drop_if_unused(struct rankings *rankings, struct set *set)
{
    if (map_count(&set->users) == 0 && !set->in_flight) {
        set_need(rankings, set, NEED_NOTHING);
        queue_drop(&rankings->retries, set->key);
        free_set(map_remove(&rankings->sets, slice_of(set->key)));
    }
}

static struct set *find_or_add_set(struct rankings *rankings, struct clusters clusters)
{
    AUTO_FREE char *key = set_key(clusters);
    struct set *set = map_get(&rankings->sets, slice_of(key));
    if (set != NULL) {
        return set;
    }
    set = mem_alloc(sizeof *set);
    *set = (struct set){
        .key = mem_text(key),
        .need = NEED_NOTHING,
        .is_pending = true,
        .newer_than = rankings->options.fleet->received_at,
        .due_since = clock_now(),
    };
    const char **names = arena_array(&set->arena, clusters.count, sizeof *names);
    for (size_t i = 0; i < clusters.count; i++) {
        names[i] = arena_text(&set->arena, clusters.items[i]);
    }
    set->clusters = (struct clusters){names, clusters.count};
    set->baseline.clusters = arena_array(&set->arena, clusters.count, sizeof(struct cluster_view));
    map_put(&rankings->sets, slice_of(key), set);
    set_need(rankings, set, NEED_FIRST);
    return set;
}

static void take_baseline(struct set *set, const struct fleet_view *view)
{
    set->baseline.count = 0;
    for (size_t i = 0; i < set->clusters.count; i++) {
        const struct cluster_view *cluster = fleet_view_find(view, set->clusters.items[i]);
        if (cluster != NULL) {
            set->baseline.clusters[set->baseline.count++] = (struct cluster_view){
                .name = set->clusters.items[i],
                .is_closed = cluster->is_closed,
                .has_score = cluster->has_score,
                .score = cluster->score,
            };
        }
    }
}

/* Answers */

static bool rows_equal(struct ranking_rows a, struct ranking_rows b)
{
    bool equal = a.count == b.count;
    for (size_t i = 0; equal && i < a.count; i++) {
        equal =
            strcmp(a.items[i].name, b.items[i].name) == 0 && a.items[i].score == b.items[i].score;
    }
    return equal;
}

static void fail_set(struct set *set, const struct scoring_error *failure)
{
    free(set->failure);
    set->failure = (struct scoring_error *)mem_copy(failure, sizeof *failure);
    set->has_ranking = false;
}

static void refuse_answer(struct rankings *rankings, struct set *set, enum answer_trust trust,
                          nanos now)
{
    struct scoring_error failure = {0};
    snprintf(failure.message, sizeof failure.message, "%s", answer_trust_text(trust));
    fail_set(set, &failure);
    if (trust == ANSWER_ABSURD) {
        /* The cache will do: to force a call for each set would flood a broken scheduler. */
        queue_retry(&rankings->retries, set->key, now);
        return;
    }
    set->newer_than = now + rankings->options.guard->delay;
    queue_drop(&rankings->retries, set->key);
    queue_add(&rankings->retries, set->key, set->newer_than);
}

static bool is_fresh(const struct fleet_state *fleet)
{
    return fleet->status == FLEET_STATUS_CURRENT && !fleet->is_stale;
}

/*
 * One bad cluster can make the scheduler fail on the whole fleet and on no other set. A cluster
 * that the fleet's last ranking closed then opens by the set's later one.
 */
static bool reopens(const struct set *set, const struct fleet_state *fleet, size_t row)
{
    const struct cluster_view *cluster =
        fleet_view_find(&fleet->view, set->ranking.ranked.items[row].name);
    return !is_fresh(fleet) && set->proxy_fetched_at > fleet->proxy_fetched_at && cluster != NULL &&
           cluster->is_closed && !cluster->is_drained;
}

/* Returns whether a pass may now decide otherwise. */
static bool take_answer(struct rankings *rankings, struct set *set,
                        const struct scoring_ranking *answer, nanos now)
{
    struct arena arena = {0};
    struct ranking ranking = ranking_from_proxy(answer, &arena);
    enum answer_trust trust =
        answer_guard_check(rankings->options.guard, &ranking, answer->fetched_at_ns);
    if (trust != ANSWER_TRUSTED) {
        arena_free(&arena);
        refuse_answer(rankings, set, trust, now);
        return true;
    }
    bool differs = !set->has_ranking || !rows_equal(ranking.ranked, set->ranking.ranked) ||
                   !rows_equal(ranking.excluded, set->ranking.excluded);
    arena_free(&set->ranking_arena);
    free(set->failure);
    set->failure = NULL;
    set->ranking_arena = arena;
    set->ranking = ranking;
    set->has_ranking = true;
    set->is_stale = answer->cache_state == SCORING_CACHE_STALE;
    set->fetched_at = now - answer->age_seconds * SECOND;
    set->proxy_fetched_at = answer->fetched_at_ns;
    for (size_t i = 0; !differs && i < ranking.ranked.count; i++) {
        differs = reopens(set, rankings->options.fleet, i);
    }
    if (!set->is_stale && set->need != NEED_MOVED) {
        set->due_since = 0;
    }
    return differs;
}

static void end_call(struct rankings *rankings, struct set *set,
                     const struct scoring_outcome *outcome, nanos now)
{
    bool differs = true;
    if (outcome->ranking != NULL) {
        differs = take_answer(rankings, set, outcome->ranking, now);
        rankings->failed_sets = 0;
    } else {
        rankings->failed_sets += set->tries == 0;
        fail_set(set, &outcome->error);
        queue_retry(&rankings->retries, set->key, now);
    }
    if (set->failure != NULL) {
        set_need(rankings, set, NEED_NOTHING);
    }
    if ((differs || set->is_pending) && rankings->options.on_change != NULL) {
        MAP_EACH (user, &set->users) {
            rankings->options.on_change(rankings->options.context, user.key);
        }
    }
    set->tries++;
    set->in_flight = set->is_pending = false;
    drop_if_unused(rankings, set);
}

static void review_soon(struct rankings *rankings)
{
    if (!timer_is_running(rankings->review)) {
        timer_start(rankings->review, REVIEW_DELAY);
    }
}

static void on_batch(void *context, const struct scoring_result *result)
{
    struct batch *batch = context;
    struct rankings *rankings = batch->rankings;
    const struct scoring_outcome whole_call = {.error = result->error};
    nanos now = clock_now();
    bool ranked_any = false;
    for (size_t i = 0; i < batch->count; i++) {
        const struct scoring_outcome *outcome =
            result->outcome_count == batch->count ? result->outcomes[i] : &whole_call;
        ranked_any |= outcome->ranking != NULL;
        end_call(rankings, batch->sets[i], outcome, now);
    }
    stats_proxy_call(rankings->options.stats, now - batch->sent_at, ranked_any);
    rankings->in_flight -= batch->count;
    rankings->retries_in_flight -= batch->is_retry;
    scoring_call_free(batch->call);
    batch->call = NULL;
    timer_start(rankings->send, 0);
    review_soon(rankings);
    if (rankings->options.on_batch_done != NULL) {
        rankings->options.on_batch_done(rankings->options.context);
    }
}

/* Calls */

static void fill_batch(struct rankings *rankings, struct batch *batch, enum need need, size_t most)
{
    size_t bytes = 0;
    MAP_EACH (entry, &rankings->waiting[need]) {
        struct set *set = entry.value;
        if (batch->count == most || bytes >= BATCH_BYTES_MAX) {
            return;
        }
        if (!set->in_flight) {
            set_need(rankings, set, NEED_NOTHING);
            batch->sets[batch->count++] = set;
            bytes += strlen(set->key) + 8 * set->clusters.count;
        }
    }
}

static void start_batch(struct rankings *rankings, struct batch *batch)
{
    const struct rankings_options *options = &rankings->options;
    AUTO_ARENA struct arena arena = {0};
    struct scoring_set requests[SETS_IN_FLIGHT];
    nanos newer_than = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct set *set = batch->sets[i];
        set->in_flight = true;
        if (options->fleet->status == FLEET_STATUS_CURRENT) {
            take_baseline(set, &options->fleet->view);
        }
        requests[i] = set_for_proxy(set->clusters, &arena);
        newer_than = MAX(newer_than, set->newer_than);
    }
    batch->sent_at = clock_now();
    nanos max_age = MIN(MAX(batch->sent_at - newer_than, MILLISECOND), 24 * HOUR);
    batch->call = mem_check(
        scoring_batch_evaluate_fresh(proxy_link_client(options->link), requests, batch->count,
                                     false, newer_than != 0 ? (uint32_t)(max_age / MILLISECOND) : 0,
                                     score_timeout_ms(options->settings)));
    scoring_notify(batch->call, on_batch, batch);
    rankings->in_flight += batch->count;
    rankings->retries_in_flight += batch->is_retry;
}

/* False if there is no room, or nothing to ask. */
static bool send_batch(struct rankings *rankings)
{
    size_t room = SETS_IN_FLIGHT - rankings->in_flight;
    if (room == 0) {
        return false;
    }
    struct batch *batch = rankings->batches;
    while (batch->call != NULL) {
        batch++;
    }
    *batch = (struct batch){.rankings = rankings};
    fill_batch(rankings, batch, NEED_RETRY, rankings->retries_in_flight < RETRIES_IN_FLIGHT);
    batch->is_retry = batch->count > 0;
    for (enum need need = NEED_FIRST; batch->count == 0 && need < NEEDS; need++) {
        fill_batch(rankings, batch, need, room);
    }
    if (batch->count > 0) {
        start_batch(rankings, batch);
    }
    return batch->count > 0;
}

static void on_retry_due(void *context, const char *key)
{
    struct rankings *rankings = context;
    set_need(rankings, map_get(&rankings->sets, slice_of(key)), NEED_RETRY);
}

static void send_batches(void *context)
{
    struct rankings *rankings = context;
    queue_take(&rankings->retries, clock_now(), on_retry_due, rankings);
    while (send_batch(rankings)) {
    }
    if (rankings->retries.next_due != QUEUE_NEVER) {
        timer_start(rankings->send, MAX(rankings->retries.next_due - clock_now(), 0));
    }
}

/* Following the fleet */

/* The sets that came first follow the fleet, and the rest are polled. */
static size_t count_following(const struct rankings *rankings)
{
    const struct rankings_options *options = &rankings->options;
    return is_fresh(options->fleet)
               ? MIN(map_count(&rankings->sets), options->settings->max_watches)
               : 0;
}

void rankings_follow_fleet(struct rankings *rankings)
{
    const struct rankings_options *options = &rankings->options;
    size_t left = count_following(rankings);
    MAP_EACH (entry, &rankings->sets) {
        struct set *set = entry.value;
        if (left-- == 0) {
            break;
        }
        if (fleet_view_concerns(&set->baseline, &options->fleet->view, set->clusters,
                                options->min_move)) {
            take_baseline(set, &options->fleet->view);
            set->newer_than = MAX(set->newer_than, options->fleet->received_at);
            set->due_since = set->due_since != 0 ? set->due_since : clock_now();
            ask_again(rankings, set, NEED_MOVED);
        }
    }
    review_soon(rankings);
}

void rankings_poll(struct rankings *rankings)
{
    size_t following = count_following(rankings);
    size_t index = 0;
    MAP_EACH (entry, &rankings->sets) {
        if (index++ >= following) {
            ask_again(rankings, entry.value, NEED_ROUTINE);
        }
    }
}

static void poll_sets(void *rankings)
{
    rankings_poll(rankings);
    review_soon(rankings);
}

/* A ranking taken while a cluster was briefly closed, or open, shows as no move of the fleet. */
static bool agrees_with_fleet(const struct ranking *ranking, const struct fleet_view *view)
{
    bool agrees = true;
    for (size_t i = 0; i < ranking->ranked.count; i++) {
        const struct cluster_view *cluster = fleet_view_find(view, ranking->ranked.items[i].name);
        agrees &= cluster != NULL && !cluster->is_closed;
    }
    for (size_t i = 0; i < ranking->excluded.count; i++) {
        const struct cluster_view *cluster = fleet_view_find(view, ranking->excluded.items[i].name);
        agrees &= cluster == NULL || cluster->is_closed;
    }
    return agrees;
}

/* Retries the rankings that we have reason to think out of date. */
static void review_sets(void *context)
{
    struct rankings *rankings = context;
    const struct fleet_view *view = &rankings->options.fleet->view;
    size_t following = count_following(rankings);
    size_t index = 0;
    struct map unknown = {0};
    MAP_EACH (entry, &rankings->sets) {
        const struct set *set = entry.value;
        bool follows = index++ < following;
        if (!set->has_ranking) {
            continue;
        }
        if (!set->is_stale && (!follows || agrees_with_fleet(&set->ranking, view))) {
            queue_drop(&rankings->retries, set->key);
        } else if (!set->in_flight && set->need == NEED_NOTHING &&
                   !queue_holds(&rankings->retries, set->key)) {
            queue_retry(&rankings->retries, set->key, clock_now());
        }
        for (size_t i = 0; follows && i < set->ranking.excluded.count; i++) {
            const char *name = set->ranking.excluded.items[i].name;
            if (rankings->options.watch_unknown && fleet_view_find(view, name) == NULL) {
                map_put(&unknown, slice_of(name), rankings);
            }
        }
    }
    unknown_watch_update(&rankings->unknown, &unknown, rankings->options.link,
                         rankings->options.settings);
    map_free(&unknown, NULL);
    timer_start(rankings->send, 0);
}

void rankings_resync(struct rankings *rankings)
{
    MAP_EACH (entry, &rankings->sets) {
        struct set *set = entry.value;
        set->is_pending = true;
        ask_again(rankings, set, NEED_ROUTINE);
    }
}

void rankings_discard(struct rankings *rankings)
{
    MAP_EACH (entry, &rankings->sets) {
        struct set *set = entry.value;
        set->has_ranking = false;
        set->newer_than = MAX(set->newer_than, rankings->options.fleet->received_at);
    }
    rankings_resync(rankings);
}

/* Users */

static void free_sets(void *pointer)
{
    struct sets *sets = pointer;
    free(sets->items);
    free(sets);
}

/* Takes `used`, which has no repeats. */
static void replace_sets(struct rankings *rankings, const char *user, struct sets used)
{
    struct sets *before = map_remove(&rankings->users, slice_of(user));
    for (size_t i = 0; before != NULL && i < before->count; i++) {
        map_remove(&before->items[i]->users, slice_of(user));
    }
    for (size_t i = 0; i < used.count; i++) {
        map_put(&used.items[i]->users, slice_of(user), rankings);
    }
    if (used.count > 0) {
        map_put(&rankings->users, slice_of(user), mem_copy(&used, sizeof used));
    }
    if (before != NULL) {
        for (size_t i = 0; i < before->count; i++) {
            drop_if_unused(rankings, before->items[i]);
        }
        free_sets(before);
    }
}

static void reopen_clusters(const struct set *set, const struct fleet_state *fleet,
                            struct pass *pass)
{
    for (size_t i = 0; set->has_ranking && i < set->ranking.ranked.count; i++) {
        if (reopens(set, fleet, i)) {
            pass->fleet =
                fleet_view_with_open(&pass->fleet, set->ranking.ranked.items[i].name, &pass->arena);
        }
    }
}

struct ranking_status rankings_answer(struct rankings *rankings, struct pass *pass,
                                      const char *user)
{
    struct ranking_status status = {0};
    struct map seen = {0};
    struct sets used = {0};
    while (pass_ask(pass)) {
        for (size_t i = 0; i < pass->questions.count; i++) {
            struct question *question = &pass->questions.items[i];
            struct set *set = find_or_add_set(rankings, question->clusters);
            question->ranking = set->has_ranking ? &set->ranking : NULL;
            status.is_pending |= set->is_pending;
            status.failure = status.failure != NULL ? status.failure : set->failure;
            if (map_put(&seen, slice_of(set->key), set) == NULL) {
                *ARRAY_PUSH(&used) = set;
                reopen_clusters(set, rankings->options.fleet, pass);
            }
        }
    }
    map_free(&seen, NULL);
    replace_sets(rankings, user, used);
    return status;
}

struct scoring_error ranking_failure(struct ranking_status status, const struct pass_pool *pool)
{
    struct scoring_error failure = {0};
    snprintf(failure.message, sizeof failure.message, "%s", pool->failure);
    return status.failure != NULL ? *status.failure : failure;
}

void rankings_log_failure(const struct rankings *rankings, const struct scoring_error *failure,
                          const char *pool, size_t count)
{
    if (failure->code == SCORING_OK) {
        log_error("no usable ranking; scores stay as they are", LOG_TEXT("pool", pool),
                  LOG_INT("pools", count), LOG_TEXT("error", failure->message));
        return;
    }
    log_error("no ranking from the proxy; scores stay as they are", LOG_TEXT("pool", pool),
              LOG_INT("pools", count), LOG_TEXT("code", scoring_code_name(failure->code)),
              LOG_TEXT("error", failure->message),
              LOG_TEXT("advice", proxy_link_advice(rankings->options.link, failure)));
}

bool rankings_are_awaited(const struct rankings *rankings)
{
    bool awaited = false;
    MAP_EACH (entry, &rankings->sets) {
        const struct set *set = entry.value;
        awaited |= !set->has_ranking && set->tries < TRIES_MAX;
    }
    return awaited && rankings->failed_sets < FAILED_SETS_MAX;
}

nanos rankings_fetched_at(const struct rankings *rankings, const char *user)
{
    const struct sets *sets = map_get(&rankings->users, slice_of(user));
    nanos oldest = 0;
    for (size_t i = 0; sets != NULL && i < sets->count; i++) {
        oldest = earliest(oldest, sets->items[i]->fetched_at);
    }
    return oldest;
}

void rankings_measure(const struct rankings *rankings, struct gauges *gauges)
{
    gauges->watched_sets = count_following(rankings);
    gauges->polled_sets = map_count(&rankings->sets) - gauges->watched_sets;
    size_t index = 0;
    MAP_EACH (entry, &rankings->sets) {
        const struct set *set = entry.value;
        /* A later ranking of the fleet that shows no move vouches for the set's own. */
        bool is_confirmed =
            index++ < gauges->watched_sets && set->has_ranking && set->due_since == 0;
        nanos fetched_at =
            MAX(set->fetched_at, is_confirmed ? rankings->options.fleet->fetched_at : 0);
        gauges->oldest_ranking = earliest(gauges->oldest_ranking, fetched_at);
        gauges->oldest_due = earliest(gauges->oldest_due, set->due_since);
    }
}

struct rankings *rankings_new(const struct rankings_options *options)
{
    struct rankings *rankings = mem_alloc(sizeof *rankings);
    rankings->options = *options;
    rankings->retries =
        queue_make(FIRST_RETRY, options->settings->retry_interval, random_from_system().state);
    rankings->send = timer_new(options->loop, send_batches, rankings);
    rankings->review = timer_new(options->loop, review_sets, rankings);
    rankings->poll = timer_new(options->loop, poll_sets, rankings);
    timer_repeat(rankings->poll, options->settings->poll_interval);
    return rankings;
}

void rankings_free(struct rankings *rankings)
{
    if (rankings == NULL) {
        return;
    }
    for (size_t i = 0; i < SETS_IN_FLIGHT; i++) {
        scoring_call_free(rankings->batches[i].call);
    }
    for (size_t need = 0; need < NEEDS; need++) {
        map_free(&rankings->waiting[need], NULL);
    }
    unknown_watch_free(&rankings->unknown);
    map_free(&rankings->users, free_sets);
    map_free(&rankings->sets, free_set);
    queue_free(&rankings->retries);
    timer_free(rankings->send);
    timer_free(rankings->review);
    timer_free(rankings->poll);
    free(rankings);
}
