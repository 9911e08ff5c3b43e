#include "disruption/routes.h"

#include "api/call.h"
#include "base/escape.h"
#include "base/field.h"
#include "ranking/proto_json.h"
#include "ranking/unpack.h"
#include "ranking/wire.h"
#include "scoring/v1/disruption.pb-c.h"

/* A body of 1 MiB that is full of real pods stays within both. */
#define JSON_VALUES_MAX 150000
#define UNPACKED_MAX (16 * MIB)

/* A FilterVictims call, in either encoding. */
struct query {
    struct arena *arena;
    enum action action;
    struct pod *pods;
    size_t count;
    bool filtered;
    struct verdict *verdicts;
};

static bool query_reserve(struct query *query, size_t count, struct error *error)
{
    if (count > FILTER_PODS_MAX) {
        return FAIL(error, "more than %d pods", FILTER_PODS_MAX);
    }
    query->pods = arena_array(query->arena, count, sizeof *query->pods);
    return true;
}

static enum failure_kind query_decide(struct query *query, struct budget_store *store, nanos now,
                                      struct error *error)
{
    query->filtered = budget_store_covers(store, query->action);
    if (!query->filtered) {
        query->verdicts = arena_array(query->arena, query->count, sizeof *query->verdicts);
        return FAILURE_NONE;
    }
    struct filter_query asked = {.pods = query->pods, .count = query->count};
    enum failure_kind failure =
        budget_store_filter(store, &asked, now, query->arena, &query->verdicts, error);
    if (failure == FAILURE_NONE) {
        budget_store_count(store, query->verdicts, query->count);
    }
    return failure;
}

/* NULL unless it is a value of the API's Action. */
static const char *action_of_number(double number)
{
    bool is_int = number >= 0 && number <= INT32_MAX && number == (int)number;
    const ProtobufCEnumValue *value = protobuf_c_enum_descriptor_get_value(
        &scoring__v1__action__descriptor, is_int ? (int)number : -1);
    return value != NULL ? value->name : NULL;
}

static bool read_json(const cJSON *request, struct query *query, struct error *error)
{
    const cJSON *pods = NULL;
    if (!field_known(request, FIELDS("action", "pods"), error) ||
        !field_list(request, "pods", &pods, error) ||
        !query_reserve(query, json_count(pods), error)) {
        return false;
    }
    double number = 0;
    const char *action = json_number(request, "action", &number) ? action_of_number(number)
                                                                 : json_text(request, "action");
    if (!action_parse(action, &query->action)) {
        return FAIL(error, "action must be reclaim, preempt or shuffle");
    }
    JSON_EACH (pod, pods) {
        if (!pod_from_message(pod, query->arena, &query->pods[query->count], error)) {
            return FAIL_WRAP(error, "pods[%zu]", query->count);
        }
        query->count++;
    }
    return true;
}

static void write_json_list(const cJSON *pods, const struct verdict *verdict, bool victims,
                            struct buf *out)
{
    const char *separator = "";
    for (const cJSON *pod = json_first(pods); pod != NULL; pod = pod->next, verdict++) {
        if ((verdict->protection == PROTECTION_NONE) != victims) {
            continue;
        }
        buf_add_text(out, separator);
        separator = ",";
        if (victims) {
            json_write(out, pod);
            continue;
        }
        buf_add_text(out, "{\"pod\":");
        json_write(out, pod);
        buf_add_text(out, ",\"budget\":");
        escape_json(out, slice_of(verdict->budget));
        buf_add_text(out, ",\"reason\":");
        escape_json(out, slice_of(protection_reason(verdict->protection)));
        buf_add_char(out, '}');
    }
}

enum failure_kind answer_victims_json(struct budget_store *store, struct slice request, nanos now,
                                      struct buf *out, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct query query = {.arena = &arena};
    const cJSON *tree =
        json_parse_in(&arena, request, &(struct json_rules){.max_values = JSON_VALUES_MAX}, error);
    if (tree == NULL || !read_json(tree, &query, error)) {
        return FAILURE_INVALID;
    }
    enum failure_kind failure = query_decide(&query, store, now, error);
    if (failure == FAILURE_NONE) {
        buf_add_text(out, "{\"victims\":[");
        write_json_list(json_get(tree, "pods"), query.verdicts, true, out);
        buf_add_text(out, "],\"protected\":[");
        write_json_list(json_get(tree, "pods"), query.verdicts, false, out);
        buf_printf(out, "],\"filtered\":%s}", query.filtered ? "true" : "false");
    }
    return failure;
}

static bool read_proto_pod(const Scoring__V1__Pod *message, struct arena *arena, struct pod *pod,
                           struct error *error)
{
    *pod = (struct pod){
        .namespace = message->namespace_,
        .name = message->name,
        .labels = arena_array(arena, message->n_labels, sizeof *pod->labels),
        .label_count = message->n_labels,
        .ready = message->optional_ready_case != SCORING__V1__POD__OPTIONAL_READY_READY ||
                 message->ready,
        .deleting = message->deleting,
    };
    for (size_t i = 0; i < message->n_labels; i++) {
        pod->labels[i] = (struct pod_label){message->labels[i]->key, message->labels[i]->value};
    }
    return pod_phase_from_number(message->phase, &pod->phase, error) &&
           pod_prepare(pod, NULL, arena, error);
}

static bool read_proto(const Scoring__V1__FilterVictimsRequest *request, struct query *query,
                       struct error *error)
{
    if (!action_parse(action_of_number(request->action), &query->action)) {
        return FAIL(error, "action must be ACTION_RECLAIM, ACTION_PREEMPT or ACTION_SHUFFLE");
    }
    if (!query_reserve(query, request->n_pods, error)) {
        return false;
    }
    for (; query->count < request->n_pods; query->count++) {
        if (!read_proto_pod(request->pods[query->count], query->arena, &query->pods[query->count],
                            error)) {
            return FAIL_WRAP(error, "pods[%zu]", query->count);
        }
    }
    return true;
}

static void write_proto(Scoring__V1__Pod **pods, struct query *query, struct buf *out)
{
    Scoring__V1__FilterVictimsResponse response = SCORING__V1__FILTER_VICTIMS_RESPONSE__INIT;
    response.filtered = query->filtered;
    response.victims = arena_array(query->arena, query->count, sizeof *response.victims);
    response.protected_ = arena_array(query->arena, query->count, sizeof *response.protected_);
    for (size_t i = 0; i < query->count; i++) {
        const struct verdict *verdict = &query->verdicts[i];
        if (verdict->protection == PROTECTION_NONE) {
            response.victims[response.n_victims++] = pods[i];
            continue;
        }
        Scoring__V1__ProtectedPod *kept =
            proto_new(&scoring__v1__protected_pod__descriptor, query->arena);
        kept->pod = pods[i];
        kept->budget = proto_text(verdict->budget);
        kept->reason = proto_text(protection_reason(verdict->protection));
        response.protected_[response.n_protected_++] = kept;
    }
    wire_add_packed(out, &response.base);
}

enum failure_kind answer_victims_proto(struct budget_store *store, struct slice request, nanos now,
                                       struct buf *out, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct query query = {.arena = &arena};
    const Scoring__V1__FilterVictimsRequest *message = unpack_message(
        &scoring__v1__filter_victims_request__descriptor, request, UNPACKED_MAX, &arena, error);
    if (message == NULL || !read_proto(message, &query, error)) {
        return FAILURE_INVALID;
    }
    enum failure_kind failure = query_decide(&query, store, now, error);
    if (failure == FAILURE_NONE) {
        write_proto(message->pods, &query, out);
    }
    return failure;
}

void disruption_respond(struct http_exchange *exchange, enum failure_kind failure,
                        struct slice answer, const struct error *error)
{
    if (failure == FAILURE_NONE) {
        exchange_respond(exchange, answer);
    } else {
        exchange_fail(exchange, failure, error->message, failure == FAILURE_HELD_BACK ? SECOND : 0);
    }
}

static void serve_victims(struct call *call, struct slice body)
{
    if (call->context == NULL) {
        call_refuse(call, FAILURE_UNSUPPORTED,
                    "the budget filter is off: start the proxy with --disruption-config");
        return;
    }
    answer_function *answer = call_is_rpc(call) ? answer_victims_proto : answer_victims_json;
    struct error error;
    AUTO_BUF struct buf out = {0};
    enum failure_kind failure = answer(call->context, body, call->request->now, &out, &error);
    disruption_respond(call->exchange, failure, buf_slice(&out), &error);
}

const struct route disruption_routes[] = {
    {
        .name = "FilterVictims",
        .path = "/scoring.v1.DisruptionService/FilterVictims",
        .serve = serve_victims,
    },
    {.name = "victims", .method = "POST", .path = "/api/v1/victims", .serve = serve_victims},
    {0},
};
