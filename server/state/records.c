#include "state/records.h"

#include "base/field.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"

#define RECORD_VALUES_MAX 4096
/* Later times are refused, so that sums of times cannot overflow. It is in the year 2200. */
#define TIME_MAX (7258118400 * SECOND)

static const struct json_rules rules = {.max_values = RECORD_VALUES_MAX};

static struct record *assemble(struct record_head head, struct slice line, uint64_t digest,
                               bool is_deletion)
{
    size_t kind_size = strlen(head.kind) + 1;
    size_t key_size = strlen(head.key) + 1;
    struct record *record = mem_alloc(sizeof *record + kind_size + key_size + line.len);
    char *key = mempcpy(record->bytes, head.kind, kind_size);
    char *text = mempcpy(key, head.key, key_size);
    memcpy(text, line.data, line.len);
    record->head = head;
    record->head.kind = record->bytes;
    record->head.key = key;
    record->line = (struct slice){text, line.len};
    record->digest = digest;
    record->is_deletion = is_deletion;
    return record;
}

void record_add_time(cJSON *object, const char *key, nanos wall)
{
    if (wall != 0) {
        int digits = wall % MILLISECOND == 0 ? 3 : 9;
        cJSON_AddStringToObject(object, key, clock_format(wall, digits).text);
    }
}

nanos record_time(const cJSON *object, const char *key)
{
    const char *text = json_text(object, key);
    nanos wall = 0;
    return text != NULL && clock_parse(text, &wall) && wall > 0 && wall <= TIME_MAX ? wall : 0;
}

struct record *record_new(struct record_head head, cJSON *value)
{
    head.written = MIN(head.written, TIME_MAX);
    head.ends = MIN(head.ends, TIME_MAX);
    AUTO_JSON cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "kind", head.kind);
    cJSON_AddStringToObject(object, "key", head.key);
    record_add_time(object, "written", head.written);
    record_add_time(object, "ends", head.ends);
    if (head.priority > 0) {
        cJSON_AddNumberToObject(object, "priority", (double)head.priority);
    }
    if (value != NULL) {
        cJSON_AddItemToObject(object, "value", value);
    }
    AUTO_BUF struct buf line = {0};
    json_write(&line, object);
    return assemble(head, buf_slice(&line), hash_bytes(line.data, line.len), value == NULL);
}

struct record *record_copy(const struct record *record)
{
    return assemble(record->head, record->line, record->digest, record->is_deletion);
}

static bool read_head(const cJSON *object, struct record_head *head, struct error *error)
{
    if (!field_required(object, FIELDS("kind", "key", "written"), error) ||
        !field_text(object, "kind", &head->kind, error) ||
        !field_text(object, "key", &head->key, error) ||
        !field_count(object, "priority", 0, RECORD_PRIORITY_MAX, &head->priority, error)) {
        return false;
    }
    head->written = record_time(object, "written");
    head->ends = record_time(object, "ends");
    if (head->written == 0 || (head->ends == 0 && json_get(object, "ends") != NULL)) {
        return FAIL(error, "%s is not a time", head->written == 0 ? "written" : "ends");
    }
    return true;
}

struct record *record_parse(struct slice line, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    const cJSON *object = json_parse_in(&arena, line, &rules, error);
    struct record_head head = {.kind = "", .key = ""};
    if (object == NULL || !read_head(object, &head, error)) {
        return NULL;
    }
    return assemble(head, line, hash_bytes(line.data, line.len), json_get(object, "value") == NULL);
}

const cJSON *record_value(const struct record *record, struct arena *arena)
{
    struct error unused; /* the line was checked when the record was made */
    return json_get(json_parse_in(arena, record->line, &rules, &unused), "value");
}

void record_log_unreadable(const struct record *record, const struct error *error)
{
    log_warn("skipped a stored record", LOG_TEXT("kind", record->head.kind),
             LOG_TEXT("key", record->head.key), LOG_TEXT("error", error->message));
}

bool record_is_live(const struct record *record, nanos now)
{
    return record != NULL && !record->is_deletion &&
           (record->head.ends == 0 || now < record->head.ends);
}

bool record_has_expired(const struct record *record, const struct record_limits *limits, nanos now)
{
    nanos end = record->is_deletion ? record->head.written : record->head.ends;
    return end != 0 && end + limits->retention <= now;
}

const struct map *records_of(const struct records *records, const char *kind)
{
    static const struct map none;
    const struct map *keys = map_get(&records->kinds, slice_of(kind));
    return keys != NULL ? keys : &none;
}

struct record *records_get(const struct records *records, const char *kind, const char *key)
{
    return map_get(records_of(records, kind), slice_of(key));
}

nanos records_next_time(const struct records *records, const char *kind, const char *key, nanos now)
{
    const struct record *last = records_get(records, kind, key);
    return MAX(now - now % MILLISECOND, last != NULL ? last->head.written + MILLISECOND : 0);
}

static void note_change(struct records *records, const struct record *record, bool is_addition)
{
    if (records->journal != NULL) {
        *ARRAY_PUSH(records->journal) = (struct record_change){record_copy(record), is_addition};
    }
    const struct record_index *index = &records->index;
    if (index->context != NULL) {
        (is_addition ? index->added : index->removed)(index->context, record);
    }
}

static void remove_record(struct records *records, struct record *record)
{
    note_change(records, record, false);
    struct slice kind = slice_of(record->head.kind);
    struct map *keys = map_get(&records->kinds, kind);
    map_remove(keys, slice_of(record->head.key));
    if (map_count(keys) == 0) {
        free(map_remove(&records->kinds, kind));
    }
    records->count--;
    records->bytes -= record->line.len;
    free(record);
}

/* The text settles a tie, so that every replica picks the same winner. */
static bool wins(const struct record *a, const struct record *b)
{
    return a->head.written != b->head.written ? a->head.written > b->head.written
                                              : slice_compare(a->line, b->line) > 0;
}

bool records_wants(const struct records *records, const struct record *record)
{
    const struct record *old = records_get(records, record->head.kind, record->head.key);
    return old == NULL || (old->digest != record->digest && wins(record, old));
}

bool records_merge(struct records *records, struct record *record)
{
    if (!records_wants(records, record)) {
        free(record);
        return false;
    }
    struct record *old = records_get(records, record->head.kind, record->head.key);
    if (old != NULL) {
        remove_record(records, old);
    }
    struct map *keys = map_get(&records->kinds, slice_of(record->head.kind));
    if (keys == NULL) {
        keys = mem_alloc(sizeof *keys);
        map_put(&records->kinds, slice_of(record->head.kind), keys);
    }
    records->count++;
    records->bytes += record->line.len;
    map_put(keys, slice_of(record->head.key), record);
    note_change(records, record, true);
    return true;
}

void records_remove(struct records *records, const char *kind, const char *key)
{
    struct record *record = records_get(records, kind, key);
    if (record != NULL) {
        remove_record(records, record);
    }
}

void records_begin(struct records *records, struct record_changes *journal)
{
    records->journal = journal;
}

void records_roll_back(struct records *records)
{
    const struct record_changes *journal = records->journal;
    records->journal = NULL;
    for (size_t i = journal->count; i-- > 0;) {
        const struct record_change *change = &journal->items[i];
        records_redo(records, &(struct record_change){change->record, !change->is_addition});
    }
}

bool records_redo(struct records *records, const struct record_change *change)
{
    const struct record *record = change->record;
    if (change->is_addition) {
        return records_merge(records, record_copy(record));
    }
    struct record *held = records_get(records, record->head.kind, record->head.key);
    bool is_held = held != NULL && held->digest == record->digest;
    if (is_held) {
        remove_record(records, held);
    }
    return is_held;
}

void record_changes_free(struct record_changes *changes)
{
    for (size_t i = 0; i < changes->count; i++) {
        free(changes->items[i].record);
    }
    free(changes->items);
    *changes = (struct record_changes){0};
}

static void free_kind(void *keys)
{
    map_free(keys, free);
    free(keys);
}

void records_free(struct records *records)
{
    map_free(&records->kinds, free_kind);
    *records = (struct records){0};
}

static int by_worth(const void *left, const void *right, void *now)
{
    const struct record *a = *(struct record *const *)left;
    const struct record *b = *(struct record *const *)right;
    bool is_live = record_is_live(a, *(nanos *)now);
    if (is_live != record_is_live(b, *(nanos *)now)) {
        return is_live ? -1 : 1;
    }
    if (is_live && a->head.priority != b->head.priority) {
        return a->head.priority > b->head.priority ? -1 : 1;
    }
    return (int)wins(b, a) - (int)wins(a, b);
}

struct record **records_sorted(const struct records *records, nanos now)
{
    struct record **sorted = mem_array(records->count + 1, sizeof(struct record *));
    size_t count = 0;
    RECORDS_EACH (entry, records) {
        sorted[count++] = entry.value;
    }
    qsort_r(sorted, count, sizeof(struct record *), by_worth, &now);
    return sorted;
}

bool records_are_within(const struct records *records, const struct record_limits *limits,
                        size_t times)
{
    return records->bytes <= times * limits->bytes &&
           (limits->counted_kind == NULL ||
            map_count(records_of(records, limits->counted_kind)) <= times * limits->count);
}

size_t records_trim(struct records *records, const struct record_limits *limits, nanos now)
{
    RECORDS_EACH (entry, records) {
        if (record_has_expired(entry.value, limits, now)) {
            remove_record(records, entry.value);
        }
    }
    if (records_are_within(records, limits, 1)) {
        return 0;
    }
    AUTO_FREE struct record **sorted = records_sorted(records, now);
    size_t bytes = 0;
    size_t counted = 0;
    size_t lost = 0;
    for (struct record **next = sorted; *next != NULL; next++) {
        struct record *record = *next;
        bool is_counted = text_equal(record->head.kind, limits->counted_kind);
        if ((is_counted && ++counted > limits->count) ||
            (bytes += record->line.len) > limits->bytes) {
            lost += record_is_live(record, now) && record->head.priority > 0;
            remove_record(records, record);
        }
    }
    return lost;
}
