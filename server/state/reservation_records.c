#include "state/reservation_records.h"

#include "base/field.h"
#include "base/mem.h"

#define PRIORITY_HELD 1

struct record *reservation_record_new(const struct reservation *reservation)
{
    cJSON *value = cJSON_CreateObject();
    cJSON_AddStringToObject(value, "by", reservation->owner);
    if (reservation->is_released) {
        cJSON_AddTrueToObject(value, "released");
    } else {
        cJSON *resources = cJSON_AddObjectToObject(value, "resources");
        for (size_t i = 0; i < reservation->size.count; i++) {
            const struct work_amount *item = &reservation->size.items[i];
            cJSON_AddNumberToObject(resources, item->resource, item->amount);
        }
    }
    AUTO_FREE char *key = mem_format("%s@%s", reservation->id, reservation->cluster);
    struct record_head head = {.kind = KIND_RESERVATION,
                               .key = key,
                               .written = reservation->changed_at,
                               .ends = reservation->expires_at,
                               .priority = reservation->is_released ? 0 : PRIORITY_HELD};
    return record_new(head, value);
}

static bool read_size(const cJSON *resources, struct arena *arena, struct work_size *size,
                      struct error *error)
{
    struct work_amount *items = arena_array(arena, json_count(resources), sizeof *items);
    size->items = items;
    JSON_EACH (resource, resources) {
        struct work_amount *item = &items[size->count++];
        item->resource = resource->string;
        if (!field_number(resource, "", 0, WORK_AMOUNT_MAX, &item->amount, error)) {
            return false;
        }
    }
    return true;
}

bool reservation_of_record(const struct record *record, struct arena *arena,
                           struct reservation *reservation, struct error *error)
{
    struct slice rest = slice_of(record->head.key);
    *reservation = (struct reservation){.id = arena_copy(arena, slice_split(&rest, '@')),
                                        .changed_at = record->head.written,
                                        .expires_at = record->head.ends};
    reservation->cluster = arena_copy(arena, rest);
    const cJSON *value = record_value(record, arena);
    const cJSON *resources = NULL;
    return field_required(value, FIELDS("by"), error) &&
           field_text(value, "by", &reservation->owner, error) &&
           field_bool(value, "released", &reservation->is_released, error) &&
           field_object(value, "resources", &resources, error) &&
           read_size(resources, arena, &reservation->size, error);
}
