/*
 * The functions that start calls. The rules on names and counts are left to the proxy, which can
 * fail one set of a batch and answer the others.
 */
#include <grpc/health/v1/health.pb-c.h>
#include <scoring/v1/disruption.pb-c.h>
#include <scoring/v1/scoring.pb-c.h>
#include <stdlib.h>

#include "client.h"
#include "failure.h"

#define REQUEST_MAX (64 * MIB)
#define TIMEOUT_DEFAULT_MS 10000

/* A request in the making. Its message borrows the caller's texts until it is packed. */
struct request_builder {
    struct bounded_arena arena;
    const char *fault; /* what is wrong with the arguments */
    size_t asked;
};

#define REQUEST_BUILDER(count)                                                                     \
    ((struct request_builder){.arena.room = 4 * REQUEST_MAX, .asked = (count)})

static bool pack(struct scoring_call *call, const struct request_builder *builder,
                 const ProtobufCMessage *message, struct scoring_error *error)
{
    if (builder->fault != NULL) {
        return FAILURE(error, SCORING_CAUSE_ARGUMENT, "%s", builder->fault);
    }
    if (builder->arena.out_of_memory) {
        return FAILURE_MEMORY(error);
    }
    size_t len = builder->arena.over_limit ? SIZE_MAX : protobuf_c_message_get_packed_size(message);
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

/* Frees the builder. */
static struct scoring_call *start(struct scoring_client *client, const struct rpc *rpc,
                                  struct request_builder *builder, const ProtobufCMessage *message,
                                  uint32_t timeout_ms)
{
    struct scoring_call *call = calloc(1, sizeof *call);
    if (call != NULL) {
        call->client = client;
        call->timeout_ms = timeout_ms != 0 ? timeout_ms : TIMEOUT_DEFAULT_MS;
        call->deadline = clock_now() + call->timeout_ms * MILLISECOND;
        call->reply.rpc = rpc;
        call->reply.asked = builder->asked;
        call->reply.max_bytes = client->max_answer_bytes;
        struct scoring_error error;
        if (!pack(call, builder, message, &error)) {
            call_fail(call, &error);
        }
        TAILQ_INSERT_TAIL(&client->calls, call, in_client);
        client_wake(client);
    }
    bounded_arena_free(&builder->arena);
    return call;
}

typedef void item_writer(struct request_builder *builder, const void *item, void *message);

/* A repeated field, with a message for each of the caller's items. */
static void *write_each(struct request_builder *builder, const void *items, size_t count,
                        size_t item_size, const ProtobufCMessageDescriptor *type,
                        item_writer *write)
{
    if (items == NULL && count > 0) {
        builder->fault = "an array is NULL but its count is not 0";
        return NULL;
    }
    void **pointers = bounded_arena_array(&builder->arena, count, sizeof *pointers);
    char *messages = bounded_arena_array(&builder->arena, count, type->sizeof_message);
    for (size_t i = 0; pointers != NULL && messages != NULL && i < count; i++) {
        pointers[i] = messages + i * type->sizeof_message;
        protobuf_c_message_init(type, pointers[i]);
        write(builder, (const char *)items + i * item_size, pointers[i]);
    }
    return pointers;
}

#define WRITE_EACH(builder, message, field, items, count, type, write)                             \
    ((message)->n_##field = (count),                                                               \
     (message)->field = write_each((builder), (items), (count), sizeof *(items), (type), (write)))

static char *text(const char *given)
{
    return (char *)(given != NULL ? given : "");
}

static void check_reserved(struct request_builder *builder, const void *const reserved[2])
{
    if (reserved[0] != NULL || reserved[1] != NULL) {
        builder->fault = "a reserved field is not zero";
    }
}

static void write_candidate(struct request_builder *builder, const void *item, void *message)
{
    const struct scoring_candidate *candidate = item;
    Scoring__V1__Candidate *out = message;
    check_reserved(builder, candidate->reserved);
    out->name = text(candidate->name);
    out->handle_name = text(candidate->handle_name);
    out->handle_namespace = text(candidate->handle_namespace);
}

static void write_set(struct request_builder *builder, const void *item, void *message)
{
    const struct scoring_set *set = item;
    WRITE_EACH(builder, (Scoring__V1__EvaluateRequest *)message, candidates, set->candidates,
               set->count, &scoring__v1__candidate__descriptor, write_candidate);
}

static void write_label(struct request_builder *builder, const void *item, void *message)
{
    (void)builder;
    const struct scoring_label *label = item;
    Scoring__V1__Pod__LabelsEntry *out = message;
    out->key = text(label->key);
    out->value = text(label->value);
}

static void write_pod(struct request_builder *builder, const void *item, void *message)
{
    const struct scoring_pod *pod = item;
    Scoring__V1__Pod *out = message;
    check_reserved(builder, pod->reserved);
    out->namespace_ = text(pod->namespace_name);
    out->name = text(pod->name);
    out->phase = (Scoring__V1__PodPhase)pod->phase;
    out->optional_ready_case = SCORING__V1__POD__OPTIONAL_READY_READY;
    out->ready = !pod->unready;
    out->deleting = pod->deleting;
    WRITE_EACH(builder, out, labels, pod->labels, pod->label_count,
               &scoring__v1__pod__labels_entry__descriptor, write_label);
}

struct scoring_call *scoring_evaluate(struct scoring_client *client,
                                      const struct scoring_candidate *candidates, size_t count,
                                      uint32_t timeout_ms)
{
    struct request_builder builder = REQUEST_BUILDER(1);
    Scoring__V1__EvaluateRequest request = SCORING__V1__EVALUATE_REQUEST__INIT;
    write_set(&builder, &(struct scoring_set){candidates, count}, &request);
    return start(client, &rpc_evaluate, &builder, &request.base, timeout_ms);
}

struct scoring_call *scoring_batch_evaluate(struct scoring_client *client,
                                            const struct scoring_set *sets, size_t count,
                                            bool merge, uint32_t timeout_ms)
{
    struct request_builder builder = REQUEST_BUILDER(count);
    Scoring__V1__BatchEvaluateRequest request = SCORING__V1__BATCH_EVALUATE_REQUEST__INIT;
    request.merge = merge;
    WRITE_EACH(&builder, &request, requests, sets, count,
               &scoring__v1__evaluate_request__descriptor, write_set);
    return start(client, &rpc_batch_evaluate, &builder, &request.base, timeout_ms);
}

struct scoring_call *scoring_list_rankings(struct scoring_client *client, const char *cluster,
                                           uint32_t page_size, const char *page_token,
                                           uint32_t timeout_ms)
{
    Scoring__V1__ListRankingsRequest request = SCORING__V1__LIST_RANKINGS_REQUEST__INIT;
    request.cluster = text(cluster);
    request.page_size = (int32_t)MIN(page_size, INT32_MAX);
    request.page_token = text(page_token);
    return start(client, &rpc_list_rankings, &REQUEST_BUILDER(0), &request.base, timeout_ms);
}

struct scoring_call *scoring_watch_rankings(struct scoring_client *client,
                                            const struct scoring_candidate *candidates,
                                            size_t count, uint32_t timeout_ms)
{
    struct request_builder builder = REQUEST_BUILDER(1);
    Scoring__V1__WatchRankingsRequest request = SCORING__V1__WATCH_RANKINGS_REQUEST__INIT;
    WRITE_EACH(&builder, &request, candidates, candidates, count,
               &scoring__v1__candidate__descriptor, write_candidate);
    return start(client, &rpc_watch_rankings, &builder, &request.base, timeout_ms);
}

struct scoring_call *scoring_invalidate(struct scoring_client *client, const char *cluster,
                                        uint32_t timeout_ms)
{
    Scoring__V1__InvalidateRequest request = SCORING__V1__INVALIDATE_REQUEST__INIT;
    request.cluster = text(cluster);
    struct request_builder builder = REQUEST_BUILDER(0);
    /* On the wire it means all, and a name that went missing must not empty the whole cache. */
    if (cluster != NULL && cluster[0] == '\0') {
        builder.fault = "the cluster's name is empty";
    }
    return start(client, &rpc_invalidate, &builder, &request.base, timeout_ms);
}

struct scoring_call *scoring_filter_victims(struct scoring_client *client,
                                            enum scoring_action action,
                                            const struct scoring_pod *pods, size_t count,
                                            uint32_t timeout_ms)
{
    struct request_builder builder = REQUEST_BUILDER(count);
    Scoring__V1__FilterVictimsRequest request = SCORING__V1__FILTER_VICTIMS_REQUEST__INIT;
    request.action = (Scoring__V1__Action)action;
    WRITE_EACH(&builder, &request, pods, pods, count, &scoring__v1__pod__descriptor, write_pod);
    return start(client, &rpc_filter_victims, &builder, &request.base, timeout_ms);
}

struct scoring_call *scoring_check_health(struct scoring_client *client, const char *service,
                                          uint32_t timeout_ms)
{
    Grpc__Health__V1__HealthCheckRequest request = GRPC__HEALTH__V1__HEALTH_CHECK_REQUEST__INIT;
    request.service = text(service);
    return start(client, &rpc_check_health, &REQUEST_BUILDER(0), &request.base, timeout_ms);
}
