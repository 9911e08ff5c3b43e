/*
 * Reads pods from JSON or YAML. A field of the wrong type is an error: read as absent, it could
 * hide a pod from its budget.
 */
#include "base/field.h"
#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"
#include "kube/pod_state.h"
#include "victims.h"

#define PODS_FILE_MAX (256 * MIB)

static bool read_name(struct pods *pods, const cJSON *object, const char *path, const char **name,
                      struct error *error)
{
    *name = arena_text(&pods->arena, field_scalar(json_at(object, path)));
    return !text_equal(*name, "") || FAIL(error, "%s is missing", path);
}

static bool read_labels(struct pods *pods, const cJSON *metadata, struct scoring_pod *pod,
                        struct error *error)
{
    JSON_EACH (field, metadata) {
        if (!text_equal(field->string, "labels") && text_resembles(field->string, "labels")) {
            return FAIL(error, "metadata has a misspelling of labels");
        }
    }
    const cJSON *labels = json_get(metadata, "labels");
    if (labels != NULL && !cJSON_IsObject(labels)) {
        return FAIL(error, "metadata.labels must be a mapping");
    }
    struct scoring_label *items = arena_array(&pods->arena, json_count(labels), sizeof *items);
    pod->labels = items;
    JSON_EACH (label, labels) {
        const char *value = cJSON_IsNull(label) ? "" : field_scalar(label);
        if (value == NULL) {
            return FAIL(error, "each value in metadata.labels must be text");
        }
        items[pod->label_count++] = (struct scoring_label){arena_text(&pods->arena, label->string),
                                                           arena_text(&pods->arena, value)};
    }
    return true;
}

static bool read_state(const cJSON *object, struct scoring_pod *pod, struct error *error)
{
    static const enum scoring_phase phases[] = {
        [POD_PENDING] = SCORING_PHASE_PENDING,     [POD_RUNNING] = SCORING_PHASE_RUNNING,
        [POD_SUCCEEDED] = SCORING_PHASE_SUCCEEDED, [POD_FAILED] = SCORING_PHASE_FAILED,
        [POD_UNKNOWN] = SCORING_PHASE_UNKNOWN,
    };
    struct pod_state state;
    if (!pod_state_read(object, &state, error)) {
        return false;
    }
    pod->phase = phases[state.phase];
    pod->unready = !state.ready;
    pod->deleting = state.deleting;
    return true;
}

static bool read_pod(struct pods *pods, const cJSON *object, struct error *error)
{
    struct scoring_pod *pod = ARRAY_PUSH(pods);
    const char *kind = json_text(object, "kind");
    /* The items of a PodList have no kind of their own. */
    if (!cJSON_IsObject(object) || (kind != NULL && !text_equal(kind, "Pod"))) {
        return FAIL(error, "it is not a Pod; give the output of kubectl get pods -o json");
    }
    return read_name(pods, object, "metadata.name", &pod->name, error) &&
           read_name(pods, object, "metadata.namespace", &pod->namespace_name, error) &&
           read_labels(pods, json_get(object, "metadata"), pod, error) &&
           read_state(object, pod, error);
}

static bool add_pod(struct pods *pods, const cJSON *object, struct error *error)
{
    return read_pod(pods, object, error) || FAIL_WRAP(error, "item %zu", pods->count);
}

static bool read_document(struct pods *pods, const cJSON *document, struct error *error)
{
    const char *kind = json_text(document, "kind");
    const cJSON *items = json_get(document, "items");
    if (cJSON_IsArray(document)) {
        items = document;
    } else if (!text_equal(kind, "List") && !text_equal(kind, "PodList") &&
               (kind != NULL || items == NULL)) {
        return add_pod(pods, document, error);
    }
    if (items != NULL && !cJSON_IsArray(items)) {
        return FAIL(error, "items must be a list");
    }
    JSON_EACH (item, items) {
        if (!add_pod(pods, item, error)) {
            return false;
        }
    }
    return true;
}

static bool parse(struct pods *pods, struct slice text, struct error *error)
{
    AUTO_JSON cJSON *documents = yaml_parse_dump(text, error);
    if (documents == NULL) {
        return false;
    }
    if (json_first(documents) == NULL) {
        return FAIL(error, "it is empty; give the output of kubectl get pods -o json");
    }
    JSON_EACH (document, documents) {
        if (!read_document(pods, document, error)) {
            return false;
        }
    }
    return true;
}

bool pods_read(struct pods *pods, const char *path, struct error *error)
{
    AUTO_BUF struct buf text = {0};
    return file_read_text(path, PODS_FILE_MAX, &text, error) &&
           (parse(pods, buf_slice(&text), error) ||
            FAIL_WRAP(error, "%s", text_equal(path, "-") ? "stdin" : path));
}

void pods_free(struct pods *pods)
{
    free(pods->items);
    arena_free(&pods->arena);
    *pods = (struct pods){0};
}
