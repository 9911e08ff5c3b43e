#include "disruption/pod_json.h"

#include "base/config.h"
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

bool pod_from_message(const cJSON *message, struct arena *arena, struct pod *pod,
                      struct error *error)
{
    const cJSON *ready = NULL;
    const cJSON *deleting = NULL;
    if (!field_only(message, FIELDS("namespace", "name", "labels", "phase", "ready", "deleting"),
                    error) ||
        !read_identity(message, arena, pod, error) ||
        !pod_phase_read(json_get(message, "phase"), &pod->phase, error) ||
        !field_get(message, "ready", FIELD_BOOL, &ready, error) ||
        !field_get(message, "deleting", FIELD_BOOL, &deleting, error)) {
        return false;
    }
    pod->ready = !cJSON_IsFalse(ready);
    pod->deleting = cJSON_IsTrue(deleting);
    return true;
}

bool pod_from_object(const cJSON *object, struct arena *arena, struct pod *pod, struct error *error)
{
    const cJSON *metadata = NULL;
    struct pod_state state;
    if (!cJSON_IsObject(object)) {
        return FAIL(error, "expected a pod");
    }
    if (!field_get(object, "metadata", FIELD_OBJECT, &metadata, error) ||
        !read_identity(metadata, arena, pod, error) || !pod_state_read(object, &state, error)) {
        return false;
    }
    pod->phase = state.phase;
    pod->ready = state.ready;
    pod->deleting = state.deleting;
    return true;
}
