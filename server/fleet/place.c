#include "fleet/place.h"

#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stdio.h>

#include "base/log.h"
#include "base/mem.h"
#include "fleet/fleet.h"
#include "fleet/place_request.h"
#include "ranking/proto_json.h"

/* A gRPC caller gets the reasons only in the status message. They stop at about this length. */
#define REASONS_TEXT_MAX 1000

/*
 * A request_id always gives its owner the same id, on any replica. So a retry that reaches another
 * replica before the first placement does replaces that placement, and the load is counted once.
 */
static const char *make_id(const char *owner, const char *request_id, struct arena *arena)
{
    unsigned char bytes[SHA256_DIGEST_LENGTH];
    if (request_id[0] != '\0') {
        const char *text = arena_format(arena, "%s %s", owner, request_id);
        mem_check(SHA256((const unsigned char *)text, strlen(text), bytes));
    } else if (RAND_bytes(bytes, sizeof bytes) != 1) {
        mem_exhausted();
    }
    char *id = arena_alloc(arena, RESERVATION_ID_LEN + 1);
    for (size_t i = 0; i < RESERVATION_ID_LEN / 2; i++) {
        snprintf(&id[2 * i], 3, "%02x", bytes[i]);
    }
    return id;
}

/* `chosen` is NULL when nothing fits. */
static Scoring__V1__PlaceResponse *make_response(const struct placement *placement,
                                                 const char *chosen, struct arena *arena)
{
    Scoring__V1__PlaceResponse *response =
        proto_new(&scoring__v1__place_response__descriptor, arena);
    response->cluster = proto_text(chosen);
    response->alternatives = arena_array(arena, placement->fitting, sizeof(void *));
    response->rejected = arena_array(arena, placement->count - placement->fitting, sizeof(void *));
    for (size_t i = 0; i < placement->count; i++) {
        const struct placement_row *row = &placement->rows[i];
        if (strcmp(row->cluster, response->cluster) == 0) {
            continue;
        }
        if (row->reason == NULL) {
            response->alternatives[response->n_alternatives++] = proto_text(row->cluster);
            continue;
        }
        Scoring__V1__RejectedCluster *rejected =
            proto_new(&scoring__v1__rejected_cluster__descriptor, arena);
        rejected->name = proto_text(row->cluster);
        rejected->reason = proto_text(row->reason);
        response->rejected[response->n_rejected++] = rejected;
    }
    return response;
}

/* `reservation` is NULL for a dry run. */
static void respond(struct unary_call *call, const struct placement *placement,
                    const struct reservation *reservation)
{
    const char *chosen = reservation != NULL ? reservation->cluster : placement->rows[0].cluster;
    Scoring__V1__PlaceResponse *response = make_response(placement, chosen, &call->arena);
    if (reservation != NULL) {
        response->id = proto_text(reservation->id);
        response->expires_at = proto_timestamp(reservation->expires_at, &call->arena);
    }
    unary_respond(call, &response->base);
}

static void fail_for_outage(struct unary_call *call, const struct fleet_table *table)
{
    const char *cause = table->capacity_error != NULL ? table->capacity_error
                                                      : "there are no figures or no ranking";
    struct failure failure =
        failure_of(FAILURE_HELD_BACK, "no cluster can be chosen now: %s",
                   table->ranking_error != NULL ? table->ranking_error : cause);
    failure.retry_after = 5 * SECOND;
    unary_fail(call, failure);
}

static void fail_for_room(struct unary_call *call, const struct placement *placement)
{
    AUTO_BUF struct buf text = {0};
    buf_add_text(&text, "no cluster fits");
    for (size_t i = 0; i < placement->count; i++) {
        const struct placement_row *row = &placement->rows[i];
        if (text.len + strlen(row->cluster) + strlen(row->reason) > REASONS_TEXT_MAX) {
            buf_printf(&text, "; and %zu more", placement->count - i);
            break;
        }
        buf_printf(&text, "%s%s: %s", i == 0 ? ": " : "; ", row->cluster, row->reason);
    }
    log_warn("no cluster fits", LOG_TEXT("caller", call->caller), LOG_TEXT("why", buf_text(&text)));
    unary_fail_with(call, FAILURE_NO_ROOM, buf_text(&text),
                    &make_response(placement, NULL, &call->arena)->base, "rejected");
}

static bool has_any_figures(const struct capacity *capacity)
{
    bool has_any = false;
    for (size_t i = 0; !has_any && i < capacity->count; i++) {
        has_any = capacity->clusters[i].exclusion != CAPACITY_NO_FIGURES;
    }
    return has_any;
}

static const char *find_unknown_resource(const struct capacity *capacity, struct work_size size)
{
    for (size_t i = 0; i < size.count; i++) {
        size_t at = 0;
        while (at < capacity->count &&
               capacity_find_resource(&capacity->clusters[at], size.items[i].resource) == NULL) {
            at++;
        }
        if (at == capacity->count) {
            return size.items[i].resource;
        }
    }
    return NULL;
}

static void reserve(struct fleet *fleet, struct unary_call *call, const struct placement *placement,
                    const struct reservation *record)
{
    const struct reservations *reservations = fleet_reservations(fleet);
    if (reservations_count_of(reservations, record->owner) >= RESERVATIONS_PER_OWNER_MAX) {
        unary_fail(call, failure_of(FAILURE_OVER_LIMIT,
                                    "%s holds %d reservations, the most for one key: release some, "
                                    "or use a shorter hold",
                                    record->owner, RESERVATIONS_PER_OWNER_MAX));
    } else if (map_count(&reservations->live) >= RESERVATIONS_MAX) {
        unary_fail(call, failure_of(FAILURE_OVER_LIMIT,
                                    "the proxy holds %d reservations, the most that it can",
                                    RESERVATIONS_MAX));
    } else {
        fleet_put_reservation(fleet, record);
        log_info("work placed", LOG_TEXT("id", record->id), LOG_TEXT("cluster", record->cluster),
                 LOG_TEXT("caller", record->owner), LOG_NUMBER("load", placement->rows[0].load));
        respond(call, placement, record);
    }
}

static void place(struct fleet *fleet, struct unary_call *call)
{
    const Scoring__V1__PlaceRequest *message = call->request;
    struct placement_request request;
    nanos hold = 0;
    struct error error;
    /* Nobody would learn of the reservation, so nobody could use or release it. */
    if (call->has_ended) {
        unary_fail(call, failure_of(FAILURE_TIMEOUT, "the caller has gone"));
        return;
    }
    if (!place_request_read(message, &call->arena, &request, &hold, &error)) {
        unary_fail(call, failure_of(FAILURE_INVALID, "%s", error.message));
        return;
    }
    const struct fleet_table *table = fleet_table(fleet);
    const struct reservations *reservations = fleet_reservations(fleet);
    const struct capacity *capacity = fleet_capacity(fleet);
    struct placement placement = placement_choose(table, reservations, &request, &call->arena);
    const char *id = make_id(call->caller, message->request_id, &call->arena);
    const struct reservation *earlier = reservations_find(reservations, id);
    const char *unknown = find_unknown_resource(capacity, request.size);

    if (earlier != NULL && !message->dry_run) {
        respond(call, &placement, earlier);
    } else if (placement.fitting == 0 && (placement.is_in_doubt || !has_any_figures(capacity))) {
        fail_for_outage(call, table);
    } else if (unknown != NULL) {
        unary_fail(call, failure_of(FAILURE_INVALID, "resources.%s: no cluster has this resource",
                                    unknown));
    } else if (placement.fitting == 0) {
        fail_for_room(call, &placement);
    } else if (message->dry_run) {
        respond(call, &placement, NULL);
    } else {
        nanos now = reservations_change_time(reservations, id, clock_wall());
        reserve(fleet, call, &placement,
                &(struct reservation){.id = id,
                                      .cluster = placement.rows[0].cluster,
                                      .owner = call->caller,
                                      .changed_at = now,
                                      .expires_at = now + hold - hold % MILLISECOND,
                                      .size = request.size});
    }
}

void handle_place(void *context, struct unary_call *call)
{
    if (fleet_capacity(context) == NULL) {
        unary_fail(call, failure_of(FAILURE_UNSUPPORTED, "Place needs the clusters' sizes: start "
                                                         "the proxy with --capacity-file"));
    } else {
        fleet_await(context, place, call);
    }
}

void handle_release(void *context, struct unary_call *call)
{
    const Scoring__V1__ReleaseRequest *request = call->request;
    const struct reservations *reservations = fleet_reservations(context);
    const struct reservation *held = reservations_find(reservations, request->id);
    if (request->id[0] == '\0') {
        unary_fail(call, failure_of(FAILURE_INVALID, "id is required"));
        return;
    }
    if (held == NULL) {
        unary_fail(call, failure_of(FAILURE_NOT_FOUND,
                                    "no reservation has this id: it may have ended already"));
        return;
    }
    if (!call->is_admin && strcmp(held->owner, call->caller) != 0) {
        unary_fail(call, failure_of(FAILURE_FORBIDDEN, "only the key that placed it, or an admin "
                                                       "key, can release a reservation"));
        return;
    }
    Scoring__V1__ReleaseResponse response = SCORING__V1__RELEASE_RESPONSE__INIT;
    response.cluster = arena_text(&call->arena, held->cluster);
    struct reservation released = reservation_release(held, clock_wall());
    fleet_put_reservation(context, &released);
    log_info("reservation released", LOG_TEXT("id", request->id),
             LOG_TEXT("cluster", response.cluster), LOG_TEXT("caller", call->caller));
    unary_respond(call, &response.base);
}
