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

/* It borrows the cluster. */
struct room {
    struct projection firm, all;
    struct nodes nodes; /* the cluster's and then any new ones, with the firm promises on them */
    size_t node_capacity;
    struct {
        size_t *items;
        size_t count, capacity;
    } others; /* the positions of the nodes that are new, or that ordinary work cannot use */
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

/*
 * Judges `work`, whose times and firmness do not matter. Nodes are counted only until they hold
 * `work->count`, unless `counts_all`. The result points into `arena` and the cluster.
 */
struct room_fit room_fit(const struct room *room, const struct promise *work, bool counts_all,
                         struct arena *arena);

/* The CPU and memory of the largest ordinary pod that fits. Either is 0 if there is no room. */
struct work_size room_largest(const struct room *room, struct arena *arena);

#endif
