#include "state/turns.h"

#define KIND_TURN "turn"
#define REQUEST_LIFETIME (4 * SECOND)
#define REQUEST_INTERVAL SECOND
/* At worst it takes a write that is already lost, a read, and another write. */
#define ROUND_TRIPS 4
#define NEEDS_MIN (20 * MILLISECOND)
#define NEEDS_MAX (3 * SECOND)

static double number_within(const cJSON *value, double most)
{
    return value != NULL && cJSON_IsNumber(value) ? MIN(MAX(value->valuedouble, 0), most) : 0;
}

void turns_read_writers(struct turns *turns, const cJSON *list, nanos now)
{
    const cJSON *item = json_first(list);
    for (size_t i = 0; i < TURNS_WRITERS_MAX; i++) {
        turns->writers[i] = (uint32_t)number_within(item, UINT32_MAX);
        item = item != NULL ? item->next : NULL;
    }
    turns->written_at = now;
}

cJSON *turns_next_writers(const struct turns *turns)
{
    cJSON *list = cJSON_CreateArray();
    cJSON_AddItemToArray(list, cJSON_CreateNumber(turns->self));
    for (size_t i = 0; i < TURNS_WRITERS_MAX - 1 && turns->writers[i] != 0; i++) {
        if (turns->writers[i] != turns->self) {
            cJSON_AddItemToArray(list, cJSON_CreateNumber(turns->writers[i]));
        }
    }
    return list;
}

struct record *turns_ask(struct turns *turns, const struct records *other, nanos round_trip,
                         nanos now)
{
    if (now < turns->next_request_at) {
        return NULL;
    }
    turns->next_request_at = now + REQUEST_INTERVAL;
    cJSON *value = cJSON_CreateObject();
    cJSON_AddNumberToObject(value, "writer", turns->self);
    cJSON_AddNumberToObject(value, "round_trip", clock_seconds(round_trip));
    struct record_head head = {.kind = KIND_TURN, .key = ""};
    head.written = records_next_time(other, KIND_TURN, "", clock_wall());
    head.ends = head.written + REQUEST_LIFETIME;
    return record_new(head, value);
}

/* A request counts from when it arrives, since the clocks may differ. */
void turns_hear(struct turns *turns, const struct record *record, nanos now)
{
    if (strcmp(record->head.kind, KIND_TURN) != 0) {
        return;
    }
    AUTO_ARENA struct arena arena = {0};
    const cJSON *value = record_value(record, &arena);
    uint32_t writer = (uint32_t)number_within(json_get(value, "writer"), UINT32_MAX);
    nanos needs = (nanos)(ROUND_TRIPS * SECOND * number_within(json_get(value, "round_trip"), 60));
    struct turn *slot = &turns->requests[0];
    for (size_t i = 1; i < TURNS_WRITERS_MAX && slot->writer != writer; i++) {
        struct turn *other = &turns->requests[i];
        slot = other->writer == writer || other->until < slot->until ? other : slot;
    }
    *slot = (struct turn){writer, MIN(MAX(needs, NEEDS_MIN), NEEDS_MAX), now + REQUEST_LIFETIME};
}

/* How many others have written since `writer` did; the most if it never has. */
static size_t writers_since(const struct turns *turns, uint32_t writer)
{
    size_t count = 0;
    while (count < TURNS_WRITERS_MAX && turns->writers[count] != writer) {
        count++;
    }
    return count;
}

nanos turns_ours_at(const struct turns *turns)
{
    nanos at = 0;
    for (size_t i = 0; i < TURNS_WRITERS_MAX; i++) {
        const struct turn *turn = &turns->requests[i];
        if (writers_since(turns, turn->writer) > writers_since(turns, turns->self)) {
            at = MAX(at, MIN(turns->written_at + turn->needs, turn->until));
        }
    }
    return at;
}
