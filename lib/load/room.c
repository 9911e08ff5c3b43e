#include "load/room.h"

#include <math.h>

#include "base/mem.h"

/* Of one cluster. It bounds what a slip in the file's capacity can cost. */
#define NEW_NODES_MAX 5000

static bool has_nodes(const struct room *room)
{
    return room->firm.cluster->nodes != NULL;
}

static void add_node(struct room *room, const struct node *like, bool is_new)
{
    struct nodes *nodes = &room->nodes;
    struct node node = *like;
    node.requested = arena_array(&room->arena, nodes->resource_count, sizeof *node.requested);
    if (!is_new) {
        memcpy(node.requested, like->requested, nodes->resource_count * sizeof *node.requested);
    }
    if (is_new || !node_is_counted(like, "cpu")) {
        struct room_other *other = ARRAY_PUSH(&room->others);
        other->position = nodes->count;
        for (size_t r = 0; r < nodes->resource_count; r++) {
            other->is_counted[r] = node_is_counted(like, nodes->resources[r]);
        }
    }
    nodes->items = mem_grow(nodes->items, nodes->count, &room->node_capacity, sizeof node);
    nodes->items[nodes->count++] = node;
}

static double headroom_of(const struct capacity_cluster *cluster, size_t r)
{
    const struct nodes *nodes = cluster->nodes;
    const struct capacity_resource *stated = capacity_find_resource(cluster, nodes->resources[r]);
    double headroom = stated != NULL ? stated->capacity : 0;
    for (size_t i = 0; i < nodes->count; i++) {
        if (node_is_counted(&nodes->items[i], nodes->resources[r])) {
            headroom -= nodes->items[i].allocatable[r];
        }
    }
    return headroom >= 1 ? headroom : INFINITY;
}

void room_open(struct room *room, const struct capacity_cluster *cluster)
{
    *room = (struct room){.firm.cluster = cluster, .all.cluster = cluster};
    const struct nodes *nodes = cluster->nodes;
    if (nodes == NULL) {
        return;
    }
    room->nodes = (struct nodes){nodes->resources, nodes->resource_count, NULL, 0};
    for (size_t i = 0; i < nodes->count; i++) {
        add_node(room, &nodes->items[i], false);
    }
    room->slots = nodes_find_resource(nodes, NODES_SLOTS);
    for (size_t i = 0; i < cluster->resource_count; i++) {
        room->positions[i] = nodes_find_resource(nodes, cluster->resources[i].name);
    }
    for (size_t r = 0; r < nodes->resource_count; r++) {
        room->headroom[r] = headroom_of(cluster, r);
        room->is_autoscaled = room->is_autoscaled || isfinite(room->headroom[r]);
    }
}

void room_close(struct room *room)
{
    free(room->nodes.items);
    free(room->others.items);
    arena_free(&room->arena);
    *room = (struct room){0};
}

/* The nodes that an autoscaler could still add for a pod. */
struct growth {
    const struct node *shape; /* NULL if there are none */
    double nodes, copies;
};

static double new_nodes_like(const struct room *room, const struct node *shape)
{
    double count = INFINITY;
    for (size_t r = 0; r < room->nodes.resource_count; r++) {
        if (shape->allocatable[r] > 0) {
            count = MIN(count, room->headroom[r] / shape->allocatable[r] + 1e-9);
        }
    }
    size_t added = room->nodes.count - room->firm.cluster->nodes->count;
    return isfinite(count) ? MIN(floor(count), (double)(NEW_NODES_MAX - added)) : 0;
}

static struct growth find_growth(const struct room *room, const struct pod_request *pod)
{
    const struct nodes *shapes = room->firm.cluster->nodes;
    struct growth best = {0};
    for (size_t i = 0; room->is_autoscaled && i < shapes->count; i++) {
        const struct node *shape = &shapes->items[i];
        double nodes = node_admits(shapes, shape, pod) ? new_nodes_like(room, shape) : 0;
        double copies = nodes * node_copies_if_empty(shapes, shape, pod);
        if (nodes > 0 && (best.shape == NULL || copies > best.copies)) {
            best = (struct growth){shape, nodes, copies};
        }
    }
    return best;
}

/* Adds the nodes that `count` such pods need, as far as it can. */
static void grow(struct room *room, const struct pod_request *pod, size_t count)
{
    struct growth growth = find_growth(room, pod);
    if (growth.shape == NULL || growth.copies == 0) {
        return;
    }
    double needed = ceil((double)count * growth.nodes / growth.copies);
    for (size_t i = 0; i < (size_t)MIN(needed, growth.nodes); i++) {
        add_node(room, growth.shape, true);
        for (size_t r = 0; r < room->nodes.resource_count; r++) {
            room->headroom[r] -= growth.shape->allocatable[r];
        }
    }
}

static double spare_on(const struct node *node, size_t r)
{
    return MAX(node->allocatable[r] - node->requested[r], 0);
}

/* Work in unknown parts takes the same share of each node's free room. */
static void spread(struct nodes *nodes, const struct pod_request *whole, size_t count)
{
    for (size_t r = 0; r < nodes->resource_count; r++) {
        double spare = 0;
        for (size_t i = 0; i < nodes->count; i++) {
            spare +=
                node_admits(nodes, &nodes->items[i], whole) ? spare_on(&nodes->items[i], r) : 0;
        }
        double share = spare > 0 ? MIN((double)count * whole->requests[r] / spare, 1) : 0;
        for (struct node *node = nodes->items; node < nodes->items + nodes->count; node++) {
            node->requested[r] += node_admits(nodes, node, whole) ? share * spare_on(node, r) : 0;
        }
    }
}

void room_add(struct room *room, const struct promise *promise)
{
    projection_add(&room->all, promise->size, (double)promise->count);
    if (!promise->is_firm) {
        return;
    }
    projection_add(&room->firm, promise->size, (double)promise->count);
    if (room->nodes.count == 0) {
        return;
    }
    size_t parts = MAX(promise->parts, 1);
    struct pod_request pod = nodes_pod(&room->nodes, promise->size, parts, promise->tolerations);
    size_t left = nodes_pack(&room->nodes, &pod, promise->count * parts);
    if (left > 0 && room->is_autoscaled) {
        grow(room, &pod, left);
        left = nodes_pack(&room->nodes, &pod, left);
    }
    if (left > 0 && promise->parts == 0) {
        spread(&room->nodes, &pod, left);
    }
}

static void count_nodes(const struct room *room, const struct pod_request *pod, double enough,
                        struct room_fit *fit)
{
    const struct nodes *nodes = &room->nodes;
    for (size_t i = 0; i < nodes->count && fit->node_copies < enough; i++) {
        const struct node *node = &nodes->items[i];
        if (node_admits(nodes, node, pod)) {
            fit->node_copies += node_copies(nodes, node, pod);
            fit->slots +=
                room->slots < nodes->resource_count ? spare_on(node, room->slots) : INFINITY;
        }
    }
}

/*
 * The cluster's figures are those of the nodes that ordinary work uses. This adds the others that
 * the pod may use, and takes away what is promised on those that it may not.
 */
static void adjust_to_pod(const struct room *room, const struct pod_request *pod,
                          struct growth growth, size_t r, struct capacity_resource *resource)
{
    const struct nodes *measured = room->firm.cluster->nodes;
    if (r == room->nodes.resource_count) {
        return;
    }
    bool is_stated = isfinite(room->headroom[r]);
    for (size_t other = 0; other < room->others.count; other++) {
        size_t i = room->others.items[other].position;
        const struct node *node = &room->nodes.items[i];
        bool is_new = i >= measured->count;
        if (room->others.items[other].is_counted[r]) {
            resource->capacity += is_new && !is_stated ? node->allocatable[r] : 0;
            continue;
        }
        double requested = is_new ? 0 : measured->items[i].requested[r];
        if (node_admits(measured, node, pod)) {
            resource->capacity += node->allocatable[r];
            resource->used += MIN(requested, node->allocatable[r]);
        } else {
            resource->used -= node->requested[r] - requested;
        }
    }
    if (growth.shape != NULL && !is_stated) {
        resource->capacity += growth.nodes * growth.shape->allocatable[r];
    }
}

struct room_ask room_ask(const struct room *room, const struct promise *work, bool counts_all,
                         struct arena *arena)
{
    const struct capacity_cluster *cluster = room->firm.cluster;
    struct work_amount *items = arena_array(arena, work->size.count, sizeof *items);
    struct room_ask ask = {
        .work = work,
        .size = {items, work->size.count},
        .pod = nodes_pod(&room->nodes, work->size, MAX(work->parts, 1), work->tolerations),
        .counts_all = counts_all,
    };
    for (size_t i = 0; i < work->size.count; i++) {
        items[i] = work->size.items[i];
        const struct capacity_resource *held = capacity_find_resource(cluster, items[i].resource);
        if (held != NULL && capacity_resource_counts(held)) {
            items[i].resource = held->name;
        }
    }
    for (size_t i = 0; i < cluster->resource_count; i++) {
        const char *name = cluster->resources[i].name;
        ask.is_bound[i] = work_size_amount(ask.size, name) > 0 || capacity_is_essential(name);
    }
    return ask;
}

struct room_fit room_fit(const struct room *room, const struct room_ask *ask, struct arena *arena)
{
    const struct promise *work = ask->work;
    const struct capacity_cluster *cluster = room->firm.cluster;
    struct capacity_cluster *seen = arena_alloc(arena, sizeof *seen);
    seen->resources = arena_array(arena, cluster->resource_count, sizeof *seen->resources);
    struct room_fit fit = {.firm.cluster = seen, .all.cluster = seen};

    double parts = (double)MAX(work->parts, 1);
    struct growth growth = find_growth(room, &ask->pod);
    fit.node_copies = has_nodes(room) ? growth.copies : INFINITY;
    fit.slots = has_nodes(room) && growth.shape == NULL ? 0 : INFINITY;
    count_nodes(room, &ask->pod, ask->counts_all ? INFINITY : parts * (double)work->count, &fit);
    fit.node_copies = floor(fit.node_copies / parts);

    /* Pods that no node has room for do not stand in the way of one that a node has room for. */
    bool passes_queue =
        !room->is_autoscaled && (work->parts > 0 || fit.node_copies >= (double)work->count);
    for (size_t i = 0; i < cluster->resource_count; i++) {
        if (ask->is_bound[i]) {
            size_t at = seen->resource_count++;
            struct capacity_resource *resource = &seen->resources[at];
            *resource = cluster->resources[i];
            fit.firm.pending[at] = room->firm.pending[i] - (passes_queue ? resource->queued : 0);
            fit.all.pending[at] = room->all.pending[i];
            adjust_to_pod(room, &ask->pod, growth, room->positions[i], resource);
        }
    }
    fit.totals = projection_fit(&fit.firm, ask->size);
    fit.copies = MIN(fit.totals.copies, work->parts > 0 ? fit.node_copies : floor(fit.slots));
    return fit;
}

/* Of two pods, the larger is the one whose smaller share of the cluster is greater. */
static void consider(const struct room *room, const struct room_fit *fit, const struct node *node,
                     bool is_empty, struct work_amount *largest, double *best)
{
    const struct capacity_cluster *seen = fit->firm.cluster;
    double amounts[CAPACITY_RESOURCES_MAX];
    double share = INFINITY;
    for (size_t i = 0; i < seen->resource_count; i++) {
        amounts[i] = projection_spare(&fit->firm, i);
        size_t r = nodes_find_resource(&room->nodes, seen->resources[i].name);
        if (node != NULL && r < room->nodes.resource_count) {
            amounts[i] = MIN(amounts[i], is_empty ? node->allocatable[r] : spare_on(node, r));
        }
        share = fmin(share, amounts[i] / seen->resources[i].capacity);
    }
    for (size_t i = 0; share > *best && i < seen->resource_count; i++) {
        largest[i].amount = amounts[i];
    }
    *best = MAX(*best, share);
}

struct work_size room_largest(const struct room *room, struct arena *arena)
{
    static const struct promise one_pod = {.count = 1, .parts = 1};
    struct room_ask ask = room_ask(room, &one_pod, false, arena);
    struct room_fit fit = room_fit(room, &ask, arena);
    const struct capacity_cluster *seen = fit.firm.cluster;
    struct work_amount *largest = arena_array(arena, seen->resource_count, sizeof *largest);
    double best = -1;
    if (!has_nodes(room)) {
        consider(room, &fit, NULL, false, largest, &best);
    }
    for (size_t i = 0; i < room->nodes.count; i++) {
        const struct node *node = &room->nodes.items[i];
        bool has_twin = room->is_autoscaled && new_nodes_like(room, node) > 0;
        if (node_admits(&room->nodes, node, &ask.pod) &&
            (has_twin || node_copies(&room->nodes, node, &ask.pod) > 0)) {
            consider(room, &fit, node, has_twin, largest, &best);
        }
    }
    struct work_size size = {largest, 0};
    for (size_t i = 0; i < seen->resource_count; i++) {
        if (capacity_resource_counts(&seen->resources[i]) || has_nodes(room)) {
            largest[size.count++] =
                (struct work_amount){seen->resources[i].name, largest[i].amount};
        }
    }
    return size;
}
