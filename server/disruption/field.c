#include "disruption/field.h"

bool field_get(const cJSON *object, const char *key, enum field_type type, const cJSON **value,
               struct error *error)
{
    static const struct {
        cJSON_bool (*matches)(const cJSON *);
        const char *name;
    } types[] = {
        [FIELD_TEXT] = {cJSON_IsString, "a string"},
        [FIELD_NUMBER] = {cJSON_IsNumber, "a number"},
        [FIELD_BOOL] = {cJSON_IsBool, "true or false"},
        [FIELD_ARRAY] = {cJSON_IsArray, "an array"},
        [FIELD_OBJECT] = {cJSON_IsObject, "an object"},
    };
    *value = json_get(object, key);
    return *value == NULL || types[type].matches(*value) ||
           FAIL(error, "%s must be %s", key, types[type].name);
}

bool field_only(const cJSON *object, const char *const *known, struct error *error)
{
    if (!cJSON_IsObject(object)) {
        return FAIL(error, "expected an object");
    }
    JSON_EACH (member, object) {
        const char *const *name = known;
        while (*name != NULL && strcmp(*name, member->string) != 0) {
            name++;
        }
        if (*name == NULL) {
            return FAIL(error, "unknown field \"%.100s\"", member->string);
        }
    }
    return true;
}
