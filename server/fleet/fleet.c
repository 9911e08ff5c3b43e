#include "fleet/fleet.h"

#include "base/mem.h"
#include "fleet/ranker.h"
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

    struct reservations reservations;
    void (*on_reservation)(void *context, const struct reservation *record);
    void *reservation_context;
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

static void tick(void *context)
{
    struct fleet *fleet = context;
    nanos now = clock_now();
    if (!fleet->is_remote && fleet->inputs.capacity != NULL && now >= fleet->ranker.due) {
        rank_figures(fleet);
    }
    ranker_expire(&fleet->ranker, now);
    nanos wall = clock_wall();
    if (wall >= fleet->reservations.next_lapse &&
        reservations_expire(&fleet->reservations, fleet->inputs.capacity, wall)) {
        fleet->version++;
    }
    if (now / HISTORY_STEP != fleet->history.step) {
        history_record(&fleet->history, fleet_table(fleet), now);
    }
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
        fleet->on_reservation = NULL;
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
    reservations_free(&fleet->reservations);
    free(fleet);
}

static void set_clusters(struct fleet *fleet)
{
    ranker_set_clusters(&fleet->ranker, fleet->inputs.capacity, fleet->inputs.known,
                        fleet->inputs.known_count);
}

void fleet_set_figures(struct fleet *fleet, const struct figures *figures)
{
    fleet->figures = *figures;
    fleet->inputs.capacity = &fleet->figures.capacity;
    reservations_expire(&fleet->reservations, fleet->inputs.capacity, clock_wall());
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

void fleet_set_known(struct fleet *fleet, const char *const *names, size_t count)
{
    if (!fleet->is_remote) {
        return;
    }
    arena_free(&fleet->known_arena);
    const char **known = arena_array(&fleet->known_arena, count, sizeof *known);
    for (size_t i = 0; i < count; i++) {
        known[i] = arena_text(&fleet->known_arena, names[i]);
    }
    fleet->inputs.known = known;
    fleet->inputs.known_count = count;
    set_clusters(fleet);
    note_change(fleet);
}

void fleet_set_drains(struct fleet *fleet, const struct fleet_drain *drains, size_t count)
{
    struct arena *arena = &fleet->drains_arena;
    arena_free(arena);
    struct fleet_drain *copies = arena_array(arena, count, sizeof *copies);
    for (size_t i = 0; i < count; i++) {
        copies[i] = drains[i];
        copies[i].cluster = arena_text(arena, drains[i].cluster);
        copies[i].reason = arena_text(arena, drains[i].reason);
        copies[i].by = arena_text(arena, drains[i].by);
    }
    fleet->inputs.drains = copies;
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
    return fleet->version;
}

const struct capacity *fleet_capacity(const struct fleet *fleet)
{
    return fleet->inputs.capacity;
}

const struct reservations *fleet_reservations(const struct fleet *fleet)
{
    return &fleet->reservations;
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

void fleet_on_reservation(struct fleet *fleet,
                          void (*changed)(void *context, const struct reservation *record),
                          void *context)
{
    fleet->on_reservation = changed;
    fleet->reservation_context = context;
}

void fleet_merge_reservation(struct fleet *fleet, const struct reservation *record)
{
    if (reservations_merge(&fleet->reservations, record, fleet->inputs.capacity, clock_wall())) {
        fleet->version++;
    }
}

void fleet_put_reservation(struct fleet *fleet, const struct reservation *record)
{
    /* First, since a release points into the record that it replaces. */
    if (fleet->on_reservation != NULL) {
        fleet->on_reservation(fleet->reservation_context, record);
    }
    fleet_merge_reservation(fleet, record);
}
