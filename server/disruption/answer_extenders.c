#include "disruption/answers.h"

#include "base/escape.h"
#include "disruption/field.h"
#include "disruption/outline.h"
#include "disruption/pod_json.h"

/* For what we keep of one list of pods: their names and labels. */
#define PODS_MEMORY_MAX (8 * MIB)

/* One list of would-be victims. All that it points to is in its arena, or in the request. */
struct lineup {
    struct arena arena;
    size_t count;
    struct pod *pods;
    struct slice *echoes; /* what stands for each pod in the answer */
    struct verdict *verdicts;
};

static void lineup_free(struct lineup *lineup)
{
    arena_free(&lineup->arena);
}

/* Reads the lineup's next pod from `piece`. Its echo is at first the piece's whole text. */
typedef bool piece_reader(const cJSON *piece, struct lineup *lineup, struct error *error);

static enum guard_outcome lineup_read(struct lineup *lineup, const struct outline *outline,
                                      const cJSON *list, piece_reader *read, struct error *error)
{
    size_t count = json_count(list);
    if (count > FILTER_PODS_MAX) {
        error_set(error, "more than %d pods", FILTER_PODS_MAX);
        return GUARD_MALFORMED;
    }
    lineup->pods = arena_array(&lineup->arena, count, sizeof *lineup->pods);
    lineup->echoes = arena_array(&lineup->arena, count, sizeof *lineup->echoes);
    JSON_EACH (item, list) {
        AUTO_ARENA struct arena tree = {0};
        const cJSON *piece =
            outline_open(outline, item, &tree, &lineup->echoes[lineup->count], error);
        if (piece == NULL || !read(piece, lineup, error)) {
            error_wrap(error, "%s[%zu]", list->string, lineup->count);
            return GUARD_MALFORMED;
        }
        if (lineup->arena.size > PODS_MEMORY_MAX) {
            error_set(error, "the pods' names and labels take more than 8 MiB");
            return GUARD_TOO_LARGE;
        }
        lineup->count++;
    }
    return GUARD_ANSWERED;
}

static enum guard_outcome lineup_judge(struct lineup *lineup, struct guard *guard, nanos now,
                                       struct error *error)
{
    return guard_judge(guard, lineup->pods, lineup->count, now, &lineup->arena, &lineup->verdicts,
                       error);
}

/* Appends the echoes of the victims, with commas between them. */
static void lineup_write(const struct lineup *lineup, struct buf *out)
{
    const char *separator = "";
    for (size_t i = 0; i < lineup->count; i++) {
        if (lineup->verdicts[i].protection == PROTECTION_NONE) {
            buf_add_text(out, separator);
            buf_add_slice(out, lineup->echoes[i]);
            separator = ",";
        }
    }
}

/* Go writes an empty list or map as null, so only a member that is not there at all is wrong. */
static bool get_required(const cJSON *object, const char *key, enum field_type type,
                         const cJSON **value, struct error *error)
{
    if (!cJSON_IsObject(object) || cJSON_GetObjectItemCaseSensitive(object, key) == NULL) {
        return FAIL(error, "expected an object with %s", key);
    }
    return field_get(object, key, type, value, error);
}

/* A task goes back as the very bytes that came, so none of its fields or numbers can change. */
static bool read_task(const cJSON *task, struct lineup *lineup, struct error *error)
{
    return pod_from_object(json_get(task, "Pod"), &lineup->arena, &lineup->pods[lineup->count],
                           error) ||
           FAIL_WRAP(error, "Pod");
}

enum guard_outcome answer_volcano(struct guard *guard, struct slice request, nanos now,
                                  struct buf *out, struct error *error)
{
    CLEANUP(outline_free) struct outline outline = {0};
    const cJSON *tasks = NULL;
    /* The two levels: {"evictees": [ */
    if (!outline_parse(&outline, request, 2, error) ||
        !get_required(outline.root, "evictees", FIELD_ARRAY, &tasks, error)) {
        return GUARD_MALFORMED;
    }
    CLEANUP(lineup_free) struct lineup lineup = {0};
    enum guard_outcome outcome = lineup_read(&lineup, &outline, tasks, read_task, error);
    if (outcome == GUARD_ANSWERED) {
        outcome = lineup_judge(&lineup, guard, now, error);
    }
    if (outcome == GUARD_ANSWERED) {
        /* 1 is Permit. With 0, Volcano would take it that we abstain, and evict any of them. */
        buf_reserve(out, request.len + 16);
        buf_add_text(out, "{\"status\":1,\"victims\":[");
        lineup_write(&lineup, out);
        buf_add_text(out, "]}");
    }
    return outcome;
}

static bool read_victim(const cJSON *pod, struct lineup *lineup, struct error *error)
{
    if (!pod_from_object(pod, &lineup->arena, &lineup->pods[lineup->count], error)) {
        return false;
    }
    struct slice uid = slice_of(json_text(pod, "metadata.uid"));
    if (uid.len == 0 || uid.len > 253) {
        return FAIL(error, "pod %s has no valid uid", lineup->pods[lineup->count].name);
    }
    AUTO_BUF struct buf echo = {0};
    buf_add_text(&echo, "{\"UID\":");
    escape_json(&echo, uid);
    buf_add_char(&echo, '}');
    lineup->echoes[lineup->count] =
        (struct slice){arena_copy(&lineup->arena, buf_slice(&echo)), echo.len};
    return true;
}

static bool all_may_go(const struct lineup *lineup)
{
    for (size_t i = 0; i < lineup->count; i++) {
        if (lineup->verdicts[i].protection != PROTECTION_NONE) {
            return false;
        }
    }
    return true;
}

static void write_node(const cJSON *node, const struct lineup *lineup, struct buf *out)
{
    if (out->data[out->len - 1] != '{') {
        buf_add_char(out, ',');
    }
    escape_json(out, slice_of(node->string));
    buf_add_text(out, ":{\"Pods\":[");
    lineup_write(lineup, out);
    /* The scheduler prefers nodes with fewer; we have just found that this one has none. */
    buf_add_text(out, "],\"NumPDBViolations\":0}");
}

/* The scheduler picks one node, so each spends the budgets afresh. */
static enum guard_outcome answer_node(struct guard *guard, const struct outline *outline,
                                      const cJSON *node, nanos now, struct buf *out,
                                      struct error *error)
{
    const cJSON *pods = NULL;
    if (!get_required(node, "Pods", FIELD_ARRAY, &pods, error)) {
        return GUARD_MALFORMED;
    }
    CLEANUP(lineup_free) struct lineup lineup = {0};
    enum guard_outcome outcome = lineup_read(&lineup, outline, pods, read_victim, error);
    if (outcome == GUARD_ANSWERED) {
        outcome = lineup_judge(&lineup, guard, now, error);
    }
    /* All or nothing: the preemptor fits on this node only if every one of these goes. */
    if (outcome == GUARD_ANSWERED && all_may_go(&lineup)) {
        write_node(node, &lineup, out);
    }
    return outcome;
}

enum guard_outcome answer_kube_scheduler(struct guard *guard, struct slice request, nanos now,
                                         struct buf *out, struct error *error)
{
    CLEANUP(outline_free) struct outline outline = {0};
    const cJSON *nodes = NULL;
    /* The four levels: {"NodeNameToVictims": {"node": {"Pods": [ */
    if (!outline_parse(&outline, request, 4, error)) {
        return GUARD_MALFORMED;
    }
    if (json_count(json_get(outline.root, "NodeNameToMetaVictims")) > 0) {
        error_set(error, "the request names its victims by UID alone: set nodeCacheCapable: false");
        return GUARD_MALFORMED;
    }
    if (!get_required(outline.root, "NodeNameToVictims", FIELD_OBJECT, &nodes, error)) {
        return GUARD_MALFORMED;
    }
    if (!guard_is_available(guard, now, error)) {
        return GUARD_UNAVAILABLE;
    }
    buf_add_text(out, "{\"NodeNameToMetaVictims\":{");
    JSON_EACH (node, nodes) {
        enum guard_outcome outcome = answer_node(guard, &outline, node, now, out, error);
        if (outcome != GUARD_ANSWERED) {
            error_wrap(error, "node %.100s", node->string);
            return outcome;
        }
    }
    buf_add_text(out, "}}");
    return GUARD_ANSWERED;
}
