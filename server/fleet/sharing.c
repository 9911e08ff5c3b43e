#include "fleet/sharing.h"

#include "base/log.h"
#include "base/mem.h"
#include "fleet/drain_records.h"
#include "fleet/drain_routes.h"
#include "fleet/known_clusters.h"
#include "fleet/ranking_records.h"

/* A ranking from further in the future has an age that nobody can tell. */
#define CLOCK_SKEW_MAX (10 * SECOND)

#define KIND_FIGURES "figures"
#define FIGURES_PRIORITY 2
#define FIGURES_INTERVAL MINUTE

struct sharing {
    struct sharing_options options;
    struct drain_service drains;
    struct known_clusters *known;
    bool has_new_invalidation; /* in the merge under way */
    struct figures_source *figures;
    nanos figures_due_at, file_time;
};

static struct sync *sync_of(const struct sharing *sharing, enum document_id document)
{
    return state_sync(sharing->options.state, document);
}

static const struct records *records_in(const struct sharing *sharing, enum document_id document)
{
    return sync_records(sync_of(sharing, document));
}

static void on_answered(void *context, struct answer *answer, bool is_repeat)
{
    struct sharing *sharing = context;
    if (sharing->options.learns_clusters) {
        known_clusters_learn(sharing->known, answer);
    }
    if (!sharing->drains.is_persistent) {
        return;
    }
    struct ranking_news news = {
        .answer = answer,
        .is_repeat = is_repeat,
        .lifetime = sharing->options.ranking_lifetime,
        .invalidation = invalidation_latest(records_in(sharing, DOCUMENT_DRAINS), answer->key),
    };
    struct record *record = ranking_record_new(records_in(sharing, DOCUMENT_RANKINGS), &news);
    if (record != NULL) {
        sync_put(sync_of(sharing, DOCUMENT_RANKINGS), record);
    }
}

static void restore_ranking(const struct sharing *sharing, const struct record *record)
{
    AUTO_ARENA struct arena arena = {0};
    struct stored_ranking ranking;
    struct error error;
    if (!ranking_of_record(record, &arena, &ranking, &error)) {
        record_log_unreadable(record, &error);
        return;
    }
    if (ranking.fetched_wall <= clock_wall() + CLOCK_SKEW_MAX &&
        ranking.invalidation >=
            invalidation_latest(records_in(sharing, DOCUMENT_DRAINS), ranking.key) &&
        !broker_restore(sharing->options.broker, ranking.key, ranking.json, ranking.fetched_wall,
                        &error)) {
        record_log_unreadable(record, &error);
    }
}

static void on_rankings_record(void *context, const struct record *record)
{
    struct sharing *sharing = context;
    if (strcmp(record->head.kind, KIND_RANKING) == 0) {
        restore_ranking(sharing, record);
    }
}

static void on_rankings_merged(void *context)
{
    struct sharing *sharing = context;
    known_clusters_update(sharing->known);
}

static void on_invalidated(void *context, const char *cluster)
{
    struct sharing *sharing = context;
    if (sharing->drains.is_persistent) {
        sync_put(sync_of(sharing, DOCUMENT_DRAINS),
                 invalidation_new(records_in(sharing, DOCUMENT_DRAINS), cluster,
                                  MAX(sharing->options.ranking_lifetime, MINUTE), clock_wall()));
    }
}

/* Clocks differ, so it drops answers of any age. on_drains_merged restores the later ones. */
static void on_drains_record(void *context, const struct record *record)
{
    struct sharing *sharing = context;
    if (strcmp(record->head.kind, KIND_INVALIDATION) == 0 && record_is_live(record, clock_wall())) {
        const char *cluster = record->head.key[0] != '\0' ? record->head.key : NULL;
        size_t removed = broker_invalidate(sharing->options.broker, cluster);
        log_info("cache invalidated by another replica", LOG_TEXT("cluster", cluster),
                 LOG_INT("removed", removed));
        sharing->has_new_invalidation = true;
    }
}

static void on_drains_merged(void *context)
{
    struct sharing *sharing = context;
    drain_set_update(sharing->drains.set);
    if (sharing->has_new_invalidation) {
        sharing->has_new_invalidation = false;
        MAP_EACH (entry, records_of(records_in(sharing, DOCUMENT_RANKINGS), KIND_RANKING)) {
            restore_ranking(sharing, entry.value);
        }
    }
}

struct sharing *sharing_new(uv_loop_t *loop, const struct sharing_options *options)
{
    struct sharing *sharing = mem_alloc(sizeof *sharing);
    sharing->options = *options;
    struct sync *drains = sync_of(sharing, DOCUMENT_DRAINS);
    struct sync *rankings = sync_of(sharing, DOCUMENT_RANKINGS);
    sync_listen(drains,
                &(struct sync_listener){on_drains_record, on_drains_merged, .context = sharing});
    sync_listen(rankings, &(struct sync_listener){on_rankings_record, on_rankings_merged,
                                                  .context = sharing});
    sync_limit_kind(rankings, KIND_CLUSTER, KNOWN_CLUSTERS_MAX);
    struct drain_set_options set = {options->broker, options->fleet, sync_records(drains),
                                    sync_records(rankings)};
    sharing->drains = (struct drain_service){.sync = drains,
                                             .set = drain_set_new(loop, &set),
                                             .is_persistent = state_is_persistent(options->state)};
    sharing->known = known_clusters_new(loop, rankings, options->fleet);
    broker_observe(options->broker, &(struct broker_observer){.answered = on_answered,
                                                              .invalidated = on_invalidated,
                                                              .context = sharing});
    return sharing;
}

void sharing_free(struct sharing *sharing)
{
    if (sharing != NULL) {
        known_clusters_free(sharing->known);
        drain_set_free(sharing->drains.set);
        free(sharing);
    }
}

bool sharing_load_overrides(struct sharing *sharing, struct slice text, struct error *error)
{
    return drain_set_load_overrides(sharing->drains.set, text, error);
}

/* They are kept as JSON in a string, since a record may have only so many values. */
static struct slice stored_figures(const struct sharing *sharing, struct arena *arena)
{
    const struct record *record =
        records_get(records_in(sharing, DOCUMENT_RANKINGS), KIND_FIGURES, "");
    return slice_of(record != NULL ? json_text(record_value(record, arena), "json") : NULL);
}

void sharing_restore_figures(struct sharing *sharing, struct figures_source *source)
{
    AUTO_ARENA struct arena arena = {0};
    sharing->figures = sharing->drains.is_persistent ? source : NULL;
    struct error none;
    figures_source_import(source,
                          json_parse_in(&arena, stored_figures(sharing, &arena), NULL, &none));
}

void sharing_store_figures(struct sharing *sharing, bool is_last)
{
    if (sharing->figures == NULL || figures_current(sharing->figures)->is_blind) {
        return;
    }
    AUTO_JSON cJSON *figures = figures_source_export(sharing->figures);
    if (!is_last && clock_now() < sharing->figures_due_at &&
        sharing->file_time == record_time(figures, "file_time")) {
        return;
    }
    sharing->figures_due_at = clock_now() + FIGURES_INTERVAL;
    sharing->file_time = record_time(figures, "file_time");
    AUTO_BUF struct buf text = {0};
    json_write(&text, figures);
    AUTO_ARENA struct arena arena = {0};
    if (slice_equal(buf_slice(&text), stored_figures(sharing, &arena))) {
        return;
    }
    cJSON *value = cJSON_CreateObject();
    cJSON_AddStringToObject(value, "json", buf_text(&text));
    const struct records *records = records_in(sharing, DOCUMENT_RANKINGS);
    nanos written = records_next_time(records, KIND_FIGURES, "", clock_wall());
    struct record_head head = {KIND_FIGURES, "", written, .priority = FIGURES_PRIORITY};
    sync_put(sync_of(sharing, DOCUMENT_RANKINGS), record_new(head, value));
}

struct route_table sharing_routes(struct sharing *sharing)
{
    return (struct route_table){drain_routes, &sharing->drains};
}
