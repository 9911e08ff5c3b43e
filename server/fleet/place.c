#include "fleet/place.h"

#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stdio.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/units.h"
#include "fleet/drain_records.h"
#include "fleet/place_request.h"
#include "fleet/placements.h"
#include "fleet/reserve.h"
#include "fleet/watchers.h"
#include "ranking/proto_json.h"

/* A gRPC caller gets the reasons only in the status message. They stop at about this length. */
#define REASONS_TEXT_MAX 1000
/* Past this share of its room, the document keeps no more request_ids for the listing. */
#define NEARLY_FULL 0.7
/* In the ledger. It is dated by the latest drains_version that a change was decided on. */
#define KIND_STAMP "drains"

/* A call that waits for the store. It lives in its call's arena. */
struct change {
    struct transaction transaction;
    struct unary_call *call;
    struct reserve_result (*decide)(struct change *change, const struct reserve_context *context);
    void (*respond)(struct change *change);

    nanos drains_needed; /* the ledger's stamp when the drains were asked for */
    bool has_old_drains;

    const char *id;
    struct placement_request request; /* of Place */
    nanos hold;                       /* of SetHold */
    struct report report;             /* of Report; `finish` frees it */

    struct reserve_result result;
    Scoring__V1__PlaceResponse *response;
    const char *refusal; /* the whole text, if no cluster fits */
};

static struct sync *sync_of(const struct change *change, enum document_id document)
{
    return state_sync(fleet_state(change->call->context), document);
}

/* `draft` is NULL for a dry run. */
static void decide(struct change *change, struct records *draft)
{
    struct unary_call *call = change->call;
    struct reserve_context context = {
        .ledger = fleet_ledger(call->context),
        .draft = draft,
        .inputs = fleet_placement_inputs(call->context),
        .caller = call->caller,
        .is_admin = call->is_admin,
        .is_nearly_full = sync_fullness(sync_of(change, DOCUMENT_RESERVATIONS)) > NEARLY_FULL,
        .arena = &call->arena,
    };
    change->refusal = NULL;
    change->result = change->decide(change, &context);
}

static void finish(struct change *change, const char *failure)
{
    struct unary_call *call = change->call;
    report_free(&change->report);
    if (failure != NULL) {
        unary_fail(call,
                   failure_of(failure == sync_is_full ? FAILURE_OVER_LIMIT : FAILURE_HELD_BACK,
                              "the change could not be stored: %s", failure));
    } else if (change->refusal != NULL) {
        log_warn("no cluster fits", LOG_TEXT("caller", call->caller),
                 LOG_TEXT("why", change->refusal));
        unary_fail_with(call, FAILURE_NO_ROOM, change->refusal, &change->response->base,
                        "rejected");
    } else if (change->result.failure.kind != FAILURE_NONE) {
        unary_fail(call, change->result.failure);
    } else {
        change->respond(change);
    }
}

static struct change *change_new(struct unary_call *call, struct change fields)
{
    struct change *change = arena_alloc(&call->arena, sizeof *change);
    *change = fields;
    change->call = call;
    return change;
}

static nanos stamp_of(const struct records *ledger)
{
    const struct record *stamp = records_get(ledger, KIND_STAMP, "");
    return stamp != NULL ? stamp->head.written : 0;
}

/* No change is decided on older drains than the one before it, so both have one serial order. */
static void apply(struct transaction *transaction, struct records *draft, nanos now)
{
    (void)now;
    struct change *change = CONTAINER_OF(transaction, struct change, transaction);
    nanos version = drains_version(sync_records(sync_of(change, DOCUMENT_DRAINS)));
    change->has_old_drains = stamp_of(draft) > MAX(version, change->drains_needed);
    if (version > stamp_of(draft)) {
        struct record_head head = {KIND_STAMP, "", .written = version};
        records_merge(draft, record_new(head, cJSON_CreateObject()));
    }
    if (!change->has_old_drains) {
        decide(change, draft);
    }
}

static void commit(struct change *change);

static void on_stored(struct transaction *transaction, const char *failure)
{
    struct change *change = CONTAINER_OF(transaction, struct change, transaction);
    failure == NULL && change->has_old_drains ? commit(change) : finish(change, failure);
}

static void on_drains_read(struct transaction *transaction, const char *failure)
{
    struct change *change = CONTAINER_OF(transaction, struct change, transaction);
    *transaction = (struct transaction){.apply = apply, .done = on_stored};
    failure == NULL ? sync_commit(sync_of(change, DOCUMENT_RESERVATIONS), transaction)
                    : finish(change, failure);
}

/* The drains are read first, so that one which another replica has just answered counts. */
static void commit(struct change *change)
{
    change->drains_needed = stamp_of(sync_records(sync_of(change, DOCUMENT_RESERVATIONS)));
    change->transaction = (struct transaction){.done = on_drains_read};
    sync_commit(sync_of(change, DOCUMENT_DRAINS), &change->transaction);
}

/* A request_id always gives its owner the same id, so a retry finds its placement on any replica.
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

/* It copies every text, since the table may change before the answer is sent. */
static Scoring__V1__PlaceResponse *make_response(const struct reserve_result *result,
                                                 bool is_dry_run, struct arena *arena)
{
    const struct placement *placement = &result->placement;
    const struct reservation *reservation = &result->reservation;
    Scoring__V1__PlaceResponse *response =
        proto_new(&scoring__v1__place_response__descriptor, arena);
    response->cluster = proto_text(reservation_cluster(reservation));
    if (!is_dry_run) {
        response->id = proto_text(reservation->id);
        response->expires_at = proto_timestamp(reservation->expires_at, arena);
    }
    if (reservation->fits_node != PLACEMENT_NODES_UNKNOWN) {
        response->optional_fits_node_case =
            SCORING__V1__PLACE_RESPONSE__OPTIONAL_FITS_NODE_FITS_NODE;
        response->fits_node = reservation->fits_node == PLACEMENT_FITS_NODE;
    }
    if (reservation->count != 0) {
        response->n_clusters = reservation->seats.count;
        response->clusters = placements_seats(reservation->seats, arena);
    }
    response->alternatives = arena_array(arena, placement->count, sizeof(void *));
    response->rejected = arena_array(arena, placement->count, sizeof(void *));
    for (size_t i = 0; i < placement->count; i++) {
        const struct placement_row *row = &placement->rows[i];
        if (strcmp(row->cluster, response->cluster) == 0) {
            continue;
        }
        char *name = proto_text(arena_text(arena, row->cluster));
        if (row->reason == NULL) {
            response->alternatives[response->n_alternatives++] = name;
            continue;
        }
        Scoring__V1__RejectedCluster *rejected =
            proto_new(&scoring__v1__rejected_cluster__descriptor, arena);
        rejected->name = name;
        rejected->reason = proto_text(arena_text(arena, row->reason));
        response->rejected[response->n_rejected++] = rejected;
    }
    return response;
}

static const char *explain_refusal(const struct change *change, size_t most)
{
    const Scoring__V1__PlaceResponse *response = change->response;
    AUTO_BUF struct buf text = {0};
    if (change->request.count != 0) {
        buf_printf(&text, "only %zu of %zu would fit", most, change->request.count);
    } else {
        buf_add_text(&text, "no cluster fits");
    }
    for (size_t i = 0; i < response->n_rejected; i++) {
        const Scoring__V1__RejectedCluster *row = response->rejected[i];
        if (text.len + strlen(row->name) + strlen(row->reason) > REASONS_TEXT_MAX) {
            buf_printf(&text, "; and %zu more", response->n_rejected - i);
            break;
        }
        buf_printf(&text, "%s%s: %s", i == 0 ? ": " : "; ", row->name, row->reason);
    }
    return arena_copy(&change->call->arena, buf_slice(&text));
}

static struct reserve_result decide_place(struct change *change,
                                          const struct reserve_context *context)
{
    /* Nobody would learn of the reservation, so nobody could use or release it. */
    if (change->call->has_ended) {
        return (struct reserve_result){.failure =
                                           failure_of(FAILURE_TIMEOUT, "the caller has gone")};
    }
    struct reserve_result result =
        reserve_place(context, change->call->request, change->request, change->id);
    change->response = make_response(&result, context->draft == NULL, context->arena);
    if (result.failure.kind == FAILURE_NO_ROOM && result.placement.count > 0) {
        change->refusal = explain_refusal(change, result.placement.most);
    }
    return result;
}

static void log_placement(const struct change *change)
{
    const Scoring__V1__PlaceRequest *message = change->call->request;
    const Scoring__V1__PlaceResponse *response = change->response;
    const struct reservation *work = &change->result.reservation;
    AUTO_BUF struct buf size = {0};
    for (size_t i = 0; i < work->size.count; i++) {
        buf_printf(&size, "%s%s=%s", i > 0 ? "," : "", work->size.items[i].resource,
                   units_format_quantity(work->size.items[i].amount).text);
    }
    log_info("work placed", LOG_TEXT("id", work->id), LOG_TEXT("cluster", response->cluster),
             LOG_TEXT("caller", work->owner),
             LOG_NUMBER("load", change->result.placement.rows[0].load),
             LOG_TEXT("second", response->n_alternatives > 0 ? response->alternatives[0] : NULL),
             LOG_TEXT("request_id", message->request_id), LOG_TEXT("resources", buf_text(&size)),
             LOG_INT("parts", work->parts), LOG_INT("count", MAX(work->count, 1)),
             LOG_TEXT("start", work->start != 0 ? clock_format(work->start, 0).text : NULL),
             LOG_TEXT("until", clock_format(work->expires_at, 0).text),
             LOG_TEXT("booking", work->booking), LOG_TEXT("pool", work->pool));
}

static void respond_to_place(struct change *change)
{
    if (change->response->id[0] != '\0' && !change->result.is_repeat) {
        log_placement(change);
    }
    unary_respond(change->call, &change->response->base);
}

static void place(struct fleet *fleet, struct unary_call *call)
{
    (void)fleet;
    const Scoring__V1__PlaceRequest *message = call->request;
    struct change *change =
        change_new(call, (struct change){.decide = decide_place, .respond = respond_to_place});
    struct error error;
    if (!place_request_parse(message, &call->arena, &change->request, &error)) {
        unary_fail(call, failure_of(FAILURE_INVALID, "%s", error.message));
        return;
    }
    change->id = make_id(call->caller, message->request_id, &call->arena);
    if (message->dry_run) {
        decide(change, NULL);
        finish(change, NULL);
    } else {
        commit(change);
    }
}

static void handle_place(void *context, struct unary_call *call)
{
    const Scoring__V1__PlaceRequest *message = call->request;
    if (call->is_reader && !message->dry_run) {
        unary_fail(call, failure_of(FAILURE_FORBIDDEN, "a read key can place only with dry_run"));
    } else if (fleet_capacity(context) == NULL) {
        unary_fail(call, failure_of(FAILURE_UNSUPPORTED, "Place needs the clusters' sizes: start "
                                                         "the proxy with --capacity-file"));
    } else {
        fleet_await(context, place, call);
    }
}

static void commit_by_id(struct unary_call *call, struct change fields)
{
    if (fields.id[0] == '\0') {
        unary_fail(call, failure_of(FAILURE_INVALID, "id is required"));
    } else {
        commit(change_new(call, fields));
    }
}

static struct reserve_result decide_release(struct change *change,
                                            const struct reserve_context *context)
{
    return reserve_release(context, change->id);
}

static void respond_to_release(struct change *change)
{
    Scoring__V1__ReleaseResponse response = SCORING__V1__RELEASE_RESPONSE__INIT;
    response.cluster = proto_text(reservation_cluster(&change->result.reservation));
    log_info("reservation released", LOG_TEXT("id", change->id),
             LOG_TEXT("cluster", response.cluster), LOG_TEXT("caller", change->call->caller));
    unary_respond(change->call, &response.base);
}

static void handle_release(void *context, struct unary_call *call)
{
    (void)context;
    const Scoring__V1__ReleaseRequest *request = call->request;
    commit_by_id(call, (struct change){.decide = decide_release,
                                       .respond = respond_to_release,
                                       .id = request->id});
}

static struct reserve_result decide_hold(struct change *change,
                                         const struct reserve_context *context)
{
    return reserve_set_hold(context, change->id, change->hold);
}

static void respond_to_hold(struct change *change)
{
    const struct reservation *held = &change->result.reservation;
    Scoring__V1__SetHoldResponse response = SCORING__V1__SET_HOLD_RESPONSE__INIT;
    response.id = proto_text(held->id);
    response.cluster = proto_text(reservation_cluster(held));
    response.expires_at = proto_timestamp(held->expires_at, &change->call->arena);
    log_info("hold set", LOG_TEXT("id", held->id), LOG_TEXT("cluster", response.cluster),
             LOG_TEXT("caller", change->call->caller),
             LOG_TEXT("until", clock_format(held->expires_at, 0).text));
    unary_respond(change->call, &response.base);
}

static void handle_set_hold(void *context, struct unary_call *call)
{
    (void)context;
    const Scoring__V1__SetHoldRequest *request = call->request;
    struct change fields = {.decide = decide_hold, .respond = respond_to_hold, .id = request->id};
    struct error error = {"it is required"};
    if (request->hold[0] == '\0' || !units_parse_duration(request->hold, &fields.hold, &error)) {
        unary_fail(call, failure_of(FAILURE_INVALID, "hold: %s", error.message));
    } else if (fields.hold > PLACE_HOLD_MAX) {
        unary_fail(call, failure_of(FAILURE_INVALID, "hold must be from 0s to %s",
                                    units_format_duration(PLACE_HOLD_MAX).text));
    } else {
        commit_by_id(call, fields);
    }
}

static struct reserve_result decide_report(struct change *change,
                                           const struct reserve_context *context)
{
    return reserve_report(context, &change->report);
}

static void respond_to_report(struct change *change)
{
    Scoring__V1__ReportResponse response = SCORING__V1__REPORT_RESPONSE__INIT;
    unary_respond(change->call, &response.base);
}

static void handle_report(void *context, struct unary_call *call)
{
    struct change *change =
        change_new(call, (struct change){.decide = decide_report, .respond = respond_to_report});
    struct error error;
    if (report_read(&change->report, call->request, &error)) {
        fleet_note_waiting(context, &change->report);
        commit(change);
    } else {
        change->result.failure = failure_of(FAILURE_INVALID, "%s", error.message);
        finish(change, NULL);
    }
}

#define FLEET "/scoring.v1.FleetService/"
#define ONE "/api/v1/placements/{id}"
#define PLACE .offers_clusters = true, SERVE_UNARY(place_request, handle_place)
#define CLUSTERS .offers_clusters = true, SERVE_UNARY(list_clusters_request, handle_list_clusters)
#define LIST SERVE_UNARY(list_placements_request, handle_list_placements)
#define RELEASE .access = ROUTE_WRITE, SERVE_UNARY(release_request, handle_release)
#define SET_HOLD .access = ROUTE_WRITE, SERVE_UNARY(set_hold_request, handle_set_hold)
#define REPORT .access = ROUTE_WRITE, SERVE_UNARY(report_request, handle_report)

const struct route place_routes[] = {
    {.name = "Place", .path = FLEET "Place", PLACE},
    {.name = "place", .method = "POST", .path = "/api/v1/placements", PLACE},
    {.name = "Release", .path = FLEET "Release", RELEASE},
    {.name = "release", .method = "DELETE", .path = ONE, RELEASE},
    {.name = "SetHold", .path = FLEET "SetHold", SET_HOLD},
    {.name = "set_hold", .method = "PATCH", .path = ONE, SET_HOLD},
    {.name = "Report", .path = FLEET "Report", REPORT},
    {.name = "report", .method = "POST", .path = "/api/v1/reports", REPORT},
    {0},
};

const struct route cluster_routes[] = {
    {.name = "ListClusters", .path = FLEET "ListClusters", CLUSTERS},
    {.name = "clusters", .method = "GET", .path = "/api/v1/clusters", CLUSTERS},
    {.name = "ListPlacements", .path = FLEET "ListPlacements", LIST},
    {.name = "placements", .method = "GET", .path = "/api/v1/placements", LIST},
    {.name = "WatchClusters",
     .path = FLEET "WatchClusters",
     .offers_clusters = true,
     .is_endless = true,
     .serve = serve_watch_clusters},
    {0},
};
