#include "disruption/pod_json.h"

#include "base/field.h"
#include "scoring/v1/disruption.pb-c.h"

/* The name, namespace and labels, which both forms keep side by side. */
static bool read_identity(const cJSON *holder, struct arena *arena, struct pod *pod,
                          struct error *error)
{
    const char *namespace = NULL;
    const char *name = NULL;
    const cJSON *labels = NULL;
    if (!field_text(holder, "namespace", &namespace, error) ||
        !field_text(holder, "name", &name, error) ||
        !field_object(holder, "labels", &labels, error)) {
        return false;
    }
    *pod = (struct pod){
        .namespace = arena_text(arena, namespace),
        .name = arena_text(arena, name),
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

bool pod_phase_from_number(size_t number, enum pod_phase *phase, struct error *error)
{
    static const enum pod_phase phases[] = {
        [SCORING__V1__POD_PHASE__POD_PHASE_UNSPECIFIED] = POD_RUNNING,
        [SCORING__V1__POD_PHASE__POD_PHASE_PENDING] = POD_PENDING,
        [SCORING__V1__POD_PHASE__POD_PHASE_RUNNING] = POD_RUNNING,
        [SCORING__V1__POD_PHASE__POD_PHASE_SUCCEEDED] = POD_SUCCEEDED,
        [SCORING__V1__POD_PHASE__POD_PHASE_FAILED] = POD_FAILED,
        [SCORING__V1__POD_PHASE__POD_PHASE_UNKNOWN] = POD_UNKNOWN,
    };
    if (number >= ARRAY_LEN(phases)) {
        return FAIL(error, "unknown phase %zu", number);
    }
    *phase = phases[number];
    return true;
}

/* proto3's JSON mapping allows an enum by name or by number. */
static bool read_phase(const cJSON *message, enum pod_phase *phase, struct error *error)
{
    const cJSON *value = json_get(message, "phase");
    size_t number = 0;
    return cJSON_IsNumber(value) ? field_count(message, "phase", 0, INT32_MAX, &number, error) &&
                                       pod_phase_from_number(number, phase, error)
                                 : pod_phase_read(value, phase, error);
}

bool pod_from_message(const cJSON *message, struct arena *arena, struct pod *pod,
                      struct error *error)
{
    bool ready = true;
    if (!field_known(message, FIELDS("namespace", "name", "labels", "phase", "ready", "deleting"),
                     error) ||
        !read_identity(message, arena, pod, error) || !read_phase(message, &pod->phase, error) ||
        !field_bool(message, "ready", &ready, error) ||
        !field_bool(message, "deleting", &pod->deleting, error)) {
        return false;
    }
    pod->ready = ready;
    return true;
}

bool pod_from_object(const cJSON *object, struct arena *arena, struct pod *pod, struct error *error)
{
    const cJSON *metadata = NULL;
    struct pod_state state;
    if (!cJSON_IsObject(object)) {
        return FAIL(error, "expected a pod");
    }
    if (!field_object(object, "metadata", &metadata, error) ||
        !read_identity(metadata, arena, pod, error) || !pod_state_read(object, &state, error)) {
        return false;
    }
    pod->phase = state.phase;
    pod->ready = state.ready;
    pod->deleting = state.deleting;
    return true;
}
