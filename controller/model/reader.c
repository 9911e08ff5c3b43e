#include "model/reader.h"

#include <float.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/field.h"
#include "base/mem.h"

#define ALIGNMENT sizeof(int64_t)

void *reader_run(const cJSON *object, size_t size,
                 void (*fill)(struct reader *, const cJSON *object, void *result),
                 struct error *error)
{
    if (!cJSON_IsObject(object)) {
        error_set(error, "it is not an object");
        return NULL;
    }
    struct reader reader = {.error = error};
    fill(&reader, object, reader_alloc(&reader, 1, size));
    arena_free(&reader.scratch);
    if (reader.failed) {
        return NULL;
    }
    char *block = mem_alloc(reader.used);
    reader = (struct reader){.block = block, .error = error};
    fill(&reader, object, reader_alloc(&reader, 1, size));
    return block;
}

void reader_fail(struct reader *reader, const char *format, ...)
{
    if (!reader->failed) {
        va_list args;
        va_start(args, format);
        vsnprintf(reader->error->message, sizeof reader->error->message, format, args);
        va_end(args);
        reader->failed = true;
    }
}

void *reader_alloc(struct reader *reader, size_t count, size_t size)
{
    size_t offset = reader->used;
    reader->used += (count * size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (reader->block == NULL) {
        return arena_array(&reader->scratch, count, size);
    }
    return reader->block + offset;
}

/* Each of these skips its field after a failure, so that the first error is the one that stays. */

const cJSON *reader_object(struct reader *reader, const cJSON *parent, const char *path)
{
    const cJSON *object = NULL;
    reader->failed = reader->failed || !field_object(parent, path, &object, reader->error);
    return object;
}

const cJSON *reader_list(struct reader *reader, const cJSON *parent, const char *path, size_t max)
{
    const cJSON *list = NULL;
    reader->failed = reader->failed || !field_list(parent, path, &list, reader->error);
    if (json_count(list) > max) {
        reader_fail(reader, "%s has more than %zu entries", path, max);
        return NULL;
    }
    return list;
}

static const char *copy_name(struct reader *reader, const cJSON *parent, const char *path,
                             const char *field)
{
    const char *name = NULL;
    reader->failed = reader->failed || !field_text(parent, path, &name, reader->error);
    struct slice text = slice_of(name);
    if (text.len > MODEL_NAME_MAX) {
        reader_fail(reader, "%s is longer than %d bytes", field, MODEL_NAME_MAX);
        return NULL;
    }
    if (text.len == 0) {
        return NULL;
    }
    return memcpy(reader_alloc(reader, text.len + 1, 1), text.data, text.len + 1);
}

const char *reader_name_of(struct reader *reader, const cJSON *value, const char *field)
{
    return copy_name(reader, value, "", field);
}

const char *reader_name(struct reader *reader, const cJSON *parent, const char *path)
{
    return copy_name(reader, parent, path, path);
}

struct score reader_score(struct reader *reader, const cJSON *parent, const char *path)
{
    struct score score = {.present = json_at(parent, path) != NULL};
    reader->failed = reader->failed ||
                     !field_number(parent, path, -DBL_MAX, DBL_MAX, &score.value, reader->error);
    return score;
}

int64_t reader_whole(struct reader *reader, const cJSON *parent, const char *path)
{
    size_t value = 0;
    reader->failed =
        reader->failed || !field_count(parent, path, 0, SIZE_MAX, &value, reader->error);
    return (int64_t)value;
}

enum condition reader_condition(struct reader *reader, const cJSON *parent, const char *path)
{
    if (json_at(parent, path) == NULL) {
        return CONDITION_UNKNOWN;
    }
    bool value = false;
    reader->failed = reader->failed || !field_bool(parent, path, &value, reader->error);
    return value ? CONDITION_TRUE : CONDITION_FALSE;
}

/* Kubernetes refuses these, since they would lead to another path of its API. */
static bool leaves_its_segment(const char *name)
{
    return strchr(name, '/') != NULL || strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

struct reference reader_reference(struct reader *reader, const cJSON *parent, const char *field,
                                  const char *default_namespace)
{
    bool had_failed = reader->failed;
    const char *name = reader_name(reader, parent, "name");
    const char *namespace = reader_name(reader, parent, "namespace");
    namespace = namespace != NULL ? namespace : default_namespace;
    if (name == NULL || namespace == NULL) {
        reader_fail(reader, "%s is missing", name == NULL ? "name" : "namespace");
    } else if (leaves_its_segment(name) || leaves_its_segment(namespace)) {
        reader_fail(reader, "not a valid name");
    }
    if (reader->failed && !had_failed) {
        error_wrap(reader->error, "%s", field);
    }
    return (struct reference){.namespace = namespace, .name = name};
}
