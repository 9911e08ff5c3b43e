/* How news from the API server, by watch or as the answer to a write, reaches the store. */
#include "base/text.h"
#include "engine/resources.h"
#include "engine/state.h"
#include "policy/record.h"

/* A single pass must end, so it gives up on a handle that never holds still. */
#define CONFLICTS_MAX 5
/* Once or twice may be a person at work. */
#define CONTESTS_TO_WARN 3

static void count_bind(struct engine *engine, const struct handle *before)
{
    AUTO_ARENA struct arena arena = {0};
    struct location location = placement_find(before, &engine->store.fleet->subjects, &arena);
    stats_bind(&engine->stats, location.clusters, before->score);
}

static bool is_open(const struct handle *handle)
{
    return handle != NULL && !handle->bound;
}

static void wake_for(struct engine *engine, const struct handle *old, const struct handle *fresh)
{
    if (is_open(old)) {
        engine_make_due(engine, store_slot_key(old).text, GATHER_DELAY);
    }
    if (!is_open(fresh)) {
        return;
    }
    struct object_key pool_key = store_slot_key(fresh);
    engine_make_due(engine, pool_key.text, GATHER_DELAY);
    if (engine->subjects != NULL) {
        /* Its provisioning has moved on, so what we read of its subjects may be out of date. */
        if (old == NULL || old->ready != fresh->ready || old->healthy != fresh->healthy) {
            subjects_expire(engine->subjects, fresh);
        }
        subjects_want(engine->subjects, fresh, store_slot(&engine->store, pool_key.text)->pool);
    }
}

static bool undoes_our_write(const struct handle *old, const struct handle *fresh)
{
    return is_open(old) && is_open(fresh) && old->record.state == RECORD_PRESENT &&
           (!score_equal(old->score, fresh->score) || !record_equal(&old->record, &fresh->record) ||
            (old->cached.count > 0 && fresh->cached.count == 0));
}

/* Two writers that answered each other at once would keep Poolboy busy with one handle for ever. */
static void back_off_from_rival(struct engine *engine, const char *key)
{
    if (!queue_holds(&engine->contested, key) &&
        queue_retry(&engine->contested, key, clock_now()) == CONTESTS_TO_WARN) {
        log_warn("another writer keeps undoing our patches; slowing down", LOG_TEXT("handle", key));
    }
    engine_schedule(engine);
}

/* A change that is not `foreign` is, or may be, our own. */
static void put_handle(struct engine *engine, const char *key, struct handle *fresh, bool foreign)
{
    struct handle *old = store_swap_handle(&engine->store, key, fresh);
    bool is_counted = !is_open(fresh) && map_remove(&engine->early_binds, slice_of(key)) != NULL;
    if (engine->writer != NULL && is_open(old) && fresh != NULL && fresh->bound && !is_counted) {
        count_bind(engine, old);
    }
    if (!is_open(fresh)) {
        queue_drop(&engine->next_looks, key);
        queue_drop(&engine->write_retries, key);
        queue_drop(&engine->contested, key);
    }
    if (foreign) {
        if (engine->options.job == JOB_RUN && engine->writer != NULL &&
            !engine->options.settings.dry_run && undoes_our_write(old, fresh)) {
            back_off_from_rival(engine, key);
        }
        wake_for(engine, old, fresh);
    }
    rounds_retire(engine, old);
}

static struct object_key key_of(const cJSON *object)
{
    const char *namespace = json_text(object, "metadata.namespace");
    return object_key(namespace != NULL ? namespace : "", json_text(object, "metadata.name"));
}

static void on_handle(void *context, const cJSON *object)
{
    struct engine *engine = context;
    struct object_key key = key_of(object);
    if (!store_is_news(&engine->store, key.text, json_text(object, "metadata.resourceVersion"))) {
        return;
    }
    struct error error;
    struct handle *fresh = handle_read(object, &error);
    store_note_malformed(&engine->store, KIND_HANDLE, key.text,
                         fresh == NULL ? error.message : NULL);
    /* This may be our own patch, come ahead of its answer. The writer's report will tell. */
    bool may_be_ours =
        is_open(fresh) && engine->writer != NULL && writer_expects_change(engine->writer, key.text);
    put_handle(engine, key.text, fresh, !may_be_ours);
}

static void on_handle_removed(void *context, const char *namespace, const char *name,
                              const cJSON *last)
{
    (void)last;
    struct engine *engine = context;
    struct object_key key = object_key(namespace, name);
    store_is_news(&engine->store, key.text, NULL);
    store_note_malformed(&engine->store, KIND_HANDLE, key.text, NULL);
    put_handle(engine, key.text, NULL, true);
}

static void put_pool(struct engine *engine, const char *key, struct pool *fresh, const char *flaw)
{
    store_note_malformed(&engine->store, KIND_POOL, key, flaw);
    rounds_retire(engine, store_swap_pool(&engine->store, key, fresh));
    engine_make_due(engine, key, GATHER_DELAY);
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

static void on_state(void *context, const struct kube_informer_state *state)
{
    struct engine *engine = context;
    if (state->synced && engine->active) {
        engine_set_active(engine, true);
    }
}

void events_watch(struct engine *engine)
{
    struct kube_informer_options options = {
        .resource = POOL_RESOURCE,
        .namespace = engine->options.settings.namespace,
        .on_object = on_pool,
        .on_removed = on_pool_removed,
        .on_state = on_state,
        .context = engine,
    };
    engine->pools = kube_informer_new(engine->options.client, &options);
    options.resource = HANDLE_RESOURCE;
    options.on_object = on_handle;
    options.on_removed = on_handle_removed;
    engine->handles = kube_informer_new(engine->options.client, &options);
}

void events_on_written(void *context, const char *key, struct handle *fresh, bool ours)
{
    struct engine *engine = context;
    bool watching = engine->handles != NULL;
    /* Only the watch may remove a handle: after a false 404, nothing would bring it back. */
    if (watching && fresh == NULL) {
        return;
    }
    const char *version = store_handle(&engine->store, key)->resource_version;
    if (watching && !text_equal(version, fresh->resource_version)) {
        store_supersede(&engine->store, key, version);
    }
    put_handle(engine, key, fresh, !ours);
    /* The watch may yet replay an unbound state, and then the bind once more. */
    if (watching && fresh->bound) {
        map_put(&engine->early_binds, slice_of(key), engine);
    }
}

static void give_up_for_now(struct engine *engine, const char *key, const char *failure)
{
    bool again = engine->options.job == JOB_RUN;
    if (!again || queue_retry(&engine->write_retries, key, clock_now()) == 1) {
        log_error("cannot patch a handle", LOG_TEXT("handle", key), LOG_TEXT("error", failure));
    }
    if (!again) {
        queue_add(&engine->write_retries, key, QUEUE_NEVER);
        engine->totals.failed_writes++;
    }
}

static void on_stale(struct engine *engine, const struct write_report *report, const char *pool_key)
{
    const char *key = report->key;
    bool running = engine->options.job == JOB_RUN;
    log_debug("a handle changed before our patch; deciding again", LOG_TEXT("handle", key));
    /* With nothing new to decide on, the same patch would only be refused again. */
    if (running && report->overtaken) {
        engine_make_due(engine, pool_key, GATHER_DELAY);
    } else if (running || queue_failures(&engine->write_retries, key) < CONFLICTS_MAX) {
        queue_retry(&engine->write_retries, key, clock_now());
    } else {
        give_up_for_now(engine, key, "it keeps changing");
    }
}

void events_on_report(void *context, const struct write_report *report)
{
    struct engine *engine = context;
    if (report->changed_score) {
        stats_score_patch(&engine->stats, report->cluster);
        apply_note_change(engine, report->key, report->from, report->to, report->cluster);
    }
    const struct handle *handle = store_handle(&engine->store, report->key);
    if (!is_open(handle)) {
        return;
    }
    struct object_key pool_key = store_slot_key(handle);
    if (report->outcome == WRITE_DONE) {
        queue_forget(&engine->write_retries, report->key);
        if (report->overtaken) {
            wake_for(engine, NULL, handle);
        }
        return;
    }
    struct slot *slot = store_slot(&engine->store, pool_key.text);
    slot->resync |= slot->catching_up;
    if (report->outcome == WRITE_STALE) {
        on_stale(engine, report, pool_key.text);
    } else {
        give_up_for_now(engine, report->key, report->failure);
    }
    engine_schedule(engine);
}
