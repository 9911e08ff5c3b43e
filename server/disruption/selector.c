#include "disruption/selector.h"

#include "base/field.h"
#include "base/text.h"

/* In, or Exists if it has no values. Negated, they are NotIn and DoesNotExist. */
struct requirement {
    const char *key;
    const char **values;
    size_t value_count;
    bool negated;
};

static bool add_value(struct requirement *requirement, const cJSON *value, struct arena *arena,
                      struct error *error)
{
    if (!cJSON_IsString(value)) {
        return FAIL(error, "a value for %.100s is not a string", requirement->key);
    }
    requirement->values[requirement->value_count++] = arena_text(arena, value->valuestring);
    return true;
}

static bool read_expression(const cJSON *expression, struct arena *arena,
                            struct requirement *requirement, struct error *error)
{
    const cJSON *values = NULL;
    if (!field_known(expression, FIELDS("key", "operator", "values"), error) ||
        !field_list(expression, "values", &values, error)) {
        return false;
    }
    requirement->key = arena_text(arena, json_text(expression, "key"));
    if (text_equal(requirement->key, "")) {
        return FAIL(error, "an expression has no key");
    }
    const char *word = json_text(expression, "operator");
    bool takes_values = text_equal(word, "In") || text_equal(word, "NotIn");
    requirement->negated = text_equal(word, "NotIn") || text_equal(word, "DoesNotExist");
    if (!takes_values && !requirement->negated && !text_equal(word, "Exists")) {
        return FAIL(error, "the operator for %.100s must be In, NotIn, Exists or DoesNotExist",
                    requirement->key);
    }
    size_t count = json_count(values);
    if (takes_values != (count > 0)) {
        return FAIL(error, "%s for %.100s %s values", word, requirement->key,
                    takes_values ? "needs" : "takes no");
    }
    requirement->values = arena_array(arena, count, sizeof *requirement->values);
    JSON_EACH (value, values) {
        if (!add_value(requirement, value, arena, error)) {
            return false;
        }
    }
    return true;
}

bool selector_read(const cJSON *json, struct arena *arena, struct selector *selector,
                   struct error *error)
{
    *selector = (struct selector){0};
    if (json == NULL) {
        return true;
    }
    const cJSON *labels = NULL;
    const cJSON *expressions = NULL;
    if (!field_known(json, FIELDS("matchLabels", "matchExpressions"), error) ||
        !field_object(json, "matchLabels", &labels, error) ||
        !field_list(json, "matchExpressions", &expressions, error)) {
        return false;
    }
    size_t count = json_count(labels) + json_count(expressions);
    struct requirement *requirements = arena_array(arena, count, sizeof *requirements);
    struct requirement *next = requirements;
    JSON_EACH (label, labels) {
        next->key = arena_text(arena, label->string);
        next->values = arena_alloc(arena, sizeof *next->values);
        if (!add_value(next++, label, arena, error)) {
            return false;
        }
    }
    JSON_EACH (expression, expressions) {
        if (!read_expression(expression, arena, next++, error)) {
            return false;
        }
    }
    *selector = (struct selector){true, requirements, count};
    return true;
}

static bool is_met(const struct requirement *requirement, const struct pod *pod)
{
    const char *value = pod_label(pod, requirement->key);
    bool found = value != NULL && requirement->value_count == 0;
    for (size_t i = 0; value != NULL && !found && i < requirement->value_count; i++) {
        found = strcmp(value, requirement->values[i]) == 0;
    }
    return found != requirement->negated;
}

bool selector_matches(const struct selector *selector, const struct pod *pod)
{
    for (size_t i = 0; i < selector->count; i++) {
        if (!is_met(&selector->requirements[i], pod)) {
            return false;
        }
    }
    return selector->present;
}
