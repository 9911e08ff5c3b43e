#include "base/config.h"

#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "base/units.h"

static bool add_line(struct error *error, const cJSON *at)
{
    return yaml_line(at) > 0 ? FAIL_WRAP(error, "line %d", yaml_line(at)) : false;
}

static bool add_field(struct error *error, const cJSON *map, const char *key)
{
    error_wrap(error, "%s", key);
    return add_line(error, json_get(map, key));
}

void config_error(struct error *error, const cJSON *at, const char *format, ...)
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
        return CONFIG_FAIL(error, member, "unknown field \"%.60s\"; did you mean \"%s\"?",
                           member->string, near);
    }
    AUTO_BUF struct buf names = {0};
    return CONFIG_FAIL(error, member, "unknown field \"%.60s\"; the fields here are %s",
                       member->string, listed(&names, known));
}

bool config_known(const cJSON *map, const char *const *known, struct error *error)
{
    if (!cJSON_IsObject(map)) {
        AUTO_BUF struct buf names = {0};
        const char *name = map != NULL ? map->string : NULL;
        return CONFIG_FAIL(error, map, "%s%sexpected a mapping, with the fields %s",
                           name != NULL ? name : "", name != NULL ? ": " : "",
                           listed(&names, known));
    }
    JSON_EACH (member, map) {
        if (!check_member(member, known, error)) {
            return false;
        }
    }
    return true;
}

bool config_required(const cJSON *map, const char *const *needed, struct error *error)
{
    for (size_t i = 0; needed[i] != NULL; i++) {
        if (json_get(map, needed[i]) == NULL) {
            return CONFIG_FAIL(error, map, "\"%s\" is missing", needed[i]);
        }
    }
    return true;
}

const char *config_scalar(const cJSON *value)
{
    if (value == NULL) {
        return NULL;
    }
    if (value->valuestring == NULL && cJSON_IsBool(value)) {
        return cJSON_IsTrue(value) ? "true" : "false";
    }
    return value->valuestring;
}

bool config_text(const cJSON *map, const char *key, const char **value, struct error *error)
{
    const cJSON *field = json_get(map, key);
    if (field == NULL) {
        return true;
    }
    if (config_scalar(field) == NULL) {
        return CONFIG_FAIL(error, field, "%s: expected one value, not a list or a mapping", key);
    }
    *value = config_scalar(field);
    return true;
}

bool config_bool(const cJSON *map, const char *key, bool *value, struct error *error)
{
    const char *text = NULL;
    if (!config_text(map, key, &text, error)) {
        return false;
    }
    return text == NULL || units_parse_bool(text, value, error) || add_field(error, map, key);
}

bool config_number(const cJSON *map, const char *key, double min, double max, double *value,
                   struct error *error)
{
    const cJSON *field = json_get(map, key);
    if (field == NULL) {
        return true;
    }
    const char *text = config_scalar(field);
    double number = field->valuedouble;
    if (!cJSON_IsNumber(field) && (text == NULL || !number_parse(text, &number))) {
        return CONFIG_FAIL(error, field, "%s: expected a number such as 12 or 0.5", key);
    }
    if (number < min || number > max) {
        return CONFIG_FAIL(error, field, "%s: must be from %s to %s", key, number_format(min).text,
                           number_format(max).text);
    }
    *value = number;
    return true;
}

bool config_count(const cJSON *map, const char *key, size_t min, size_t max, size_t *value,
                  struct error *error)
{
    double number = -1;
    /* Past 2^53 a double no longer holds every whole number. */
    if (!config_number(map, key, (double)min, fmin((double)max, 0x1p53), &number, error)) {
        return false;
    }
    if (number != floor(number)) {
        return CONFIG_FAIL(error, json_get(map, key), "%s: expected a whole number", key);
    }
    if (number >= 0) {
        *value = (size_t)number;
    }
    return true;
}

bool config_duration(const cJSON *map, const char *key, nanos *value, struct error *error)
{
    const char *text = NULL;
    if (!config_text(map, key, &text, error)) {
        return false;
    }
    return text == NULL || units_parse_duration(text, value, error) || add_field(error, map, key);
}

bool config_quantity(const cJSON *map, const char *key, double *value, struct error *error)
{
    const char *text = NULL;
    if (!config_text(map, key, &text, error)) {
        return false;
    }
    return text == NULL || units_parse_quantity(text, value, error) || add_field(error, map, key);
}

bool config_list(const cJSON *map, const char *key, const cJSON **value, struct error *error)
{
    const cJSON *field = json_get(map, key);
    if (field == NULL) {
        return true;
    }
    if (!cJSON_IsArray(field)) {
        return CONFIG_FAIL(error, field, "%s: expected a list", key);
    }
    *value = field;
    return true;
}
