#include "engine/reconciler.h"

#include "base/mem.h"
#include "engine/rankings.h"
#include "engine/reporter.h"
#include "engine/subjects.h"
#include "engine/tracker.h"
#include "io/timer.h"
#include "policy/load_model.h"
#include "policy/policy.h"

/* Long enough for a burst of events to share one pass. */
#define GATHER_DELAY (20 * MILLISECOND)
/* After a pass, events wait this many times as long as it took, to leave time for I/O. */
#define REST_PASSES 2
/* For news that no handle is waiting for, which tends to come in long runs. */
#define LAZY_DELAY SECOND
/* Time alone moves a pass only slowly, as when a lab stops. */
#define CALM_DELAY MINUTE
/* A new leader's report waits this long for subjects, while its predecessor's still holds. */
#define FIRST_READS_WAIT (20 * SECOND)

enum pool_phase {
    POOL_STEADY,
    POOL_RESYNC_DUE,  /* its next complete pass ignores --min-change */
    POOL_CATCHING_UP, /* the writes of that pass may still be waiting */
};

struct pool_state {
    enum pool_phase phase;
    bool is_failing; /* its last pass got no ranking */
    bool has_bad_claim_size;
    size_t scored;
};

struct reconciler {
    struct environment *env;
    const struct policy *policy;
    const struct inventory *inventory;
    struct map pools; /* of struct pool_state */
    struct timer *tick, *resync;
    nanos pass_at, tick_at; /* 0 for never */
    nanos rests_until;
    nanos reading_until; /* 0 once the first reads of subjects are over */

    struct map known_subjects;
    struct subjects *subjects;
    const struct fleet_state *fleet;
    struct rankings *rankings;
    struct reporter *reporter;
    struct writer *writer;
    struct tracker tracker;
};

static bool is_open(const struct handle *handle)
{
    return handle != NULL && !handle->bound;
}

static struct pool_state *state_of(struct reconciler *reconciler, const struct pool *pool)
{
    return map_get_or_add(&reconciler->pools, slice_of(pool->key), sizeof(struct pool_state));
}

/* Call after the tracker may have begun a wait. */
static void schedule(struct reconciler *reconciler)
{
    nanos next = earliest(reconciler->pass_at, reconciler->tracker.next_due);
    if (next != 0 && next != reconciler->tick_at) {
        reconciler->tick_at = next;
        timer_start(reconciler->tick, MAX(next - clock_now(), 0));
    }
}

static void make_due(struct reconciler *reconciler, nanos delay)
{
    reporter_touch(reconciler->reporter);
    /* A pass needs the fleet's drains. One is made due when they first come. */
    if (reconciler->fleet->status != FLEET_STATUS_STARTING) {
        nanos at = MAX(clock_now() + delay, delay > 0 ? reconciler->rests_until : 0);
        reconciler->pass_at = earliest(reconciler->pass_at, at);
    }
    schedule(reconciler);
}

/* A pass */

/* A resync stays one until its writes are made: a normal pass would cancel the small ones. */
static bool is_resync(struct reconciler *reconciler, const struct pool_group *group)
{
    enum pool_phase phase = state_of(reconciler, group->pool)->phase;
    for (size_t i = 0; i < group->handles.count; i++) {
        if (phase != POOL_CATCHING_UP ||
            writer_holds(reconciler->writer, group->handles.items[i]->key)) {
            return phase != POOL_STEADY;
        }
    }
    return false;
}

/* A handle that waits for its subjects is left out, so that it holds up no other. */
static void add_group(struct reconciler *reconciler, struct pass *pass,
                      const struct pool_group *group)
{
    size_t count = 0;
    AUTO_FREE const struct handle **handles = mem_array(group->handles.count, sizeof *handles);
    for (size_t i = 0; i < group->handles.count; i++) {
        const struct handle *handle = group->handles.items[i];
        if (subjects_want(reconciler->subjects, handle, location_need(handle, group->pool))) {
            handles[count++] = handle;
        }
    }
    pass_add_pool(pass, group->pool, handles, count, &reconciler->known_subjects);
    pass->pools.items[pass->pools.count - 1].resync =
        group->pool != NULL && is_resync(reconciler, group);
}

static void fill_pass(struct reconciler *reconciler, struct pass *pass)
{
    pass->settings = reconciler->env->policy;
    pass->fleet = reconciler->fleet->view;
    pass->wall = clock_wall();
    MAP_EACH (group, &reconciler->inventory->groups) {
        add_group(reconciler, pass, group.value);
    }
}

static bool fill_for_report(void *context, struct pass *pass)
{
    struct reconciler *reconciler = context;
    if (!reconciler->fleet->is_connected ||
        (clock_now() < reconciler->reading_until && subjects_pending(reconciler->subjects) > 0)) {
        return false;
    }
    reconciler->reading_until = 0;
    fill_pass(reconciler, pass);
    return true;
}

static void apply_decision(struct reconciler *reconciler, const struct decision *decision,
                           nanos now)
{
    const char *key = decision->handle->key;
    tracker_reread(&reconciler->tracker, key,
                   decision->retry && decision->handle->subjects.count > 0, now);
    if (decision->handle->bound) {
        return;
    }
    if (decision->row != NULL && decision_is_ranked(decision)) {
        stats_cluster_ranked(&reconciler->env->stats, decision->row->name);
    }
    if (tracker_admits(&reconciler->tracker, key, decision)) {
        writer_submit(reconciler->writer, decision,
                      decision_writes(decision) && tracker_has_failed(&reconciler->tracker, key));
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
        log_warn("ignoring a pool's claim size", LOG_TEXT("pool", pool->pool->key),
                 LOG_TEXT("error", problem));
    }
    state->has_bad_claim_size = problem != NULL;
}

/* Returns whether the pool has only now begun to fail. */
static bool record_result(struct reconciler *reconciler, const struct pass_pool *pool)
{
    struct pool_state *state = state_of(reconciler, pool->pool);
    bool was_failing = state->is_failing;
    state->is_failing = pool->failure != NULL;
    if (pool->resync) {
        state->phase = state->is_failing ? POOL_RESYNC_DUE : POOL_CATCHING_UP;
    } else {
        state->phase = POOL_STEADY;
    }
    if (state->is_failing) {
        reconciler->env->stats.reconciles[RECONCILE_ERROR]++;
        return !was_failing;
    }
    reconciler->env->stats
        .reconciles[pool->clusters.count > 0 ? RECONCILE_SUCCESS : RECONCILE_SKIPPED]++;
    state->scored = 0;
    for (size_t i = 0; i < pool->count; i++) {
        state->scored += decision_is_ranked(&pool->decisions[i]);
    }
    note_claim_size(state, pool);
    return false;
}

/*
 * While its ranking is pending, a pool gets the writes that it can, such as those for a drain. None
 * is cancelled and the pool is not counted, since a complete pass follows.
 */
static void apply_pass(struct reconciler *reconciler, const struct pass *pass)
{
    const struct pass_pool *failed = NULL;
    size_t failed_count = 0;
    nanos now = clock_now();
    for (size_t i = 0; i < pass->pools.count; i++) {
        const struct pass_pool *pool = &pass->pools.items[i];
        bool is_pending = pool->ranking.is_pending;
        for (size_t j = 0; j < pool->count; j++) {
            const struct decision *decision = &pool->decisions[j];
            if (decision->handle->bound ? decision->retry
                                        : !is_pending || decision_writes(decision)) {
                apply_decision(reconciler, decision, now);
            }
        }
        if (!is_pending && pool->pool != NULL && record_result(reconciler, pool)) {
            failed = pool;
            failed_count++;
        }
    }
    if (failed != NULL) {
        rankings_log_failure(reconciler->rankings, failed, failed_count);
    }
}

static void run_pass(struct reconciler *reconciler)
{
    nanos started = clock_now();
    AUTO_PASS struct pass pass = {0};
    reconciler->pass_at = 0;
    fill_pass(reconciler, &pass);
    rankings_decide(reconciler->rankings, &pass);
    apply_pass(reconciler, &pass);
    reconciler->rests_until = clock_now() + MIN(REST_PASSES * (clock_now() - started), LAZY_DELAY);
    schedule(reconciler);
}

/* What makes a pass due */

static void read_subjects(struct reconciler *reconciler, const struct handle *handle, bool again)
{
    if (again) {
        subjects_expire(reconciler->subjects, handle);
    }
    const struct pool *pool = inventory_group(reconciler->inventory, handle)->pool;
    subjects_want(reconciler->subjects, handle, location_need(handle, pool));
}

static void retry_subjects(void *context, const char *key)
{
    struct reconciler *reconciler = context;
    read_subjects(reconciler, inventory_handle(reconciler->inventory, key), true);
}

static void on_tick(void *context)
{
    struct reconciler *reconciler = context;
    reconciler->tick_at = 0;
    if (tracker_take_due(&reconciler->tracker, clock_now(), retry_subjects, reconciler)) {
        make_due(reconciler, GATHER_DELAY);
    }
    if (reconciler->pass_at != 0 && reconciler->pass_at <= clock_now()) {
        run_pass(reconciler);
    }
    schedule(reconciler);
}

static void resync(void *context)
{
    struct reconciler *reconciler = context;
    const struct map *pools = &reconciler->inventory->pools;
    log_debug("resync", LOG_INT("pools", map_count(pools)));
    tracker_resync(&reconciler->tracker);
    subjects_expire_all(reconciler->subjects);
    rankings_resync(reconciler->rankings);
    MAP_EACH (pool, pools) {
        state_of(reconciler, pool.value)->phase = POOL_RESYNC_DUE;
    }
    make_due(reconciler, 0);
}

static void on_subject(void *context, bool urgent)
{
    struct reconciler *reconciler = context;
    make_due(reconciler, urgent ? GATHER_DELAY : LAZY_DELAY);
}

/* Answers that come in a run share a pass, which need not wait once the run is over. */
static void on_ranking(void *context, bool is_last)
{
    struct reconciler *reconciler = context;
    if (is_last && clock_now() >= reconciler->rests_until) {
        run_pass(reconciler);
    } else {
        make_due(reconciler, GATHER_DELAY);
    }
}

static void on_fleet(void *context, bool opened_or_closed_a_cluster)
{
    struct reconciler *reconciler = context;
    if (reconciler->fleet->is_repeat && (!reconciler->policy->goes_by_fleet ||
                                         clock_now() - reconciler->rests_until < CALM_DELAY)) {
        return;
    }
    reporter_touch(reconciler->reporter);
    if (!reconciler->fleet->is_connected) {
        reporter_resend(reconciler->reporter);
    }
    if (!timer_is_running(reconciler->resync)) {
        timer_repeat(reconciler->resync, reconciler->env->settings.resync_interval);
        resync(reconciler);
    } else if (opened_or_closed_a_cluster) {
        make_due(reconciler, 0);
    } else if (reconciler->policy->goes_by_fleet) {
        make_due(reconciler, LAZY_DELAY);
    }
}

static void on_report(void *context, const struct write_report *report)
{
    struct reconciler *reconciler = context;
    const struct handle *current = inventory_handle(reconciler->inventory, report->key);
    if (tracker_on_report(&reconciler->tracker, report, current, clock_now())) {
        make_due(reconciler, GATHER_DELAY);
    }
    schedule(reconciler);
}

/* Labs change often, and mostly in ways that move no load. */
static bool is_same_lab(const struct handle *a, const struct handle *b)
{
    return a->state == b->state && a->stops_at == b->stops_at && a->ready == b->ready &&
           a->deleting == b->deleting && a->is_provisioned == b->is_provisioned &&
           a->subjects.count == b->subjects.count && placements_equal(a->cached, b->cached) &&
           placements_equal(a->provisioned, b->provisioned);
}

void reconciler_handle_changed(struct reconciler *reconciler, const char *key,
                               const struct handle *old)
{
    const struct handle *fresh = inventory_handle(reconciler->inventory, key);
    if (fresh == NULL || (fresh->bound && is_open(old))) {
        writer_cancel(reconciler->writer, key);
        tracker_forget(&reconciler->tracker, key);
    }
    if (fresh != NULL) {
        /* When its provisioning moves on, what we read of its subjects may be out of date. */
        read_subjects(reconciler, fresh,
                      old == NULL || old->ready != fresh->ready || old->healthy != fresh->healthy);
    }
    /* During a write, the change may be our own. The write's report will tell. */
    if (is_open(fresh) &&
        (writer_has_begun(reconciler->writer, key) ||
         !tracker_on_change(&reconciler->tracker, key, old, fresh, clock_now()))) {
        schedule(reconciler);
    } else if (is_open(old) || is_open(fresh) || old == NULL) {
        make_due(reconciler, GATHER_DELAY);
    } else if (fresh == NULL || !is_same_lab(old, fresh)) {
        make_due(reconciler, LAZY_DELAY);
    }
}

void reconciler_pool_changed(struct reconciler *reconciler, const char *key)
{
    if (map_get(&reconciler->inventory->pools, slice_of(key)) == NULL) {
        free(map_remove(&reconciler->pools, slice_of(key)));
    }
    make_due(reconciler, GATHER_DELAY);
}

struct reconciler *reconciler_new(struct environment *env, const struct inventory *inventory)
{
    struct reconciler *reconciler = mem_alloc(sizeof *reconciler);
    struct rankings_listener listener = {on_fleet, on_ranking, reconciler};
    *reconciler = (struct reconciler){
        .env = env,
        .inventory = inventory,
        .policy = policy_of(&env->policy),
        .tick = timer_new(&env->loop, on_tick, reconciler),
        .resync = timer_new(&env->loop, resync, reconciler),
        .reading_until = clock_now() + FIRST_READS_WAIT,
        .subjects = subjects_new(env, &reconciler->known_subjects, on_subject, reconciler),
        .rankings = rankings_new(env, &inventory->handles, listener),
        .reporter = reporter_new(env, fill_for_report, reconciler),
        .writer = writer_new(env, LOG_LEVEL_INFO, on_report, reconciler),
        .tracker = {env->settings.retry_interval, random_from_system()},
    };
    reconciler->fleet = rankings_fleet(reconciler->rankings);
    return reconciler;
}

void reconciler_free(struct reconciler *reconciler)
{
    if (reconciler == NULL) {
        return;
    }
    writer_free(reconciler->writer);
    tracker_free(&reconciler->tracker);
    reporter_free(reconciler->reporter);
    rankings_free(reconciler->rankings);
    subjects_free(reconciler->subjects);
    map_free(&reconciler->known_subjects, free);
    map_free(&reconciler->pools, free);
    timer_free(reconciler->tick);
    timer_free(reconciler->resync);
    free(reconciler);
}

struct bind reconciler_describe_bind(const struct reconciler *reconciler,
                                     const struct handle *before, const struct handle *bound,
                                     struct arena *arena)
{
    const struct map *subjects = &reconciler->known_subjects;
    const struct pool_group *group = inventory_group(reconciler->inventory, before);
    nanos ranked_at = rankings_oldest(reconciler->rankings);
    struct bind bind = {
        .handle = bound,
        .clusters = location_find(before, subjects, arena).clusters,
        .runner_up = group != NULL ? bind_runner_up(bound, group, clock_wall()) : NULL,
        .ranking_age = ranked_at != 0 ? clock_now() - ranked_at : -1,
    };
    if (bind.runner_up != NULL) {
        bind.runner_up_clusters = location_find(bind.runner_up, subjects, arena).clusters;
    }
    for (size_t i = 0; bind.drained == NULL && i < bind.clusters.count; i++) {
        if (fleet_view_is_drained(&reconciler->fleet->view, bind.clusters.items[i])) {
            bind.drained = bind.clusters.items[i];
        }
    }
    return bind;
}

/* The label is the pool's name alone, so pools of one name in two namespaces add up. */
static void count_scored(const struct reconciler *reconciler, struct map *counts)
{
    MAP_EACH (entry, &reconciler->inventory->pools) {
        struct slice name = slice_of(((const struct pool *)entry.value)->name);
        const struct pool_state *state = map_get(&reconciler->pools, slice_of(entry.key));
        size_t *count = map_get_or_add(counts, name, sizeof *count);
        *count += state != NULL ? state->scored : 0;
    }
}

void reconciler_measure(const struct reconciler *reconciler, struct gauges *gauges)
{
    gauges->pending_writes = writer_pending(reconciler->writer);
    gauges->oldest_due =
        earliest(writer_oldest(reconciler->writer), subjects_oldest_wait(reconciler->subjects));
    tracker_measure(&reconciler->tracker, gauges);
    rankings_measure(reconciler->rankings, gauges);
    reporter_measure(reconciler->reporter, gauges);
    count_scored(reconciler, &gauges->handles_scored);
}
