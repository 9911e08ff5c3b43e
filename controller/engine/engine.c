#include "engine/engine.h"

#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"
#include "engine/resources.h"
#include "kube/informer.h"
#include "model/lab.h"
#include "model/objects.h"

struct engine {
    struct environment *env;
    struct kube_informer *pools, *handles;
    struct inventory inventory; /* only the watches write it */
    struct map malformed;       /* by kind and key: the cause that was logged */
    struct bind_log *binds;
    bool active;
    struct reconciler *reconciler; /* NULL unless it is active and synced */
};

void engine_log_malformed(enum object_kind kind, const char *key, const char *cause)
{
    log_warn("skipping a malformed object", LOG_TEXT("kind", object_kind_name(kind)),
             LOG_TEXT("name", key), LOG_TEXT("error", cause));
}

/* Logs a malformed object once for each cause. A NULL `cause` says that it is sound or gone. */
static void note_malformed(struct engine *engine, enum object_kind kind, const char *key,
                           const char *cause)
{
    AUTO_FREE char *name = mem_format("%s %s", object_kind_name(kind), key);
    AUTO_FREE char *logged = map_remove(&engine->malformed, slice_of(name));
    if (cause != NULL) {
        map_put(&engine->malformed, slice_of(name), mem_text(cause));
        if (!text_equal(cause, logged)) {
            engine_log_malformed(kind, key, cause);
        }
    }
}

/* `before` is the handle's last unbound state, which still says where it is. */
static void record_bind(struct engine *engine, const struct handle *before,
                        const struct handle *bound, const char *uid)
{
    AUTO_ARENA struct arena arena = {0};
    struct bind bind = reconciler_describe_bind(engine->reconciler, before, bound, &arena);
    bind.uid = uid;
    engine->env->stats.drained_binds += bind.drained != NULL;
    stats_bind(&engine->env->stats, bind.clusters, before->score);
    bind_log_add(engine->binds, &bind);
}

static void put_handle(struct engine *engine, const char *key, struct handle *fresh,
                       const char *flaw, const char *uid)
{
    note_malformed(engine, KIND_HANDLE, key, flaw);
    const struct handle *known = inventory_handle(&engine->inventory, key);
    bool is_bound = known != NULL && fresh != NULL && fresh->bound;
    if (is_bound) {
        lab_follow(fresh, known, clock_wall());
    }
    AUTO_FREE struct handle *old = inventory_swap_handle(&engine->inventory, key, fresh);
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
    put_handle(context, object_key_of(object).text, fresh, fresh == NULL ? error.message : NULL,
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
    note_malformed(engine, KIND_POOL, key, flaw);
    free(inventory_swap_pool(&engine->inventory, key, fresh));
    if (engine->reconciler != NULL) {
        reconciler_pool_changed(engine->reconciler, key);
    }
}

static void on_pool(void *context, const cJSON *object)
{
    struct error error;
    struct pool *fresh = pool_read(object, &error);
    put_pool(context, object_key_of(object).text, fresh, fresh == NULL ? error.message : NULL);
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
        engine->env->stats.consecutive_failures = 0;
    } else if (engine->reconciler == NULL && is_synced(engine)) {
        engine->reconciler = reconciler_new(engine->env, &engine->inventory);
        log_info("scoring", LOG_INT("pools", map_count(&engine->inventory.pools)),
                 LOG_INT("handles", map_count(&engine->inventory.handles)));
    }
}

struct engine *engine_new(struct environment *env)
{
    struct engine *engine = mem_alloc(sizeof *engine);
    engine->env = env;
    engine->binds = bind_log_new(env->settings.dry_run ? NULL : env->client);
    struct kube_informer_options watch = {
        .resource = POOL_RESOURCE,
        .namespace = env->settings.namespace,
        .on_object = on_pool,
        .on_removed = on_pool_removed,
        .on_state = on_state,
        .context = engine,
    };
    engine->pools = kube_informer_new(env->client, &watch);
    watch.resource = HANDLE_RESOURCE;
    watch.on_object = on_handle;
    watch.on_removed = on_handle_removed;
    engine->handles = kube_informer_new(env->client, &watch);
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
    inventory_free(&engine->inventory);
    map_free(&engine->malformed, free);
    free(engine);
}

static bool is_long_broken(const struct engine *engine, const struct kube_informer *informer)
{
    const struct kube_informer_state *state = kube_informer_state(informer);
    return state->failure != NULL &&
           clock_now() - state->broken_since > engine->env->settings.retry_interval;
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

const struct inventory *engine_inventory(const struct engine *engine)
{
    return &engine->inventory;
}

void engine_write_metrics(const struct engine *engine, struct buf *out)
{
    struct gauges gauges = {
        .cluster_domain = engine->env->settings.cluster_domain,
        .leader = engine->active && !engine->env->settings.dry_run,
        .api_up = engine_is_watching(engine),
        .malformed = map_count(&engine->malformed),
        .now = clock_now(),
    };
    if (engine->reconciler != NULL) {
        reconciler_measure(engine->reconciler, &gauges);
    }
    stats_write(out, &engine->env->stats, &gauges);
    map_free(&gauges.handles_scored, free);
}
