/*
 * Starts each call: makes its request from the caller's arguments. The rules on names, counts and
 * amounts are left to the proxy, which can fail one set of a batch and answer the others. A message
 * borrows the caller's texts until it is packed, and protobuf-c packs a NULL text as an empty one.
 */
#include <grpc/health/v1/health.pb-c.h>
#include <scoring/v1/disruption.pb-c.h>
#include <stdio.h>
#include <stdlib.h>

#include "client.h"
#include "message.h"

#define REQUEST_MAX (64 * MIB)
#define TIMEOUT_DEFAULT_MS 10000
/* The size of scoring_place_options in its first release. */
#define PLACE_OPTIONS_SIZE_MIN (offsetof(struct scoring_place_options, pool) + sizeof(char *))

struct builder {
    struct bounded_arena memory;
    const char *fault; /* what is wrong with the arguments */
    size_t asked;      /* as for decoded_new */
};

#define BUILDER(count) ((struct builder){.memory.room = 4 * REQUEST_MAX, .asked = (count)})

static bool pack(struct scoring_call *call, const struct builder *builder, const void *message,
                 struct scoring_error *error)
{
    if (builder->fault != NULL) {
        return FAILURE(error, SCORING_CAUSE_ARGUMENT, "%s", builder->fault);
    }
    if (builder->memory.out_of_memory) {
        return FAILURE_MEMORY(error);
    }
    size_t len =
        builder->memory.over_limit ? SIZE_MAX : protobuf_c_message_get_packed_size(message);
    if (len > REQUEST_MAX) {
        return FAILURE(error, SCORING_CAUSE_ARGUMENT, "the request is over 64 MiB");
    }
    call->request_len = GRPC_PREFIX_LEN + len;
    call->request = malloc(call->request_len);
    if (call->request == NULL) {
        return FAILURE_MEMORY(error);
    }
    grpc_prefix_write((char *)call->request, (uint32_t)len);
    protobuf_c_message_pack(message, call->request + GRPC_PREFIX_LEN);
    return true;
}

/* Frees the builder. A fault becomes the call's result; NULL only when memory runs out. */
static struct scoring_call *start(struct scoring_client *client, enum rpc_id rpc,
                                  struct builder *builder, const void *message, uint32_t timeout_ms)
{
    struct scoring_call *call = calloc(1, sizeof *call);
    if (call != NULL) {
        call->client = client;
        call->timeout_ms = OR_DEFAULT(timeout_ms, TIMEOUT_DEFAULT_MS);
        call->deadline = clock_now() + call->timeout_ms * MILLISECOND;
        call->reply = (struct reply){
            .rpc = rpc, .asked = builder->asked, .max_bytes = client->max_answer_bytes};
        struct scoring_error error;
        if (!pack(call, builder, message, &error)) {
            call_fail(call, &error);
        }
        TAILQ_INSERT_TAIL(&client->calls, call, in_client);
        client_wake(client);
    }
    arena_free(&builder->memory.arena);
    return call;
}

/* A repeated field: a pointer for each item, to a new message if there is a `type`. Or NULL. */
static void *new_list(struct builder *builder, const void *items, size_t count,
                      const ProtobufCMessageDescriptor *type)
{
    if (items == NULL && count > 0) {
        builder->fault = "an array is NULL but its count is not 0";
        return NULL;
    }
    size_t size = type != NULL ? type->sizeof_message : 0;
    void **list = bounded_arena_array(&builder->memory, count, sizeof *list);
    char *messages = bounded_arena_array(&builder->memory, count, size);
    for (size_t i = 0; list != NULL && messages != NULL && type != NULL && i < count; i++) {
        list[i] = messages + i * size;
        protobuf_c_message_init(type, list[i]);
    }
    return messages != NULL ? list : NULL;
}

/* Sets the repeated `field`, and calls `write` with each of its messages and that one's item. */
#define WRITE_EACH(builder, message, field, items, count, type, write)                             \
    do {                                                                                           \
        (message)->n_##field = (count);                                                            \
        (message)->field = new_list(builder, items, count, &scoring__v1__##type##__descriptor);    \
        for (size_t i = 0; (message)->field != NULL && i < (count); i++) {                         \
            write(builder, (message)->field[i], &(items)[i]);                                      \
        }                                                                                          \
    } while (false)

/* Each map has a type of its own for its entries. */
#define WRITE_LABEL(builder, out, label)                                                           \
    ((out)->key = (char *)(label)->key, (out)->value = (char *)(label)->value)
#define WRITE_AMOUNT(builder, out, amount)                                                         \
    ((out)->key = (char *)(amount)->resource, (out)->value = (char *)(amount)->quantity)

static char **new_texts(struct builder *builder, const char *const *texts, size_t count)
{
    const char **list = new_list(builder, texts, count, NULL);
    for (size_t i = 0; list != NULL && i < count; i++) {
        list[i] = texts[i] != NULL ? texts[i] : "";
    }
    return (char **)list;
}

/* NULL for 0, which leaves the duration to the proxy. */
static char *new_duration(struct builder *builder, uint32_t seconds)
{
    const size_t size = sizeof "4294967295s";
    char *text = seconds > 0 ? bounded_arena_array(&builder->memory, 1, size) : NULL;
    if (text != NULL) {
        snprintf(text, size, "%us", seconds);
    }
    return text;
}

static void check_reserved(struct builder *builder, const void *const reserved[2])
{
    if (reserved[0] != NULL || reserved[1] != NULL) {
        builder->fault = "a reserved field is not zero";
    }
}

static void write_candidate(struct builder *builder, Scoring__V1__Candidate *out,
                            const struct scoring_candidate *candidate)
{
    check_reserved(builder, candidate->reserved);
    out->name = (char *)candidate->name;
    out->handle_name = (char *)candidate->handle_name;
    out->handle_namespace = (char *)candidate->handle_namespace;
}

static void write_set(struct builder *builder, Scoring__V1__EvaluateRequest *out,
                      const struct scoring_set *set)
{
    WRITE_EACH(builder, out, candidates, set->candidates, set->count, candidate, write_candidate);
}

static void write_pod(struct builder *builder, Scoring__V1__Pod *out, const struct scoring_pod *pod)
{
    check_reserved(builder, pod->reserved);
    out->namespace_ = (char *)pod->namespace_name;
    out->name = (char *)pod->name;
    out->phase = (Scoring__V1__PodPhase)pod->phase;
    out->optional_ready_case = SCORING__V1__POD__OPTIONAL_READY_READY;
    out->ready = !pod->unready;
    out->deleting = pod->deleting;
    WRITE_EACH(builder, out, labels, pod->labels, pod->label_count, pod__labels_entry, WRITE_LABEL);
}

struct scoring_call *scoring_evaluate_fresh(struct scoring_client *client,
                                            const struct scoring_candidate *candidates,
                                            size_t count, uint32_t max_age_ms, uint32_t timeout_ms)
{
    struct builder builder = BUILDER(1);
    Scoring__V1__EvaluateRequest request = SCORING__V1__EVALUATE_REQUEST__INIT;
    write_set(&builder, &request, &(struct scoring_set){candidates, count});
    request.max_age_ms = max_age_ms;
    return start(client, RPC_EVALUATE, &builder, &request, timeout_ms);
}

struct scoring_call *scoring_evaluate(struct scoring_client *client,
                                      const struct scoring_candidate *candidates, size_t count,
                                      uint32_t timeout_ms)
{
    return scoring_evaluate_fresh(client, candidates, count, 0, timeout_ms);
}

struct scoring_call *scoring_batch_evaluate_fresh(struct scoring_client *client,
                                                  const struct scoring_set *sets, size_t count,
                                                  bool merge, uint32_t max_age_ms,
                                                  uint32_t timeout_ms)
{
    struct builder builder = BUILDER(count);
    Scoring__V1__BatchEvaluateRequest request = SCORING__V1__BATCH_EVALUATE_REQUEST__INIT;
    request.merge = merge;
    WRITE_EACH(&builder, &request, requests, sets, count, evaluate_request, write_set);
    for (size_t i = 0; request.requests != NULL && i < count; i++) {
        request.requests[i]->max_age_ms = max_age_ms;
    }
    return start(client, RPC_BATCH_EVALUATE, &builder, &request, timeout_ms);
}

struct scoring_call *scoring_batch_evaluate(struct scoring_client *client,
                                            const struct scoring_set *sets, size_t count,
                                            bool merge, uint32_t timeout_ms)
{
    return scoring_batch_evaluate_fresh(client, sets, count, merge, 0, timeout_ms);
}

struct scoring_call *scoring_list_rankings(struct scoring_client *client, const char *cluster,
                                           uint32_t page_size, const char *page_token,
                                           uint32_t timeout_ms)
{
    Scoring__V1__ListRankingsRequest request = SCORING__V1__LIST_RANKINGS_REQUEST__INIT;
    request.cluster = (char *)cluster;
    request.page_size = (int32_t)MIN(page_size, INT32_MAX);
    request.page_token = (char *)page_token;
    return start(client, RPC_LIST_RANKINGS, &BUILDER(0), &request, timeout_ms);
}

struct scoring_call *scoring_watch_rankings(struct scoring_client *client,
                                            const struct scoring_candidate *candidates,
                                            size_t count, uint32_t timeout_ms)
{
    struct builder builder = BUILDER(1);
    Scoring__V1__WatchRankingsRequest request = SCORING__V1__WATCH_RANKINGS_REQUEST__INIT;
    WRITE_EACH(&builder, &request, candidates, candidates, count, candidate, write_candidate);
    return start(client, RPC_WATCH_RANKINGS, &builder, &request, timeout_ms);
}

struct scoring_call *scoring_invalidate(struct scoring_client *client, const char *cluster,
                                        uint32_t timeout_ms)
{
    Scoring__V1__InvalidateRequest request = SCORING__V1__INVALIDATE_REQUEST__INIT;
    request.cluster = (char *)cluster;
    struct builder builder = BUILDER(0);
    /* On the wire it means all, and a name that went missing must not empty the whole cache. */
    if (cluster != NULL && cluster[0] == '\0') {
        builder.fault = "the cluster's name is empty";
    }
    return start(client, RPC_INVALIDATE, &builder, &request, timeout_ms);
}

struct scoring_call *scoring_filter_victims(struct scoring_client *client,
                                            enum scoring_action action,
                                            const struct scoring_pod *pods, size_t count,
                                            uint32_t timeout_ms)
{
    struct builder builder = BUILDER(count);
    Scoring__V1__FilterVictimsRequest request = SCORING__V1__FILTER_VICTIMS_REQUEST__INIT;
    request.action = (Scoring__V1__Action)action;
    WRITE_EACH(&builder, &request, pods, pods, count, pod, write_pod);
    return start(client, RPC_FILTER_VICTIMS, &builder, &request, timeout_ms);
}

struct scoring_call *scoring_check_health(struct scoring_client *client, const char *service,
                                          uint32_t timeout_ms)
{
    Grpc__Health__V1__HealthCheckRequest request = GRPC__HEALTH__V1__HEALTH_CHECK_REQUEST__INIT;
    request.service = (char *)service;
    return start(client, RPC_CHECK_HEALTH, &BUILDER(0), &request, timeout_ms);
}

struct scoring_call *scoring_list_clusters(struct scoring_client *client, uint32_t timeout_ms)
{
    Scoring__V1__ListClustersRequest request = SCORING__V1__LIST_CLUSTERS_REQUEST__INIT;
    return start(client, RPC_LIST_CLUSTERS, &BUILDER(0), &request, timeout_ms);
}

struct scoring_call *scoring_watch_clusters(struct scoring_client *client, uint32_t timeout_ms)
{
    Scoring__V1__WatchClustersRequest request = SCORING__V1__WATCH_CLUSTERS_REQUEST__INIT;
    return start(client, RPC_WATCH_CLUSTERS, &BUILDER(0), &request, timeout_ms);
}

struct scoring_call *scoring_drain(struct scoring_client *client, const char *cluster,
                                   const char *reason, uint32_t duration_seconds, bool force,
                                   uint32_t timeout_ms)
{
    struct builder builder = BUILDER(0);
    Scoring__V1__DrainRequest request = SCORING__V1__DRAIN_REQUEST__INIT;
    request.cluster = (char *)cluster;
    request.reason = (char *)reason;
    request.duration = new_duration(&builder, duration_seconds);
    request.force = force;
    return start(client, RPC_DRAIN, &builder, &request, timeout_ms);
}

struct scoring_call *scoring_undrain(struct scoring_client *client, const char *cluster,
                                     uint32_t timeout_ms)
{
    Scoring__V1__UndrainRequest request = SCORING__V1__UNDRAIN_REQUEST__INIT;
    request.cluster = (char *)cluster;
    return start(client, RPC_UNDRAIN, &BUILDER(0), &request, timeout_ms);
}

static void write_work(struct builder *builder, Scoring__V1__PlaceRequest *out,
                       const struct scoring_work *work)
{
    check_reserved(builder, work->reserved);
    WRITE_EACH(builder, out, resources, work->resources, work->resource_count,
               place_request__resources_entry, WRITE_AMOUNT);
    WRITE_EACH(builder, out, candidates, work->candidates, work->candidate_count, candidate,
               write_candidate);
    WRITE_EACH(builder, out, require_labels, work->require_labels, work->require_label_count,
               place_request__require_labels_entry, WRITE_LABEL);
    WRITE_EACH(builder, out, prefer_labels, work->prefer_labels, work->prefer_label_count,
               place_request__prefer_labels_entry, WRITE_LABEL);
    out->request_id = (char *)work->request_id;
    out->hold = new_duration(builder, work->hold_seconds);
    out->dry_run = work->dry_run;
}

struct scoring_call *scoring_place_with(struct scoring_client *client,
                                        const struct scoring_work *work,
                                        const struct scoring_place_options *options,
                                        uint32_t timeout_ms)
{
    struct builder builder = BUILDER(0);
    struct scoring_place_options known = {0};
    builder.fault = read_growing_struct(&known, sizeof known, options, PLACE_OPTIONS_SIZE_MIN);
    builder.asked = MAX(known.count, known.start_ns != 0 ? 1U : 0U); /* seats */
    Scoring__V1__PlaceRequest request = SCORING__V1__PLACE_REQUEST__INIT;
    write_work(&builder, &request, work);
    request.parts = known.parts;
    request.optional_parts_case =
        known.parts > 0 ? SCORING__V1__PLACE_REQUEST__OPTIONAL_PARTS_PARTS : 0;
    request.count = known.count;
    request.optional_count_case =
        known.count > 0 ? SCORING__V1__PLACE_REQUEST__OPTIONAL_COUNT_COUNT : 0;
    request.n_tolerations = known.toleration_count;
    request.tolerations = new_texts(&builder, known.tolerations, known.toleration_count);
    request.n_exclude = known.exclude_count;
    request.exclude = new_texts(&builder, known.exclude, known.exclude_count);
    request.strategy = (char *)known.strategy;
    request.lifetime = new_duration(&builder, known.lifetime_seconds);
    request.booking = (char *)known.booking;
    request.pool = (char *)known.pool;
    Google__Protobuf__Timestamp time = GOOGLE__PROTOBUF__TIMESTAMP__INIT;
    time.seconds = known.start_ns / SECOND;
    time.nanos = (int32_t)(MAX(known.start_ns, 0) % SECOND);
    request.start = known.start_ns != 0 ? &time : NULL;
    return start(client, RPC_PLACE, &builder, &request, timeout_ms);
}

struct scoring_call *scoring_place(struct scoring_client *client, const struct scoring_work *work,
                                   uint32_t timeout_ms)
{
    const struct scoring_place_options defaults = {.size = sizeof defaults};
    return scoring_place_with(client, work, &defaults, timeout_ms);
}

struct scoring_call *scoring_release(struct scoring_client *client, const char *id,
                                     uint32_t timeout_ms)
{
    Scoring__V1__ReleaseRequest request = SCORING__V1__RELEASE_REQUEST__INIT;
    request.id = (char *)id;
    return start(client, RPC_RELEASE, &BUILDER(0), &request, timeout_ms);
}

struct scoring_call *scoring_set_hold(struct scoring_client *client, const char *id,
                                      uint32_t hold_seconds, uint32_t timeout_ms)
{
    struct builder builder = BUILDER(0);
    Scoring__V1__SetHoldRequest request = SCORING__V1__SET_HOLD_REQUEST__INIT;
    request.id = (char *)id;
    request.hold = hold_seconds > 0 ? new_duration(&builder, hold_seconds) : (char *)"0s";
    return start(client, RPC_SET_HOLD, &builder, &request, timeout_ms);
}

struct scoring_call *scoring_list_placements(struct scoring_client *client, uint32_t timeout_ms)
{
    Scoring__V1__ListPlacementsRequest request = SCORING__V1__LIST_PLACEMENTS_REQUEST__INIT;
    return start(client, RPC_LIST_PLACEMENTS, &BUILDER(0), &request, timeout_ms);
}

struct scoring_call *report_start(struct scoring_client *client,
                                  const Scoring__V1__ReportRequest *report, uint32_t timeout_ms)
{
    return start(client, RPC_REPORT, &BUILDER(0), report, timeout_ms);
}
