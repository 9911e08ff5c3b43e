#include "engine/reconciler.h"

#include <math.h>
#include <stdio.h>

#include "base/mem.h"
#include "base/random.h"
#include "engine/rankings.h"
#include "engine/subjects.h"
#include "engine/write_tracker.h"
#include "io/timer.h"
#include "policy/load_model.h"

/* Long enough for a burst of events to share one pass. */
#define GATHER_DELAY (20 * MILLISECOND)
/* For news that no handle is waiting for, which tends to come in long runs. */
#define LAZY_DELAY SECOND
#define FIRST_SUBJECT_RETRY SECOND

struct pool_state {
    bool needs_resync;   /* its next complete pass ignores --min-change */
    bool is_catching_up; /* the writes of such a pass may still be waiting */
    bool is_failing;     /* its last pass got no ranking */
    bool has_bad_claim_size;
    size_t scored;
};

struct reconciler {
    const struct reconciler_options *options;
    const struct store *store;
    struct stats *stats;
    struct map pools; /* of struct pool_state */
    struct queue due; /* of pools */
    struct timer *tick, *resync;
    nanos tick_at; /* QUEUE_NEVER while the timer is stopped */

    struct map known_subjects;
    struct subjects *subjects;
    struct queue subject_retries; /* of handles that are still being provisioned */
    struct answer_guard guard;
    struct fleet_watcher *watcher;
    const struct fleet_state *fleet;
    bool had_fleet_ranking; /* uses_fleet_ranking, at the fleet's last update */
    struct rankings *rankings;
    struct writer *writer;
    struct write_tracker tracker;
};

/* The pools that began to fail in one run of passes, which share a line in the log. */
struct failures {
    size_t count;
    struct object_key pool;
    struct scoring_error error;
};

static bool is_open(const struct handle *handle)
{
    return handle != NULL && !handle->bound;
}

static const char *pass_key(const struct reconciler *reconciler, const char *pool_key)
{
    return policy_needs_every_pool(&reconciler->options->policy) ? ALL_POOLS : pool_key;
}

static struct pool_state *state_of(struct reconciler *reconciler, const char *pool_key)
{
    struct pool_state *state = map_get(&reconciler->pools, slice_of(pool_key));
    if (state == NULL) {
        state = mem_alloc(sizeof *state);
        map_put(&reconciler->pools, slice_of(pool_key), state);
    }
    return state;
}

/* Call after adding to a queue. */
static void schedule(struct reconciler *reconciler)
{
    nanos next = MIN(reconciler->due.next_due, reconciler->subject_retries.next_due);
    next = MIN(next, write_tracker_next_due(&reconciler->tracker));
    if (next < reconciler->tick_at) {
        reconciler->tick_at = next;
        timer_start(reconciler->tick, MAX(next - clock_now(), 0));
    }
}

static void make_due(struct reconciler *reconciler, const char *pool_key, nanos delay)
{
    /* A pass needs the fleet's drains. Every pool is made due when they first come. */
    if (reconciler->fleet->status != FLEET_STATUS_STARTING) {
        queue_add(&reconciler->due, pass_key(reconciler, pool_key), clock_now() + delay);
        schedule(reconciler);
    }
}

static void make_all_due(struct reconciler *reconciler, nanos delay)
{
    MAP_EACH (group, &reconciler->store->groups) {
        make_due(reconciler, group.key, delay);
    }
}

/* A pass */

/* A handle that waits for its subjects is left out, so that it holds up no other. */
static void add_group(struct reconciler *reconciler, struct pass *pass,
                      const struct pool_group *group)
{
    size_t count = 0;
    AUTO_FREE const struct handle **handles =
        mem_array(map_count(&group->handles), sizeof *handles);
    MAP_EACH (handle, &group->handles) {
        if (subjects_want(reconciler->subjects, handle.value, group->pool)) {
            handles[count++] = handle.value;
        }
    }
    pass_add_pool(pass, group->pool, handles, count, &reconciler->known_subjects);
}

/* A resync stays one until its writes are made: a normal pass would cancel the small ones. */
static bool is_resync(struct reconciler *reconciler, const struct pass_pool *pool)
{
    if (pool->pool == NULL) {
        return false;
    }
    const struct pool_state *state =
        state_of(reconciler, object_key(pool->pool->namespace, pool->pool->name).text);
    for (size_t i = 0; state->is_catching_up && i < pool->count; i++) {
        if (writer_holds(reconciler->writer, store_handle_key(pool->decisions[i].handle).text)) {
            return true;
        }
    }
    return state->needs_resync;
}

static void apply_decision(struct reconciler *reconciler, const struct decision *decision)
{
    struct object_key key = store_handle_key(decision->handle);
    if (!decision->retry || decision->handle->subjects.count == 0) {
        queue_forget(&reconciler->subject_retries, key.text);
    } else if (!queue_holds(&reconciler->subject_retries, key.text)) {
        queue_retry(&reconciler->subject_retries, key.text, clock_now());
    }
    if (decision->row != NULL && decision_is_ranked(decision)) {
        stats_cluster_ranked(reconciler->stats, decision->row->name);
    }
    if (write_tracker_admits(&reconciler->tracker, key.text, decision)) {
        writer_submit(reconciler->writer, decision,
                      write_tracker_has_failed(&reconciler->tracker, key.text));
    }
}

static void note_claim_size(struct pool_state *state, const struct pass_pool *pool)
{
    const char *problem = NULL;
    for (size_t i = 0; problem == NULL && i < pool->count; i++) {
        const struct load_forecast *forecast = pool->decisions[i].forecast;
        problem = forecast != NULL ? forecast->claim->problem : NULL;
    }
    if (problem != NULL && !state->has_bad_claim_size) {
        log_warn("ignoring a pool's claim size",
                 LOG_TEXT("pool", object_key(pool->pool->namespace, pool->pool->name).text),
                 LOG_TEXT("error", problem));
    }
    state->has_bad_claim_size = problem != NULL;
}

/* Returns whether the pool has only now begun to fail. */
static bool record_result(struct reconciler *reconciler, const struct pass *pass,
                          const struct pass_pool *pool)
{
    struct pool_state *state =
        state_of(reconciler, object_key(pool->pool->namespace, pool->pool->name).text);
    bool was_failing = state->is_failing;
    state->is_failing = pool->failure != NULL;
    state->needs_resync = pass->resync && state->is_failing;
    state->is_catching_up = pass->resync;
    if (state->is_failing) {
        reconciler->stats->reconciles[RECONCILE_ERROR]++;
        return !was_failing;
    }
    reconciler->stats
        ->reconciles[pool->clusters.count > 0 ? RECONCILE_SUCCESS : RECONCILE_SKIPPED]++;
    state->scored = 0;
    for (size_t i = 0; i < pool->count; i++) {
        state->scored += decision_is_ranked(&pool->decisions[i]);
    }
    note_claim_size(state, pool);
    return false;
}

/*
 * While a ranking is pending, a pass makes the writes that it can, such as those for a drain. It
 * cancels none and is not counted, since a complete pass follows.
 */
static void run_pass(struct reconciler *reconciler, const char *key, struct failures *failures)
{
    AUTO_PASS struct pass pass = {
        .settings = reconciler->options->policy,
        .fleet = reconciler->fleet->view,
        .wall = clock_wall(),
    };
    if (policy_needs_every_pool(&pass.settings)) {
        MAP_EACH (group, &reconciler->store->groups) {
            add_group(reconciler, &pass, group.value);
        }
    } else if (store_group(reconciler->store, key) != NULL) {
        add_group(reconciler, &pass, store_group(reconciler->store, key));
    }
    struct ranking_status status = rankings_answer(reconciler->rankings, &pass, key);
    pass.is_pending = status.is_pending;
    for (size_t i = 0; !status.is_pending && !pass.resync && i < pass.pools.count; i++) {
        pass.resync = is_resync(reconciler, &pass.pools.items[i]);
    }
    pass_decide(&pass);
    for (size_t i = 0; i < pass.pools.count; i++) {
        const struct pass_pool *pool = &pass.pools.items[i];
        for (size_t j = 0; j < pool->count; j++) {
            const struct decision *decision = &pool->decisions[j];
            if (!decision->handle->bound && (!status.is_pending || decision_writes(decision))) {
                apply_decision(reconciler, decision);
            }
        }
        if (!status.is_pending && pool->pool != NULL && record_result(reconciler, &pass, pool)) {
            failures->count++;
            snprintf(failures->pool.text, sizeof failures->pool.text, "%s", key);
            failures->error = ranking_failure(status, pool);
        }
    }
}

struct pass_run {
    struct reconciler *reconciler;
    struct failures failures;
};

static void visit_due_pool(void *context, const char *key)
{
    struct pass_run *run = context;
    run_pass(run->reconciler, key, &run->failures);
}

static void run_due_passes(void *context)
{
    struct pass_run run = {.reconciler = context};
    struct reconciler *reconciler = context;
    /* Pools that are nearly due come along, to share a call to the proxy. */
    queue_take(&reconciler->due, clock_now() + GATHER_DELAY, visit_due_pool, &run);
    if (run.failures.count > 0) {
        rankings_log_failure(reconciler->rankings, &run.failures.error, run.failures.pool.text,
                             run.failures.count);
    }
    schedule(reconciler);
}

/* What makes a pool due */

static void make_handle_due(void *context, const char *key)
{
    struct reconciler *reconciler = context;
    const struct handle *handle = store_handle(reconciler->store, key);
    if (handle != NULL) {
        make_due(reconciler, store_group_key(handle).text, GATHER_DELAY);
    }
}

static void read_subjects(struct reconciler *reconciler, const struct handle *handle, bool again)
{
    if (again) {
        subjects_expire(reconciler->subjects, handle);
    }
    subjects_want(reconciler->subjects, handle,
                  store_group(reconciler->store, store_group_key(handle).text)->pool);
}

static void retry_subjects(void *context, const char *key)
{
    struct reconciler *reconciler = context;
    read_subjects(reconciler, store_handle(reconciler->store, key), true);
}

static void on_tick(void *context)
{
    struct reconciler *reconciler = context;
    reconciler->tick_at = QUEUE_NEVER;
    write_tracker_take_due(&reconciler->tracker, clock_now(), make_handle_due, reconciler);
    queue_take(&reconciler->subject_retries, clock_now(), retry_subjects, reconciler);
    run_due_passes(reconciler);
}

static void resync(void *context)
{
    struct reconciler *reconciler = context;
    const struct map *pools = &reconciler->store->inventory.pools;
    log_debug("resync", LOG_INT("pools", map_count(pools)));
    write_tracker_resync(&reconciler->tracker);
    subjects_expire_all(reconciler->subjects);
    rankings_resync(reconciler->rankings);
    MAP_EACH (pool, pools) {
        state_of(reconciler, pool.key)->needs_resync = true;
    }
    make_all_due(reconciler, 0);
}

static void on_subject(void *context, const char *pool_key, bool urgent)
{
    make_due(context, pool_key, urgent ? GATHER_DELAY : LAZY_DELAY);
}

static void on_ranking(void *context, const char *pool_key)
{
    make_due(context, pool_key, 0);
}

/* Under the balanced policy, scores rest on the fleet's ranking while there is one. */
static bool uses_fleet_ranking(const struct reconciler *reconciler)
{
    return reconciler->options->policy.kind == POLICY_BALANCED &&
           reconciler->fleet->status == FLEET_STATUS_CURRENT;
}

static void on_fleet(void *context, bool opened_or_closed_a_cluster)
{
    struct reconciler *reconciler = context;
    if (reconciler->had_fleet_ranking && !uses_fleet_ranking(reconciler)) {
        /* They may date from the last resync, and would put the handles back in that order. */
        rankings_discard(reconciler->rankings);
    }
    reconciler->had_fleet_ranking = uses_fleet_ranking(reconciler);
    rankings_follow_fleet(reconciler->rankings);
    if (!timer_is_running(reconciler->resync)) {
        timer_repeat(reconciler->resync, reconciler->options->settings.resync_interval);
        resync(reconciler);
    } else if (opened_or_closed_a_cluster) {
        rankings_poll(reconciler->rankings);
        make_all_due(reconciler, 0);
    } else if (reconciler->options->policy.kind == POLICY_BALANCED) {
        make_all_due(reconciler, LAZY_DELAY);
    }
}

static void on_report(void *context, const struct write_report *report)
{
    struct reconciler *reconciler = context;
    const struct handle *current = store_handle(reconciler->store, report->key);
    if (write_tracker_on_report(&reconciler->tracker, report, current, clock_now())) {
        make_handle_due(reconciler, report->key);
    }
    schedule(reconciler);
}

static bool may_write(void *context)
{
    const struct reconciler_options *options = ((struct reconciler *)context)->options;
    return options->may_write(options->context);
}

void reconciler_handle_changed(struct reconciler *reconciler, const char *key,
                               const struct handle *old)
{
    const struct handle *fresh = store_handle(reconciler->store, key);
    if (!is_open(fresh)) {
        writer_cancel(reconciler->writer, key);
        write_tracker_forget(&reconciler->tracker, key);
        queue_drop(&reconciler->subject_retries, key);
    } else {
        /* When its provisioning moves on, what we read of its subjects may be out of date. */
        read_subjects(reconciler, fresh,
                      old == NULL || old->ready != fresh->ready || old->healthy != fresh->healthy);
        /* During a write, the change may be our own. The write's report will tell. */
        if (writer_has_begun(reconciler->writer, key) ||
            !write_tracker_on_change(&reconciler->tracker, key, old, fresh, clock_now())) {
            return;
        }
    }
    if (is_open(old)) {
        make_due(reconciler, store_group_key(old).text, GATHER_DELAY);
    }
    /* A handle that is made for a claim is bound from the start, and adds load all the same. */
    if (is_open(fresh) || (old == NULL && reconciler->options->policy.kind == POLICY_BALANCED)) {
        make_handle_due(reconciler, key);
    }
}

void reconciler_pool_changed(struct reconciler *reconciler, const char *key)
{
    if (map_get(&reconciler->store->inventory.pools, slice_of(key)) == NULL) {
        free(map_remove(&reconciler->pools, slice_of(key)));
    }
    make_due(reconciler, key, GATHER_DELAY);
}

static void open_proxy_side(struct reconciler *reconciler, uv_loop_t *loop)
{
    const struct reconciler_options *options = reconciler->options;
    reconciler->guard = (struct answer_guard){
        .delay = confirmation_delay(&options->settings),
        .stats = reconciler->stats,
    };
    answer_guard_seed(&reconciler->guard, &reconciler->store->inventory.handles);
    reconciler->watcher = fleet_watcher_new(&(struct fleet_watcher_options){
        .loop = loop,
        .link = options->link,
        .settings = &options->settings,
        .guard = &reconciler->guard,
        .on_update = on_fleet,
        .context = reconciler,
    });
    reconciler->fleet = fleet_watcher_state(reconciler->watcher);
    /* The balanced policy goes by the fleet's own scores, so no move calls for another ranking. */
    bool is_exact = options->policy.kind == POLICY_EXACT;
    reconciler->rankings = rankings_new(&(struct rankings_options){
        .loop = loop,
        .link = options->link,
        .settings = &options->settings,
        .fleet = reconciler->fleet,
        .guard = &reconciler->guard,
        .stats = reconciler->stats,
        .min_move = is_exact ? options->policy.min_change : (double)INFINITY,
        .watch_unknown = is_exact,
        .on_change = on_ranking,
        .on_batch_done = run_due_passes,
        .context = reconciler,
    });
}

struct reconciler *reconciler_new(const struct reconciler_options *options,
                                  const struct store *store, struct stats *stats)
{
    uv_loop_t *loop = kube_client_loop(options->client);
    uint64_t seed = random_from_system().state;
    nanos longest = options->settings.retry_interval;
    struct reconciler *reconciler = mem_alloc(sizeof *reconciler);
    *reconciler = (struct reconciler){
        .options = options,
        .store = store,
        .stats = stats,
        .due = queue_make(0, 0, seed),
        .tick = timer_new(loop, on_tick, reconciler),
        .resync = timer_new(loop, resync, reconciler),
        .tick_at = QUEUE_NEVER,
        .subject_retries = queue_make(FIRST_SUBJECT_RETRY, longest, seed),
        .tracker = write_tracker_make(longest, seed),
    };
    reconciler->subjects = subjects_new(&(struct subjects_options){
        .client = options->client,
        .known = &reconciler->known_subjects,
        .on_fetched = on_subject,
        .context = reconciler,
    });
    reconciler->writer = writer_new(&(struct writer_options){
        .client = options->client,
        .settings = &options->settings,
        .stats = stats,
        .change_level = LOG_LEVEL_INFO,
        .may_write = may_write,
        .on_report = on_report,
        .context = reconciler,
    });
    open_proxy_side(reconciler, loop);
    return reconciler;
}

void reconciler_free(struct reconciler *reconciler)
{
    if (reconciler == NULL) {
        return;
    }
    writer_free(reconciler->writer);
    write_tracker_free(&reconciler->tracker);
    rankings_free(reconciler->rankings);
    fleet_watcher_free(reconciler->watcher);
    answer_guard_free(&reconciler->guard);
    subjects_free(reconciler->subjects);
    map_free(&reconciler->known_subjects, free);
    queue_free(&reconciler->subject_retries);
    queue_free(&reconciler->due);
    map_free(&reconciler->pools, free);
    timer_free(reconciler->tick);
    timer_free(reconciler->resync);
    free(reconciler);
}

struct clusters reconciler_clusters_of(const struct reconciler *reconciler,
                                       const struct handle *handle, struct arena *arena)
{
    return location_find(handle, &reconciler->known_subjects, arena).clusters;
}

nanos reconciler_ranked_at(const struct reconciler *reconciler, const struct handle *handle)
{
    struct object_key pool = store_group_key(handle);
    return uses_fleet_ranking(reconciler)
               ? reconciler->fleet->fetched_at
               : rankings_fetched_at(reconciler->rankings, pass_key(reconciler, pool.text));
}

/* The label is the pool's name alone, so pools of one name in two namespaces add up. */
static void count_scored(const struct reconciler *reconciler, struct map *counts)
{
    MAP_EACH (entry, &reconciler->store->inventory.pools) {
        struct slice name = slice_of(((const struct pool *)entry.value)->name);
        const struct pool_state *state = map_get(&reconciler->pools, slice_of(entry.key));
        size_t *count = map_get(counts, name);
        if (count == NULL) {
            count = mem_alloc(sizeof *count);
            map_put(counts, name, count);
        }
        *count += state != NULL ? state->scored : 0;
    }
}

void reconciler_measure(const struct reconciler *reconciler, struct gauges *gauges)
{
    gauges->pending_writes = writer_pending(reconciler->writer);
    gauges->oldest_due =
        earliest(writer_oldest(reconciler->writer), subjects_oldest_wait(reconciler->subjects));
    write_tracker_measure(&reconciler->tracker, gauges);
    rankings_measure(reconciler->rankings, gauges);
    if (reconciler->options->policy.kind == POLICY_BALANCED) {
        gauges->oldest_ranking = MAX(gauges->oldest_ranking, reconciler->fleet->fetched_at);
    }
    count_scored(reconciler, &gauges->handles_scored);
}
