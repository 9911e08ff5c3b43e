/*
 * A cluster's nodes, and where kube-scheduler would put pods on them. Pure.
 *
 * Ordinary work tolerates no taint, except that asking for a device tolerates the taint of its
 * name. Every vector of amounts here goes by position in `nodes.resources`.
 */
#ifndef LOAD_NODES_H
#define LOAD_NODES_H

#include "load/work_size.h"

#define NODES_RESOURCES_MAX 16
/* The resource that counts a node's pod slots. Each pod takes one, without asking. */
#define NODES_SLOTS "pods"

struct node {
    const char *name;
    bool is_ready, is_cordoned;
    bool is_last_resort;     /* it has a taint whose effect is PreferNoSchedule */
    struct name_list taints; /* the keys of those whose effect is NoSchedule or NoExecute */
    double *allocatable;     /* 0 for a resource that it lacks */
    double *requested;       /* by its unfinished pods */
};

struct nodes {
    const char *const *resources; /* "cpu" and "memory" are among them */
    size_t resource_count;
    struct node *items;
    size_t count;
};

struct pod_request {
    double requests[NODES_RESOURCES_MAX];
    struct name_list tolerations; /* keys */
    bool tolerates_nothing;       /* a shortcut, which may be left false */
};

struct waiting_pods {
    struct pod_request pod;
    size_t count;
};

/* Of one resource, on the nodes that ordinary work which asks for it can use. */
struct nodes_total {
    double capacity;
    double requested; /* with the waiting pods that such a node could hold, now or once empty */
    double queued;    /* the part of `requested` for which no node has room now */
};

/*
 * Packs the pods that wait for a node into the nodes' `requested`, and adds up each resource in
 * `totals`. A pod that no node could ever hold adds nothing. Call it once for each set of facts.
 */
void nodes_settle(struct nodes *nodes, const struct waiting_pods *waiting, size_t waiting_count,
                  struct nodes_total totals[NODES_RESOURCES_MAX]);

/* A copy that lives wholly in `arena`; NULL for NULL. */
struct nodes *nodes_copy(const struct nodes *nodes, struct arena *arena);

/* The resource's position, or `resource_count` if it is not listed or is NULL. */
size_t nodes_position(const struct nodes *nodes, const char *name);
/* The same, but also `resource_count` if no node has any. */
size_t nodes_find_resource(const struct nodes *nodes, const char *name);
/* Why ordinary work cannot use the node, such as "cordoned"; or NULL. It may live in `arena`. */
const char *node_why_left_out(const struct node *node, struct arena *arena);
/* Whether the node is in the total of that resource. */
bool node_is_counted(const struct node *node, const char *resource);

/* One of `parts` equal parts of the work, with its slot. Resources that no node has are left out.
 */
struct pod_request nodes_pod(const struct nodes *nodes, struct work_size size, size_t parts,
                             struct name_list tolerations);
/* Whether the pod tolerates each of the node's taints, and its cordon. */
bool node_is_tolerated(const struct nodes *nodes, const struct node *node,
                       const struct pod_request *pod);

/* Whether the node's state and taints let the pod on, whatever its room. */
static inline bool node_admits(const struct nodes *nodes, const struct node *node,
                               const struct pod_request *pod)
{
    bool is_open = node->taints.count == 0 && !node->is_cordoned;
    return node->is_ready &&
           (is_open || (!pod->tolerates_nothing && node_is_tolerated(nodes, node, pod)));
}

/* How many such pods the node has room for: now, and if it were empty. Whole numbers. */
double node_copies(const struct nodes *nodes, const struct node *node,
                   const struct pod_request *pod);
double node_copies_if_empty(const struct nodes *nodes, const struct node *node,
                            const struct pod_request *pod);
/* Adds `count` such pods to the nodes' `requested`. Returns how many found no room. */
size_t nodes_pack(struct nodes *nodes, const struct pod_request *pod, size_t count);

#endif
