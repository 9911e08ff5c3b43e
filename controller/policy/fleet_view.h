/* The clusters as the proxy last described them, in ListClusters or WatchClusters. Pure. */
#ifndef POLICY_FLEET_VIEW_H
#define POLICY_FLEET_VIEW_H

#include "load/projection.h"
#include "model/model.h"
#include "policy/ranking_index.h"

struct cluster_view {
    const char *name; /* first, so that views sort as texts */
    bool is_closed;   /* it is drained, or `eligible` is present and false */
    bool is_drained;  /* a forced drain lists even a tenant's cluster */
    bool has_score;   /* from one ranking of the whole fleet */
    double score;
    const char *reason; /* why it is closed, for people; or NULL */
    /* Only `resources` (in any order; none without a capacity file) and `observed` are read. */
    struct capacity_cluster figures;
    double reserved[CAPACITY_RESOURCES_MAX]; /* by Place, by position in figures.resources */
};

/* A cluster that is not here is taken for a tenant's. Zeroed, it knows no cluster. */
struct fleet_view {
    struct cluster_view *clusters; /* sorted by name, with strcmp */
    size_t count;
    nanos scored_at;
};

void fleet_view_sort(struct fleet_view *view);
/* NULL if the cluster is unknown. */
const struct cluster_view *fleet_view_find(const struct fleet_view *view, const char *name);
bool fleet_view_is_drained(const struct fleet_view *view, const char *name);

/* Whether each cluster of `set` is either closed or has a score. */
bool fleet_view_covers(const struct fleet_view *view, struct clusters set);

/* Its clusters that are closed or have a score. The rows live in `arena`. */
struct ranking fleet_view_rows(const struct fleet_view *view, struct arena *arena);

/*
 * One ranking of the fleet: the view's, with the exclusions in `answer` (which may be NULL) of
 * clusters that the view lacks. If `answer` ranks a cluster that the view has no word on, as at a
 * first start, or overrides the view, it is `answer` itself: two rankings cannot be mixed.
 */
struct ranking_index fleet_view_ranking(const struct fleet_view *view,
                                        const struct ranking_index *answer, struct arena *arena);

#endif
