/* A field of the wrong type is an error: read as absent, it could hide a pod from its budget. */
#include "pods.h"

#include "base/config.h"
#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"

#define PODS_FILE_MAX (256 * MIB)

static bool read_name(struct pods *pods, const cJSON *object, const char *path, const char **name,
                      struct error *error)
{
    *name = arena_text(&pods->arena, config_scalar(json_at(object, path)));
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
        const char *value = cJSON_IsNull(label) ? "" : config_scalar(label);
        if (value == NULL) {
            return FAIL(error, "each value in metadata.labels must be text");
        }
        items[pod->label_count++] = (struct scoring_label){arena_text(&pods->arena, label->string),
                                                           arena_text(&pods->arena, value)};
    }
    return true;
}

static bool read_phase(const cJSON *phase, struct scoring_pod *pod, struct error *error)
{
    static const char *const names[] = {
        [SCORING_PHASE_PENDING] = "Pending",     [SCORING_PHASE_RUNNING] = "Running",
        [SCORING_PHASE_SUCCEEDED] = "Succeeded", [SCORING_PHASE_FAILED] = "Failed",
        [SCORING_PHASE_UNKNOWN] = "Unknown",
    };
    for (size_t i = SCORING_PHASE_PENDING; phase != NULL && i < ARRAY_LEN(names); i++) {
        if (text_equal(config_scalar(phase), names[i])) {
            pod->phase = (enum scoring_phase)i;
            return true;
        }
    }
    return phase == NULL ||
           FAIL(error, "status.phase must be Pending, Running, Succeeded, Failed or Unknown");
}

static bool read_readiness(const cJSON *condition, struct scoring_pod *pod, struct error *error)
{
    struct slice value = slice_of(config_scalar(json_get(condition, "status")));
    pod->unready = slice_is_nocase(value, "False") || slice_is_nocase(value, "Unknown");
    return pod->unready || slice_is_nocase(value, "True") ||
           FAIL(error, "the Ready condition's status must be True, False or Unknown");
}

static bool read_status(const cJSON *status, struct scoring_pod *pod, struct error *error)
{
    const cJSON *phase = json_get(status, "phase");
    const cJSON *conditions = json_get(status, "conditions");
    if ((status != NULL && !cJSON_IsObject(status)) ||
        (conditions != NULL && !cJSON_IsArray(conditions))) {
        return FAIL(error, "status must be a mapping, and status.conditions a list");
    }
    /* A manifest with no status stands for a pod that runs and is ready. */
    pod->unready = phase != NULL || conditions != NULL;
    JSON_EACH (condition, conditions) {
        const char *type = json_text(condition, "type");
        if (type == NULL) {
            return FAIL(error, "each of status.conditions needs a type");
        }
        if (text_equal(type, "Ready") && !read_readiness(condition, pod, error)) {
            return false;
        }
    }
    return read_phase(phase, pod, error);
}

static bool read_pod(struct pods *pods, const cJSON *object, struct error *error)
{
    struct scoring_pod *pod = ARRAY_PUSH(pods);
    const char *kind = json_text(object, "kind");
    /* The items of a PodList have no kind of their own. */
    if (!cJSON_IsObject(object) || (kind != NULL && !text_equal(kind, "Pod"))) {
        return FAIL(error, "it is not a Pod; give the output of kubectl get pods -o json");
    }
    const cJSON *deleted = json_at(object, "metadata.deletionTimestamp");
    pod->deleting = deleted != NULL;
    nanos when = 0;
    if (pod->deleting && (!cJSON_IsString(deleted) || !clock_parse(deleted->valuestring, &when))) {
        return FAIL(error, "metadata.deletionTimestamp must be an RFC 3339 time");
    }
    return read_name(pods, object, "metadata.name", &pod->name, error) &&
           read_name(pods, object, "metadata.namespace", &pod->namespace_name, error) &&
           read_labels(pods, json_get(object, "metadata"), pod, error) &&
           read_status(json_get(object, "status"), pod, error);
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
