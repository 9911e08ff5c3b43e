#include "fleet/reserve.h"

#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"
#include "fleet/place_request.h"

#define REFUSE(...) ((struct reserve_result){.failure = failure_of(__VA_ARGS__)})

/* A copy that outlives the next change to the ledger. */
static struct reservation copy_of(const struct reservation *reservation, struct arena *arena)
{
    AUTO_FREE struct record *record = reservation_record_new(reservation, reservation->placed_at);
    struct reservation copy;
    struct error error;
    if (!reservation_of_record(record, arena, &copy, &error)) {
        abort(); /* each field has been through a check at least as strict */
    }
    return copy;
}

/* The request that would make this reservation again. */
static struct placement_request request_of(const struct reservation *held, struct arena *arena)
{
    struct placement_request request = {0};
    struct error error;
    const Scoring__V1__PlaceRequest *message =
        stored_message_read(&scoring__v1__place_request__descriptor, held->request, arena, &error);
    if (message == NULL || !place_request_parse(message, arena, &request, &error)) {
        request = (struct placement_request){0};
    }
    request.size = held->size;
    request.parts = held->parts;
    request.tolerations = held->tolerations;
    request.start = held->start;
    return request;
}

/* Fills `*held` with a copy, unless it returns a failure. */
static struct failure find_own(const struct reserve_context *context, const char *what,
                               const char *id, struct reservation *held)
{
    const struct reservation *found = ledger_find(context->ledger, id);
    if (found == NULL) {
        return failure_of(FAILURE_NOT_FOUND, "no %s has this id: it may have ended already", what);
    }
    if (!context->is_admin && strcmp(found->owner, context->caller) != 0) {
        return failure_of(FAILURE_FORBIDDEN,
                          "this %s is another key's: only the key that placed it, or an admin key, "
                          "can change it",
                          what);
    }
    *held = copy_of(found, context->arena);
    return (struct failure){.kind = FAILURE_NONE};
}

/* `seats` with one more, or one fewer, on `cluster`. */
static struct cluster_counts move_seat(struct cluster_counts seats, const char *cluster,
                                       bool is_added, struct arena *arena)
{
    struct cluster_count *items = arena_array(arena, seats.count + 1, sizeof *items);
    size_t at = seats.count;
    for (size_t i = 0; i < seats.count; i++) {
        items[i] = seats.items[i];
        at = strcmp(items[i].cluster, cluster) == 0 ? i : at;
    }
    items[at].cluster = cluster;
    items[at].count += is_added ? 1 : (size_t)-1;
    return (struct cluster_counts){items, MAX(seats.count, at + 1)};
}

static struct failure fill_from_booking(const struct reserve_context *context,
                                        struct placement_request *request,
                                        struct reservation *booking)
{
    struct failure failure = find_own(context, "booking", request->booking, booking);
    if (failure.kind != FAILURE_NONE) {
        return failure;
    }
    if (booking->request == NULL) {
        return failure_of(FAILURE_INVALID, "booking: that placement has no count, and so no seats");
    }
    if (booking->seats.count == 0) {
        return failure_of(FAILURE_NO_ROOM, "the booking is used up: all %zu of its seats are taken",
                          MAX(booking->count, 1));
    }
    struct placement_request booked = request_of(booking, context->arena);
    struct error error;
    if (!place_request_take_seat(request, &booked, booking->seats, booking->end, &error)) {
        return failure_of(FAILURE_INVALID, "%s", error.message);
    }
    return failure;
}

static struct failure fill_from_pool(const struct reserve_context *context,
                                     struct placement_request *request)
{
    struct report_pool pool;
    if (!ledger_pool(context->ledger, request->pool, &pool, context->arena)) {
        return failure_of(FAILURE_NOT_FOUND, "unknown pool \"%.100s\": %s", request->pool,
                          map_count(ledger_reports(context->ledger)) > 0
                              ? "the controller has not reported it"
                              : "no controller is reporting its pools");
    }
    request->waiting = pool.waiting;
    request->reports = ledger_reports(context->ledger);
    request->size = request->size.count > 0 ? request->size : pool.claim;
    request->claim = pool.claim.count > 0 ? pool.claim : request->size;
    if (request->size.count == 0) {
        return failure_of(FAILURE_INVALID, "resources is needed: the controller does not know the "
                                           "size of this pool's claims");
    }
    return (struct failure){.kind = FAILURE_NONE};
}

static const char *other_resource(struct work_size a, struct work_size b)
{
    for (size_t i = 0; i < a.count; i++) {
        if (a.items[i].amount != work_size_amount(b, a.items[i].resource)) {
            return a.items[i].resource;
        }
    }
    return NULL;
}

static bool has_all(struct name_list names, struct name_list wanted)
{
    bool has_each = true;
    for (size_t i = 0; i < wanted.count; i++) {
        has_each &= name_list_has(names, wanted.items[i]);
    }
    return has_each;
}

/* How a repeat of a request_id differs from the work that was placed; or NULL. */
static const char *find_difference(const struct placement_request *asked,
                                   const struct reservation *held, const struct fleet_table *table,
                                   struct arena *arena)
{
    if (!text_equal(asked->booking, held->booking) || !text_equal(asked->pool, held->pool)) {
        return !text_equal(asked->pool, held->pool) ? "pool differs" : "booking differs";
    }
    if (asked->count != held->count || asked->start != held->start) {
        return asked->count != held->count ? "count differs" : "start differs";
    }
    if (asked->booking != NULL) {
        return NULL; /* its work is the booking's */
    }
    const char *resource = other_resource(asked->size, held->size);
    if (resource == NULL && asked->size.count > 0) {
        resource = other_resource(held->size, asked->size);
    }
    if (resource != NULL) {
        return arena_format(arena, "resources.%.64s was %s, and is now %s", resource,
                            units_format_quantity(work_size_amount(held->size, resource)).text,
                            units_format_quantity(work_size_amount(asked->size, resource)).text);
    }
    if (asked->parts != held->parts) {
        return "parts differs";
    }
    if (!has_all(asked->tolerations, held->tolerations) ||
        !has_all(held->tolerations, asked->tolerations)) {
        return "tolerations differs";
    }
    const struct fleet_cluster *cluster = fleet_table_find(table, reservation_cluster(held));
    if (held->request == NULL && cluster != NULL && !placement_allows(asked, cluster)) {
        return arena_format(
            arena, "it is on %.64s, which candidates, exclude or require_labels now rules out",
            cluster->name);
    }
    return NULL;
}

static struct failure check_limits(const struct reserve_context *context, bool is_booking)
{
    const struct ledger_counts *counts = ledger_counts(context->ledger);
    const size_t *owned = map_get(&counts->owners, slice_of(context->caller));
    if (owned != NULL && *owned >= RESERVATIONS_PER_OWNER_MAX) {
        return failure_of(FAILURE_OVER_LIMIT,
                          "%s holds %d reservations, the most for one key: release some, or use a "
                          "shorter hold",
                          context->caller, RESERVATIONS_PER_OWNER_MAX);
    }
    if (counts->reservations >= RESERVATIONS_MAX) {
        return failure_of(FAILURE_OVER_LIMIT,
                          "the proxy holds %d reservations, the most that it can",
                          RESERVATIONS_MAX);
    }
    if (is_booking && counts->bookings >= BOOKINGS_MAX) {
        return failure_of(FAILURE_OVER_LIMIT,
                          "the proxy holds %d placements with a count or a start, the most that it "
                          "can",
                          BOOKINGS_MAX);
    }
    return (struct failure){.kind = FAILURE_NONE};
}

/* Whether any cluster has the resource; or for NULL, has figures at all. */
static bool any_has(const struct fleet_table *table, const char *resource)
{
    bool has = false;
    for (size_t i = 0; !has && i < table->count; i++) {
        const struct capacity_cluster *figures = table->clusters[i].figures;
        has =
            figures != NULL && (resource != NULL ? capacity_find_resource(figures, resource) != NULL
                                                 : figures->exclusion != CAPACITY_NO_FIGURES);
    }
    return has;
}

static struct failure check_placement(const struct fleet_table *table, struct work_size size,
                                      const struct placement *placement)
{
    if (placement->fitting == 0 && (placement->is_in_doubt || !any_has(table, NULL))) {
        const char *cause = table->capacity_error != NULL ? table->capacity_error
                                                          : "there are no figures or no ranking";
        struct failure failure =
            failure_of(FAILURE_HELD_BACK, "no cluster can be chosen now: %s",
                       table->ranking_error != NULL ? table->ranking_error : cause);
        failure.retry_after = 5 * SECOND;
        return failure;
    }
    for (size_t i = 0; i < size.count; i++) {
        if (!any_has(table, size.items[i].resource)) {
            return failure_of(FAILURE_INVALID, "resources.%s: no cluster has this resource",
                              size.items[i].resource);
        }
    }
    return placement->fitting == 0 ? failure_of(FAILURE_NO_ROOM, "no cluster fits")
                                   : (struct failure){.kind = FAILURE_NONE};
}

/* A seat stays stopped until its class, so its hold runs from the start of its booking. */
static struct reservation make_reservation(const struct reserve_context *context,
                                           const Scoring__V1__PlaceRequest *message,
                                           const struct placement_request *request,
                                           const struct placement *placement, nanos booking_start)
{
    nanos now = context->inputs.now;
    nanos hold = placement_hold(request);
    nanos expires_at = MAX(now, MAX(request->start, booking_start)) + hold - hold % MILLISECOND;
    nanos end = placement_end(request, now);
    bool is_booking = request->count != 0 || request->start != 0;
    bool keeps_id = message->request_id[0] != '\0' && !context->is_nearly_full;
    return (struct reservation){
        .owner = context->caller,
        .request_id = keeps_id ? message->request_id : NULL,
        .pool = request->pool,
        .booking = request->booking,
        .request = is_booking ? stored_message_write(&message->base, context->arena) : NULL,
        .size = request->size,
        .parts = request->parts,
        .count = request->count,
        .tolerations = request->tolerations,
        .seats = placement->seats,
        .fits_node = placement->fits_node,
        .placed_at = now,
        .start = request->start,
        .expires_at = MIN(expires_at, end),
        .end = end,
        .has_default_hold = request->hold == 0 && request->start == 0,
    };
}

struct reserve_result reserve_place(const struct reserve_context *context,
                                    const Scoring__V1__PlaceRequest *message,
                                    struct placement_request request, const char *id)
{
    struct arena *arena = context->arena;
    const struct reservation *earlier =
        context->draft != NULL ? ledger_find(context->ledger, id) : NULL;
    const char *difference =
        earlier != NULL ? find_difference(&request, earlier, context->inputs.table, arena) : NULL;
    if (difference != NULL) {
        return REFUSE(FAILURE_INVALID, "request_id was used for other work: %s", difference);
    }
    struct error error;
    if (earlier == NULL && !place_request_check_start(&request, context->inputs.now, &error)) {
        return REFUSE(FAILURE_INVALID, "%s", error.message);
    }
    struct reserve_result result = {0};
    struct reservation booking = {0};
    if (request.booking != NULL) {
        result.failure = fill_from_booking(context, &request, &booking);
    }
    if (request.pool != NULL && result.failure.kind == FAILURE_NONE) {
        result.failure = fill_from_pool(context, &request);
    }
    if (result.failure.kind == FAILURE_NONE) {
        result.placement = placement_decide(&context->inputs, &request, arena);
        result.failure = check_placement(context->inputs.table, request.size, &result.placement);
    }
    if (earlier != NULL) {
        return (struct reserve_result){.reservation = copy_of(earlier, arena),
                                       .placement = result.placement,
                                       .is_repeat = true};
    }
    if (result.failure.kind != FAILURE_NONE) {
        return result;
    }
    struct reservation made =
        make_reservation(context, message, &request, &result.placement, booking.start);
    made.id = id;
    result.reservation = copy_of(&made, arena);
    if (context->draft == NULL) {
        return result;
    }
    result.failure = check_limits(context, made.request != NULL);
    if (result.failure.kind == FAILURE_NONE) {
        if (request.booking != NULL) {
            booking.seats = move_seat(booking.seats, result.placement.seat_from, false, arena);
            ledger_put(context->ledger, context->draft, &booking);
        }
        ledger_put(context->ledger, context->draft, &result.reservation);
    }
    return result;
}

/* If the seat did not hold its room all along, the booking gets it back only if it fits. */
static void give_seat_back(const struct reserve_context *context, const struct reservation *seat,
                           bool was_firm)
{
    const struct reservation *found = ledger_find(context->ledger, seat->booking);
    if (found == NULL || found->request == NULL) {
        return;
    }
    struct reservation booking = copy_of(found, context->arena);
    booking.seats = move_seat(booking.seats, reservation_cluster(seat), true, context->arena);
    size_t left = 0;
    for (size_t i = 0; i < booking.seats.count; i++) {
        left += booking.seats.items[i].count;
    }
    /* A request_id gives a later booking the same id as an earlier one. */
    if (left > MAX(booking.count, 1) || booking.placed_at > seat->placed_at + MINUTE ||
        other_resource(booking.size, seat->size) != NULL) {
        return;
    }
    struct placement_request request = request_of(&booking, context->arena);
    if ((was_firm && seat->end >= booking.end) ||
        placement_why_unfit(&context->inputs, &request, booking.id, booking.seats, booking.end,
                            context->arena) == NULL) {
        ledger_put(context->ledger, context->draft, &booking);
    }
}

struct reserve_result reserve_release(const struct reserve_context *context, const char *id)
{
    struct reserve_result result = {0};
    result.failure = find_own(context, "reservation", id, &result.reservation);
    if (result.failure.kind != FAILURE_NONE) {
        return result;
    }
    struct reservation released = result.reservation;
    bool was_firm = ledger_is_firm(context->ledger, &released);
    released.is_released = true;
    ledger_put(context->ledger, context->draft, &released);
    if (released.booking != NULL) {
        give_seat_back(context, &released, was_firm);
    }
    return result;
}

struct reserve_result reserve_set_hold(const struct reserve_context *context, const char *id,
                                       nanos hold)
{
    struct reserve_result result = {0};
    struct reservation *held = &result.reservation;
    result.failure = find_own(context, "reservation", id, held);
    if (result.failure.kind != FAILURE_NONE) {
        return result;
    }
    if (hold == 0 && held->start > context->inputs.now) {
        return REFUSE(FAILURE_INVALID, "hold: the booking has not started; release it instead");
    }
    struct placement_request request = request_of(held, context->arena);
    nanos old_end = held->end;
    held->expires_at = MAX(context->inputs.now, held->start) + hold - hold % MILLISECOND;
    held->end = MAX(held->expires_at, held->start != 0 ? held->start + request.lifetime : old_end);
    held->has_default_hold = false;
    held->has_started = hold == 0;
    const char *why_not = placement_why_not_longer(&context->inputs, &request, held->id,
                                                   held->seats, old_end, held->end, context->arena);
    if (why_not != NULL) {
        return REFUSE(FAILURE_NO_ROOM, "the hold cannot be that long: %s", why_not);
    }
    ledger_put(context->ledger, context->draft, held);
    return result;
}

struct reserve_result reserve_report(const struct reserve_context *context,
                                     const struct report *report)
{
    nanos now = context->inputs.now;
    const struct map *reports = ledger_reports(context->ledger);
    const char *key =
        arena_format(context->arena, "%s %s", context->caller, report->message->reporter);
    const struct report *last = map_get(reports, slice_of(key));
    if (last == NULL && map_count(reports) >= REPORTS_MAX) {
        return REFUSE(FAILURE_OVER_LIMIT, "%d reporters are live, the most that can be",
                      REPORTS_MAX);
    }
    const struct reservation **live = ledger_list(context->ledger, context->arena);
    const enum handle_state *states = report_match(report, last, live, now, context->arena);
    for (size_t i = 0; live[i] != NULL; i++) {
        if (states[i] != live[i]->handle) {
            struct reservation marked = *live[i];
            marked.handle = states[i];
            ledger_put(context->ledger, context->draft, &marked);
        }
    }
    nanos written = records_next_time(context->draft, KIND_REPORT, key, now);
    records_merge(context->draft, report_record_new(report, key, written, now));
    return (struct reserve_result){0};
}

const char *reserve_why_unfit(const struct placement_inputs *inputs, const struct reservation *live,
                              struct arena *arena)
{
    /* Once it has started, its own work may be what fills the figures. */
    if (live->start <= inputs->now) {
        return NULL;
    }
    struct placement_request request = request_of(live, arena);
    return placement_why_unfit(inputs, &request, live->id, live->seats, live->end, arena);
}
