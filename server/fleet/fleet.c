#include "fleet/fleet.h"

#include "base/mem.h"
#include "fleet/ranker.h"
#include "fleet/ranking_records.h"
#include "io/timer.h"

#define TICK_INTERVAL (100 * MILLISECOND)

struct waiting_call {
    void (*ready)(struct fleet *fleet, struct unary_call *call);
    struct unary_call *call;
};

struct waiting_calls {
    struct waiting_call *items;
    size_t count, capacity;
};

struct fleet {
    bool is_remote;
    struct timer *tick;
    struct ranker ranker;
    struct waiting_calls waiting;

    struct fleet_inputs inputs;
    struct arena known_arena, drains_arena;
    struct figures figures; /* zeroed with no capacity file */

    uint64_t version;
    bool is_joined; /* `table` is of the present inputs */
    struct fleet_table table;
    struct arena table_arena;
    struct history history;

    struct state *state;
    struct ledger *ledger;
    struct placement_cache cache;
};

static void note_change(void *context)
{
    struct fleet *fleet = context;
    fleet->is_joined = false;
    fleet->version++;
}

static void resume_waiting(struct fleet *fleet)
{
    struct waiting_calls waiting = fleet->waiting;
    fleet->waiting = (struct waiting_calls){0};
    for (size_t i = 0; i < waiting.count; i++) {
        waiting.items[i].ready(fleet, waiting.items[i].call);
    }
    free(waiting.items);
}

static bool is_ready(const struct fleet *fleet)
{
    const struct ranker *ranker = &fleet->ranker;
    bool serves_stale = ranker->answer != NULL && ranker->failure.kind != FAILURE_NONE;
    return !fleet->figures.is_waiting && (ranker->pending == NULL || serves_stale);
}

static void on_ranking(void *context)
{
    struct fleet *fleet = context;
    note_change(fleet);
    if (is_ready(fleet)) {
        resume_waiting(fleet);
    }
}

static void rank_figures(struct fleet *fleet)
{
    ranker_rank(&fleet->ranker, &fleet->figures, clock_now());
}

static void set_clusters(struct fleet *fleet)
{
    ranker_set_clusters(&fleet->ranker, fleet->inputs.capacity, fleet->inputs.known,
                        fleet->inputs.known_count);
}

static void update_known(void *context)
{
    struct fleet *fleet = context;
    struct arena arena = {0};
    struct name_list known = cluster_records_list(
        sync_records(state_sync(fleet->state, DOCUMENT_RANKINGS)), clock_wall(), &arena);
    bool is_same = known.count == fleet->inputs.known_count;
    for (size_t i = 0; is_same && i < known.count; i++) {
        is_same = strcmp(known.items[i], fleet->inputs.known[i]) == 0;
    }
    if (is_same || !fleet->is_remote) {
        arena_free(&arena);
        return;
    }
    arena_free(&fleet->known_arena);
    fleet->known_arena = arena;
    fleet->inputs.known = known.items;
    fleet->inputs.known_count = known.count;
    set_clusters(fleet);
    note_change(fleet);
}

static void tick(void *context)
{
    struct fleet *fleet = context;
    nanos now = clock_now();
    if (!fleet->is_remote && fleet->inputs.capacity != NULL && now >= fleet->ranker.due) {
        rank_figures(fleet);
    }
    ranker_expire(&fleet->ranker, now);
    ledger_advance(fleet->ledger, clock_wall());
    if (now / HISTORY_STEP != fleet->history.step) {
        update_known(fleet);
        history_record(&fleet->history, fleet_table(fleet), now);
    }
}

static void prune(void *context, struct records *draft)
{
    ledger_prune(context, draft);
}

struct fleet *fleet_new(uv_loop_t *loop, const struct fleet_options *options)
{
    struct fleet *fleet = mem_alloc(sizeof *fleet);
    fleet->is_remote = options->is_remote;
    fleet->ranker = (struct ranker){.broker = options->broker,
                                    .queue = options->queue,
                                    .settings = *options->cache,
                                    .changed = on_ranking,
                                    .context = fleet};
    fleet->version = 1;
    fleet->state = options->state;
    fleet->ledger = ledger_new();
    ledger_advance(fleet->ledger, clock_wall());
    struct sync *sync = state_sync(options->state, DOCUMENT_RESERVATIONS);
    struct record_index index = ledger_index(fleet->ledger);
    sync_set_index(sync, &index);
    sync_listen(sync, &(struct sync_listener){.prune = prune, .context = fleet->ledger});
    sync = state_sync(options->state, DOCUMENT_RANKINGS);
    sync_limit_kind(sync, KIND_CLUSTER, KNOWN_CLUSTERS_MAX);
    sync_listen(sync, &(struct sync_listener){.on_merged = update_known, .context = fleet});
    fleet->tick = timer_new(loop, tick, fleet);
    timer_repeat(fleet->tick, TICK_INTERVAL);
    return fleet;
}

void fleet_stop(struct fleet *fleet)
{
    if (fleet != NULL) {
        timer_free(fleet->tick);
        pending_result_cancel(fleet->ranker.pending);
        fleet->ranker.pending = NULL;
        resume_waiting(fleet);
    }
}

void fleet_free(struct fleet *fleet)
{
    if (fleet == NULL) {
        return;
    }
    ranker_free(&fleet->ranker);
    arena_free(&fleet->known_arena);
    arena_free(&fleet->drains_arena);
    arena_free(&fleet->table_arena);
    history_free(&fleet->history);
    ledger_free(fleet->ledger);
    placement_cache_clear(&fleet->cache);
    free(fleet);
}

void fleet_set_figures(struct fleet *fleet, const struct figures *figures)
{
    fleet->figures = *figures;
    fleet->inputs.capacity = &fleet->figures.capacity;
    ledger_set_figures(fleet->ledger, fleet->inputs.capacity, clock_wall());
    placement_cache_clear(&fleet->cache);
    note_change(fleet);
    if (!fleet->is_remote) {
        rank_figures(fleet);
        return;
    }
    set_clusters(fleet);
    if (fleet->waiting.count > 0 && fleet_refresh(fleet)) {
        resume_waiting(fleet);
    }
}

void fleet_learn_clusters(struct fleet *fleet, const struct answer *answer)
{
    struct sync *sync = state_sync(fleet->state, DOCUMENT_RANKINGS);
    const struct ranking_rows *ranked = &answer->original.ranked;
    nanos now = answer->fetched_wall;
    bool has_new = false;
    for (size_t i = 0; fleet->is_remote && i < ranked->count; i++) {
        const char *name = ranked->items[i].name;
        struct record *record = cluster_record_new(sync_records(sync), name, now);
        if (record != NULL) {
            has_new |= !record_is_live(records_get(sync_records(sync), KIND_CLUSTER, name), now);
            sync_put(sync, record);
        }
    }
    if (has_new) {
        update_known(fleet);
    }
}

void fleet_note_waiting(struct fleet *fleet, const struct report *report)
{
    if (!fleet->is_remote) {
        return;
    }
    nanos until = clock_now() + report->lifetime;
    MAP_EACH (cluster, &report->waiting) {
        ranker_also_ask(&fleet->ranker, cluster.key, until);
    }
}

void fleet_set_drains(struct fleet *fleet, const struct fleet_drain *drains, size_t count,
                      struct arena arena)
{
    arena_free(&fleet->drains_arena);
    fleet->drains_arena = arena;
    fleet->inputs.drains = drains;
    fleet->inputs.drain_count = count;
    note_change(fleet);
}

static const char *why_no_ranking(const struct fleet *fleet)
{
    if (fleet->ranker.failure.kind != FAILURE_NONE) {
        return fleet->ranker.failure.message;
    }
    if (!fleet->is_remote) {
        return "the proxy has no scheduler";
    }
    if (fleet->ranker.key.len == 0) {
        return "no cluster is known until the scheduler has ranked it";
    }
    return fleet->ranker.pending != NULL ? "the scheduler has not answered yet"
                                         : "nobody has listed or watched the clusters lately";
}

const struct fleet_table *fleet_table(struct fleet *fleet)
{
    const struct answer *answer = fleet->ranker.answer;
    struct fleet_table *table = &fleet->table;
    if (!fleet->is_joined) {
        fleet->is_joined = true;
        fleet->inputs.ranking = answer != NULL ? &answer->original : NULL;
        arena_free(&fleet->table_arena);
        *table = fleet_table_join(&fleet->inputs, &fleet->table_arena);
        table->capacity_error = fleet->figures.problem;
        table->has_outage = fleet->figures.outage != NULL;
        history_record(&fleet->history, table, clock_now());
    }
    if (answer != NULL) {
        nanos now = clock_now();
        table->ranked_at = answer->fetched_wall;
        table->ranking_age = answer_age(answer, now);
        table->is_stale = ranker_is_stale(&fleet->ranker, now);
    } else {
        table->ranking_error = why_no_ranking(fleet);
    }
    return table;
}

uint64_t fleet_version(const struct fleet *fleet)
{
    return fleet->version + ledger_version(fleet->ledger);
}

const struct capacity *fleet_capacity(const struct fleet *fleet)
{
    return fleet->inputs.capacity;
}

struct ledger *fleet_ledger(const struct fleet *fleet)
{
    return fleet->ledger;
}

struct state *fleet_state(const struct fleet *fleet)
{
    return fleet->state;
}

struct placement_inputs fleet_placement_inputs(struct fleet *fleet)
{
    nanos now = clock_wall() / MILLISECOND * MILLISECOND;
    ledger_advance(fleet->ledger, now);
    return (struct placement_inputs){fleet_table(fleet), now, ledger_promised, fleet->ledger,
                                     &fleet->cache};
}

const struct cluster_history *fleet_history(struct fleet *fleet, const char *cluster)
{
    fleet_table(fleet);
    return map_get(&fleet->history.clusters, slice_of(cluster));
}

bool fleet_refresh(struct fleet *fleet)
{
    if (fleet->is_remote) {
        ranker_ask(&fleet->ranker, clock_now());
    }
    return is_ready(fleet);
}

void fleet_await(struct fleet *fleet, void (*ready)(struct fleet *fleet, struct unary_call *call),
                 struct unary_call *call)
{
    if (fleet_refresh(fleet)) {
        ready(fleet, call);
    } else {
        *ARRAY_PUSH(&fleet->waiting) = (struct waiting_call){ready, call};
    }
}
