#include "fleet/sharing.h"

#include "base/log.h"
#include "base/mem.h"
#include "fleet/drain_records.h"
#include "fleet/ranking_records.h"
#include "scoring/v1/scoring.pb-c.h"

/* A ranking from further in the future has an age that nobody can tell. */
#define CLOCK_SKEW_MAX (10 * SECOND)

#define KIND_FIGURES "figures"
#define FIGURES_PRIORITY 2
#define FIGURES_INTERVAL MINUTE

struct sharing {
    struct sharing_options options;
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
    fleet_learn_clusters(sharing->options.fleet, answer);
    if (!state_is_persistent(sharing->options.state)) {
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

static void handle_invalidate(void *context, struct unary_call *call)
{
    struct sharing *sharing = context;
    const Scoring__V1__InvalidateRequest *request = call->request;
    if (strlen(request->cluster) > CANDIDATE_NAME_MAX) {
        unary_fail(call, failure_of(FAILURE_INVALID, "cluster is longer than a name can be"));
        return;
    }
    const char *cluster = request->cluster[0] != '\0' ? request->cluster : NULL;
    Scoring__V1__InvalidateResponse response = SCORING__V1__INVALIDATE_RESPONSE__INIT;
    response.removed = (uint32_t)broker_invalidate(sharing->options.broker, cluster);
    log_info("cache invalidated", LOG_TEXT("caller", call->caller), LOG_TEXT("cluster", cluster),
             LOG_INT("removed", response.removed));
    sync_put(sync_of(sharing, DOCUMENT_DRAINS),
             invalidation_new(records_in(sharing, DOCUMENT_DRAINS), cluster,
                              MAX(sharing->options.ranking_lifetime, MINUTE), clock_wall()));
    unary_respond(call, &response.base);
}

const struct route sharing_routes[] = {
    {.name = "Invalidate",
     .path = "/scoring.v1.ScoringService/Invalidate",
     .access = ROUTE_ADMIN,
     SERVE_UNARY(invalidate_request, handle_invalidate)},
    {0},
};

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
    if (sharing->has_new_invalidation) {
        sharing->has_new_invalidation = false;
        MAP_EACH (entry, records_of(records_in(sharing, DOCUMENT_RANKINGS), KIND_RANKING)) {
            restore_ranking(sharing, entry.value);
        }
    }
}

struct sharing *sharing_new(const struct sharing_options *options)
{
    struct sharing *sharing = mem_alloc(sizeof *sharing);
    sharing->options = *options;
    sync_listen(sync_of(sharing, DOCUMENT_DRAINS),
                &(struct sync_listener){on_drains_record, on_drains_merged, .context = sharing});
    sync_listen(sync_of(sharing, DOCUMENT_RANKINGS),
                &(struct sync_listener){on_rankings_record, .context = sharing});
    broker_observe(options->broker, &(struct broker_observer){on_answered, sharing});
    return sharing;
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
    sharing->figures = state_is_persistent(sharing->options.state) ? source : NULL;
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
