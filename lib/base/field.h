/*
 * Typed reading of the fields of a JSON or YAML tree. A value of the wrong type is an error that
 * names the field and never quotes the value. For YAML, the error starts with "line N: ".
 *
 * JSON is read strictly. YAML has no sure types, so its scalars are read from the text that was
 * typed: 007 can be a name, "12" a number and yes a boolean.
 */
#ifndef BASE_FIELD_H
#define BASE_FIELD_H

#include "base/clock.h"
#include "base/yaml.h"

/* Sets an error about the value `at`, with its line if it has one. */
void field_error(struct error *error, const cJSON *at, const char *format, ...) PRINTF_LIKE(3, 4);
#define FIELD_FAIL(error, at, ...) (field_error((error), (at), __VA_ARGS__), false)

/* A list of names for the two calls below. */
#define FIELDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Fails unless `object` is an object with only `known` fields; suggests one for a misspelling. */
MUST_CHECK bool field_known(const cJSON *object, const char *const *known, struct error *error);
MUST_CHECK bool field_required(const cJSON *object, const char *const *needed, struct error *error);

/* A scalar as it was typed. NULL for other values. */
const char *field_scalar(const cJSON *value);

/*
 * `path` is keys joined by dots, or "" for `parent` itself, which may be NULL. When the field is
 * absent or null these succeed and leave `*value` alone, so set the default first. Results point
 * into the tree.
 */
MUST_CHECK bool field_object(const cJSON *parent, const char *path, const cJSON **value,
                             struct error *error);
MUST_CHECK bool field_list(const cJSON *parent, const char *path, const cJSON **value,
                           struct error *error);
MUST_CHECK bool field_text(const cJSON *parent, const char *path, const char **value,
                           struct error *error);
MUST_CHECK bool field_bool(const cJSON *parent, const char *path, bool *value, struct error *error);
MUST_CHECK bool field_number(const cJSON *parent, const char *path, double min, double max,
                             double *value, struct error *error);
/* A whole number. `max` is capped at 2^53. */
MUST_CHECK bool field_count(const cJSON *parent, const char *path, size_t min, size_t max,
                            size_t *value, struct error *error);
/* These two take the forms of units.h. Their errors do quote the value. */
MUST_CHECK bool field_duration(const cJSON *parent, const char *path, nanos *value,
                               struct error *error);
MUST_CHECK bool field_quantity(const cJSON *parent, const char *path, double *value,
                               struct error *error);

#endif
