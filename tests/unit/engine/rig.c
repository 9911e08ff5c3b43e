#include "rig.h"

#include "base/log.h"
#include "base/mem.h"
#include "base/number.h"
#include "base/text.h"
#include "io/loop.h"
#include "model/objects.h"

#define CALLS_MAX 256
#define BATCH_MAX 8
#define CLUSTERS_MAX 16

struct scoring_call {
    bool is_open, is_stream;
    struct clusters sets[BATCH_MAX];
    size_t count;
    scoring_callback *callback;
    void *context;
};

struct kube_call {
    bool is_open;
    const char *name;
    cJSON *body;
    void (*on_done)(void *context, const struct kube_response *response);
    void *context;
};

static struct {
    struct arena arena;
    struct environment env;
    struct inventory inventory;
    struct reconciler *reconciler;

    cJSON *handles; /* by name */
    struct kube_call patches[CALLS_MAX];
    size_t patch_count, version;

    struct scoring_call calls[CALLS_MAX];
    size_t call_count;
    struct map asked;
    const char *scores, *stalled, *failing;
} rig;

/* The API server */

const char *kube_client_server(const struct kube_client *client)
{
    (void)client;
    return "https://api.test";
}

struct kube_call *kube_call_start(struct kube_client *client, const struct kube_request *request)
{
    (void)client;
    require(request->verb == KUBE_PATCH && rig.patch_count < CALLS_MAX);
    struct kube_call *call = &rig.patches[rig.patch_count++];
    *call = (struct kube_call){true, arena_text(&rig.arena, request->name),
                               cJSON_Duplicate(request->body, true), request->on_done,
                               request->context};
    return call;
}

void kube_call_cancel(struct kube_call *call)
{
    if (call != NULL) {
        call->is_open = false;
    }
}

static void put(cJSON *object, const char *key, cJSON *value)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    cJSON_AddItemToObject(object, key, value);
}

static cJSON *parse(const char *text)
{
    struct error error;
    return mem_check(json_parse(slice_of(text), NULL, &error));
}

static cJSON *part_of(const char *name, const char *part)
{
    return cJSON_GetObjectItem(cJSON_GetObjectItem(rig.handles, name), part);
}

/* Gives the handle a new version, and has the watch show it. */
static void publish(const char *name)
{
    put(part_of(name, "metadata"), "resourceVersion",
        cJSON_CreateString(arena_format(&rig.arena, "%zu", ++rig.version)));
    struct error error;
    struct handle *fresh = handle_read(json_get(rig.handles, name), &error);
    require(fresh != NULL);
    AUTO_FREE struct handle *old = inventory_swap_handle(&rig.inventory, fresh->key, fresh);
    if (rig.reconciler != NULL) {
        reconciler_handle_changed(rig.reconciler, fresh->key, old);
    }
}

static void merge(cJSON *object, const cJSON *patch) /* NOLINT(misc-no-recursion) */
{
    JSON_EACH (field, patch) {
        cJSON *held = cJSON_GetObjectItemCaseSensitive(object, field->string);
        if (cJSON_IsObject(field) && cJSON_IsObject(held)) {
            merge(held, field);
        } else {
            put(object, field->string, cJSON_Duplicate(field, true));
        }
    }
}

static void answer_patch(struct kube_call *call)
{
    const cJSON *handle = json_get(rig.handles, call->name);
    call->is_open = false;
    if (!text_equal(json_text(call->body, "metadata.resourceVersion"),
                    json_text(handle, "metadata.resourceVersion"))) {
        call->on_done(call->context, &(struct kube_response){.failure = "conflict", .status = 409});
        return;
    }
    const char *part = json_get(call->body, "spec") != NULL ? "spec" : "status";
    merge(part_of(call->name, part), json_get(call->body, part));
    publish(call->name);
    call->on_done(call->context, &(struct kube_response){.status = 200, .object = handle});
}

void rig_handle(const char *name, const char *pool, const char *cluster)
{
    struct error error;
    AUTO_JSON cJSON *object = parse(
        arena_format(&rig.arena, "{\"metadata\":{\"namespace\":\"ns\",\"name\":\"%s\"}}", pool));
    free(inventory_swap_pool(&rig.inventory, object_key("ns", pool).text,
                             pool_read(object, &error)));
    put(rig.handles, name,
        parse(arena_format(&rig.arena,
                           "{\"metadata\":{\"namespace\":\"ns\",\"name\":\"%s\"},"
                           "\"spec\":{\"resourcePool\":{\"namespace\":\"ns\",\"name\":\"%s\"}},"
                           "\"status\":{\"ready\":true,\"placements\":[{\"clusterName\":\"%s\"}]}}",
                           name, pool, cluster)));
    publish(name);
}

void rig_bind(const char *name)
{
    put(part_of(name, "spec"), "resourceClaim", parse("{\"namespace\":\"u\",\"name\":\"c\"}"));
    publish(name);
}

double rig_score(const char *name)
{
    double score;
    return json_number(part_of(name, "spec"), "preferenceScore", &score) ? score : NO_SCORE;
}

size_t rig_patches(void)
{
    return rig.patch_count;
}

/* The proxy */

struct scoring_client *proxy_link_client(const struct proxy_link *link)
{
    (void)link;
    return (struct scoring_client *)&rig;
}

const char *proxy_link_advice(const struct proxy_link *link, const struct scoring_error *failure)
{
    (void)link;
    return failure->message;
}

const char *scoring_code_name(enum scoring_code code)
{
    return code == SCORING_OK ? "OK" : "UNAVAILABLE";
}

static struct scoring_call *open_call(void)
{
    require(rig.call_count < CALLS_MAX);
    rig.calls[rig.call_count].is_open = true;
    return &rig.calls[rig.call_count++];
}

struct scoring_call *scoring_watch_clusters(struct scoring_client *client, uint32_t timeout_ms)
{
    (void)client, (void)timeout_ms;
    struct scoring_call *call = open_call();
    call->is_stream = true;
    return call;
}

/* A report is never answered, which must hold up nothing. */
struct scoring_call *report_start(struct scoring_client *client,
                                  const Scoring__V1__ReportRequest *report, uint32_t timeout_ms)
{
    (void)client, (void)report, (void)timeout_ms;
    static struct scoring_call unanswered;
    return &unanswered;
}

static struct clusters note_asked(const struct scoring_set *set)
{
    const char **names = arena_array(&rig.arena, set->count, sizeof *names);
    const char *key = "";
    for (size_t i = 0; i < set->count; i++) {
        names[i] = arena_text(&rig.arena, set->candidates[i].name);
        key = arena_format(&rig.arena, "%s%s%s", key, i > 0 ? "," : "", names[i]);
    }
    ++*(size_t *)map_get_or_add(&rig.asked, slice_of(key), sizeof(size_t));
    return (struct clusters){names, set->count};
}

struct scoring_call *scoring_batch_evaluate_fresh(struct scoring_client *client,
                                                  const struct scoring_set *sets, size_t count,
                                                  bool merge, uint32_t max_age_ms,
                                                  uint32_t timeout_ms)
{
    (void)client, (void)merge, (void)max_age_ms, (void)timeout_ms;
    require(count <= BATCH_MAX);
    struct scoring_call *call = open_call();
    for (; call->count < count; call->count++) {
        call->sets[call->count] = note_asked(&sets[call->count]);
    }
    return call;
}

bool scoring_notify(struct scoring_call *call, scoring_callback *callback, void *context)
{
    call->callback = callback;
    call->context = context;
    return true;
}

void scoring_call_free(struct scoring_call *call)
{
    if (call != NULL) {
        call->is_open = false;
    }
}

static struct scoring_fleet fleet_of(const char *scores)
{
    static const struct scoring_cluster_drain drain = {.reason = ""};
    const struct scoring_cluster **clusters = arena_array(&rig.arena, CLUSTERS_MAX, sizeof(void *));
    size_t count = 0;
    for (struct slice rest = slice_of(scores); rest.len > 0;) {
        struct slice entry = slice_split(&rest, ' ');
        struct scoring_cluster *cluster = arena_alloc(&rig.arena, sizeof *cluster);
        cluster->name = arena_copy(&rig.arena, slice_split(&entry, '='));
        cluster->has_score = number_parse(arena_copy(&rig.arena, entry), &cluster->score);
        cluster->has_eligible = true;
        cluster->eligible = cluster->has_score;
        cluster->ineligibility_reason = "";
        cluster->drain = slice_is(entry, "drained") ? &drain : NULL;
        clusters[count++] = cluster;
    }
    return (struct scoring_fleet){
        .clusters = clusters, .cluster_count = count, .fetched_at_ns = clock_wall()};
}

static const struct scoring_ranking *rank(struct clusters set)
{
    struct scoring_fleet fleet = fleet_of(rig.scores);
    const struct scoring_row **ranked = arena_array(&rig.arena, set.count, sizeof(void *));
    const struct scoring_row **excluded = arena_array(&rig.arena, set.count, sizeof(void *));
    struct scoring_ranking *ranking = arena_alloc(&rig.arena, sizeof *ranking);
    *ranking = (struct scoring_ranking){
        .ranked = ranked, .excluded = excluded, .fetched_at_ns = clock_wall()};
    for (size_t i = 0; i < set.count; i++) {
        struct scoring_row *row = arena_alloc(&rig.arena, sizeof *row);
        *row = (struct scoring_row){.name = set.items[i], .ineligibility_reason = ""};
        for (size_t j = 0; j < fleet.cluster_count; j++) {
            if (text_equal(fleet.clusters[j]->name, row->name)) {
                row->eligible = row->has_score = fleet.clusters[j]->has_score;
                row->score = fleet.clusters[j]->score;
            }
        }
        *(row->eligible ? &ranked[ranking->ranked_count++] : &excluded[ranking->excluded_count++]) =
            row;
    }
    return ranking;
}

static bool has(struct clusters set, const char *cluster)
{
    bool found = false;
    for (size_t i = 0; cluster != NULL && i < set.count; i++) {
        found |= text_equal(set.items[i], cluster);
    }
    return found;
}

static const struct scoring_result unavailable = {
    .error = {SCORING_UNAVAILABLE, .message = "down"}};

/* A stalled set fails, as at its deadline, if its batch holds one that has an answer. */
static void answer_batch(struct scoring_call *call)
{
    for (size_t i = 0; i < call->count; i++) {
        call->is_open &= has(call->sets[i], rig.stalled);
    }
    if (call->is_open) {
        return;
    }
    struct scoring_outcome outcomes[BATCH_MAX];
    const struct scoring_outcome *pointers[BATCH_MAX];
    for (size_t i = 0; i < call->count; i++) {
        bool fails = has(call->sets[i], rig.stalled) || has(call->sets[i], rig.failing);
        outcomes[i] =
            (struct scoring_outcome){fails ? NULL : rank(call->sets[i]), unavailable.error};
        pointers[i] = &outcomes[i];
    }
    call->callback(call->context,
                   &(struct scoring_result){.outcomes = pointers, .outcome_count = call->count});
}

static struct scoring_call *open_stream(void)
{
    for (size_t i = 0; i < rig.call_count; i++) {
        if (rig.calls[i].is_open && rig.calls[i].is_stream) {
            return &rig.calls[i];
        }
    }
    return NULL;
}

void rig_fleet(const char *scores)
{
    rig_until(open_stream() != NULL);
    struct scoring_call *call = open_stream();
    if (scores == NULL) {
        call->is_open = false;
        call->callback(call->context, &unavailable);
        return;
    }
    rig.scores = scores;
    struct scoring_fleet fleet = fleet_of(scores);
    call->callback(call->context, &(struct scoring_result){.fleet = &fleet});
}

void rig_scheduler(const char *scores)
{
    rig.scores = scores;
}

void rig_stall(const char *cluster)
{
    rig.stalled = cluster;
}

void rig_fail(const char *cluster)
{
    rig.failing = cluster;
}

size_t rig_asked(const char *set)
{
    size_t total = 0;
    MAP_EACH (entry, &rig.asked) {
        total += set == NULL || text_equal(set, entry.key) ? *(size_t *)entry.value : 0;
    }
    return total;
}

/* The rig */

struct environment *rig_open(void)
{
    struct error error;
    memset(&rig, 0, sizeof rig);
    json_init();
    rig.handles = cJSON_CreateObject();
    rig.env = (struct environment){
        .settings = {.write_rate = 1000,
                     .resync_interval = HOUR,
                     .poll_interval = HOUR,
                     .retry_interval = 50 * MILLISECOND,
                     .score_timeout = HOUR},
        .policy = {.kind = POLICY_EXACT, .min_change = 5},
    };
    require(loop_open(&rig.env.loop, &error));
    return &rig.env;
}

void rig_start(void)
{
    rig.reconciler = reconciler_new(&rig.env, &rig.inventory);
}

void rig_run(nanos time)
{
    for (nanos end = clock_now() + time; clock_now() < end; uv_sleep(1)) {
        uv_run(&rig.env.loop, UV_RUN_NOWAIT);
        for (size_t i = 0; i < rig.call_count; i++) {
            if (rig.calls[i].is_open && !rig.calls[i].is_stream) {
                answer_batch(&rig.calls[i]);
            }
        }
        for (size_t i = 0; i < rig.patch_count; i++) {
            if (rig.patches[i].is_open) {
                answer_patch(&rig.patches[i]);
            }
        }
    }
}

struct gauges rig_gauges(void)
{
    struct gauges gauges = {0};
    reconciler_measure(rig.reconciler, &gauges);
    map_free(&gauges.handles_scored, free);
    return gauges;
}

void rig_close(void)
{
    reconciler_free(rig.reconciler);
    loop_close(&rig.env.loop);
    for (size_t i = 0; i < rig.patch_count; i++) {
        cJSON_Delete(rig.patches[i].body);
    }
    cJSON_Delete(rig.handles);
    map_free(&rig.asked, free);
    inventory_free(&rig.inventory);
    stats_free(&rig.env.stats);
    arena_free(&rig.arena);
}
