/*
 * The one rule for room: how much more work a cluster can take, given its figures and the load that
 * is promised there. Pure.
 *
 * Work must stay within the limits on CPU, memory and what it asks for, over the nodes that it can
 * use. Where nodes are known, each of its parts also needs a node with room. A capacity above the
 * nodes' total is room for an autoscaler to add nodes, in the shapes that the cluster has.
 */
#ifndef LOAD_ROOM_H
#define LOAD_ROOM_H

#include "load/nodes.h"
#include "load/projection.h"

/* Load on one cluster that its figures may not show. Times are by clock_wall(). */
struct promise {
    uint64_t serial; /* new whenever another field changes */
    const char *id;  /* of its placement; NULL for what Poolboy has promised */
    struct work_size size;
    size_t count; /* how many of `size` */
    size_t parts; /* of each; 0 if it may be split in any way */
    struct name_list tolerations;
    bool is_firm;     /* if not, it adds to the load but refuses nothing */
    nanos start, end; /* 0 for none */
};

/* A node that is new, or that ordinary work cannot use. */
struct room_other {
    size_t position;
    bool is_counted[NODES_RESOURCES_MAX];
};

/* It borrows the cluster. */
struct room {
    struct projection firm, all;
    struct nodes nodes; /* the cluster's and then any new ones, with the firm promises on them */
    size_t node_capacity;
    struct {
        struct room_other *items;
        size_t count, capacity;
    } others;
    /* The positions in `nodes` of each of the cluster's resources, and of the pod slots. */
    size_t positions[CAPACITY_RESOURCES_MAX], slots;
    double headroom[NODES_RESOURCES_MAX]; /* for new nodes; INFINITY where none is stated */
    bool is_autoscaled;
    struct arena arena;
};

void room_open(struct room *room, const struct capacity_cluster *cluster);
/* Whatever its times. The order matters, as it does to a scheduler. */
void room_add(struct room *room, const struct promise *promise);
void room_close(struct room *room);

struct room_fit {
    /* The cluster as this work sees it: only the resources that bind it, on its nodes. */
    struct projection firm, all;
    struct projection_fit totals; /* against `firm` */
    double copies;                /* how many of the work fit */
    double node_copies;           /* how many the nodes hold; INFINITY if they are not known */
    double slots;                 /* free for its pods; INFINITY if they are not known */
};

/* Work, with its names looked up once for all the rooms of one cluster. */
struct room_ask {
    const struct promise *work; /* whose times and firmness do not matter */
    struct work_size size;      /* the work's, named by the cluster's own texts where it can be */
    struct pod_request pod;
    bool is_bound[CAPACITY_RESOURCES_MAX]; /* by the limit of each of the cluster's resources */
    bool counts_all;                       /* if not, nodes count only until they hold the work */
};

/* Both results point into `arena` and the cluster. */
struct room_ask room_ask(const struct room *room, const struct promise *work, bool counts_all,
                         struct arena *arena);
struct room_fit room_fit(const struct room *room, const struct room_ask *ask, struct arena *arena);

/* The CPU and memory of the largest ordinary pod that fits. Either is 0 if there is no room. */
struct work_size room_largest(const struct room *room, struct arena *arena);

#endif
