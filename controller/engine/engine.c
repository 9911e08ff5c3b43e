/* The engine's life and its timers. */
#include "base/mem.h"
#include "base/random.h"
#include "engine/state.h"

#define FIRST_RETRY (250 * MILLISECOND)
#define FIRST_LOOK SECOND
#define FIRST_TRUCE (100 * MILLISECOND)
/* For news that no handle is waiting for, which tends to come in long runs. */
#define LAZY_DELAY SECOND

void engine_schedule(struct engine *engine)
{
    nanos next_write = MIN(engine->write_retries.next_due, engine->contested.next_due);
    nanos next = MIN(engine->due.next_due, engine->next_looks.next_due);
    next = MIN(next, next_write);
    if (next < engine->tick_at) {
        engine->tick_at = next;
        timer_start(engine->tick, MAX(next - clock_now(), 0));
    }
}

void engine_make_due(struct engine *engine, const char *pool_key, nanos delay)
{
    if (engine->writer != NULL) {
        queue_add(&engine->due, pool_key, clock_now() + delay);
        engine_schedule(engine);
    }
}

static void retry_write(void *context, const char *key)
{
    struct engine *engine = context;
    const struct handle *handle = store_handle(&engine->store, key);
    if (handle != NULL) {
        engine_make_due(engine, store_slot_key(handle).text, 0);
    }
}

static void look_again(void *context, const char *key)
{
    struct engine *engine = context;
    const struct handle *handle = store_handle(&engine->store, key);
    if (handle != NULL) {
        const struct slot *slot = store_slot(&engine->store, store_slot_key(handle).text);
        subjects_expire(engine->subjects, handle);
        subjects_want(engine->subjects, handle, slot->pool);
    }
}

static void on_tick(void *context)
{
    struct engine *engine = context;
    engine->tick_at = QUEUE_NEVER;
    queue_take(&engine->write_retries, clock_now(), retry_write, engine);
    queue_take(&engine->contested, clock_now(), retry_write, engine);
    queue_take(&engine->next_looks, clock_now(), look_again, engine);
    rounds_start(engine, clock_now());
    engine_schedule(engine);
}

static void resync(void *context)
{
    struct engine *engine = context;
    log_debug("resync", LOG_INT("pools", map_count(&engine->store.fleet->pools)));
    queue_forget_idle(&engine->contested);
    if (engine->subjects != NULL) {
        subjects_expire_all(engine->subjects);
    }
    MAP_EACH (entry, &engine->store.slots) {
        ((struct slot *)entry.value)->resync = true;
        engine_make_due(engine, entry.key, 0);
    }
}

static void on_subject(void *context, const char *pool_key, bool urgent)
{
    engine_make_due(context, pool_key, urgent ? GATHER_DELAY : LAZY_DELAY);
}

static void on_ranking_change(void *context, const char *pool_key)
{
    engine_make_due(context, pool_key, GATHER_DELAY);
}

static bool may_write(void *context)
{
    const struct engine_options *options = &((struct engine *)context)->options;
    return options->may_write == NULL || options->may_write(options->context);
}

static void start_work(struct engine *engine)
{
    const struct engine_options *options = &engine->options;
    engine->writer = writer_new(&(struct writer_options){
        .client = options->client,
        .store = &engine->store,
        .stats = &engine->stats,
        .rate = options->settings.write_rate,
        .may_write = may_write,
        .on_handle = events_on_written,
        .on_report = events_on_report,
        .context = engine,
    });
    if (options->job == JOB_RUN) {
        engine->subjects = subjects_new(&(struct subjects_options){
            .client = options->client,
            .known = &options->fleet->subjects,
            .on_fetched = on_subject,
            .retire = rounds_retire,
            .context = engine,
        });
        engine->follower = follower_new(&(struct follower_options){
            .loop = kube_client_loop(options->client),
            .link = options->link,
            .max_watches = options->settings.max_watches,
            .poll_interval = options->settings.poll_interval,
            .timeout = options->settings.score_timeout,
            .retry_interval = options->settings.retry_interval,
            .on_change = on_ranking_change,
            .context = engine,
        });
        timer_repeat(engine->resync, options->settings.resync_interval);
        log_info("scoring", LOG_INT("pools", map_count(&options->fleet->pools)),
                 LOG_INT("handles", map_count(&options->fleet->handles)));
    }
    resync(engine);
}

static void stop_work(struct engine *engine)
{
    rounds_cancel(engine);
    writer_free(engine->writer);
    subjects_free(engine->subjects);
    follower_free(engine->follower);
    engine->writer = NULL;
    engine->subjects = NULL;
    engine->follower = NULL;
    queue_free(&engine->due);
    queue_free(&engine->next_looks);
    queue_free(&engine->write_retries);
    queue_free(&engine->contested);
    timer_stop(engine->resync);
    timer_stop(engine->tick);
    engine->tick_at = QUEUE_NEVER;
    engine->stats.consecutive_failures = 0;
    MAP_EACH (entry, &engine->store.slots) {
        struct slot *slot = entry.value;
        *slot = (struct slot){.pool = slot->pool, .handles = slot->handles};
    }
}

void engine_set_active(struct engine *engine, bool active)
{
    engine->active = active;
    if (!active) {
        stop_work(engine);
    } else if (engine->writer == NULL && engine_is_synced(engine)) {
        start_work(engine);
    }
}

struct engine *engine_new(const struct engine_options *options)
{
    struct engine *engine = mem_alloc(sizeof *engine);
    engine->options = *options;
    store_open(&engine->store, options->fleet);
    uint64_t seed = random_from_system().state;
    nanos longest = options->settings.retry_interval;
    engine->due = queue_make(FIRST_RETRY, longest, seed);
    engine->next_looks = queue_make(FIRST_LOOK, longest, seed);
    engine->write_retries = queue_make(FIRST_RETRY, longest, seed);
    engine->contested = queue_make(FIRST_TRUCE, longest, seed);
    engine->tick = timer_new(kube_client_loop(options->client), on_tick, engine);
    engine->resync = timer_new(kube_client_loop(options->client), resync, engine);
    engine->tick_at = QUEUE_NEVER;
    if (options->job == JOB_RUN) {
        events_watch(engine);
    }
    return engine;
}

void engine_free(struct engine *engine)
{
    if (engine == NULL) {
        return;
    }
    stop_work(engine);
    kube_informer_free(engine->pools);
    kube_informer_free(engine->handles);
    timer_free(engine->tick);
    timer_free(engine->resync);
    map_free(&engine->early_binds, NULL);
    store_close(&engine->store);
    stats_free(&engine->stats);
    free(engine);
}

bool engine_is_synced(const struct engine *engine)
{
    return engine->options.job != JOB_RUN || (kube_informer_state(engine->pools)->synced &&
                                              kube_informer_state(engine->handles)->synced);
}

bool engine_is_idle(const struct engine *engine)
{
    return engine->tick_at == QUEUE_NEVER && engine->rounds == NULL &&
           engine_totals(engine).pending_writes == 0;
}

struct engine_totals engine_totals(const struct engine *engine)
{
    struct engine_totals totals = engine->totals;
    totals.pending_writes = engine->writer != NULL ? writer_pending(engine->writer) : 0;
    return totals;
}

/* The label is the pool's name alone, so pools of one name in two namespaces add up. */
static void count_scored(const struct store *store, struct map *counts)
{
    MAP_EACH (entry, &store->slots) {
        const struct slot *slot = entry.value;
        if (slot->pool == NULL) {
            continue;
        }
        size_t *count = map_get(counts, slice_of(slot->pool->name));
        if (count == NULL) {
            count = mem_alloc(sizeof *count);
            map_put(counts, slice_of(slot->pool->name), count);
        }
        *count += slot->scored;
    }
}

void engine_write_metrics(const struct engine *engine, const char *cluster_domain, struct buf *out)
{
    struct gauges gauges = {
        .cluster_domain = cluster_domain,
        .leader = engine->active && !engine->options.settings.dry_run,
        .api_up = engine_is_synced(engine) && kube_informer_state(engine->pools)->failure == NULL &&
                  kube_informer_state(engine->handles)->failure == NULL,
        .pending_writes = engine_totals(engine).pending_writes,
        .malformed = map_count(&engine->store.malformed),
    };
    if (engine->follower != NULL) {
        gauges.watched_sets = follower_watched(engine->follower);
        gauges.polled_sets = follower_polled(engine->follower);
        count_scored(&engine->store, &gauges.handles_scored);
    }
    stats_write(out, &engine->stats, &gauges);
    map_free(&gauges.handles_scored, free);
}
