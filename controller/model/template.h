/*
 * Resource templates, compared field by field as Poolboy compares them. Templates can hold
 * credentials, so only their keys are kept as text; every value is a hash.
 */
#ifndef MODEL_TEMPLATE_H
#define MODEL_TEMPLATE_H

#include "base/json.h"

struct template;

/* Equal for equal values, in any order of an object's members, within this process only. */
uint64_t template_hash(const cJSON *value);

/* NULL reads as {}, here and in template_hash. The result lives in `arena`. */
NEVER_NULL const struct template *template_read(const cJSON *value, struct arena *arena);

/*
 * Calls `visit` with the JSON pointer of each field that `wanted` adds to `held` or changes in it.
 * A new object or list is one field. Returns false as soon as `visit` does.
 */
bool template_compare(const struct template *held, const struct template *wanted,
                      bool (*visit)(void *context, const char *pointer), void *context);

#endif
