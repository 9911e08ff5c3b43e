/* A round is one pass over the pools that fell due together, while it waits for the proxy. */
#include <utlist.h>

#include "base/mem.h"
#include "engine/ranker.h"
#include "engine/state.h"

struct round {
    struct engine *engine;
    struct pass pass;
    struct ranker *ranker;
    /* Objects that have left the fleet, which this pass or an older one may point to. */
    struct {
        void **items;
        size_t count, capacity;
    } retired;
    struct round *prev, *next;
};

void rounds_retire(void *context, void *object)
{
    struct engine *engine = context;
    if (engine->rounds != NULL && object != NULL) {
        *ARRAY_PUSH(&engine->rounds->prev->retired) = object;
    } else {
        free(object);
    }
}

static void free_round(struct engine *engine, struct round *round)
{
    struct round *older = round != engine->rounds ? round->prev : NULL;
    DL_DELETE(engine->rounds, round);
    for (size_t i = 0; i < round->retired.count; i++) {
        if (older != NULL) {
            *ARRAY_PUSH(&older->retired) = round->retired.items[i];
        } else {
            free(round->retired.items[i]);
        }
    }
    free(round->retired.items);
    ranker_free(round->ranker);
    pass_free(&round->pass);
    free(round);
}

void rounds_cancel(struct engine *engine)
{
    struct round *round = NULL;
    struct round *next = NULL;
    DL_FOREACH_SAFE(engine->rounds, round, next)
    {
        free_round(engine, round);
    }
}

static void on_decided(void *context)
{
    struct round *round = context;
    apply_pass(round->engine, &round->pass, round->ranker);
    free_round(round->engine, round);
}

static struct round *new_round(struct engine *engine, bool resync)
{
    struct round *round = mem_alloc(sizeof *round);
    round->engine = engine;
    round->pass = (struct pass){.settings = engine->options.policy, .resync = resync};
    struct ranker_options options = {
        .loop = kube_client_loop(engine->options.client),
        .link = engine->options.link,
        .timeout = engine->options.settings.score_timeout,
        .stats = &engine->stats,
        .on_done = on_decided,
        .context = round,
    };
    round->ranker = ranker_new(&options, &round->pass);
    DL_APPEND(engine->rounds, round);
    return round;
}

static void add_pool(struct round *round, struct slot *slot)
{
    size_t count = 0;
    AUTO_FREE const struct handle **handles = mem_array(map_count(&slot->handles), sizeof *handles);
    MAP_EACH (handle, &slot->handles) {
        handles[count++] = handle.value;
    }
    pass_add_pool(&round->pass, slot->pool, handles, count, &round->engine->store.fleet->subjects);
    slot->in_round = true;
    slot->resync = false;
    slot->catching_up = round->pass.resync;
}

/* A lesser pass would call off the small changes that a resync still has in line. */
static bool needs_resync(const struct engine *engine, const struct slot *slot)
{
    if (slot->resync || engine->options.job != JOB_RUN) {
        return true;
    }
    MAP_EACH (handle, &slot->handles) {
        if (slot->catching_up && writer_holds(engine->writer, handle.key)) {
            return true;
        }
    }
    return false;
}

/*
 * Scores are relative to the set, so a pool waits until each of its handles can be placed. One that
 * is not ready will fall due again by itself.
 */
static bool get_ready(struct engine *engine, struct slot *slot)
{
    slot->again = slot->in_round;
    bool ready = !slot->in_round;
    MAP_EACH (handle, &slot->handles) {
        ready &=
            engine->subjects == NULL || subjects_want(engine->subjects, handle.value, slot->pool);
    }
    return ready;
}

static void start_pools(struct engine *engine, const struct map *pool_keys)
{
    struct round *by_resync[2] = {NULL, NULL};
    MAP_EACH (entry, pool_keys) {
        struct slot *slot = store_slot(&engine->store, entry.key);
        if (get_ready(engine, slot)) {
            bool resync = needs_resync(engine, slot);
            if (by_resync[resync] == NULL) {
                by_resync[resync] = new_round(engine, resync);
            }
            add_pool(by_resync[resync], slot);
        }
    }
}

static void start_fleet(struct engine *engine)
{
    bool ready = true;
    bool resync = false;
    MAP_EACH (entry, &engine->store.fleet->pools) {
        struct slot *slot = store_slot(&engine->store, entry.key);
        ready &= get_ready(engine, slot);
        resync = resync || needs_resync(engine, slot);
    }
    if (!ready) {
        return;
    }
    struct round *round = new_round(engine, resync);
    MAP_EACH (entry, &engine->store.fleet->pools) {
        add_pool(round, store_slot(&engine->store, entry.key));
    }
}

static void collect(void *keys, const char *key)
{
    map_put(keys, slice_of(key), keys);
}

static void start_due(struct engine *engine, struct map *pool_keys)
{
    MAP_EACH (entry, pool_keys) {
        struct slot *slot = store_slot(&engine->store, entry.key);
        if (engine->options.job == JOB_UNDO || slot == NULL || slot->pool == NULL) {
            apply_unranked(engine, entry.key, slot);
            map_remove(pool_keys, slice_of(entry.key));
        }
    }
    if (engine->options.job == JOB_UNDO) {
        return;
    }
    if (engine->options.policy.scope == SCOPE_FLEET) {
        start_fleet(engine);
    } else {
        start_pools(engine, pool_keys);
    }
}

void rounds_start(struct engine *engine, nanos now)
{
    if (now < engine->due.next_due) {
        return;
    }
    /* Pools that are nearly due come along, to share the batch. A fleet's pass serves them all. */
    bool whole_fleet = engine->options.policy.scope == SCOPE_FLEET;
    struct map pool_keys = {0};
    queue_take(&engine->due, whole_fleet ? QUEUE_NEVER : now + GATHER_DELAY, collect, &pool_keys);
    start_due(engine, &pool_keys);
    map_free(&pool_keys, NULL);
}
