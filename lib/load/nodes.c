#include "load/nodes.h"

#include <math.h>

#include "load/capacity.h"

#define CORDON_TAINT "node.kubernetes.io/unschedulable"
/* Under a millicore or a byte, and over the error in a sum of them. */
#define ROUNDING 1e-4
/* Stands for any number, when a pod asks for nothing that the nodes count. */
#define COPIES_MAX 1e9

size_t nodes_position(const struct nodes *nodes, const char *name)
{
    size_t r = name != NULL ? 0 : nodes->resource_count;
    while (r < nodes->resource_count && !work_same_resource(nodes->resources[r], name)) {
        r++;
    }
    return r;
}

size_t nodes_find_resource(const struct nodes *nodes, const char *name)
{
    size_t r = nodes_position(nodes, name);
    for (size_t i = 0; r < nodes->resource_count && i < nodes->count; i++) {
        if (nodes->items[i].allocatable[r] > 0) {
            return r;
        }
    }
    return nodes->resource_count;
}

/* A device's name has a domain, so a taint called "cpu" is not one. */
static bool is_taint_of(const char *key, const char *resource)
{
    return work_same_resource(key, resource) && strchr(key, '/') != NULL;
}

static bool tolerates(const struct nodes *nodes, const struct pod_request *pod, const char *key)
{
    for (size_t r = 0; r < nodes->resource_count; r++) {
        if (pod->requests[r] > 0 && is_taint_of(key, nodes->resources[r])) {
            return true;
        }
    }
    return name_list_has(pod->tolerations, key);
}

bool node_is_tolerated(const struct nodes *nodes, const struct node *node,
                       const struct pod_request *pod)
{
    for (size_t i = 0; i < node->taints.count; i++) {
        if (!tolerates(nodes, pod, node->taints.items[i])) {
            return false;
        }
    }
    return !node->is_cordoned || tolerates(nodes, pod, CORDON_TAINT);
}

bool node_is_counted(const struct node *node, const char *resource)
{
    for (size_t i = 0; i < node->taints.count; i++) {
        if (!is_taint_of(node->taints.items[i], resource)) {
            return false;
        }
    }
    return node->is_ready && !node->is_cordoned;
}

const char *node_why_left_out(const struct node *node, struct arena *arena)
{
    if (!node->is_ready) {
        return "not ready";
    }
    if (node->is_cordoned) {
        return "cordoned";
    }
    return node->taints.count > 0 ? arena_format(arena, "tainted %s", node->taints.items[0]) : NULL;
}

static void take_slot(const struct nodes *nodes, struct pod_request *pod)
{
    size_t slots = nodes_find_resource(nodes, NODES_SLOTS);
    if (slots < nodes->resource_count) {
        pod->requests[slots] = MAX(pod->requests[slots], 1);
    }
}

struct pod_request nodes_pod(const struct nodes *nodes, struct work_size size, size_t parts,
                             struct name_list tolerations)
{
    struct pod_request pod = {.tolerations = tolerations,
                              .tolerates_nothing = tolerations.count == 0};
    for (size_t i = 0; i < size.count; i++) {
        size_t r = nodes_find_resource(nodes, size.items[i].resource);
        if (r < nodes->resource_count) {
            pod.requests[r] = size.items[i].amount / (double)parts;
            pod.tolerates_nothing &= capacity_is_essential(size.items[i].resource);
        }
    }
    take_slot(nodes, &pod);
    return pod;
}

static double copies_beside(const struct nodes *nodes, const struct node *node,
                            const double *requested, const struct pod_request *pod)
{
    double copies = COPIES_MAX;
    for (size_t r = 0; r < nodes->resource_count; r++) {
        if (pod->requests[r] > 0) {
            double spare = node->allocatable[r] - requested[r] + ROUNDING;
            if (spare < pod->requests[r]) {
                return 0;
            }
            copies = MIN(copies, spare / pod->requests[r]);
        }
    }
    return (double)(long)copies;
}

double node_copies(const struct nodes *nodes, const struct node *node,
                   const struct pod_request *pod)
{
    return copies_beside(nodes, node, node->requested, pod);
}

double node_copies_if_empty(const struct nodes *nodes, const struct node *node,
                            const struct pod_request *pod)
{
    static const double nothing[NODES_RESOURCES_MAX];
    return copies_beside(nodes, node, nothing, pod);
}

static double share_with(const struct nodes *nodes, const struct node *node,
                         const struct pod_request *pod, size_t r)
{
    bool has_any = r < nodes->resource_count && node->allocatable[r] > 0;
    return has_any ? (node->requested[r] + pod->requests[r]) / node->allocatable[r] : 0;
}

/*
 * kube-scheduler's default scores for resources are the mean free share of CPU and memory, and one
 * less half the gap between the two shares. Their sum is highest where the greater share is lowest.
 * Its score for taints outweighs both.
 */
static struct node *choose_node(struct nodes *nodes, const struct pod_request *pod, size_t cpu,
                                size_t memory)
{
    struct node *best = NULL;
    double least = INFINITY;
    for (struct node *node = nodes->items; node < nodes->items + nodes->count; node++) {
        double share = MAX(share_with(nodes, node, pod, cpu), share_with(nodes, node, pod, memory));
        share += node->is_last_resort ? 1 : 0;
        if (share < least && node_copies(nodes, node, pod) > 0 && node_admits(nodes, node, pod)) {
            best = node;
            least = share;
        }
    }
    return best;
}

size_t nodes_pack(struct nodes *nodes, const struct pod_request *pod, size_t count)
{
    size_t cpu = nodes_find_resource(nodes, "cpu");
    size_t memory = nodes_find_resource(nodes, "memory");
    struct node *node = NULL;
    while (count > 0 && (node = choose_node(nodes, pod, cpu, memory)) != NULL) {
        /* Many pods go several at a time, so that the cost follows the nodes and not the pods. */
        size_t step =
            MIN(1 + count / (2 * nodes->count + 1), (size_t)node_copies(nodes, node, pod));
        for (size_t r = 0; r < nodes->resource_count; r++) {
            node->requested[r] += (double)step * pod->requests[r];
        }
        count -= step;
    }
    return count;
}

/* The pods have no room now. They count against the first node that could ever hold one. */
static void queue(const struct nodes *nodes, const struct pod_request *pod, size_t count,
                  struct nodes_total *totals)
{
    for (const struct node *node = nodes->items; node < nodes->items + nodes->count; node++) {
        if (node_copies_if_empty(nodes, node, pod) > 0 && node_admits(nodes, node, pod)) {
            for (size_t r = 0; r < nodes->resource_count; r++) {
                double amount = node_is_counted(node, nodes->resources[r])
                                    ? (double)count * pod->requests[r]
                                    : 0;
                totals[r].requested += amount;
                totals[r].queued += amount;
            }
            return;
        }
    }
}

void nodes_settle(struct nodes *nodes, const struct waiting_pods *waiting, size_t waiting_count,
                  struct nodes_total totals[NODES_RESOURCES_MAX])
{
    memset(totals, 0, NODES_RESOURCES_MAX * sizeof *totals);
    for (size_t i = 0; i < waiting_count; i++) {
        struct pod_request pod = waiting[i].pod;
        take_slot(nodes, &pod);
        size_t left = nodes_pack(nodes, &pod, waiting[i].count);
        if (left > 0) {
            queue(nodes, &pod, left, totals);
        }
    }
    for (size_t i = 0; i < nodes->count; i++) {
        const struct node *node = &nodes->items[i];
        for (size_t r = 0; r < nodes->resource_count; r++) {
            if (node_is_counted(node, nodes->resources[r])) {
                totals[r].capacity += node->allocatable[r];
                totals[r].requested += node->requested[r];
                totals[r].queued += MAX(node->requested[r] - node->allocatable[r], 0);
            }
        }
    }
}

static double *copy_amounts(const double *amounts, size_t count, struct arena *arena)
{
    return memcpy(arena_array(arena, count, sizeof *amounts), amounts, count * sizeof *amounts);
}

struct nodes *nodes_copy(const struct nodes *nodes, struct arena *arena)
{
    if (nodes == NULL) {
        return NULL;
    }
    size_t width = nodes->resource_count;
    struct nodes *copy = arena_alloc(arena, sizeof *copy);
    *copy = *nodes;
    copy->resources = name_list_copy((struct name_list){nodes->resources, width}, arena).items;
    copy->items = arena_array(arena, nodes->count, sizeof *copy->items);
    for (size_t i = 0; i < nodes->count; i++) {
        struct node node = nodes->items[i];
        node.name = arena_text(arena, node.name);
        node.taints = name_list_copy(node.taints, arena);
        node.allocatable = copy_amounts(node.allocatable, width, arena);
        node.requested = copy_amounts(node.requested, width, arena);
        copy->items[i] = node;
    }
    return copy;
}
