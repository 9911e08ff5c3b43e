#include "disruption/pod_json.h"

#include "base/config.h"
#include "base/text.h"
#include "disruption/field.h"

/* The name, namespace and labels, which both forms keep side by side. */
static bool read_identity(const cJSON *holder, struct arena *arena, struct pod *pod,
                          struct error *error)
{
    const cJSON *namespace = NULL;
    const cJSON *name = NULL;
    const cJSON *labels = NULL;
    if (!field_get(holder, "namespace", FIELD_TEXT, &namespace, error) ||
        !field_get(holder, "name", FIELD_TEXT, &name, error) ||
        !field_get(holder, "labels", FIELD_OBJECT, &labels, error)) {
        return false;
    }
    *pod = (struct pod){
        .namespace = arena_text(arena, cJSON_GetStringValue(namespace)),
        .name = arena_text(arena, cJSON_GetStringValue(name)),
        .labels = arena_array(arena, json_count(labels), sizeof *pod->labels),
    };
    JSON_EACH (label, labels) {
        if (!cJSON_IsString(label)) {
            return FAIL(error, "label \"%.100s\" must be a string", label->string);
        }
        pod->labels[pod->label_count++] = (struct pod_label){arena_text(arena, label->string),
                                                             arena_text(arena, label->valuestring)};
    }
    return pod_prepare(pod, error);
}

static bool read_phase(const cJSON *holder, struct pod *pod, struct error *error)
{
    const cJSON *phase = NULL;
    if (!field_get(holder, "phase", FIELD_TEXT, &phase, error)) {
        return false;
    }
    return phase == NULL || phase->valuestring[0] == '\0' ||
           pod_phase_parse(phase->valuestring, &pod->phase) ||
           FAIL(error, "phase must be Pending, Running, Succeeded, Failed or Unknown");
}

bool pod_from_message(const cJSON *message, struct arena *arena, struct pod *pod,
                      struct error *error)
{
    const cJSON *ready = NULL;
    const cJSON *deleting = NULL;
    if (!field_only(message, FIELDS("namespace", "name", "labels", "phase", "ready", "deleting"),
                    error) ||
        !read_identity(message, arena, pod, error) || !read_phase(message, pod, error) ||
        !field_get(message, "ready", FIELD_BOOL, &ready, error) ||
        !field_get(message, "deleting", FIELD_BOOL, &deleting, error)) {
        return false;
    }
    pod->ready = !cJSON_IsFalse(ready);
    pod->deleting = cJSON_IsTrue(deleting);
    return true;
}

static bool read_readiness(const cJSON *status, struct pod *pod, struct error *error)
{
    const cJSON *conditions = NULL;
    if (!field_get(status, "conditions", FIELD_ARRAY, &conditions, error)) {
        return false;
    }
    pod->ready = conditions == NULL && text_equal(json_text(status, "phase"), "");
    JSON_EACH (condition, conditions) {
        const char *type = json_text(condition, "type");
        const char *value = json_text(condition, "status");
        if (type == NULL) {
            return FAIL(error, "a condition has no type");
        }
        if (text_equal(type, "Ready")) {
            pod->ready = text_equal(value, "True");
            return pod->ready || text_equal(value, "False") || text_equal(value, "Unknown") ||
                   FAIL(error, "the Ready condition must be \"True\", \"False\" or \"Unknown\"");
        }
    }
    return true;
}

bool pod_from_object(const cJSON *object, struct arena *arena, struct pod *pod, struct error *error)
{
    const cJSON *metadata = NULL;
    const cJSON *status = NULL;
    const cJSON *deletion = NULL;
    if (!cJSON_IsObject(object)) {
        return FAIL(error, "expected a pod");
    }
    if (!field_get(object, "metadata", FIELD_OBJECT, &metadata, error) ||
        !field_get(object, "status", FIELD_OBJECT, &status, error) ||
        !read_identity(metadata, arena, pod, error) || !read_phase(status, pod, error) ||
        !read_readiness(status, pod, error) ||
        !field_get(metadata, "deletionTimestamp", FIELD_TEXT, &deletion, error)) {
        return false;
    }
    nanos deleted_at = 0;
    pod->deleting = deletion != NULL;
    return deletion == NULL || clock_parse(deletion->valuestring, &deleted_at) ||
           FAIL(error, "deletionTimestamp is not a time");
}
