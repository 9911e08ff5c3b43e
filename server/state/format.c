#include "state/format.h"

#include "base/field.h"
#include "base/gzip.h"
#include "base/mem.h"

#define FORMAT_NAME "scoring-proxy-state"
#define HEADER_MAX (16 * KIB)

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

static bool read_lines(struct slice text, struct document *document, struct error *error)
{
    size_t expected = 0;
    if (!read_header(slice_split(&text, '\n'), document, &expected, error)) {
        document_free(document);
        return false;
    }
    size_t found = 0;
    bool is_sound = true;
    for (size_t number = 2; text.len > 0; number++) {
        struct slice line = slice_trim(slice_split(&text, '\n'));
        if (line.len == 0) {
            continue;
        }
        struct error cause;
        struct record *record = record_parse(line, &cause);
        if (record != NULL) {
            records_merge(&document->records, record);
        } else if (is_sound) {
            is_sound = FAIL(error, "the record on line %zu: %s", number, cause.message);
        }
        found++;
    }
    if (is_sound && found != expected) {
        return FAIL(error, "its first line counts %zu records, but it has %zu", expected, found);
    }
    return is_sound;
}

bool format_read(struct slice bytes, bool is_gzip, struct document *document, struct error *error)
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
    return read_lines(is_gzip ? buf_slice(&inflated) : bytes, document, error);
}

static void write_lines(struct buf *out, const struct document *document, nanos now)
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
    AUTO_FREE struct record **sorted = records_sorted(&document->records, now);
    for (struct record **next = sorted; *next != NULL; next++) {
        buf_add_slice(out, (*next)->line);
        buf_add_char(out, '\n');
    }
}

size_t format_write(struct buf *out, struct document *document, bool is_gzip,
                    const struct record_limits *limits, nanos now)
{
    struct record_limits room = *limits;
    for (size_t lost = 0;;) {
        lost += records_trim(&document->records, &room, now);
        AUTO_BUF struct buf text = {0};
        write_lines(is_gzip ? &text : out, document, now);
        if (is_gzip) {
            gzip_deflate(out, buf_slice(&text));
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
}
