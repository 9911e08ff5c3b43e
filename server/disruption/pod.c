#include "disruption/pod.h"

#include "base/field.h"
#include "base/mem.h"
#include "base/text.h"
#include "scoring/v1/disruption.pb-c.h"

#define LABEL_MAX 63
#define NAME_MAX_LEN 253

static bool is_alphanumeric(char byte, bool capitals)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') ||
           (capitals && byte >= 'A' && byte <= 'Z');
}

/* Letters and digits, with the bytes of `inner` allowed between them. */
static bool is_word(struct slice text, size_t max, bool capitals, const char *inner)
{
    for (size_t i = 0; i < text.len; i++) {
        bool at_edge = i == 0 || i == text.len - 1;
        if (!is_alphanumeric(text.data[i], capitals) &&
            (at_edge || strchr(inner, text.data[i]) == NULL)) {
            return false;
        }
    }
    return text.len > 0 && text.len <= max;
}

static bool is_label_word(struct slice text)
{
    return is_word(text, LABEL_MAX, true, "-_.");
}

static bool is_label_key(const char *key)
{
    struct slice name = slice_of(key);
    if (strchr(key, '/') != NULL && !is_word(slice_split(&name, '/'), NAME_MAX_LEN, false, "-.")) {
        return false;
    }
    return is_label_word(name);
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp(((const struct pod_label *)a)->key, ((const struct pod_label *)b)->key);
}

static bool check_labels(const struct pod *pod, struct error *error)
{
    for (size_t i = 0; i < pod->label_count; i++) {
        const struct pod_label *label = &pod->labels[i];
        if (!is_label_key(label->key)) {
            return FAIL(error, "\"%.100s\" is not a valid label key", label->key);
        }
        if (label->value[0] != '\0' && !is_label_word(slice_of(label->value))) {
            return FAIL(error, "label %s has a value that Kubernetes does not allow", label->key);
        }
        if (i > 0 && compare_labels(label - 1, label) == 0) {
            return FAIL(error, "label %s is given twice", label->key);
        }
    }
    return true;
}

bool pod_prepare(struct pod *pod, const char *uid, struct arena *arena, struct error *error)
{
    struct slice name = slice_of(pod->name);
    if (name.len == 0) {
        return FAIL(error, "the pod has no name");
    }
    if (name.len > NAME_MAX_LEN || !text_is_valid(name)) {
        return FAIL(error, "the pod's name is not UTF-8 of at most %d bytes", NAME_MAX_LEN);
    }
    if (text_equal(pod->namespace, "")) {
        return FAIL(error, "pod %s has no namespace", pod->name);
    }
    if (!is_word(slice_of(pod->namespace), LABEL_MAX, false, "-")) {
        return FAIL(error, "pod %s: \"%.100s\" is not a valid namespace", pod->name,
                    pod->namespace);
    }
    /* Not arena_format, which would add a tenth to the cost of a call. */
    size_t uid_len = MIN(slice_of(uid).len, POD_UID_MAX);
    char *id = arena_alloc(arena, strlen(pod->namespace) + name.len + uid_len + 3);
    char *end = stpcpy(stpcpy(stpcpy(stpcpy(id, pod->namespace), "/"), pod->name), "/");
    memcpy(end, uid != NULL ? uid : "", uid_len);
    pod->id = TEXT_KEY(id);
    mem_sort(pod->labels, pod->label_count, sizeof *pod->labels, compare_labels);
    return check_labels(pod, error) || FAIL_WRAP(error, "pod %s", pod->name);
}

const char *pod_label(const struct pod *pod, const char *key)
{
    if (pod->label_count == 0) {
        return NULL;
    }
    const struct pod_label *label = bsearch(&(struct pod_label){.key = key}, pod->labels,
                                            pod->label_count, sizeof *label, compare_labels);
    return label != NULL ? label->value : NULL;
}

bool pod_same_state(const struct pod *a, const struct pod *b)
{
    bool same = a->phase == b->phase && a->ready == b->ready && a->deleting == b->deleting &&
                a->system == b->system && a->label_count == b->label_count;
    for (size_t i = 0; same && i < a->label_count; i++) {
        same = text_equal(a->labels[i].key, b->labels[i].key) &&
               text_equal(a->labels[i].value, b->labels[i].value);
    }
    return same;
}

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
        .ready = true,
    };
    JSON_EACH (label, labels) {
        if (!cJSON_IsString(label)) {
            return FAIL(error, "label \"%.100s\" must be a string", label->string);
        }
        pod->labels[pod->label_count++] = (struct pod_label){arena_text(arena, label->string),
                                                             arena_text(arena, label->valuestring)};
    }
    return pod_prepare(pod, json_text(holder, "uid"), arena, error);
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
    return field_known(message, FIELDS("namespace", "name", "labels", "phase", "ready", "deleting"),
                       error) &&
           read_identity(message, arena, pod, error) && read_phase(message, &pod->phase, error) &&
           field_bool(message, "ready", &pod->ready, error) &&
           field_bool(message, "deleting", &pod->deleting, error);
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
