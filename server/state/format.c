#include "state/format.h"

#include "base/field.h"
#include "base/gzip.h"
#include "base/hash.h"
#include "base/mem.h"

#define FORMAT_NAME "scoring-proxy-state"
#define HEADER_MAX (16 * KIB)
#define RUN_LENGTH 128 /* records, on average */

static bool read_header(struct slice line, struct document *document, size_t *count,
                        struct error *error)
{
    struct json_rules rules = {.keep_number_text = true};
    cJSON *header = line.len <= HEADER_MAX ? json_parse(line, &rules, error) : NULL;
    document->extras = header;
    if (!slice_is(slice_of(json_text(header, "format")), FORMAT_NAME)) {
        return FAIL(error, "it does not begin as this program's state does");
    }
    size_t version = 0;
    if (!field_required(header, FIELDS("version"), error) ||
        !field_count(header, "version", 1, SIZE_MAX, &version, error)) {
        return false;
    }
    if (version > FORMAT_VERSION) {
        return FAIL(error, "a later release wrote it in version %zu, and this one reads version %d",
                    version, FORMAT_VERSION);
    }
    if (!field_required(header, FIELDS("records"), error) ||
        !field_count(header, "records", 0, SIZE_MAX, count, error)) {
        return false;
    }
    cJSON_DeleteItemFromObjectCaseSensitive(header, "format");
    cJSON_DeleteItemFromObjectCaseSensitive(header, "version");
    cJSON_DeleteItemFromObjectCaseSensitive(header, "records");
    return true;
}

static struct slice digest_key(const uint64_t *digest)
{
    return (struct slice){(const char *)digest, sizeof *digest};
}

struct map format_known_lines(const struct records *records)
{
    struct map known = {0};
    RECORDS_EACH (entry, records) {
        map_put(&known, digest_key(&((const struct record *)entry.value)->digest), entry.value);
    }
    return known;
}

static bool read_lines(struct slice text, struct map *known, struct document *document,
                       struct error *error)
{
    size_t expected = 0;
    if (!read_header(slice_split(&text, '\n'), document, &expected, error)) {
        cJSON_Delete(document->extras);
        document->extras = NULL;
        return false;
    }
    size_t found = 0;
    bool is_sound = true;
    for (size_t number = 2; text.len > 0; number++) {
        struct slice line = slice_trim(slice_split(&text, '\n'));
        if (line.len == 0) {
            continue;
        }
        found++;
        uint64_t digest = hash_bytes(line.data, line.len);
        if (map_remove(known, digest_key(&digest)) != NULL) {
            continue;
        }
        struct error cause;
        struct record *record = record_parse(line, &cause);
        if (record != NULL) {
            records_merge(&document->records, record);
        } else if (is_sound) {
            is_sound = FAIL(error, "the record on line %zu: %s", number, cause.message);
        }
    }
    if (is_sound && found != expected) {
        return FAIL(error, "its first line counts %zu records, but it has %zu", expected, found);
    }
    return is_sound;
}

bool format_read(struct slice bytes, bool is_gzip, struct map *known, struct document *document,
                 struct error *error)
{
    if (bytes.len == 0) {
        return true;
    }
    if (bytes.len > FORMAT_STORED_MAX) {
        return FAIL(error, "it is larger than %zu KiB", FORMAT_STORED_MAX / KIB);
    }
    AUTO_BUF struct buf inflated = {0};
    if (is_gzip && gzip_inflate(&inflated, bytes, FORMAT_INFLATED_MAX) != GZIP_OK) {
        return FAIL(error, "it is not gzip that holds at most %zu MiB", FORMAT_INFLATED_MAX / MIB);
    }
    return read_lines(is_gzip ? buf_slice(&inflated) : bytes, known, document, error);
}

static void write_header(struct buf *out, const struct document *document)
{
    AUTO_JSON cJSON *header = cJSON_CreateObject();
    cJSON_AddStringToObject(header, "format", FORMAT_NAME);
    cJSON_AddNumberToObject(header, "version", FORMAT_VERSION);
    cJSON_AddNumberToObject(header, "records", (double)document->records.count);
    JSON_EACH (extra, document->extras) {
        cJSON_AddItemToObject(header, extra->string, cJSON_Duplicate(extra, true));
    }
    json_write(out, header);
    buf_add_char(out, '\n');
}

static void write_lines(struct buf *out, struct record *const *records, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buf_add_slice(out, records[i]->line);
        buf_add_char(out, '\n');
    }
}

static void free_member(void *member)
{
    buf_free(member);
    free(member);
}

/*
 * Each run of records is a gzip member of its own, which is kept for the next write. A record's
 * digest says whether it starts a run, so a change to one record compresses only its own run again.
 */
static void write_members(struct buf *out, struct document *document, struct record *const *sorted)
{
    struct map members = {0};
    while (*sorted != NULL) {
        uint64_t digest = 0;
        size_t count = 0;
        do {
            digest = digest * 31 + sorted[count++]->digest;
        } while (sorted[count] != NULL && sorted[count]->digest % RUN_LENGTH != 0);
        struct buf *member = map_remove(&document->members, digest_key(&digest));
        if (member == NULL) {
            AUTO_BUF struct buf text = {0};
            write_lines(&text, sorted, count);
            member = mem_alloc(sizeof *member);
            gzip_deflate(member, buf_slice(&text));
        }
        buf_add_slice(out, buf_slice(member));
        map_put(&members, digest_key(&digest), member);
        sorted += count;
    }
    map_free(&document->members, free_member);
    document->members = members;
}

size_t format_write(struct buf *out, struct document *document, bool is_gzip,
                    const struct record_limits *limits, nanos now)
{
    struct record_limits room = *limits;
    for (size_t lost = 0;;) {
        lost += records_trim(&document->records, &room, now);
        AUTO_FREE struct record **sorted = records_sorted(&document->records, now);
        AUTO_BUF struct buf header = {0};
        write_header(is_gzip ? &header : out, document);
        if (is_gzip) {
            gzip_deflate(out, buf_slice(&header));
            write_members(out, document, sorted);
        } else {
            write_lines(out, sorted, document->records.count);
        }
        if (out->len <= FORMAT_STORED_MAX) {
            return lost;
        }
        /* Aim a tenth below the limit, since the records do not all compress alike. */
        room.bytes = document->records.bytes * FORMAT_STORED_MAX / out->len * 9 / 10;
        out->len = 0;
    }
}

void document_free(struct document *document)
{
    cJSON_Delete(document->extras);
    document->extras = NULL;
    records_free(&document->records);
    map_free(&document->members, free_member);
}
