#include "engine/rankings.h"

#include <assert.h>
#include <stdio.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/random.h"
#include "io/timer.h"
#include "policy/policy.h"

/* As many as a proxy puts to its scheduler at once. More would time out in the proxy's queue. */
#define SETS_IN_FLIGHT 8
/* Retries get one call each and only so many at once, so a failing set holds up no other. */
#define RETRIES_IN_FLIGHT 4
/* With one more set of the largest size, still within the 1 MiB that the proxy takes. */
#define BATCH_CANDIDATES_MAX 1000
/* An answer that wipes out several clusters is confirmed by one that is this much later. */
#define CONFIRMATION_DELAY (5 * SECOND)
/* A command that must end gives each set two tries, and stops when so many sets fail in a row. */
#define TRIES_MAX 2
#define FAILED_SETS_MAX 24

enum set_state {
    SET_DUE,     /* it waits for its turn */
    SET_ASKING,  /* a call is under way */
    SET_FRESH,   /* its ranking is current, for all we know */
    SET_BACKOFF, /* it has no ranking, or a doubtful one, and waits to try again */
};

struct set {
    struct rankings *rankings;
    struct arena arena;
    struct scoring_candidate *candidates;
    size_t count;
    bool is_used; /* by the last pass */

    enum set_state state;
    nanos since;       /* when it became due, or was asked; in a back-off, when that ends */
    unsigned tries;    /* in a row that did not make it fresh */
    bool is_pending;   /* it is new, or a resync began, and no call has ended since */
    nanos newer_than;  /* an answer fetched before this will not do; or 0 */
    nanos outdated_at; /* since when we know that we lack its current ranking; or 0 */

    const struct ranking *ranking; /* or NULL */
    struct arena ranking_arena;
    struct scoring_error *failure; /* of the last call, which also dropped the ranking */
    nanos fetched_at;              /* of the last ranking that it had; or 0 */
    nanos proxy_fetched_at;        /* the same, by the proxy's clock */
};

struct batch {
    struct scoring_call *call; /* NULL while this batch is not in use */
    struct set *sets[SETS_IN_FLIGHT];
    size_t count;
};

struct rankings {
    struct environment *env;
    struct rankings_listener listener;
    struct answer_guard guard;
    struct fleet_watcher *watcher;
    const struct fleet_state *fleet; /* the one that the sets follow */
    const struct policy *policy;
    struct map sets;     /* by set_key */
    struct map baseline; /* each cluster, as the fleet showed it when its sets were last due */
    bool had_fleet_ranking;
    struct batch batches[SETS_IN_FLIGHT];
    size_t in_flight;   /* sets */
    size_t failed_sets; /* on their first try, since any set was last ranked */
    struct timer *send, *poll;
    struct random random;
};

static bool is_fresh(const struct fleet_state *fleet)
{
    return fleet->status == FLEET_STATUS_CURRENT && !fleet->is_stale;
}

static void enter(struct set *set, enum set_state state, nanos since)
{
    assert(state != SET_ASKING || set->state == SET_DUE || set->state == SET_BACKOFF);
    assert(state != SET_FRESH || (set->state == SET_ASKING && set->ranking != NULL));
    set->state = state;
    set->since = since;
    timer_start(set->rankings->send, 0);
}

static void back_off(struct set *set)
{
    nanos most = set->rankings->env->settings.retry_interval;
    nanos delay =
        random_backoff(&set->rankings->random, ++set->tries, MIN(FIRST_RETRY, most), most);
    enter(set, SET_BACKOFF, clock_now() + delay);
}

/* A failing set waits out its back-off. */
static void ask_again(struct set *set)
{
    if (set->state == SET_FRESH || (set->state == SET_BACKOFF && set->failure == NULL)) {
        set->tries = 0;
        enter(set, SET_DUE, clock_now());
    }
}

/* Answers */

static struct ranking_rows copy_rows(const struct scoring_row *const *rows, size_t count,
                                     struct arena *arena)
{
    struct ranking_row *copies = arena_array(arena, count, sizeof *copies);
    for (size_t i = 0; i < count; i++) {
        const char *reason = rows[i]->ineligibility_reason;
        copies[i] = (struct ranking_row){
            .name = arena_text(arena, rows[i]->name),
            .has_score = rows[i]->has_score,
            .score = rows[i]->score,
            .reason = reason[0] != '\0' ? arena_text(arena, reason) : NULL,
        };
    }
    return (struct ranking_rows){copies, count};
}

static bool rows_equal(struct ranking_rows a, struct ranking_rows b)
{
    bool equal = a.count == b.count;
    for (size_t i = 0; equal && i < a.count; i++) {
        equal =
            strcmp(a.items[i].name, b.items[i].name) == 0 && a.items[i].score == b.items[i].score;
    }
    return equal;
}

/* A ranking taken while a cluster was briefly closed, or open, shows as no move of the fleet. */
static bool contradicts_fleet(const struct ranking *ranking, const struct fleet_state *fleet)
{
    bool agrees = true;
    for (size_t i = 0; i < ranking->ranked.count; i++) {
        const struct cluster_view *is =
            fleet_view_find(&fleet->view, ranking->ranked.items[i].name);
        agrees &= is != NULL && !is->is_closed;
    }
    for (size_t i = 0; i < ranking->excluded.count; i++) {
        const struct cluster_view *is =
            fleet_view_find(&fleet->view, ranking->excluded.items[i].name);
        agrees &= is == NULL || is->is_closed;
    }
    return !agrees && is_fresh(fleet);
}

static void fail(struct set *set, const struct scoring_error *failure)
{
    free(set->failure);
    set->failure = (struct scoring_error *)mem_copy(failure, sizeof *failure);
    set->ranking = NULL;
    back_off(set);
}

static void refuse(struct set *set, enum answer_trust trust)
{
    struct scoring_error failure = {0};
    snprintf(failure.message, sizeof failure.message, "%s", answer_trust_text(trust));
    fail(set, &failure);
    /* After an absurd one the cache will do: to force calls would flood a broken scheduler. */
    if (trust == ANSWER_UNCONFIRMED) {
        set->newer_than = clock_now() + set->rankings->guard.delay;
        enter(set, SET_BACKOFF, set->newer_than);
    }
}

static void settle(struct set *set, bool is_stale)
{
    if (set->newer_than > set->since) {
        enter(set, SET_DUE, set->since); /* the fleet moved during the call */
        return;
    }
    set->outdated_at = is_stale ? set->outdated_at : 0;
    if (is_stale || contradicts_fleet(set->ranking, set->rankings->fleet)) {
        back_off(set);
    } else {
        set->tries = 0;
        enter(set, SET_FRESH, clock_now());
    }
}

/* Returns whether a pass may now decide otherwise. */
static bool take_answer(struct set *set, const struct scoring_ranking *answer)
{
    struct rankings *rankings = set->rankings;
    struct arena arena = {0};
    struct ranking *ranking = arena_alloc(&arena, sizeof *ranking);
    ranking->ranked = copy_rows(answer->ranked, answer->ranked_count, &arena);
    ranking->excluded = copy_rows(answer->excluded, answer->excluded_count, &arena);
    enum answer_trust trust = answer_guard_check(
        &rankings->guard, ranking, &rankings_fleet(rankings)->view, answer->fetched_at_ns);
    if (trust != ANSWER_TRUSTED) {
        arena_free(&arena);
        refuse(set, trust);
        return true;
    }
    bool differs = set->ranking == NULL || !rows_equal(ranking->ranked, set->ranking->ranked) ||
                   !rows_equal(ranking->excluded, set->ranking->excluded);
    arena_free(&set->ranking_arena);
    free(set->failure);
    set->failure = NULL;
    set->ranking_arena = arena;
    set->ranking = ranking;
    set->fetched_at = clock_now() - answer->age_seconds * SECOND;
    set->proxy_fetched_at = answer->fetched_at_ns;
    settle(set, answer->cache_state == SCORING_CACHE_STALE);
    /* Even the same answer may now be newer than a stale ranking of the fleet. */
    return differs || rankings->fleet->is_stale;
}

static bool take_outcome(struct set *set, const struct scoring_outcome *outcome)
{
    assert(set->state == SET_ASKING);
    bool was_pending = set->is_pending;
    set->is_pending = false;
    if (outcome->ranking != NULL) {
        set->rankings->failed_sets = 0;
        return take_answer(set, outcome->ranking) || was_pending;
    }
    set->rankings->failed_sets += set->tries == 0;
    fail(set, &outcome->error);
    return true;
}

static void on_batch(void *context, const struct scoring_result *result)
{
    struct batch *batch = context;
    struct rankings *rankings = batch->sets[0]->rankings;
    nanos duration = clock_now() - batch->sets[0]->since;
    const struct scoring_outcome whole_call = {.error = result->error};
    bool differs = false;
    bool ranked_any = false;
    for (size_t i = 0; i < batch->count; i++) {
        const struct scoring_outcome *outcome =
            result->outcome_count == batch->count ? result->outcomes[i] : &whole_call;
        ranked_any |= outcome->ranking != NULL;
        differs |= take_outcome(batch->sets[i], outcome);
    }
    stats_proxy_call(&rankings->env->stats, duration, ranked_any);
    rankings->in_flight -= batch->count;
    scoring_call_free(batch->call);
    *batch = (struct batch){0};
    if (differs && rankings->listener.on_change != NULL) {
        rankings->listener.on_change(rankings->listener.context, rankings->in_flight == 0);
    }
}

/* Calls */

/* A set that is known to be out of date goes ahead of a resync or a poll. */
static bool goes_before(const struct set *a, const struct set *b)
{
    bool is_urgent = a->outdated_at != 0;
    return b == NULL || (is_urgent != (b->outdated_at != 0) ? is_urgent : a->since < b->since);
}

/* The set whose turn is next, though its back-off may not have ended; or NULL. */
static struct set *next_set(const struct rankings *rankings, nanos now)
{
    struct set *due = NULL;
    struct set *retry = NULL;
    size_t retries = 0;
    MAP_EACH (entry, &rankings->sets) {
        struct set *set = entry.value;
        retries += set->state == SET_ASKING && set->tries > 0;
        if (set->state == SET_DUE && goes_before(set, due)) {
            due = set;
        } else if (set->state == SET_BACKOFF && (retry == NULL || set->since < retry->since)) {
            retry = set;
        }
    }
    bool may_retry = retry != NULL && retries < RETRIES_IN_FLIGHT;
    return may_retry && (due == NULL || retry->since <= now) ? retry : due;
}

/* Starts a call about `set`. Unless that is a retry, it takes other due sets along. */
static void ask(struct rankings *rankings, struct set *set, nanos now)
{
    struct batch *batch = rankings->batches;
    while (batch->call != NULL) {
        batch++;
    }
    struct scoring_set requests[SETS_IN_FLIGHT];
    nanos newer_than = 0;
    size_t candidates = 0;
    do {
        requests[batch->count] = (struct scoring_set){set->candidates, set->count};
        batch->sets[batch->count++] = set;
        newer_than = MAX(newer_than, set->newer_than);
        candidates += set->count;
        enter(set, SET_ASKING, now);
        set = set->tries == 0 ? next_set(rankings, now) : NULL;
    } while (++rankings->in_flight < SETS_IN_FLIGHT && candidates < BATCH_CANDIDATES_MAX &&
             set != NULL && set->tries == 0);
    nanos max_age = newer_than != 0 ? MIN(MAX(now - newer_than, MILLISECOND), 24 * HOUR) : 0;
    batch->call = mem_check(scoring_batch_evaluate_fresh(
        proxy_link_client(rankings->env->link), requests, batch->count, false,
        (uint32_t)(max_age / MILLISECOND), score_timeout_ms(rankings->env)));
    scoring_notify(batch->call, on_batch, batch);
    if (!is_fresh(rankings->fleet)) {
        /* The answers may show a move that the fleet never will. */
        map_free(&rankings->baseline, free);
    }
}

static void send_calls(void *context)
{
    struct rankings *rankings = context;
    nanos now = clock_now();
    struct set *set = NULL;
    while (rankings->in_flight < SETS_IN_FLIGHT && (set = next_set(rankings, now)) != NULL) {
        if (set->since > now) {
            timer_start(rankings->send, set->since - now);
            return;
        }
        ask(rankings, set, now);
    }
}

/* Following the fleet */

static void poll_sets(void *context)
{
    struct rankings *rankings = context;
    MAP_EACH (entry, &rankings->sets) {
        if (!is_fresh(rankings->fleet)) {
            ask_again(entry.value);
        }
    }
}

static void outdate(struct set *set)
{
    set->newer_than = MAX(set->newer_than, set->rankings->fleet->received_at);
    set->outdated_at = earliest(set->outdated_at, clock_now());
    ask_again(set);
}

/* Small moves add up, since a cluster's baseline moves only with its sets. */
static void find_moved(struct rankings *rankings, struct map *moved)
{
    const struct fleet_view *view = &rankings->fleet->view;
    for (const struct cluster_view *is = view->clusters; is < view->clusters + view->count; is++) {
        struct slice name = slice_of(is->name);
        if (rankings->policy->outdates(&rankings->env->policy, map_get(&rankings->baseline, name),
                                       is)) {
            struct cluster_view kept = {
                .is_closed = is->is_closed, .has_score = is->has_score, .score = is->score};
            free(map_put(&rankings->baseline, name, mem_copy(&kept, sizeof kept)));
            map_put(moved, name, rankings);
        }
    }
}

static void follow_moves(struct rankings *rankings)
{
    struct map moved = {0};
    if (rankings->policy->outdates != NULL) {
        find_moved(rankings, &moved);
    }
    MAP_EACH (entry, &rankings->sets) {
        struct set *set = entry.value;
        for (size_t i = 0; i < set->count; i++) {
            if (map_get(&moved, slice_of(set->candidates[i].name)) != NULL) {
                outdate(set);
            }
        }
        if (set->state == SET_FRESH && contradicts_fleet(set->ranking, rankings->fleet)) {
            back_off(set);
        }
    }
    map_free(&moved, NULL);
}

static void follow_fleet(void *context, bool opened_or_closed_a_cluster)
{
    struct rankings *rankings = context;
    if (rankings->listener.on_fleet == NULL) {
        return;
    }
    const struct fleet_state *fleet = rankings->fleet;
    bool has_ranking = rankings->policy->goes_by_fleet && fleet->status == FLEET_STATUS_CURRENT;
    if (rankings->had_fleet_ranking && !has_ranking) {
        /* They may date from the last resync, and would put the handles back in that order. */
        MAP_EACH (entry, &rankings->sets) {
            struct set *set = entry.value;
            set->is_pending = true;
            outdate(set);
            set->ranking = NULL;
        }
    }
    rankings->had_fleet_ranking = has_ranking;
    if (is_fresh(fleet)) {
        follow_moves(rankings);
    } else if (opened_or_closed_a_cluster) {
        poll_sets(rankings);
    }
    rankings->listener.on_fleet(rankings->listener.context, opened_or_closed_a_cluster);
}

const struct fleet_state *rankings_fleet(const struct rankings *rankings)
{
    return fleet_watcher_state(rankings->watcher);
}

void rankings_resync(struct rankings *rankings)
{
    MAP_EACH (entry, &rankings->sets) {
        struct set *set = entry.value;
        set->is_pending = true;
        ask_again(set);
    }
}

/* Passes */

/* A text that is the same exactly when two sets are. */
static void set_key(struct clusters clusters, struct buf *key)
{
    for (size_t i = 0; i < clusters.count; i++) {
        buf_add_uint(key, strlen(clusters.items[i]));
        buf_add_char(key, ':');
        buf_add_text(key, clusters.items[i]);
    }
}

static struct set *new_set(struct rankings *rankings, struct clusters clusters)
{
    struct set *set = mem_alloc(sizeof *set);
    *set = (struct set){
        .rankings = rankings,
        .count = clusters.count,
        .is_pending = true,
        .newer_than = rankings->fleet->received_at,
        .outdated_at = clock_now(),
    };
    /* Names only, so that callers share the proxy's answers. */
    set->candidates = arena_array(&set->arena, clusters.count, sizeof *set->candidates);
    for (size_t i = 0; i < clusters.count; i++) {
        set->candidates[i].name = arena_text(&set->arena, clusters.items[i]);
    }
    enter(set, SET_DUE, clock_now());
    return set;
}

static void free_set(void *pointer)
{
    struct set *set = pointer;
    arena_free(&set->arena);
    arena_free(&set->ranking_arena);
    free(set->failure);
    free(set);
}

static struct set_answer look_up(void *context, struct clusters clusters)
{
    struct rankings *rankings = context;
    const struct fleet_state *fleet = rankings->fleet;
    AUTO_BUF struct buf key = {0};
    set_key(clusters, &key);
    struct set *set = map_get(&rankings->sets, buf_slice(&key));
    if (set == NULL) {
        set = new_set(rankings, clusters);
        map_put(&rankings->sets, buf_slice(&key), set);
    }
    set->is_used = true;
    return (struct set_answer){
        .ranking = set->ranking,
        .is_pending = set->is_pending,
        .overrides_fleet = !is_fresh(fleet) && fleet->proxy_fetched_at != 0 &&
                           set->proxy_fetched_at > fleet->proxy_fetched_at,
    };
}

void rankings_decide(struct rankings *rankings, struct pass *pass)
{
    pass->rank = look_up;
    pass->context = rankings;
    pass_decide(pass);
    MAP_EACH (entry, &rankings->sets) {
        struct set *set = entry.value;
        if (set->is_used || set->state == SET_ASKING) {
            set->is_used = false;
        } else {
            free_set(map_remove(&rankings->sets, slice_of(entry.key)));
        }
    }
}

void rankings_log_failure(const struct rankings *rankings, const struct pass_pool *pool,
                          size_t count)
{
    AUTO_BUF struct buf key = {0};
    set_key(pool->ranking.clusters, &key);
    const struct set *set = map_get(&rankings->sets, buf_slice(&key));
    const struct scoring_error *failure = set != NULL ? set->failure : NULL;
    if (failure == NULL || failure->code == SCORING_OK) {
        log_error("no usable ranking; scores stay as they are", LOG_TEXT("pool", pool->pool->key),
                  LOG_INT("pools", count),
                  LOG_TEXT("error", failure != NULL ? failure->message : pool->failure));
        return;
    }
    log_error("no ranking from the proxy; scores stay as they are",
              LOG_TEXT("pool", pool->pool->key), LOG_INT("pools", count),
              LOG_TEXT("code", scoring_code_name(failure->code)),
              LOG_TEXT("error", failure->message),
              LOG_TEXT("advice", proxy_link_advice(rankings->env->link, failure)));
}

bool rankings_are_awaited(const struct rankings *rankings)
{
    bool awaited = rankings_fleet(rankings)->status == FLEET_STATUS_STARTING;
    MAP_EACH (entry, &rankings->sets) {
        const struct set *set = entry.value;
        awaited |= set->ranking == NULL && set->tries < TRIES_MAX;
    }
    return awaited && rankings->failed_sets < FAILED_SETS_MAX;
}

nanos rankings_oldest(const struct rankings *rankings)
{
    const struct fleet_state *fleet = rankings->fleet;
    nanos oldest = 0;
    MAP_EACH (entry, &rankings->sets) {
        const struct set *set = entry.value;
        /* A later ranking of the fleet that shows no move vouches for the set's own. */
        bool is_confirmed = is_fresh(fleet) && set->ranking != NULL && set->outdated_at == 0;
        oldest = earliest(oldest, MAX(set->fetched_at, is_confirmed ? fleet->fetched_at : 0));
    }
    return MAX(oldest, rankings->policy->goes_by_fleet ? fleet->fetched_at : 0);
}

void rankings_measure(const struct rankings *rankings, struct gauges *gauges)
{
    *(is_fresh(rankings->fleet) ? &gauges->watched_sets : &gauges->polled_sets) =
        map_count(&rankings->sets);
    gauges->oldest_ranking = rankings_oldest(rankings);
    MAP_EACH (entry, &rankings->sets) {
        const struct set *set = entry.value;
        gauges->oldest_due = earliest(gauges->oldest_due, set->outdated_at);
    }
}

struct rankings *rankings_new(struct environment *env, const struct map *handles,
                              struct rankings_listener listener)
{
    static const struct fleet_state no_fleet = {.status = FLEET_STATUS_UNRANKED};
    struct rankings *rankings = mem_alloc(sizeof *rankings);
    *rankings = (struct rankings){
        .env = env,
        .listener = listener,
        .guard = {.delay = MIN(env->settings.retry_interval, CONFIRMATION_DELAY),
                  .stats = &env->stats},
        .policy = policy_of(&env->policy),
        .random = random_from_system(),
        .send = timer_new(&env->loop, send_calls, rankings),
        .poll = timer_new(&env->loop, poll_sets, rankings),
    };
    answer_guard_seed(&rankings->guard, handles);
    rankings->watcher = fleet_watcher_new(env, &rankings->guard, follow_fleet, rankings);
    rankings->fleet = listener.on_fleet != NULL ? rankings_fleet(rankings) : &no_fleet;
    timer_repeat(rankings->poll, env->settings.poll_interval);
    return rankings;
}

void rankings_free(struct rankings *rankings)
{
    if (rankings != NULL) {
        for (size_t i = 0; i < SETS_IN_FLIGHT; i++) {
            scoring_call_free(rankings->batches[i].call);
        }
        fleet_watcher_free(rankings->watcher);
        answer_guard_free(&rankings->guard);
        map_free(&rankings->sets, free_set);
        map_free(&rankings->baseline, free);
        timer_free(rankings->send);
        timer_free(rankings->poll);
        free(rankings);
    }
}
