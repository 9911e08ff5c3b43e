#include "kube/pod_state.h"

#include "base/field.h"
#include "base/text.h"

static bool is_unset(const cJSON *value)
{
    return value == NULL || (cJSON_IsString(value) && value->valuestring[0] == '\0');
}

bool pod_phase_read(const cJSON *value, enum pod_phase *phase, struct error *error)
{
    static const char *const names[] = {
        [POD_RUNNING] = "Running", [POD_PENDING] = "Pending", [POD_SUCCEEDED] = "Succeeded",
        [POD_FAILED] = "Failed",   [POD_UNKNOWN] = "Unknown",
    };
    struct slice word = slice_of(cJSON_GetStringValue(value));
    if (is_unset(value) || (slice_skip(&word, "POD_PHASE_") && slice_is(word, "UNSPECIFIED"))) {
        *phase = POD_RUNNING;
        return true;
    }
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        if (slice_is_nocase(word, names[i])) {
            *phase = (enum pod_phase)i;
            return true;
        }
    }
    return FAIL(error, "phase must be Pending, Running, Succeeded, Failed or Unknown");
}

static bool read_readiness(const cJSON *status, bool *ready, struct error *error)
{
    const cJSON *conditions = json_get(status, "conditions");
    if (conditions != NULL && !cJSON_IsArray(conditions)) {
        return FAIL(error, "status.conditions must be an array");
    }
    *ready = conditions == NULL && is_unset(json_get(status, "phase"));
    JSON_EACH (condition, conditions) {
        const char *type = json_text(condition, "type");
        if (type == NULL) {
            return FAIL(error, "a condition has no type");
        }
        if (text_equal(type, "Ready")) {
            /* As it was typed: in YAML, True without quotes is a boolean. */
            const char *value = field_scalar(json_get(condition, "status"));
            *ready = text_equal(value, "True");
            return *ready || text_equal(value, "False") || text_equal(value, "Unknown") ||
                   FAIL(error, "the Ready condition must be \"True\", \"False\" or \"Unknown\"");
        }
    }
    return true;
}

bool pod_state_read(const cJSON *object, struct pod_state *state, struct error *error)
{
    const cJSON *deletion = json_at(object, "metadata.deletionTimestamp");
    nanos when = 0;
    state->deleting = deletion != NULL;
    if (state->deleting &&
        (!cJSON_IsString(deletion) || !clock_parse(deletion->valuestring, &when))) {
        return FAIL(error, "metadata.deletionTimestamp is not a time");
    }
    const cJSON *status = json_get(object, "status");
    if (status != NULL && !cJSON_IsObject(status)) {
        return FAIL(error, "status must be an object");
    }
    return pod_phase_read(json_get(status, "phase"), &state->phase, error) &&
           read_readiness(status, &state->ready, error);
}
