/* Answers the extender calls of Volcano and kube-scheduler. */
#include "disruption/answers.h"

#include "base/escape.h"
#include "base/field.h"
#include "base/text.h"
#include "disruption/outline.h"
#include "disruption/pod_json.h"

/* For what we keep of one list of pods: their names and labels. */
#define PODS_MEMORY_MAX (8 * MIB)

/* One list of would-be victims. All that it points to is in its arena, or in the request. */
struct pod_list {
    struct arena arena;
    size_t count;
    struct pod *pods;
    struct slice *answer_texts; /* what stands for each pod in the answer */
    struct verdict *verdicts;
};

static void pod_list_free(struct pod_list *list)
{
    arena_free(&list->arena);
}

/* Reads the next pod from `piece`. It may replace the pod's answer text, which is the piece's. */
typedef bool piece_reader(const cJSON *piece, struct pod_list *list, struct error *error);

/* Fills the list from `items`, with a verdict on each pod. */
static enum filter_outcome pod_list_filter(struct pod_list *list, const struct outline *outline,
                                           const cJSON *items, piece_reader *read,
                                           struct budget_store *store, nanos now,
                                           struct error *error)
{
    size_t count = json_count(items);
    if (count > FILTER_PODS_MAX) {
        error_set(error, "more than %d pods", FILTER_PODS_MAX);
        return FILTER_MALFORMED;
    }
    list->pods = arena_array(&list->arena, count, sizeof *list->pods);
    list->answer_texts = arena_array(&list->arena, count, sizeof *list->answer_texts);
    JSON_EACH (item, items) {
        AUTO_ARENA struct arena tree = {0};
        const cJSON *piece =
            outline_open(outline, item, &tree, &list->answer_texts[list->count], error);
        if (piece == NULL || !read(piece, list, error)) {
            error_wrap(error, "%s[%zu]", items->string, list->count);
            return FILTER_MALFORMED;
        }
        if (list->arena.size > PODS_MEMORY_MAX) {
            error_set(error, "the pods' names and labels take more than 8 MiB");
            return FILTER_TOO_LARGE;
        }
        list->count++;
    }
    return budget_store_filter(store, list->pods, list->count, now, &list->arena, &list->verdicts,
                               error);
}

/* Appends the victims' answer texts, with commas between them. */
static void pod_list_write(const struct pod_list *list, struct buf *out)
{
    const char *separator = "";
    for (size_t i = 0; i < list->count; i++) {
        if (list->verdicts[i].protection == PROTECTION_NONE) {
            buf_add_text(out, separator);
            buf_add_slice(out, list->answer_texts[i]);
            separator = ",";
        }
    }
}

/* Go writes an empty list or map as null, so only a member that is not there at all is wrong. */
static bool require_member(const cJSON *object, const char *key, struct error *error)
{
    return (cJSON_IsObject(object) && cJSON_GetObjectItemCaseSensitive(object, key) != NULL) ||
           FAIL(error, "expected an object with %s", key);
}

/*
 * The pods that Volcano's conformance plugin keeps. We keep them too, because from Volcano 1.11 on
 * our answer can replace the other plugins' instead of narrowing it.
 */
static bool is_system_pod(const char *namespace, const char *priority_class)
{
    return text_equal(namespace, "kube-system") ||
           text_equal(priority_class, "system-cluster-critical") ||
           text_equal(priority_class, "system-node-critical");
}

/* A task goes back as the very bytes that came, so none of its fields or numbers can change. */
static bool read_task(const cJSON *task, struct pod_list *list, struct error *error)
{
    const cJSON *object = json_get(task, "Pod");
    struct pod *pod = &list->pods[list->count];
    const cJSON *spec = NULL;
    const char *priority_class = NULL;
    if (!pod_from_object(object, &list->arena, pod, error) ||
        !field_object(object, "spec", &spec, error) ||
        !field_text(spec, "priorityClassName", &priority_class, error)) {
        return FAIL_WRAP(error, "Pod");
    }
    pod->system = is_system_pod(pod->namespace, priority_class);
    return true;
}

enum filter_outcome answer_volcano(struct budget_store *store, struct slice request, nanos now,
                                   struct buf *out, struct error *error)
{
    CLEANUP(outline_free) struct outline outline = {0};
    const cJSON *tasks = NULL;
    /* The two levels: {"evictees": [ */
    if (!outline_parse(&outline, request, 2, error) ||
        !require_member(outline.root, "evictees", error) ||
        !field_list(outline.root, "evictees", &tasks, error)) {
        return FILTER_MALFORMED;
    }
    CLEANUP(pod_list_free) struct pod_list list = {0};
    enum filter_outcome outcome =
        pod_list_filter(&list, &outline, tasks, read_task, store, now, error);
    if (outcome == FILTER_ANSWERED) {
        /* 1 is Permit. With 0, Volcano would take it that we abstain, and evict any of them. */
        buf_reserve(out, request.len + 16);
        buf_add_text(out, "{\"status\":1,\"victims\":[");
        pod_list_write(&list, out);
        buf_add_text(out, "]}");
    }
    return outcome;
}

static bool read_victim(const cJSON *pod, struct pod_list *list, struct error *error)
{
    if (!pod_from_object(pod, &list->arena, &list->pods[list->count], error)) {
        return false;
    }
    struct slice uid = slice_of(json_text(pod, "metadata.uid"));
    if (uid.len == 0 || uid.len > 253) {
        return FAIL(error, "pod %s has no valid uid", list->pods[list->count].name);
    }
    AUTO_BUF struct buf text = {0};
    buf_add_text(&text, "{\"UID\":");
    escape_json(&text, uid);
    buf_add_char(&text, '}');
    list->answer_texts[list->count] =
        (struct slice){arena_copy(&list->arena, buf_slice(&text)), text.len};
    return true;
}

static bool all_may_go(const struct pod_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->verdicts[i].protection != PROTECTION_NONE) {
            return false;
        }
    }
    return true;
}

static void write_node(const cJSON *node, const struct pod_list *list, struct buf *out)
{
    if (out->data[out->len - 1] != '{') {
        buf_add_char(out, ',');
    }
    escape_json(out, slice_of(node->string));
    buf_add_text(out, ":{\"Pods\":[");
    pod_list_write(list, out);
    /* The scheduler prefers nodes with fewer; we have just found that this one has none. */
    buf_add_text(out, "],\"NumPDBViolations\":0}");
}

/* The scheduler picks one node, so each spends the budgets afresh. */
static enum filter_outcome answer_node(struct budget_store *store, const struct outline *outline,
                                       const cJSON *node, nanos now, struct buf *out,
                                       struct error *error)
{
    const cJSON *pods = NULL;
    if (!require_member(node, "Pods", error) || !field_list(node, "Pods", &pods, error)) {
        return FILTER_MALFORMED;
    }
    CLEANUP(pod_list_free) struct pod_list list = {0};
    enum filter_outcome outcome =
        pod_list_filter(&list, outline, pods, read_victim, store, now, error);
    /* All or nothing: the preemptor fits on this node only if every one of these goes. */
    if (outcome == FILTER_ANSWERED && all_may_go(&list)) {
        write_node(node, &list, out);
    }
    return outcome;
}

enum filter_outcome answer_kube_scheduler(struct budget_store *store, struct slice request,
                                          nanos now, struct buf *out, struct error *error)
{
    CLEANUP(outline_free) struct outline outline = {0};
    const cJSON *nodes = NULL;
    /* The four levels: {"NodeNameToVictims": {"node": {"Pods": [ */
    if (!outline_parse(&outline, request, 4, error)) {
        return FILTER_MALFORMED;
    }
    if (json_count(json_get(outline.root, "NodeNameToMetaVictims")) > 0) {
        error_set(error, "the request names its victims by UID alone: set nodeCacheCapable: false");
        return FILTER_MALFORMED;
    }
    if (!require_member(outline.root, "NodeNameToVictims", error) ||
        !field_object(outline.root, "NodeNameToVictims", &nodes, error)) {
        return FILTER_MALFORMED;
    }
    if (!budget_store_is_available(store, now, error)) {
        return FILTER_UNAVAILABLE;
    }
    buf_add_text(out, "{\"NodeNameToMetaVictims\":{");
    JSON_EACH (node, nodes) {
        enum filter_outcome outcome = answer_node(store, &outline, node, now, out, error);
        if (outcome != FILTER_ANSWERED) {
            error_wrap(error, "node %.100s", node->string);
            return outcome;
        }
    }
    buf_add_text(out, "}}");
    return FILTER_ANSWERED;
}
