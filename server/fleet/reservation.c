#include "fleet/reservation.h"

#include "base/base64.h"
#include "base/field.h"
#include "base/mem.h"
#include "base/text.h"
#include "fleet/place_request.h"
#include "ranking/unpack.h"
#include "ranking/wire.h"

#define PRIORITY_HELD 1
#define MESSAGE_MEMORY_MAX (16 * MIB)

static const char *const handle_names[] = {[HANDLE_WAITING] = "waiting", [HANDLE_BOUND] = "bound"};

const char *reservation_cluster(const struct reservation *reservation)
{
    return reservation->seats.count > 0 ? reservation->seats.items[0].cluster : "";
}

static nanos usual_end(const struct reservation *reservation)
{
    return MAX(reservation->placed_at + PLACE_LIFETIME_DEFAULT, reservation->expires_at);
}

static void add_text(cJSON *value, const char *key, const char *text)
{
    if (text != NULL) {
        cJSON_AddStringToObject(value, key, text);
    }
}

static void add_count(cJSON *value, const char *key, size_t count)
{
    if (count != 0) {
        cJSON_AddNumberToObject(value, key, (double)count);
    }
}

/* Whatever is usual is left out, so that the most reservations fit the document. */
static void add_work(cJSON *value, const struct reservation *work, nanos written)
{
    cJSON *resources = cJSON_AddObjectToObject(value, "resources");
    for (size_t i = 0; i < work->size.count; i++) {
        cJSON_AddNumberToObject(resources, work->size.items[i].resource,
                                work->size.items[i].amount);
    }
    if (work->has_default_hold) {
        cJSON_AddTrueToObject(value, "default_hold");
    }
    if (work->has_started) {
        cJSON_AddTrueToObject(value, "started");
    }
    if (work->fits_node != PLACEMENT_NODES_UNKNOWN) {
        cJSON_AddBoolToObject(value, "fits_node", work->fits_node == PLACEMENT_FITS_NODE);
    }
    if (work->tolerations.count > 0) {
        cJSON_AddItemToObject(
            value, "tolerations",
            cJSON_CreateStringArray(work->tolerations.items, (int)work->tolerations.count));
    }
    add_count(value, "parts", work->parts);
    add_count(value, "count", work->count);
    add_text(value, "pool", work->pool);
    add_text(value, "booking", work->booking);
    add_text(value, "handle", handle_names[work->handle]);
    add_text(value, "request_id", work->request_id);
    add_text(value, "request", work->request);
    record_add_time(value, "placed", work->placed_at != written ? work->placed_at : 0);
    record_add_time(value, "start", work->start);
    record_add_time(value, "runs_until", work->end != usual_end(work) ? work->end : 0);
    cJSON *seats = work->request != NULL ? cJSON_AddObjectToObject(value, "seats") : NULL;
    for (size_t i = 0; seats != NULL && i < work->seats.count; i++) {
        add_count(seats, work->seats.items[i].cluster, work->seats.items[i].count);
    }
}

struct record *reservation_record_new(const struct reservation *reservation, nanos written)
{
    cJSON *value = cJSON_CreateObject();
    cJSON_AddStringToObject(value, "by", reservation->owner);
    if (reservation->is_released) {
        cJSON_AddTrueToObject(value, "released");
    } else {
        add_work(value, reservation, written);
    }
    bool is_booking = reservation->request != NULL;
    AUTO_FREE char *key = mem_format("%s@%s", reservation->id, reservation_cluster(reservation));
    struct record_head head = {
        .kind = is_booking ? KIND_BOOKING : KIND_RESERVATION,
        .key = is_booking ? reservation->id : key,
        .written = written,
        .ends = reservation->is_released ? written : MAX(reservation->expires_at, written),
        .priority = reservation->is_released ? 0 : PRIORITY_HELD,
    };
    return record_new(head, value);
}

static bool check_name(const char *what, const char *text, struct error *error)
{
    return (text != NULL && strlen(text) <= CANDIDATE_NAME_MAX) ||
           FAIL(error, "%s is not a name", what);
}

static bool read_size(const cJSON *value, struct arena *arena, struct work_size *size,
                      struct error *error)
{
    const cJSON *resources = NULL;
    if (!field_object(value, "resources", &resources, error)) {
        return false;
    }
    struct work_amount *items = arena_array(arena, json_count(resources), sizeof *items);
    size->items = items;
    JSON_EACH (resource, resources) {
        struct work_amount *item = &items[size->count++];
        item->resource = arena_text(arena, resource->string);
        if (!check_name("a resource", item->resource, error) ||
            !field_number(resource, "", 0, WORK_AMOUNT_MAX, &item->amount, error)) {
            return false;
        }
    }
    return size->count <= CAPACITY_RESOURCES_MAX || FAIL(error, "it has too many resources");
}

static bool read_tolerations(const cJSON *list, struct arena *arena, struct name_list *names,
                             struct error *error)
{
    const char **items = arena_array(arena, json_count(list), sizeof *items);
    names->items = items;
    JSON_EACH (item, list) {
        items[names->count] = arena_text(arena, cJSON_GetStringValue(item));
        if (!check_name("a toleration", items[names->count++], error)) {
            return false;
        }
    }
    return true;
}

/* `cluster` is that in the key, which a booking lacks. */
static bool read_seats(const cJSON *value, struct slice cluster, struct arena *arena,
                       struct cluster_counts *seats, struct error *error)
{
    const cJSON *counts = NULL;
    if (cluster.len == 0 && !field_object(value, "seats", &counts, error)) {
        return false;
    }
    struct cluster_count *items = arena_array(arena, MAX(json_count(counts), 1), sizeof *items);
    seats->items = items;
    if (cluster.len > 0) {
        items[seats->count++] = (struct cluster_count){arena_copy(arena, cluster), 1};
        return check_name("its cluster", items[0].cluster, error);
    }
    JSON_EACH (count, counts) {
        struct cluster_count *item = &items[seats->count++];
        item->cluster = arena_text(arena, count->string);
        if (!check_name("a cluster", item->cluster, error) ||
            !field_count(count, "", 1, PLACE_COUNT_MAX, &item->count, error)) {
            return false;
        }
    }
    return true;
}

bool reservation_of_record(const struct record *record, struct arena *arena,
                           struct reservation *reservation, struct error *error)
{
    AUTO_ARENA struct arena scratch = {0};
    const cJSON *value = record_value(record, &scratch);
    struct slice cluster = slice_of(record->head.key);
    const char *handle = json_text(value, "handle");
    bool fits_node = false;
    nanos placed_at = record_time(value, "placed");
    *reservation = (struct reservation){
        .id = arena_copy(arena, slice_split(&cluster, '@')),
        .owner = arena_text(arena, json_text(value, "by")),
        .request_id = arena_text(arena, json_text(value, "request_id")),
        .pool = arena_text(arena, json_text(value, "pool")),
        .booking = arena_text(arena, json_text(value, "booking")),
        .request = arena_text(arena, json_text(value, "request")),
        .fits_node = PLACEMENT_NODES_UNKNOWN,
        .placed_at = placed_at != 0 ? placed_at : record->head.written,
        .start = record_time(value, "start"),
        .expires_at = record->head.ends,
        .end = record_time(value, "runs_until"),
    };
    reservation->end = reservation->end != 0 ? reservation->end : usual_end(reservation);
    if (json_bool(value, "fits_node", &fits_node)) {
        reservation->fits_node = fits_node ? PLACEMENT_FITS_NODE : PLACEMENT_FITS_NO_NODE;
    }
    for (enum handle_state state = HANDLE_WAITING; state <= HANDLE_BOUND; state++) {
        reservation->handle = text_equal(handle, handle_names[state]) ? state : reservation->handle;
    }
    if (strlen(reservation->id) != RESERVATION_ID_LEN || reservation->expires_at == 0) {
        return FAIL(error, "it needs an id and an end");
    }
    return check_name("by", reservation->owner, error) &&
           field_bool(value, "released", &reservation->is_released, error) &&
           field_bool(value, "default_hold", &reservation->has_default_hold, error) &&
           field_bool(value, "started", &reservation->has_started, error) &&
           field_count(value, "parts", 1, PLACE_PARTS_MAX, &reservation->parts, error) &&
           field_count(value, "count", 1, PLACE_COUNT_MAX, &reservation->count, error) &&
           read_size(value, arena, &reservation->size, error) &&
           read_tolerations(json_get(value, "tolerations"), arena, &reservation->tolerations,
                            error) &&
           read_seats(value, cluster, arena, &reservation->seats, error) &&
           (reservation->is_released || (reservation->request == NULL) == (cluster.len > 0) ||
            FAIL(error, "it needs either a cluster or a request"));
}

const char *stored_message_write(const ProtobufCMessage *message, struct arena *arena)
{
    AUTO_BUF struct buf packed = {0};
    AUTO_BUF struct buf text = {0};
    wire_add_packed(&packed, message);
    base64_encode(&text, buf_slice(&packed));
    return arena_copy(arena, buf_slice(&text));
}

void *stored_message_read(const ProtobufCMessageDescriptor *type, const char *text,
                          struct arena *arena, struct error *error)
{
    AUTO_BUF struct buf packed = {0};
    if (!base64_decode(&packed, slice_of(text))) {
        error_set(error, "its message is not base64");
        return NULL;
    }
    return unpack_message(type, buf_slice(&packed), MESSAGE_MEMORY_MAX, arena, error);
}
