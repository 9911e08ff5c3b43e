/* The typed reader of JSON and YAML fields. */
#include "base/field.h"

#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "base/units.h"

static bool is_yaml(const cJSON *value)
{
    return yaml_line(value) > 0;
}

static bool add_line(struct error *error, const cJSON *at)
{
    return is_yaml(at) ? FAIL_WRAP(error, "line %d", yaml_line(at)) : false;
}

static const char *name_of(const cJSON *field, const char *path)
{
    return path[0] != '\0' ? path : field->string != NULL ? field->string : "an entry";
}

/* Puts the field's line and name in front of the error. */
static bool add_field(struct error *error, const cJSON *field, const char *path)
{
    error_wrap(error, "%.100s", name_of(field, path));
    return add_line(error, field);
}

static bool wrong_type(const cJSON *field, const char *path, const char *in_json,
                       const char *in_yaml, struct error *error)
{
    if (!is_yaml(field)) {
        return FAIL(error, "%.100s is not %s", name_of(field, path), in_json);
    }
    error_set(error, "expected %s", in_yaml);
    return add_field(error, field, path);
}

void field_error(struct error *error, const cJSON *at, const char *format, ...)
{
    AUTO_BUF struct buf message = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    error_set(error, "%s", buf_text(&message));
    add_line(error, at);
}

static const char *listed(struct buf *out, const char *const *names)
{
    for (size_t i = 0; names[i] != NULL; i++) {
        buf_printf(out, "%s%s", i > 0 ? ", " : "", names[i]);
    }
    return buf_text(out);
}

static bool check_member(const cJSON *member, const char *const *known, struct error *error)
{
    const char *near = NULL;
    for (size_t i = 0; known[i] != NULL; i++) {
        if (strcmp(member->string, known[i]) == 0) {
            return true;
        }
        if (near == NULL && text_resembles(member->string, known[i])) {
            near = known[i];
        }
    }
    if (near != NULL) {
        return FIELD_FAIL(error, member, "unknown field \"%.60s\"; did you mean \"%s\"?",
                          member->string, near);
    }
    AUTO_BUF struct buf names = {0};
    return FIELD_FAIL(error, member, "unknown field \"%.60s\"; the fields here are %s",
                      member->string, listed(&names, known));
}

bool field_known(const cJSON *object, const char *const *known, struct error *error)
{
    if (!cJSON_IsObject(object)) {
        AUTO_BUF struct buf names = {0};
        const char *name = object != NULL ? object->string : NULL;
        return FIELD_FAIL(error, object, "%s%sexpected %s, with the fields %s",
                          name != NULL ? name : "", name != NULL ? ": " : "",
                          is_yaml(object) ? "a mapping" : "an object", listed(&names, known));
    }
    JSON_EACH (member, object) {
        if (!check_member(member, known, error)) {
            return false;
        }
    }
    return true;
}

bool field_required(const cJSON *object, const char *const *needed, struct error *error)
{
    for (size_t i = 0; needed[i] != NULL; i++) {
        if (json_get(object, needed[i]) == NULL) {
            return FIELD_FAIL(error, object, "\"%s\" is missing", needed[i]);
        }
    }
    return true;
}

const char *field_scalar(const cJSON *value)
{
    if (value == NULL) {
        return NULL;
    }
    if (value->valuestring == NULL && cJSON_IsBool(value)) {
        return cJSON_IsTrue(value) ? "true" : "false";
    }
    return value->valuestring;
}

bool field_object(const cJSON *parent, const char *path, const cJSON **value, struct error *error)
{
    const cJSON *field = json_at(parent, path);
    if (cJSON_IsObject(field)) {
        *value = field;
        return true;
    }
    return field == NULL || wrong_type(field, path, "an object", "a mapping", error);
}

bool field_list(const cJSON *parent, const char *path, const cJSON **value, struct error *error)
{
    const cJSON *field = json_at(parent, path);
    if (cJSON_IsArray(field)) {
        *value = field;
        return true;
    }
    return field == NULL || wrong_type(field, path, "a list", "a list", error);
}

bool field_text(const cJSON *parent, const char *path, const char **value, struct error *error)
{
    const cJSON *field = json_at(parent, path);
    const char *text = is_yaml(field) ? field_scalar(field) : cJSON_GetStringValue(field);
    if (text != NULL) {
        *value = text;
        return true;
    }
    return field == NULL ||
           wrong_type(field, path, "a string", "one value, not a list or a mapping", error);
}

bool field_bool(const cJSON *parent, const char *path, bool *value, struct error *error)
{
    const cJSON *field = json_at(parent, path);
    if (cJSON_IsBool(field)) {
        *value = cJSON_IsTrue(field);
        return true;
    }
    return field == NULL ||
           (is_yaml(field) && field_scalar(field) != NULL &&
            units_parse_bool(field_scalar(field), value, error)) ||
           wrong_type(field, path, "true or false", "true or false", error);
}

bool field_number(const cJSON *parent, const char *path, double min, double max, double *value,
                  struct error *error)
{
    const cJSON *field = json_at(parent, path);
    if (field == NULL) {
        return true;
    }
    double number = field->valuedouble;
    if (!cJSON_IsNumber(field) &&
        !(is_yaml(field) && cJSON_IsString(field) && number_parse(field->valuestring, &number))) {
        return wrong_type(field, path, "a number", "a number such as 12 or 0.5", error);
    }
    if (number < min || number > max) {
        error_set(error, "must be from %s to %s", number_format(min).text, number_format(max).text);
        return add_field(error, field, path);
    }
    *value = number;
    return true;
}

bool field_count(const cJSON *parent, const char *path, size_t min, size_t max, size_t *value,
                 struct error *error)
{
    double number = -1;
    /* Past 2^53 a double no longer holds every whole number. */
    if (!field_number(parent, path, (double)min, fmin((double)max, 0x1p53), &number, error)) {
        return false;
    }
    if (number != floor(number)) {
        return wrong_type(json_at(parent, path), path, "a whole number", "a whole number", error);
    }
    if (number >= 0) {
        *value = (size_t)number;
    }
    return true;
}

bool field_duration(const cJSON *parent, const char *path, nanos *value, struct error *error)
{
    const char *text = NULL;
    return field_text(parent, path, &text, error) &&
           (text == NULL || units_parse_duration(text, value, error) ||
            add_field(error, json_at(parent, path), path));
}

bool field_quantity(const cJSON *parent, const char *path, double *value, struct error *error)
{
    const char *text = NULL;
    return field_text(parent, path, &text, error) &&
           (text == NULL || units_parse_quantity(text, value, error) ||
            add_field(error, json_at(parent, path), path));
}
