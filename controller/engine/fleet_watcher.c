#include "engine/fleet_watcher.h"

#include <math.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/random.h"
#include "base/text.h"
#include "io/timer.h"

struct fleet_watcher {
    struct environment *env;
    struct answer_guard *guard;
    fleet_listener *on_update;
    void *context;
    struct fleet_state state;
    struct arena arena; /* holds the view */
    struct scoring_call *call;
    struct timer *reopen;
    unsigned failures;
    struct random random;
};

static void copy_resources(struct cluster_view *view, const struct scoring_cluster *cluster,
                           struct arena *arena)
{
    size_t count = MIN(cluster->resource_count, CAPACITY_RESOURCES_MAX);
    struct capacity_resource *resources = arena_array(arena, count, sizeof *resources);
    for (size_t i = 0; i < count; i++) {
        const struct scoring_resource *resource = cluster->resources[i];
        resources[i] = (struct capacity_resource){
            .name = arena_text(arena, resource->name),
            .capacity = resource->has_capacity ? resource->capacity : (double)NAN,
            .used = resource->has_used ? resource->used : (double)NAN,
            .limit = resource->limit,
        };
        view->reserved[i] = resource->reserved;
    }
    view->figures = (struct capacity_cluster){
        .name = view->name,
        .resources = resources,
        .resource_count = count,
        .observed = cluster->observed_at_ns,
    };
}

struct fleet_view fleet_view_of(const struct scoring_fleet *fleet, struct arena *arena)
{
    struct fleet_view view = {
        .clusters = arena_array(arena, fleet->cluster_count, sizeof *view.clusters),
        .count = fleet->cluster_count,
    };
    for (size_t i = 0; i < view.count; i++) {
        const struct scoring_cluster *cluster = fleet->clusters[i];
        const char *reason = cluster->ineligibility_reason;
        view.clusters[i] = (struct cluster_view){
            .name = arena_text(arena, cluster->name),
            .is_closed = cluster->drain != NULL || (cluster->has_eligible && !cluster->eligible),
            .is_drained = cluster->drain != NULL,
            .has_score = cluster->has_score,
            .score = cluster->score,
            .reason = reason[0] != '\0' ? arena_text(arena, reason) : NULL,
        };
        copy_resources(&view.clusters[i], cluster, arena);
    }
    fleet_view_sort(&view);
    return view;
}

static bool is_closed(const struct fleet_view *view, const char *name)
{
    const struct cluster_view *cluster = fleet_view_find(view, name);
    return cluster != NULL && cluster->is_closed;
}

static bool closes_more(const struct fleet_view *view, const struct fleet_view *other)
{
    for (size_t i = 0; i < view->count; i++) {
        if (view->clusters[i].is_closed && !is_closed(other, view->clusters[i].name)) {
            return true;
        }
    }
    return false;
}

static bool same_number(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static bool same_cluster(const struct cluster_view *a, const struct cluster_view *b)
{
    bool same = text_equal(a->name, b->name) && a->is_closed == b->is_closed &&
                a->is_drained == b->is_drained && a->has_score == b->has_score &&
                a->score == b->score && a->figures.observed == b->figures.observed &&
                a->figures.resource_count == b->figures.resource_count;
    for (size_t i = 0; same && i < a->figures.resource_count; i++) {
        const struct capacity_resource *x = &a->figures.resources[i];
        const struct capacity_resource *y = &b->figures.resources[i];
        same = text_equal(x->name, y->name) && same_number(x->capacity, y->capacity) &&
               same_number(x->used, y->used) && x->limit == y->limit &&
               a->reserved[i] == b->reserved[i];
    }
    return same;
}

/* A ranking that repeats the last may rest on the same figures, and so show no more of the load. */
static nanos scored_at(const struct fleet_view *view, const struct fleet_view *last, nanos fetched)
{
    for (const struct cluster_view *is = view->clusters; is < view->clusters + view->count; is++) {
        const struct cluster_view *was = fleet_view_find(last, is->name);
        if (is->has_score && (was == NULL || was->score != is->score)) {
            return fetched;
        }
    }
    return last->scored_at;
}

/* Of a message whose ranking is not trusted, only the drains count. */
static void discard_ranking(const struct fleet_watcher *watcher, struct fleet_view *view)
{
    for (struct cluster_view *cluster = view->clusters; cluster < view->clusters + view->count;
         cluster++) {
        cluster->has_score = false;
        cluster->is_closed = cluster->is_drained || is_closed(&watcher->state.view, cluster->name);
    }
}

static enum fleet_status take_ranking(struct fleet_watcher *watcher,
                                      const struct scoring_fleet *fleet, struct fleet_view *view)
{
    if (fleet->fetched_at_ns == 0) {
        return fleet->cluster_count == 0 ? FLEET_STATUS_CURRENT : FLEET_STATUS_UNRANKED;
    }
    AUTO_ARENA struct arena arena = {0};
    struct ranking ranking = fleet_view_rows(view, &arena);
    enum answer_trust trust =
        answer_guard_check(watcher->guard, &ranking, view, fleet->fetched_at_ns);
    if (trust != ANSWER_TRUSTED) {
        discard_ranking(watcher, view);
        return trust == ANSWER_UNCONFIRMED ? FLEET_STATUS_UNCONFIRMED : FLEET_STATUS_UNRANKED;
    }
    if (fleet->fetched_at_ns != watcher->state.proxy_fetched_at) {
        watcher->state.proxy_fetched_at = fleet->fetched_at_ns;
        watcher->state.received_at = clock_now();
        watcher->state.fetched_at = clock_now() - fleet->age_seconds * SECOND;
    }
    return FLEET_STATUS_CURRENT;
}

/* Returns whether a cluster opened or closed. */
static bool take_fleet(struct fleet_watcher *watcher, const struct scoring_fleet *fleet)
{
    struct fleet_state *state = &watcher->state;
    struct arena arena = {0};
    struct fleet_view view = fleet_view_of(fleet, &arena);
    bool was_fresh = state->status == FLEET_STATUS_CURRENT && !state->is_stale;
    state->status = take_ranking(watcher, fleet, &view);
    state->is_stale = fleet->cache_state == SCORING_CACHE_STALE;
    state->is_repeat = was_fresh && state->status == FLEET_STATUS_CURRENT && !state->is_stale &&
                       view.count == state->view.count;
    for (size_t i = 0; state->is_repeat && i < view.count; i++) {
        state->is_repeat = same_cluster(&view.clusters[i], &state->view.clusters[i]);
    }
    view.scored_at = scored_at(&view, &state->view, clock_wall() - fleet->age_seconds * SECOND);
    bool differs = closes_more(&view, &state->view) || closes_more(&state->view, &view);
    arena_free(&watcher->arena);
    watcher->arena = arena;
    state->view = view;
    watcher->failures = 0;
    return differs;
}

static void take_failure(struct fleet_watcher *watcher, const struct scoring_error *error)
{
    log_debug("the watch on the proxy's fleet ended", LOG_TEXT("error", error->message));
    watcher->state.status = FLEET_STATUS_UNRANKED;
    watcher->state.is_repeat = false;
    for (size_t i = 0; i < watcher->state.view.count; i++) {
        watcher->state.view.clusters[i].has_score = false;
    }
    timer_start(watcher->reopen, random_backoff(&watcher->random, ++watcher->failures, FIRST_RETRY,
                                                watcher->env->settings.retry_interval));
}

static void on_result(void *context, const struct scoring_result *result)
{
    struct fleet_watcher *watcher = context;
    watcher->state.is_connected = result->fleet != NULL;
    bool differs = result->fleet != NULL && take_fleet(watcher, result->fleet);
    if (result->fleet == NULL) {
        take_failure(watcher, &result->error);
    }
    watcher->on_update(watcher->context, differs);
}

static void open_stream(void *context)
{
    struct fleet_watcher *watcher = context;
    scoring_call_free(watcher->call);
    watcher->call = mem_check(scoring_watch_clusters(proxy_link_client(watcher->env->link),
                                                     score_timeout_ms(watcher->env)));
    scoring_notify(watcher->call, on_result, watcher);
}

struct fleet_watcher *fleet_watcher_new(struct environment *env, struct answer_guard *guard,
                                        fleet_listener *on_update, void *context)
{
    struct fleet_watcher *watcher = mem_alloc(sizeof *watcher);
    *watcher = (struct fleet_watcher){
        .env = env, .guard = guard, .on_update = on_update, .context = context};
    watcher->random = random_from_system();
    watcher->reopen = timer_new(&env->loop, open_stream, watcher);
    open_stream(watcher);
    return watcher;
}

void fleet_watcher_free(struct fleet_watcher *watcher)
{
    scoring_call_free(watcher->call);
    timer_free(watcher->reopen);
    arena_free(&watcher->arena);
    free(watcher);
}

const struct fleet_state *fleet_watcher_state(const struct fleet_watcher *watcher)
{
    return &watcher->state;
}
