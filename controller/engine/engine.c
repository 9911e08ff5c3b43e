#include "engine/engine.h"

#include "base/log.h"
#include "base/mem.h"
#include "engine/bind_log.h"
#include "engine/resources.h"
#include "kube/informer.h"
#include "model/lab.h"
#include "model/objects.h"

struct engine {
    struct reconciler_options options;
    struct kube_informer *pools, *handles;
    struct store store;
    struct stats stats;
    struct bind_log *binds;
    bool active;
    struct reconciler *reconciler; /* NULL unless it is active and synced */
};

static struct object_key key_of(const cJSON *object)
{
    const char *namespace = json_text(object, "metadata.namespace");
    return object_key(namespace != NULL ? namespace : "", json_text(object, "metadata.name"));
}

/* `before` is the handle's last unbound state, which still says where it is. */
static void record_bind(struct engine *engine, const struct handle *before,
                        const struct handle *bound, const char *uid)
{
    AUTO_ARENA struct arena arena = {0};
    const struct pool_group *group = store_group(&engine->store, store_group_key(before).text);
    nanos ranked_at = reconciler_ranked_at(engine->reconciler);
    struct bind bind = {
        .handle = bound,
        .uid = uid,
        .clusters = reconciler_clusters_of(engine->reconciler, before, &arena),
        .runner_up = group != NULL ? bind_runner_up(bound, group, clock_wall()) : NULL,
        .ranking_age = ranked_at != 0 ? clock_now() - ranked_at : -1,
    };
    if (bind.runner_up != NULL) {
        bind.runner_up_clusters =
            reconciler_clusters_of(engine->reconciler, bind.runner_up, &arena);
    }
    bind.drained = reconciler_drained_among(engine->reconciler, bind.clusters);
    engine->stats.drained_binds += bind.drained != NULL;
    stats_bind(&engine->stats, bind.clusters, before->score);
    bind_log_add(engine->binds, &bind);
}

static void put_handle(struct engine *engine, const char *key, struct handle *fresh,
                       const char *flaw, const char *uid)
{
    store_note_malformed(&engine->store, KIND_HANDLE, key, flaw);
    const struct handle *known = store_handle(&engine->store, key);
    bool is_bound = known != NULL && fresh != NULL && fresh->bound;
    if (is_bound) {
        lab_follow(fresh, known, clock_wall());
    }
    AUTO_FREE struct handle *old = store_swap_handle(&engine->store, key, fresh);
    if (engine->reconciler == NULL) {
        return;
    }
    if (is_bound && !old->bound) {
        record_bind(engine, old, fresh, uid);
    }
    reconciler_handle_changed(engine->reconciler, key, old);
}

static void on_handle(void *context, const cJSON *object)
{
    struct error error;
    struct handle *fresh = handle_read(object, &error);
    put_handle(context, key_of(object).text, fresh, fresh == NULL ? error.message : NULL,
               json_text(object, "metadata.uid"));
}

static void on_handle_removed(void *context, const char *namespace, const char *name,
                              const cJSON *last)
{
    (void)last;
    put_handle(context, object_key(namespace, name).text, NULL, NULL, NULL);
}

static void put_pool(struct engine *engine, const char *key, struct pool *fresh, const char *flaw)
{
    store_note_malformed(&engine->store, KIND_POOL, key, flaw);
    free(store_swap_pool(&engine->store, key, fresh));
    if (engine->reconciler != NULL) {
        reconciler_pool_changed(engine->reconciler, key);
    }
}

static void on_pool(void *context, const cJSON *object)
{
    struct error error;
    struct pool *fresh = pool_read(object, &error);
    put_pool(context, key_of(object).text, fresh, fresh == NULL ? error.message : NULL);
}

static void on_pool_removed(void *context, const char *namespace, const char *name,
                            const cJSON *last)
{
    (void)last;
    put_pool(context, object_key(namespace, name).text, NULL, NULL);
}

static bool is_synced(const struct engine *engine)
{
    return kube_informer_state(engine->pools)->synced &&
           kube_informer_state(engine->handles)->synced;
}

static void on_state(void *context, const struct kube_informer_state *state)
{
    (void)state;
    struct engine *engine = context;
    engine_set_active(engine, engine->active);
}

void engine_set_active(struct engine *engine, bool active)
{
    engine->active = active;
    if (!active) {
        reconciler_free(engine->reconciler);
        engine->reconciler = NULL;
        engine->stats.consecutive_failures = 0;
    } else if (engine->reconciler == NULL && is_synced(engine)) {
        engine->reconciler = reconciler_new(&engine->options, &engine->store, &engine->stats);
        log_info("scoring", LOG_INT("pools", map_count(&engine->store.inventory.pools)),
                 LOG_INT("handles", map_count(&engine->store.inventory.handles)));
    }
}

struct engine *engine_new(const struct reconciler_options *options)
{
    struct engine *engine = mem_alloc(sizeof *engine);
    engine->options = *options;
    engine->binds = bind_log_new(options->settings.dry_run ? NULL : options->client);
    struct kube_informer_options watch = {
        .resource = POOL_RESOURCE,
        .namespace = options->settings.namespace,
        .on_object = on_pool,
        .on_removed = on_pool_removed,
        .on_state = on_state,
        .context = engine,
    };
    engine->pools = kube_informer_new(options->client, &watch);
    watch.resource = HANDLE_RESOURCE;
    watch.on_object = on_handle;
    watch.on_removed = on_handle_removed;
    engine->handles = kube_informer_new(options->client, &watch);
    return engine;
}

void engine_free(struct engine *engine)
{
    if (engine == NULL) {
        return;
    }
    reconciler_free(engine->reconciler);
    kube_informer_free(engine->pools);
    kube_informer_free(engine->handles);
    bind_log_free(engine->binds);
    store_free(&engine->store);
    stats_free(&engine->stats);
    free(engine);
}

static bool is_long_broken(const struct engine *engine, const struct kube_informer *informer)
{
    const struct kube_informer_state *state = kube_informer_state(informer);
    return state->failure != NULL &&
           clock_now() - state->broken_since > engine->options.settings.retry_interval;
}

const char *engine_why_unready(const struct engine *engine)
{
    if (!is_synced(engine)) {
        return "pools and handles are not listed yet";
    }
    return is_long_broken(engine, engine->pools) || is_long_broken(engine, engine->handles)
               ? "the watch on pools or handles is failing"
               : NULL;
}

bool engine_is_watching(const struct engine *engine)
{
    return is_synced(engine) && kube_informer_state(engine->pools)->failure == NULL &&
           kube_informer_state(engine->handles)->failure == NULL;
}

const struct store *engine_store(const struct engine *engine)
{
    return &engine->store;
}

void engine_write_metrics(const struct engine *engine, struct buf *out)
{
    struct gauges gauges = {
        .cluster_domain = engine->options.settings.cluster_domain,
        .leader = engine->active && !engine->options.settings.dry_run,
        .api_up = engine_is_watching(engine),
        .malformed = map_count(&engine->store.malformed),
        .now = clock_now(),
    };
    if (engine->reconciler != NULL) {
        reconciler_measure(engine->reconciler, &gauges);
    }
    stats_write(out, &engine->stats, &gauges);
    map_free(&gauges.handles_scored, free);
}
