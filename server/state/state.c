#include "state/state.h"

#include "base/log.h"
#include "base/mem.h"
#include "io/timer.h"
#include "state/documents.h"
#include "state/drain_records.h"
#include "state/drain_routes.h"
#include "state/known_clusters.h"
#include "state/ranking_records.h"
#include "state/reservation_records.h"

#define FLUSH_TIMEOUT (3 * SECOND)
/* A ranking from further in the future has an age that nobody can tell. */
#define CLOCK_SKEW_MAX (10 * SECOND)

struct state {
    struct state_options options;
    uv_loop_t *loop;
    struct kube_client *client;
    struct sync *syncs[DOCUMENT_COUNT];
    struct drain_service drains;
    struct known_clusters *known;
    bool has_new_invalidation; /* in the merge under way */
};

static const struct records *records_in(const struct state *state, enum document_id document)
{
    return sync_records(state->syncs[document]);
}

static void log_unreadable(const struct record *record, const struct error *error)
{
    log_warn("skipped a stored record", LOG_TEXT("kind", record->head.kind),
             LOG_TEXT("key", record->head.key), LOG_TEXT("error", error->message));
}

static void on_answered(void *context, struct answer *answer, bool is_repeat)
{
    struct state *state = context;
    if (state->options.learns_clusters) {
        known_clusters_learn(state->known, answer);
    }
    if (!state->drains.is_persistent) {
        return;
    }
    struct ranking_news news = {
        .answer = answer,
        .is_repeat = is_repeat,
        .lifetime = state->options.ranking_lifetime,
        .invalidation = invalidation_latest(records_in(state, DOCUMENT_DRAINS), answer->key),
    };
    struct record *record = ranking_record_new(records_in(state, DOCUMENT_RANKINGS), &news);
    if (record != NULL) {
        sync_put(state->syncs[DOCUMENT_RANKINGS], record);
    }
}

static void restore_ranking(const struct state *state, const struct record *record)
{
    AUTO_ARENA struct arena arena = {0};
    struct stored_ranking ranking;
    struct error error;
    if (!ranking_of_record(record, &arena, &ranking, &error)) {
        log_unreadable(record, &error);
        return;
    }
    if (ranking.fetched_wall <= clock_wall() + CLOCK_SKEW_MAX &&
        ranking.invalidation >=
            invalidation_latest(records_in(state, DOCUMENT_DRAINS), ranking.key) &&
        !broker_restore(state->options.broker, ranking.key, ranking.json, ranking.fetched_wall,
                        &error)) {
        log_unreadable(record, &error);
    }
}

static void on_rankings_record(void *context, const struct record *record)
{
    struct state *state = context;
    if (strcmp(record->head.kind, KIND_RANKING) == 0) {
        restore_ranking(state, record);
    }
}

static void on_rankings_merged(void *context)
{
    struct state *state = context;
    known_clusters_update(state->known);
}

static void on_invalidated(void *context, const char *cluster)
{
    struct state *state = context;
    if (state->drains.is_persistent) {
        sync_put(state->syncs[DOCUMENT_DRAINS],
                 invalidation_new(records_in(state, DOCUMENT_DRAINS), cluster,
                                  MAX(state->options.ranking_lifetime, MINUTE), clock_wall()));
    }
}

/* Clocks differ, so it drops answers of any age. on_drains_merged restores the later ones. */
static void on_drains_record(void *context, const struct record *record)
{
    struct state *state = context;
    if (strcmp(record->head.kind, KIND_INVALIDATION) == 0 && record_is_live(record, clock_wall())) {
        const char *cluster = record->head.key[0] != '\0' ? record->head.key : NULL;
        size_t removed = broker_invalidate(state->options.broker, cluster);
        log_info("cache invalidated by another replica", LOG_TEXT("cluster", cluster),
                 LOG_INT("removed", removed));
        state->has_new_invalidation = true;
    }
}

static void on_drains_merged(void *context)
{
    struct state *state = context;
    drain_set_update(state->drains.set);
    if (state->has_new_invalidation) {
        state->has_new_invalidation = false;
        MAP_EACH (entry, records_of(records_in(state, DOCUMENT_RANKINGS), KIND_RANKING)) {
            restore_ranking(state, entry.value);
        }
    }
}

static void on_reserved(void *context, const struct reservation *reservation)
{
    struct state *state = context;
    sync_put(state->syncs[DOCUMENT_RESERVATIONS], reservation_record_new(reservation));
}

static void on_reservations_record(void *context, const struct record *record)
{
    struct state *state = context;
    if (strcmp(record->head.kind, KIND_RESERVATION) != 0) {
        return;
    }
    AUTO_ARENA struct arena arena = {0};
    struct reservation reservation;
    struct error error;
    if (reservation_of_record(record, &arena, &reservation, &error)) {
        fleet_merge_reservation(state->options.fleet, &reservation);
    } else {
        log_unreadable(record, &error);
    }
}

struct state *state_new(uv_loop_t *loop, const struct state_options *options, struct error *error)
{
    struct document_stores opened = {0};
    bool is_persistent = options->location != NULL;
    if (is_persistent && !documents_open(loop, options->location, options->kube, &opened, error)) {
        return NULL;
    }
    struct state *state = mem_alloc(sizeof *state);
    *state = (struct state){.options = *options, .loop = loop, .client = opened.client};
    const struct sync_listener listeners[DOCUMENT_COUNT] = {
        [DOCUMENT_DRAINS] = {on_drains_record, on_drains_merged, state},
        [DOCUMENT_RANKINGS] = {on_rankings_record, on_rankings_merged, state},
        [DOCUMENT_RESERVATIONS] = {on_reservations_record, NULL, state},
    };
    for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
        state->syncs[i] = sync_new(loop, &document_rules[i], opened.stores[i], &listeners[i]);
    }
    struct drain_set_options set = {options->broker, options->fleet,
                                    records_in(state, DOCUMENT_DRAINS),
                                    records_in(state, DOCUMENT_RANKINGS)};
    state->drains = (struct drain_service){.sync = state->syncs[DOCUMENT_DRAINS],
                                           .set = drain_set_new(loop, &set),
                                           .is_persistent = is_persistent};
    state->known = known_clusters_new(loop, state->syncs[DOCUMENT_RANKINGS], options->fleet);
    broker_observe(options->broker, &(struct broker_observer){.answered = on_answered,
                                                              .invalidated = on_invalidated,
                                                              .context = state});
    if (is_persistent) {
        fleet_on_reservation(options->fleet, on_reserved, state);
    }
    return state;
}

void state_stop(struct state *state)
{
    for (size_t i = 0; state != NULL && i < DOCUMENT_COUNT; i++) {
        sync_stop(state->syncs[i]);
    }
}

void state_free(struct state *state)
{
    if (state == NULL) {
        return;
    }
    known_clusters_free(state->known);
    drain_set_free(state->drains.set);
    for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
        sync_free(state->syncs[i]);
    }
    kube_client_free(state->client);
    free(state);
}

static bool is_flushing(const struct state *state)
{
    bool is_any = false;
    for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
        is_any |= sync_is_flushing(state->syncs[i]);
    }
    return is_any;
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

void state_flush(struct state *state)
{
    for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
        sync_flush(state->syncs[i]);
    }
    bool is_late = false;
    struct timer *timer = timer_new(state->loop, set_flag, &is_late);
    timer_repeat(timer, FLUSH_TIMEOUT);
    while (is_flushing(state) && !is_late) {
        uv_run(state->loop, UV_RUN_ONCE);
    }
    timer_free(timer);
    if (is_flushing(state)) {
        log_warn("the state's store is slow; going on without it",
                 LOG_TEXT("state", state->options.location));
    }
}

bool state_load_overrides(struct state *state, struct slice text, struct error *error)
{
    return drain_set_load_overrides(state->drains.set, text, error);
}

struct route_table state_routes(struct state *state)
{
    return (struct route_table){drain_routes, &state->drains};
}

void state_write_metrics(const struct state *state, struct buf *out)
{
    if (state->drains.is_persistent) {
        sync_write_metrics(out, state->syncs, DOCUMENT_COUNT);
    }
}
