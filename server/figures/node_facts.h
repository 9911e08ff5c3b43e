/* Turns the series that a preset fetched for one cluster into its nodes and their totals. Pure. */
#ifndef FIGURES_NODE_FACTS_H
#define FIGURES_NODE_FACTS_H

#include "figures/poll.h"
#include "load/nodes.h"

struct node_facts {
    struct nodes *nodes;       /* with the waiting pods packed on */
    bool has_requests_by_node; /* without which nobody knows a node's room */
    /* By position in the nodes' resources. Requests that no series gives are NAN. */
    struct nodes_total totals[NODES_RESOURCES_MAX];
    double real_use[NODES_RESOURCES_MAX]; /* a share of the capacity; 0 or NAN if not known */
};

/*
 * `facts` must have FACT_ALLOCATABLE. If the nodes have too many resources, those of `named` are
 * kept first. The result lives wholly in `arena`.
 */
struct node_facts node_facts_read(const struct fact_series facts[FACT_COUNT],
                                  const struct capacity_cluster *named, struct arena *arena);

#endif
