#include "figures/node_facts.h"

#include <math.h>

#include "base/mem.h"
#include "base/text.h"

/* Far above any real queue, and any real shape's series. They bound the work of one poll. */
#define SHAPE_PODS_MAX 1e7
#define SHAPE_SERIES_MAX 64

enum {
    CPU,
    MEMORY,
    SLOTS
};

static void list_resources(struct nodes *nodes, struct fact_series allocatable,
                           const struct capacity_cluster *named, struct arena *arena)
{
    const char **names = arena_array(arena, NODES_RESOURCES_MAX, sizeof *names);
    names[CPU] = "cpu";
    names[MEMORY] = "memory";
    names[SLOTS] = NODES_SLOTS;
    nodes->resources = names;
    nodes->resource_count = SLOTS + 1;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < allocatable.count; i++) {
            const char *name = allocatable.items[i].name;
            struct error bad_name;
            if (name != NULL && nodes->resource_count < NODES_RESOURCES_MAX &&
                nodes_position(nodes, name) == nodes->resource_count &&
                capacity_check_resource_name(name, &bad_name) &&
                (pass > 0 || capacity_find_resource(named, name) != NULL)) {
                names[nodes->resource_count++] = arena_text(arena, name);
            }
        }
    }
}

/* Where a cluster has the fact of readiness, a node that lacks its series is not ready. */
static void list_nodes(struct nodes *nodes, const struct fact_series *facts, struct arena *arena)
{
    struct fact_series allocatable = facts[FACT_ALLOCATABLE];
    AUTO_FREE struct node *found = mem_array(allocatable.count, sizeof *found);
    for (size_t i = 0; i < allocatable.count; i++) {
        const char *name = allocatable.items[i].node;
        if (name != NULL &&
            (nodes->count == 0 || !text_equal(name, found[nodes->count - 1].name))) {
            found[nodes->count++] = (struct node){
                .name = arena_text(arena, name),
                .is_ready = facts[FACT_READY].count == 0,
                .allocatable = arena_array(arena, nodes->resource_count, sizeof(double)),
                .requested = arena_array(arena, nodes->resource_count, sizeof(double))};
        }
    }
    nodes->items = arena_array(arena, nodes->count, sizeof *found);
    memcpy(nodes->items, found, nodes->count * sizeof *found);
}

/* A node begins with its name. NULL for a host that is not one of the nodes. */
static struct node *node_of(const struct nodes *nodes, const struct query_series *series)
{
    return series->node != NULL ? bsearch(&series->node, nodes->items, nodes->count,
                                          sizeof *nodes->items, text_compare_pointers)
                                : NULL;
}

static void apply(const struct nodes *nodes, enum fact fact, const struct query_series *series)
{
    struct node *node = node_of(nodes, series);
    size_t r = fact == FACT_PODS ? SLOTS : nodes_position(nodes, series->name);
    if (node == NULL) {
        return;
    }
    if (fact == FACT_READY) {
        node->is_ready = series->value > 0;
    } else if (fact == FACT_CORDONED) {
        node->is_cordoned = series->value != 0;
    } else if (r < nodes->resource_count && fact == FACT_ALLOCATABLE) {
        node->allocatable[r] = fmax(node->allocatable[r], series->value);
    } else if (r < nodes->resource_count) {
        /* Requests that cannot be read must not leave the node looking empty. */
        node->requested[r] =
            fmax(node->requested[r], isnan(series->value) ? node->allocatable[r] : series->value);
    }
}

/* A node's taints are next to each other. One whose value is 0 is PreferNoSchedule. */
static void add_taints(const struct nodes *nodes, struct fact_series taints, struct arena *arena)
{
    const char **keys = arena_array(arena, taints.count, sizeof *keys);
    for (size_t i = 0; i < taints.count; i++) {
        struct node *node = node_of(nodes, &taints.items[i]);
        if (node != NULL && taints.items[i].value == 0) {
            node->is_last_resort = true;
        } else if (node != NULL && taints.items[i].name != NULL) {
            node->taints.items = node->taints.count == 0 ? keys : node->taints.items;
            node->taints.count++;
            *keys++ = arena_text(arena, taints.items[i].name);
        }
    }
}

struct queue {
    struct waiting_pods *items;
    size_t count, capacity;
};

static size_t pods_of(const struct query_series *series)
{
    return (size_t)fmin(fmax(series->value, 0), SHAPE_PODS_MAX);
}

/*
 * Each series of a shape is usually about all of its pods. But a shape is blind to the names of
 * resources, so pods that ask for one of two devices can share it. Dealing the series out to the
 * pods in turn, like cards, parts them again. A pod that wants what no node has is left out.
 */
static void add_shape(struct queue *queue, const struct nodes *nodes, struct fact_series shape)
{
    size_t pods = 0;
    for (size_t i = 0, of_resource = 0; i < shape.count; i++) {
        bool is_same = i > 0 && text_equal(shape.items[i].name, shape.items[i - 1].name);
        of_resource = (is_same ? of_resource : 0) + pods_of(&shape.items[i]);
        pods = MAX(pods, of_resource);
    }
    for (size_t first = 0; first < pods;) {
        struct waiting_pods alike = {.count = pods - first};
        bool may_fit = true;
        for (size_t i = 0, dealt = 0; i < shape.count; dealt += pods_of(&shape.items[i++])) {
            const struct query_series *series = &shape.items[i];
            size_t turn = (first + pods - dealt % pods) % pods;
            bool asks = turn < pods_of(series);
            alike.count = MIN(alike.count, (asks ? pods_of(series) : pods) - turn);
            size_t r = nodes_position(nodes, series->name);
            if (asks && r < nodes->resource_count) {
                alike.pod.requests[r] = fmax(series->amount, 0);
            } else if (asks) {
                may_fit = false;
            }
        }
        if (may_fit) {
            *ARRAY_PUSH(queue) = alike;
        }
        first += alike.count;
    }
}

/* The series with no node come first, and those of one shape are next to each other. */
static void settle(struct node_facts *result, struct fact_series requested)
{
    struct nodes *nodes = result->nodes;
    struct queue waiting = {0};
    for (size_t i = 0; i < requested.count && requested.items[i].node == NULL;) {
        struct fact_series shape = {.items = &requested.items[i]};
        for (; i < requested.count && shape.count < SHAPE_SERIES_MAX &&
               requested.items[i].node == NULL &&
               text_equal(requested.items[i].shape, shape.items->shape);
             i++) {
            shape.count++;
        }
        if (shape.items->shape != NULL) {
            add_shape(&waiting, nodes, shape);
        }
    }
    nodes_settle(nodes, waiting.items, waiting.count, result->totals);
    free(waiting.items);
}

/* Over the nodes that count, by their size. */
static double real_use(const struct nodes *nodes, struct fact_series shares, size_t r)
{
    double size = 0;
    double used = 0;
    for (size_t i = 0; i < shares.count; i++) {
        const struct query_series *series = &shares.items[i];
        const struct node *node = node_of(nodes, series);
        if (series->node == NULL) {
            return series->value;
        }
        if (node != NULL && node_is_counted(node, nodes->resources[r]) && !isnan(series->value)) {
            size += node->allocatable[r];
            used += node->allocatable[r] * series->value;
        }
    }
    return size > 0 ? used / size : NAN;
}

struct node_facts node_facts_read(const struct fact_series facts[FACT_COUNT],
                                  const struct capacity_cluster *named, struct arena *arena)
{
    static const enum fact by_node[] = {FACT_ALLOCATABLE, FACT_REQUESTED, FACT_PODS, FACT_CORDONED,
                                        FACT_READY};
    struct nodes *nodes = arena_alloc(arena, sizeof *nodes);
    list_resources(nodes, facts[FACT_ALLOCATABLE], named, arena);
    list_nodes(nodes, facts, arena);
    for (size_t i = 0; i < ARRAY_LEN(by_node); i++) {
        for (size_t j = 0; j < facts[by_node[i]].count; j++) {
            apply(nodes, by_node[i], &facts[by_node[i]].items[j]);
        }
    }
    add_taints(nodes, facts[FACT_TAINTS], arena);

    struct fact_series requested = facts[FACT_REQUESTED];
    const struct query_series *last =
        requested.count > 0 ? &requested.items[requested.count - 1] : NULL;
    struct node_facts result = {.nodes = nodes,
                                .has_requests_by_node =
                                    last != NULL && (last->node != NULL || last->shape != NULL)};
    settle(&result, requested);
    /* Requests that are not known by node are known only as sums, or not at all. */
    for (size_t r = 0; !result.has_requests_by_node && r < nodes->resource_count; r++) {
        result.totals[r].requested = fact_amount(requested, nodes->resources[r]);
    }
    result.real_use[CPU] = real_use(nodes, facts[FACT_CPU_USE], CPU);
    result.real_use[MEMORY] = real_use(nodes, facts[FACT_MEMORY_USE], MEMORY);
    return result;
}
