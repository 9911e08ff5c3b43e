#include "disruption/preemption.h"

#include "base/escape.h"
#include "base/field.h"
#include "base/text.h"
#include "disruption/outline.h"

/* For what we keep of a call's pods: their names and labels. */
#define PODS_MEMORY_MAX (8 * MIB)
/* Small pods share an arena up to this, which spares most of the allocations. */
#define TREES_MAX (16 * KIB)
/* Of a task's UID and its job's name, which the offers keep. */
#define PREEMPTOR_NAME_MAX 320

/* What it would mean for the budgets if kube-scheduler took a node. */
enum node_cost {
    NODE_REFUSED, /* a victim is protected, and the preemptor needs all of them gone */
    NODE_FREE,
    NODE_SPENT, /* on pods that are on offer already */
    NODE_SPENDS,
    NODE_WAITS, /* for offers to settle */
};

/* The would-be victims on one node. */
struct node_victims {
    const char *name;
    size_t count;
    struct pod *pods;
    struct slice *answer_texts; /* what stands for each pod in the answer */
    struct verdict *verdicts;
    bool is_offered;
    /* What a node is chosen by, for kube-scheduler. */
    enum node_cost cost;
    double top_priority, priority_sum;
    nanos top_started; /* the earliest start among the pods of that priority */
};

/* Reads the node's next pod. It may replace the pod's answer text, which is the piece's. */
typedef bool piece_reader(const cJSON *piece, struct arena *arena, struct node_victims *node,
                          struct error *error);

static enum failure_kind read_pods(const struct outline *outline, const cJSON *items,
                                   piece_reader *read, struct arena *arena,
                                   struct node_victims *node, struct error *error)
{
    size_t count = json_count(items);
    if (count > FILTER_PODS_MAX) {
        error_set(error, "more than %d pods", FILTER_PODS_MAX);
        return FAILURE_INVALID;
    }
    node->pods = arena_array(arena, count, sizeof *node->pods);
    node->answer_texts = arena_array(arena, count, sizeof *node->answer_texts);
    AUTO_ARENA struct arena tree = {0};
    JSON_EACH (item, items) {
        if (tree.size > TREES_MAX) {
            arena_free(&tree);
        }
        const cJSON *piece =
            outline_open(outline, item, &tree, &node->answer_texts[node->count], error);
        if (piece == NULL || !read(piece, arena, node, error)) {
            error_wrap(error, "%s[%zu]", items->string, node->count);
            return FAILURE_INVALID;
        }
        if (arena->size > PODS_MEMORY_MAX) {
            error_set(error, "the pods' names and labels take more than 8 MiB");
            return FAILURE_TOO_LARGE;
        }
        node->count++;
    }
    return FAILURE_NONE;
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
static bool read_task(const cJSON *task, struct arena *arena, struct node_victims *node,
                      struct error *error)
{
    const cJSON *object = json_get(task, "Pod");
    struct pod *pod = &node->pods[node->count];
    const cJSON *spec = NULL;
    const char *priority_class = NULL;
    if (!pod_from_object(object, arena, pod, error) ||
        !field_object(object, "spec", &spec, error) ||
        !field_text(spec, "priorityClassName", &priority_class, error)) {
        return FAIL_WRAP(error, "Pod");
    }
    pod->system = is_system_pod(pod->namespace, priority_class);
    return true;
}

static const char *read_name(const cJSON *root, const char *path, struct arena *arena)
{
    struct slice name = slice_of(json_text(root, path));
    return name.len > 0 && name.len <= PREEMPTOR_NAME_MAX ? arena_copy(arena, name) : NULL;
}

static enum failure_kind read_volcano(struct preemption *call, struct slice request,
                                      struct error *error)
{
    CLEANUP(outline_free) struct outline outline = {0};
    const cJSON *tasks = NULL;
    /* The two levels: {"evictees": [ */
    if (!outline_parse(&outline, request, 2, error) ||
        !require_member(outline.root, "evictees", error) ||
        !field_list(outline.root, "evictees", &tasks, error)) {
        return FAILURE_INVALID;
    }
    call->preemptor.task = read_name(outline.root, "evictor.UID", &call->arena);
    call->preemptor.job = read_name(outline.root, "evictor.Job", &call->arena);
    call->nodes = arena_alloc(&call->arena, sizeof *call->nodes);
    call->node_count = 1;
    return read_pods(&outline, tasks, read_task, &call->arena, call->nodes, error);
}

static void add_cost(struct node_victims *node, const cJSON *pod)
{
    double priority = 0;
    nanos started = 0;
    json_number(pod, "spec.priority", &priority);
    const char *start_time = json_text(pod, "status.startTime");
    if (start_time == NULL || !clock_parse(start_time, &started)) {
        started = INT64_MAX;
    }
    if (node->count == 0 || priority > node->top_priority) {
        node->top_priority = priority;
        node->top_started = started;
    } else if (priority == node->top_priority) {
        node->top_started = MIN(node->top_started, started);
    }
    node->priority_sum += priority - INT32_MIN; /* so that each pod adds to it */
}

static bool read_victim(const cJSON *pod, struct arena *arena, struct node_victims *node,
                        struct error *error)
{
    if (!pod_from_object(pod, arena, &node->pods[node->count], error)) {
        return false;
    }
    struct slice uid = slice_of(json_text(pod, "metadata.uid"));
    if (uid.len == 0 || uid.len > POD_UID_MAX) {
        return FAIL(error, "pod %s has no valid uid", node->pods[node->count].name);
    }
    AUTO_BUF struct buf text = {0};
    buf_add_text(&text, "{\"UID\":");
    escape_json(&text, uid);
    buf_add_char(&text, '}');
    node->answer_texts[node->count] = (struct slice){arena_copy(arena, buf_slice(&text)), text.len};
    add_cost(node, pod);
    return true;
}

static enum failure_kind read_kube_scheduler(struct preemption *call, struct slice request,
                                             struct error *error)
{
    CLEANUP(outline_free) struct outline outline = {0};
    const cJSON *nodes = NULL;
    /* The four levels: {"NodeNameToVictims": {"node": {"Pods": [ */
    if (!outline_parse(&outline, request, 4, error)) {
        return FAILURE_INVALID;
    }
    if (json_count(json_get(outline.root, "NodeNameToMetaVictims")) > 0) {
        error_set(error, "the request names its victims by UID alone: set nodeCacheCapable: false");
        return FAILURE_INVALID;
    }
    if (!require_member(outline.root, "NodeNameToVictims", error) ||
        !field_object(outline.root, "NodeNameToVictims", &nodes, error)) {
        return FAILURE_INVALID;
    }
    call->nodes = arena_array(&call->arena, MAX(json_count(nodes), 1), sizeof *call->nodes);
    JSON_EACH (item, nodes) {
        struct node_victims *node = &call->nodes[call->node_count++];
        node->name = arena_text(&call->arena, item->string);
        const cJSON *pods = NULL;
        enum failure_kind failure =
            require_member(item, "Pods", error) && field_list(item, "Pods", &pods, error)
                ? read_pods(&outline, pods, read_victim, &call->arena, node, error)
                : FAILURE_INVALID;
        if (failure != FAILURE_NONE) {
            error_wrap(error, "node %.100s", node->name);
            return failure;
        }
    }
    return FAILURE_NONE;
}

enum failure_kind preemption_read(struct preemption *call, struct slice request,
                                  struct error *error)
{
    call->request_size = request.len;
    return call->protocol == PREEMPTION_VOLCANO ? read_volcano(call, request, error)
                                                : read_kube_scheduler(call, request, error);
}

static enum node_cost cost_of(const struct node_victims *node, bool may_wait)
{
    enum node_cost cost = NODE_FREE;
    for (size_t i = 0; i < node->count; i++) {
        const struct verdict *verdict = &node->verdicts[i];
        if (verdict->may_go_soon && may_wait) {
            cost = NODE_WAITS;
        } else if (verdict->protection != PROTECTION_NONE) {
            return NODE_REFUSED;
        } else if (verdict->charged != NULL && cost < NODE_SPENDS) {
            cost = verdict->is_new_offer ? NODE_SPENDS : NODE_SPENT;
        }
    }
    return cost;
}

/*
 * The order of kube-scheduler's pickOneNodeForPreemption. But first come pods that are going
 * anyway, or a preemptor that asks again before it has seen them go would take a second node.
 */
static bool is_cheaper(const struct node_victims *a, const struct node_victims *b)
{
    if ((a->cost == NODE_SPENT) != (b->cost == NODE_SPENT)) {
        return a->cost == NODE_SPENT;
    }
    if (a->top_priority != b->top_priority) {
        return a->top_priority < b->top_priority;
    }
    if (a->priority_sum != b->priority_sum) {
        return a->priority_sum < b->priority_sum;
    }
    return a->count != b->count ? a->count < b->count : a->top_started > b->top_started;
}

/*
 * kube-scheduler would not tell us which node it took, and a preemptor that we refused over a node
 * that it did not take could wait minutes for its next try. So where a budget is at stake we choose
 * as it would, and offer that node alone.
 */
static void choose_nodes(struct preemption *call)
{
    const struct node_victims *best = NULL;
    for (size_t i = 0; i < call->node_count; i++) {
        struct node_victims *node = &call->nodes[i];
        node->cost = cost_of(node, call->may_wait);
        best = node->cost != NODE_REFUSED && (best == NULL || is_cheaper(node, best)) ? node : best;
    }
    call->must_wait = best != NULL && best->cost == NODE_WAITS;
    for (size_t i = 0; best != NULL && !call->must_wait && i < call->node_count; i++) {
        struct node_victims *node = &call->nodes[i];
        node->is_offered = node == best || (best->cost == NODE_FREE && node->cost == NODE_FREE);
    }
}

static void add_offers(const struct preemption *call, struct offers *offers, enum offer_state state)
{
    for (const struct node_victims *node = call->nodes; node < call->nodes + call->node_count;
         node++) {
        for (size_t i = 0; node->is_offered && i < node->count; i++) {
            if (node->verdicts[i].charged != NULL) {
                offers_add(offers, &call->preemptor, node->verdicts[i].charged, &node->pods[i],
                           state);
            }
        }
    }
}

enum failure_kind preemption_decide(struct preemption *call, struct budget_store *store,
                                    struct offers *offers, nanos now, nanos wall,
                                    struct error *error)
{
    bool is_volcano = call->protocol == PREEMPTION_VOLCANO;
    call->preemptor.wall = wall;
    arena_free(&call->verdicts);
    offers_expire(offers, wall);
    if (is_volcano) {
        offers_withdraw(offers, &call->preemptor, call->nodes->pods, call->nodes->count);
    }
    /* A call with no nodes has one empty one, so that it is refused whenever others are. */
    for (size_t i = 0; i < MAX(call->node_count, 1); i++) {
        struct node_victims *node = &call->nodes[i];
        struct filter_query query = {node->pods, node->count, offers, call->preemptor};
        enum failure_kind failure =
            budget_store_filter(store, &query, now, &call->verdicts, &node->verdicts, error);
        if (failure != FAILURE_NONE) {
            return failure;
        }
        node->is_offered = is_volcano;
    }
    if (!is_volcano) {
        choose_nodes(call);
    }
    add_offers(call, offers, is_volcano ? OFFER_LATEST : OFFER_TAKEN);
    return FAILURE_NONE;
}

/* Appends the victims' answer texts, with commas between them. */
static void write_victims(const struct node_victims *node, struct buf *out)
{
    const char *separator = "";
    for (size_t i = 0; i < node->count; i++) {
        if (node->verdicts[i].protection == PROTECTION_NONE) {
            buf_add_text(out, separator);
            buf_add_slice(out, node->answer_texts[i]);
            separator = ",";
        }
    }
}

void preemption_write(const struct preemption *call, struct budget_store *store, struct buf *out)
{
    for (size_t i = 0; i < call->node_count; i++) {
        budget_store_count(store, call->nodes[i].verdicts, call->nodes[i].count);
    }
    if (call->protocol == PREEMPTION_VOLCANO) {
        /* 1 is Permit. With 0, Volcano would take it that we abstain, and evict any of them. */
        buf_reserve(out, call->request_size + 16);
        buf_add_text(out, "{\"status\":1,\"victims\":[");
        write_victims(call->nodes, out);
        buf_add_text(out, "]}");
        return;
    }
    buf_add_text(out, "{\"NodeNameToMetaVictims\":{");
    const char *separator = "";
    for (size_t i = 0; i < call->node_count; i++) {
        if (call->nodes[i].is_offered) {
            buf_add_text(out, separator);
            escape_json(out, slice_of(call->nodes[i].name));
            buf_add_text(out, ":{\"Pods\":[");
            write_victims(&call->nodes[i], out);
            buf_add_text(out, "],\"NumPDBViolations\":0}");
            separator = ",";
        }
    }
    buf_add_text(out, "}}");
}

void preemption_free(struct preemption *call)
{
    arena_free(&call->arena);
    arena_free(&call->verdicts);
}
