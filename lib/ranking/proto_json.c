#include "ranking/proto_json.h"

#include <ctype.h>
#include <float.h>
#include <math.h>

#include "base/escape.h"
#include "base/number.h"
#include "base/text.h"
#include "scoring/v1/fleet.pb-c.h"

/* Beyond this, a time in nanoseconds would overflow. */
#define SECONDS_MAX (INT64_MAX / SECOND - 3)

typedef ProtobufCFieldDescriptor field_type;

void *proto_new(const ProtobufCMessageDescriptor *type, struct arena *arena)
{
    void *message = arena_alloc(arena, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

char *proto_text(const char *text)
{
    return (char *)(text != NULL ? text : protobuf_c_empty_string);
}

static void set_time(Google__Protobuf__Timestamp *time, nanos wall)
{
    nanos fraction = (wall % SECOND + SECOND) % SECOND;
    time->seconds = (wall - fraction) / SECOND;
    time->nanos = (int32_t)fraction;
}

Google__Protobuf__Timestamp *proto_timestamp(nanos wall, struct arena *arena)
{
    if (wall == 0) {
        return NULL;
    }
    Google__Protobuf__Timestamp *time = proto_new(&google__protobuf__timestamp__descriptor, arena);
    set_time(time, wall);
    return time;
}

/* protobuf-c has no flag for a map: it is a list of the entry type that protoc makes up. */
static bool is_map(const field_type *field)
{
    const ProtobufCMessageDescriptor *entry = field->descriptor;
    return field->label == PROTOBUF_C_LABEL_REPEATED && field->type == PROTOBUF_C_TYPE_MESSAGE &&
           entry->n_fields == 2 && strcmp(entry->fields[0].name, "key") == 0 &&
           strcmp(entry->fields[1].name, "value") == 0;
}

static bool is_in_oneof(const field_type *field)
{
    return (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) != 0;
}

static size_t value_size(const field_type *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(double);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    default:
        return sizeof(int32_t);
    }
}

/* The first value of each enum is PREFIX_UNSPECIFIED. */
static const char *short_name(const ProtobufCEnumDescriptor *type, const ProtobufCEnumValue *value)
{
    const char *first = type->values[0].name;
    const char *last_word = strrchr(first, '_');
    return value->name + (last_word != NULL ? last_word + 1 - first : 0);
}

/* Reading. An error starts with the path below the value, so that each level can put its own name
 * in front: "[2]" + ".name" + " must be a string". */

static bool fail_under(struct error *error, const char *before, const char *name, const char *after)
{
    int shown = (int)text_valid_len((struct slice){name, MIN(strlen(name), 64)});
    return FAIL(error, "%s%.*s%s%s", before, shown, name, after, error->message);
}

static bool read_number(const cJSON *value, double min, double max, double *number)
{
    *number = value->valuedouble;
    bool is_number = cJSON_IsNumber(value) ||
                     (cJSON_IsString(value) && number_parse(value->valuestring, number));
    return is_number && *number >= min && *number <= max;
}

static bool read_integer(const cJSON *value, double min, double max, void *slot,
                         struct error *error)
{
    double number = 0;
    if (!read_number(value, min, max, &number) || number != floor(number)) {
        return FAIL(error, " must be a whole number from %.0f to %.0f", min, max);
    }
    *(uint32_t *)slot = (uint32_t)(int64_t)number;
    return true;
}

static bool read_enum(const ProtobufCEnumDescriptor *type, const cJSON *value, void *slot,
                      struct error *error)
{
    if (cJSON_IsNumber(value)) {
        return read_integer(value, INT32_MIN, INT32_MAX, slot, error);
    }
    struct slice name = slice_of(cJSON_GetStringValue(value));
    for (const ProtobufCEnumValue *each = type->values; each < type->values + type->n_values;
         each++) {
        if (slice_is(name, each->name) || slice_is_nocase(name, short_name(type, each))) {
            *(int *)slot = each->value;
            return true;
        }
    }
    return FAIL(error, " must be a value of %s", type->short_name);
}

static bool read_message(ProtobufCMessage *message, const cJSON *value, struct arena *arena,
                         struct error *error);

static bool read_value(const field_type *field, const cJSON *value, void *slot, struct arena *arena,
                       struct error *error)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
        *(char **)slot = arena_text(arena, cJSON_GetStringValue(value));
        return cJSON_IsString(value) || FAIL(error, " must be a string");
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)slot = cJSON_IsTrue(value);
        return cJSON_IsBool(value) || FAIL(error, " must be true or false");
    case PROTOBUF_C_TYPE_DOUBLE:
        return read_number(value, -DBL_MAX, DBL_MAX, slot) || FAIL(error, " must be a number");
    case PROTOBUF_C_TYPE_INT32:
        return read_integer(value, INT32_MIN, INT32_MAX, slot, error);
    case PROTOBUF_C_TYPE_UINT32:
        return read_integer(value, 0, UINT32_MAX, slot, error);
    case PROTOBUF_C_TYPE_ENUM:
        return read_enum(field->descriptor, value, slot, error);
    case PROTOBUF_C_TYPE_MESSAGE:
        *(void **)slot = proto_new(field->descriptor, arena);
        return read_message(*(void **)slot, value, arena, error);
    default:
        return FAIL(error, " has no JSON form");
    }
}

static bool read_entry(const ProtobufCMessageDescriptor *type, const cJSON *member, void *slot,
                       struct arena *arena, struct error *error)
{
    char *entry = *(void **)slot = proto_new(type, arena);
    const field_type *field = &type->fields[1];
    void *key = entry + type->fields[0].offset;
    void *value = entry + field->offset;
    *(char **)key = arena_text(arena, member->string);
    if (field->type == PROTOBUF_C_TYPE_STRING && cJSON_IsNumber(member)) {
        *(char **)value = arena_text(arena, number_format(member->valuedouble).text);
        return true;
    }
    return read_value(field, member, value, arena, error) ||
           fail_under(error, ".", member->string, "");
}

static bool read_repeated(const field_type *field, const cJSON *value, void *slot, size_t *count,
                          struct arena *arena, struct error *error)
{
    if (is_map(field) ? !cJSON_IsObject(value) : !cJSON_IsArray(value)) {
        return FAIL(error, " must be %s", is_map(field) ? "an object" : "a list");
    }
    char *items = *(void **)slot = arena_array(arena, json_count(value), value_size(field));
    JSON_EACH (item, value) {
        void *next = items + *count * value_size(field);
        if (is_map(field)) {
            if (!read_entry(field->descriptor, item, next, arena, error)) {
                return false;
            }
        } else if (!read_value(field, item, next, arena, error)) {
            return fail_under(error, "[", number_format((double)*count).text, "]");
        }
        ++*count;
    }
    return true;
}

static bool read_field(ProtobufCMessage *message, const field_type *field, const cJSON *value,
                       struct arena *arena, struct error *error)
{
    void *slot = (char *)message + field->offset;
    void *quantifier = (char *)message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        return read_repeated(field, value, slot, quantifier, arena, error);
    }
    if (is_in_oneof(field)) {
        if (*(uint32_t *)quantifier != 0) {
            return FAIL(error, " cannot be set beside the other field of its oneof");
        }
        *(uint32_t *)quantifier = field->id;
    }
    return read_value(field, value, slot, arena, error);
}

static bool is_camel_case_of(const char *key, const char *name)
{
    for (; *name != '\0'; name++, key++) {
        if (*key != (*name == '_' ? toupper((unsigned char)*++name) : *name)) {
            return false;
        }
    }
    return *key == '\0';
}

static const field_type *find_field(const ProtobufCMessageDescriptor *type, const char *key,
                                    struct error *error)
{
    const char *nearest = NULL;
    for (const field_type *field = type->fields; field < type->fields + type->n_fields; field++) {
        if (strcmp(key, field->name) == 0 || is_camel_case_of(key, field->name)) {
            return field;
        }
        nearest = text_resembles(key, field->name) ? field->name : nearest;
    }
    if (nearest != NULL) {
        error_set(error, " is not a known field; did you mean %s?", nearest);
    } else {
        error_set(error, " is not a known field");
    }
    return NULL;
}

static bool read_message(ProtobufCMessage *message, const cJSON *value, struct arena *arena,
                         struct error *error)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (type == &google__protobuf__timestamp__descriptor) {
        nanos wall = 0;
        /* An offset can move a time out of the years that clock_parse takes, so try it in UTC too.
         */
        if (!cJSON_IsString(value) || !clock_parse(value->valuestring, &wall) ||
            !clock_parse(clock_format(wall, 9).text, &wall)) {
            return FAIL(error, " must be a time such as 2026-04-26T14:30:00Z");
        }
        set_time((Google__Protobuf__Timestamp *)message, wall);
        return true;
    }
    if (!cJSON_IsObject(value)) {
        return FAIL(error, " must be an object");
    }
    JSON_EACH (member, value) {
        const field_type *field = find_field(type, member->string, error);
        if (field != NULL && cJSON_IsNull(member)) {
            continue;
        }
        if (field != NULL && strcmp(member->string, field->name) != 0 &&
            json_get(value, field->name) != NULL) {
            return FAIL(error, ".%s is given twice", field->name);
        }
        if (field == NULL || !read_field(message, field, member, arena, error)) {
            return fail_under(error, ".", member->string, "");
        }
    }
    return true;
}

void *proto_json_parse(const ProtobufCMessageDescriptor *type, struct slice body,
                       struct arena *arena, struct error *error)
{
    static const struct json_rules rules = {.max_values = PROTO_JSON_VALUES_MAX};
    AUTO_JSON cJSON *tree = json_parse(body.len > 0 ? body : SLICE("{}"), &rules, error);
    if (tree == NULL) {
        error_wrap(error, "the body is not valid JSON");
        return NULL;
    }
    void *message = proto_new(type, arena);
    if (!read_message(message, tree, arena, error)) {
        bool is_field = error->message[0] == '.';
        error_set(error, "%s%s", is_field ? "" : "the body", error->message + (is_field ? 1 : 0));
        return NULL;
    }
    return message;
}

/* Writing. */

static void write_value(struct buf *out, const field_type *field, const void *slot)
{
    const ProtobufCEnumValue *named =
        field->type == PROTOBUF_C_TYPE_ENUM
            ? protobuf_c_enum_descriptor_get_value(field->descriptor, *(const int *)slot)
            : NULL;
    if (named != NULL) {
        escape_json(out, slice_of(short_name(field->descriptor, named)));
        return;
    }
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
        escape_json(out, slice_of(*(char *const *)slot));
        break;
    case PROTOBUF_C_TYPE_BOOL:
        buf_add_text(out, *(const protobuf_c_boolean *)slot ? "true" : "false");
        break;
    case PROTOBUF_C_TYPE_DOUBLE:
        buf_add_text(out, number_format(*(const double *)slot).text);
        break;
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_ENUM:
        buf_printf(out, "%d", *(const int32_t *)slot);
        break;
    case PROTOBUF_C_TYPE_UINT32:
        buf_add_uint(out, *(const uint32_t *)slot);
        break;
    case PROTOBUF_C_TYPE_MESSAGE:
        proto_json_write(out, *(void *const *)slot);
        break;
    default:
        buf_add_text(out, "null");
    }
}

static void write_entry(struct buf *out, const ProtobufCMessage *entry)
{
    const field_type *fields = entry->descriptor->fields;
    write_value(out, &fields[0], (const char *)entry + fields[0].offset);
    buf_add_char(out, ':');
    write_value(out, &fields[1], (const char *)entry + fields[1].offset);
}

/* Whether the field says something so seldom that its default is not worth the bytes. */
static bool is_sparse(const ProtobufCMessageDescriptor *type, const field_type *field)
{
    return (type == &scoring__v1__cluster__descriptor && field->id >= 10) ||
           (type == &scoring__v1__cluster_resource__descriptor && field->id >= 6) ||
           (type == &scoring__v1__place_request__descriptor && field->id >= 8) ||
           (type == &scoring__v1__place_response__descriptor && field->id >= 7);
}

static bool is_written(const ProtobufCMessage *message, const field_type *field)
{
    const void *slot = (const char *)message + field->offset;
    const void *quantifier = (const char *)message + field->quantifier_offset;
    bool keeps_default = !is_sparse(message->descriptor, field);
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        return *(const size_t *)quantifier > 0 || (keeps_default && !is_map(field));
    }
    if (is_in_oneof(field)) {
        return *(const uint32_t *)quantifier == field->id;
    }
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        return *(void *const *)slot != NULL;
    case PROTOBUF_C_TYPE_STRING:
        return keeps_default || **(char *const *)slot != '\0';
    case PROTOBUF_C_TYPE_BOOL:
        return keeps_default || *(const protobuf_c_boolean *)slot;
    default:
        return true;
    }
}

void proto_json_write_field(struct buf *out, const ProtobufCMessage *message,
                            const field_type *field)
{
    const void *slot = (const char *)message + field->offset;
    const void *quantifier = (const char *)message + field->quantifier_offset;
    buf_add_char(out, '"');
    buf_add_text(out, field->name);
    buf_add_text(out, "\":");
    if (field->label != PROTOBUF_C_LABEL_REPEATED) {
        write_value(out, field, slot);
        return;
    }
    bool is_object = is_map(field);
    buf_add_char(out, is_object ? '{' : '[');
    for (size_t i = 0; i < *(const size_t *)quantifier; i++) {
        const void *item = *(char *const *)slot + i * value_size(field);
        buf_add_text(out, i > 0 ? "," : "");
        if (is_object) {
            write_entry(out, *(void *const *)item);
        } else {
            write_value(out, field, item);
        }
    }
    buf_add_char(out, is_object ? '}' : ']');
}

bool proto_json_write_fields(struct buf *out, const ProtobufCMessage *message,
                             const field_type *except)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    size_t start = out->len;
    for (const field_type *field = type->fields; field < type->fields + type->n_fields; field++) {
        if (field != except && is_written(message, field)) {
            buf_add_text(out, out->len > start ? "," : "");
            proto_json_write_field(out, message, field);
        }
    }
    return out->len > start;
}

void proto_json_write(struct buf *out, const ProtobufCMessage *message)
{
    /* A map's entry may come with no value. */
    if (message == NULL) {
        buf_add_text(out, "{}");
        return;
    }
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (type == &google__protobuf__timestamp__descriptor) {
        const Google__Protobuf__Timestamp *time = (const Google__Protobuf__Timestamp *)message;
        int64_t seconds = MAX(MIN(time->seconds, SECONDS_MAX), -SECONDS_MAX);
        int digits = time->nanos >= MILLISECOND ? 3 : 0;
        escape_json(out, slice_of(clock_format(seconds * SECOND + time->nanos, digits).text));
        return;
    }
    buf_add_char(out, '{');
    proto_json_write_fields(out, message, NULL);
    buf_add_char(out, '}');
}

cJSON *proto_json_tree(const ProtobufCMessage *message)
{
    AUTO_BUF struct buf text = {0};
    struct error repeated_key;
    proto_json_write(&text, message);
    cJSON *tree = json_parse(buf_slice(&text), NULL, &repeated_key);
    return tree != NULL ? tree : cJSON_CreateRaw(buf_text(&text));
}
