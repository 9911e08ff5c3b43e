#include "fleet/drain_routes.h"

#include "api/unary.h"
#include "base/log.h"
#include "base/units.h"
#include "fleet/drain_records.h"
#include "fleet/drain_set.h"
#include "fleet/listing.h"
#include "fleet/nearest.h"
#include "ranking/proto_json.h"
#include "scoring/v1/fleet.pb-c.h"

#define DRAIN_REASON_MAX 512 /* bytes */

/* A Drain or an Undrain that waits for the store. It lives in its call's arena. */
struct drain_command {
    struct transaction transaction;
    struct drain_set *set;
    struct unary_call *call;
    struct fleet_drain drain;
    bool took_effect;
};

static bool check_name(const char *cluster, struct failure *failure)
{
    if (cluster[0] == '\0' || strlen(cluster) > CANDIDATE_NAME_MAX) {
        *failure = failure_of(FAILURE_INVALID, "cluster must be a name of 1 to %d bytes",
                              CANDIDATE_NAME_MAX);
        return false;
    }
    return true;
}

static void submit(struct unary_call *call, struct drain_command command)
{
    struct drain_command *kept = arena_alloc(&call->arena, sizeof *kept);
    *kept = command;
    kept->set = call->context;
    kept->call = call;
    sync_commit(kept->set->sync, &kept->transaction);
}

/* If it was not, this ends the call. */
static bool was_stored(const struct drain_command *command, const char *failure)
{
    if (failure != NULL) {
        log_warn("a change of drains could not be stored",
                 LOG_TEXT("cluster", command->drain.cluster),
                 LOG_TEXT("caller", command->call->caller), LOG_TEXT("error", failure));
        unary_fail(command->call,
                   failure_of(FAILURE_HELD_BACK, "the change could not be stored: %s", failure));
    }
    return failure == NULL;
}

static void apply_drain(struct transaction *transaction, struct records *draft, nanos now)
{
    struct drain_command *command = CONTAINER_OF(transaction, struct drain_command, transaction);
    command->took_effect = drain_start(draft, &command->drain, now);
    if (command->took_effect) {
        const struct record *record = records_get(draft, KIND_DRAIN, command->drain.cluster);
        command->drain = drain_of_record(record, &command->call->arena);
    }
}

static void finish_drain(struct transaction *transaction, const char *failure)
{
    struct drain_command *command = CONTAINER_OF(transaction, struct drain_command, transaction);
    struct unary_call *call = command->call;
    if (!was_stored(command, failure)) {
        return;
    }
    if (!command->took_effect) {
        unary_fail(call, failure_of(FAILURE_OVER_LIMIT,
                                    "the limit of %d drains, or %zu KiB of them, is reached",
                                    DRAINS_MAX, DRAINS_BYTES_MAX / KIB));
        return;
    }
    Scoring__V1__DrainResponse response = SCORING__V1__DRAIN_RESPONSE__INIT;
    response.cluster = proto_text(command->drain.cluster);
    response.drain = listing_drain(&command->drain, &call->arena);
    response.persistent = state_is_persistent(fleet_state(command->set->fleet));
    if (!response.persistent) {
        response.warning =
            proto_text("the proxy has --state memory, so this drain lasts only as long as "
                       "this process, and other replicas do not have it");
    }
    unary_respond(call, &response.base);
}

static bool check_known(const struct drain_set *set, const char *cluster, struct failure *failure)
{
    struct map known = {0};
    drain_set_known_names(set, &known);
    bool is_known = map_get(&known, slice_of(cluster)) != NULL ||
                    map_get(&set->commanded, slice_of(cluster)) != NULL;
    if (!is_known && map_count(&known) == 0) {
        *failure = failure_of(FAILURE_NOT_FOUND,
                              "unknown cluster \"%.64s\": none has been ranked yet; use force to "
                              "drain it anyway",
                              cluster);
    } else if (!is_known) {
        *failure = failure_of(FAILURE_NOT_FOUND,
                              "unknown cluster \"%.64s\": the nearest is \"%.64s\"; use force to "
                              "drain it anyway",
                              cluster, nearest_name(&known, cluster));
    }
    map_free(&known, NULL);
    return is_known;
}

static bool read_drain(const Scoring__V1__DrainRequest *request, const char *caller,
                       struct fleet_drain *drain, struct failure *failure)
{
    if (!check_name(request->cluster, failure)) {
        return false;
    }
    if (strlen(request->reason) > DRAIN_REASON_MAX) {
        *failure = failure_of(FAILURE_INVALID, "reason is longer than %d bytes", DRAIN_REASON_MAX);
        return false;
    }
    nanos now = clock_wall() / MILLISECOND * MILLISECOND;
    *drain = (struct fleet_drain){request->cluster, request->reason, caller, .since = now};
    if (request->duration[0] == '\0') {
        return true;
    }
    nanos duration = 0;
    struct error error = {"it must be above 0; leave it out for a drain with no end"};
    if (!units_parse_duration(request->duration, &duration, &error) || duration == 0) {
        *failure = failure_of(FAILURE_INVALID, "duration: %s", error.message);
        return false;
    }
    drain->until = now + duration;
    return true;
}

static void handle_drain(void *context, struct unary_call *call)
{
    const Scoring__V1__DrainRequest *request = call->request;
    struct drain_command command = {.transaction = {.apply = apply_drain, .done = finish_drain}};
    struct failure failure;
    if (read_drain(request, call->caller, &command.drain, &failure) &&
        (request->force || check_known(context, request->cluster, &failure))) {
        submit(call, command);
    } else {
        unary_fail(call, failure);
    }
}

static void apply_undrain(struct transaction *transaction, struct records *draft, nanos now)
{
    struct drain_command *command = CONTAINER_OF(transaction, struct drain_command, transaction);
    command->took_effect = drain_end(draft, command->drain.cluster, now);
}

static const char *undrain_warning(const struct drain_command *command)
{
    const char *cluster = command->drain.cluster;
    if (map_get(&command->set->overrides->clusters, slice_of(cluster)) != NULL) {
        return "the overrides file still drains it";
    }
    if (command->took_effect) {
        return "";
    }
    const char *nearest = nearest_name(&command->set->commanded, cluster);
    return nearest != NULL
               ? arena_format(&command->call->arena, "the nearest drained name is \"%s\"", nearest)
               : "";
}

static void finish_undrain(struct transaction *transaction, const char *failure)
{
    struct drain_command *command = CONTAINER_OF(transaction, struct drain_command, transaction);
    if (!was_stored(command, failure)) {
        return;
    }
    if (command->took_effect) {
        log_info("a cluster was undrained", LOG_TEXT("cluster", command->drain.cluster),
                 LOG_TEXT("by", command->call->caller));
    }
    Scoring__V1__UndrainResponse response = SCORING__V1__UNDRAIN_RESPONSE__INIT;
    response.cluster = proto_text(command->drain.cluster);
    response.removed = command->took_effect;
    response.warning = proto_text(undrain_warning(command));
    unary_respond(command->call, &response.base);
}

static void handle_undrain(void *context, struct unary_call *call)
{
    (void)context;
    const Scoring__V1__UndrainRequest *request = call->request;
    struct drain_command command = {.transaction = {.apply = apply_undrain, .done = finish_undrain},
                                    .drain.cluster = request->cluster};
    struct failure failure;
    if (check_name(request->cluster, &failure)) {
        submit(call, command);
    } else {
        unary_fail(call, failure);
    }
}

#define DRAIN .access = ROUTE_ADMIN, SERVE_UNARY(drain_request, handle_drain)
#define UNDRAIN .access = ROUTE_ADMIN, SERVE_UNARY(undrain_request, handle_undrain)

const struct route drain_routes[] = {
    {.name = "Drain", .path = "/scoring.v1.FleetService/Drain", DRAIN},
    {.name = "drain", .method = "PUT", .path = "/api/v1/drains/{cluster}", DRAIN},
    {.name = "Undrain", .path = "/scoring.v1.FleetService/Undrain", UNDRAIN},
    {.name = "undrain", .method = "DELETE", .path = "/api/v1/drains/{cluster}", UNDRAIN},
    {0},
};
