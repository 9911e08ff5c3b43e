/*
 * Typed reading of a YAML tree that a person wrote. Every error starts with "line N: " and names
 * the field; the caller wraps the file's name around it.
 *
 * The getters leave `*value` alone when the field is absent or null, so set the default first.
 */
#ifndef BASE_CONFIG_H
#define BASE_CONFIG_H

#include "base/clock.h"
#include "base/yaml.h"

void config_error(struct error *error, const cJSON *at, const char *format, ...) PRINTF_LIKE(3, 4);
#define CONFIG_FAIL(error, at, ...) (config_error((error), (at), __VA_ARGS__), false)

/* A list of names for the two calls below. */
#define FIELDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Fails unless `map` is a mapping with only `known` fields; suggests one for a misspelling. */
MUST_CHECK bool config_known(const cJSON *map, const char *const *known, struct error *error);
MUST_CHECK bool config_required(const cJSON *map, const char *const *needed, struct error *error);

/* A scalar as it was typed, so that a name such as 007 or true stays text. NULL for other values.
 */
const char *config_scalar(const cJSON *value);

MUST_CHECK bool config_text(const cJSON *map, const char *key, const char **value,
                            struct error *error);
MUST_CHECK bool config_bool(const cJSON *map, const char *key, bool *value, struct error *error);
MUST_CHECK bool config_number(const cJSON *map, const char *key, double min, double max,
                              double *value, struct error *error);
MUST_CHECK bool config_count(const cJSON *map, const char *key, size_t min, size_t max,
                             size_t *value, struct error *error);
MUST_CHECK bool config_duration(const cJSON *map, const char *key, nanos *value,
                                struct error *error);
MUST_CHECK bool config_quantity(const cJSON *map, const char *key, double *value,
                                struct error *error);
MUST_CHECK bool config_list(const cJSON *map, const char *key, const cJSON **value,
                            struct error *error);

#endif
