/* Typed members of JSON from the network, where a wrong type must not pass for an absent field. */
#ifndef DISRUPTION_FIELD_H
#define DISRUPTION_FIELD_H

#include "base/json.h"

enum field_type {
    FIELD_TEXT,
    FIELD_NUMBER,
    FIELD_BOOL,
    FIELD_ARRAY,
    FIELD_OBJECT,
};

/* Sets `*value` to the member, or to NULL if it is absent or null. `object` may be NULL. */
MUST_CHECK bool field_get(const cJSON *object, const char *key, enum field_type type,
                          const cJSON **value, struct error *error);
/* Fails unless `object` is an object with only `known` members, a list that ends with NULL. */
MUST_CHECK bool field_only(const cJSON *object, const char *const *known, struct error *error);

#endif
