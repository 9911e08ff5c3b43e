/*
 * The size and load of each cluster, and the built-in scheduler's ranking from them. Pure; the
 * proxy, the controller and the simulator share it.
 *
 * A cluster's load is the used share of its scarcest resource. The least loaded candidate scores
 * 100, and each other one loses a point for every further percentage point of load, down to 0. So a
 * score is relative to the set, and a lone candidate scores 100 however full it is. Clusters whose
 * figures are stale lose as many more points as it takes to put them after all the others.
 */
#ifndef LOAD_CAPACITY_H
#define LOAD_CAPACITY_H

#include "base/clock.h"
#include "base/error.h"
#include "load/work_size.h"
#include "ranking/candidate.h"
#include "ranking/ranking.h"

#define CAPACITY_RESOURCES_MAX 16 /* of one cluster */
#define CAPACITY_LABELS_MAX 64    /* of one cluster */
#define CAPACITY_RESOURCE_NAME_MAX 63
#define CAPACITY_NO_LIMIT 100.0
/* Use this many times the capacity is a slip of units, such as 600Gi of 2048. */
#define CAPACITY_OVERCOMMIT_MAX 1000
/* Figures written in the file never expire, but past this age they are reported as old. */
#define CAPACITY_FIGURES_OLD (24 * HOUR)

/* Amounts are cores for "cpu", bytes for "memory", and otherwise counts. */
struct capacity_resource {
    const char *name;
    double capacity; /* NAN if it is not known; 0 if the cluster has none */
    double used;     /* NAN if it is not known; may be more than the capacity */
    double limit;    /* the percentage of the capacity past which Place puts nothing */
    double queued;   /* the part of `used` that is requests for which no node has room now */
    /* A device that a preset found and the file does not name. It is no part of the load. */
    bool is_optional;
};

struct capacity_label {
    const char *name, *value;
};

/* Why a cluster cannot take work. */
enum capacity_exclusion {
    CAPACITY_ELIGIBLE,
    CAPACITY_MAINTENANCE,
    CAPACITY_NONE_LEFT,  /* its capacity is 0, as when every node is cordoned */
    CAPACITY_NO_FIGURES, /* some are missing or too old */
};

struct capacity_cluster {
    const char *name;
    struct capacity_resource *resources; /* sorted by name */
    size_t resource_count;
    struct capacity_label *labels; /* sorted by name */
    size_t label_count;
    const struct nodes *nodes; /* with the waiting pods packed on; NULL if they are not known */
    struct name_list lacks;    /* the series that its preset would use, and it does not have */
    const char *doubt; /* why its figures may not be current or whole, for people; or NULL */
    bool is_stale;     /* the last poll had none, so it goes after every cluster that is not */
    nanos observed; /* by clock_wall(), when its oldest figure was measured; 0 if there is none */
    bool is_live;   /* Prometheus measures it, so newer figures should come */
    bool is_in_outage; /* the Prometheus that measures it is down, for others too */
    enum capacity_exclusion exclusion;
    const char *reason; /* the whole of it, for people; set unless it is eligible */
};

struct capacity {
    struct capacity_cluster *clusters; /* sorted by name, with strcmp */
    size_t count;
};

/* These give NULL if there is none of that name. */
struct capacity_cluster *capacity_find(const struct capacity *capacity, const char *name);
struct capacity_resource *capacity_find_resource(const struct capacity_cluster *cluster,
                                                 const char *name);
const char *capacity_find_label(const struct capacity_cluster *cluster, const char *name);

/* A name is letters, digits and "-_./", as in "nvidia.com/gpu". */
MUST_CHECK bool capacity_check_resource_name(const char *name, struct error *error);
/* Every cluster has CPU and memory. Of any other resource, it may simply have none. */
bool capacity_is_essential(const char *resource);
/* A resource counts towards the load when its use is known and its capacity is above 0. */
bool capacity_resource_counts(const struct capacity_resource *resource);
/* The used share of the scarcest resource that counts and is not optional: 1 when full. */
double capacity_load(const struct capacity_cluster *cluster);

/* A copy that lives wholly in `arena`. */
struct capacity capacity_copy(const struct capacity *capacity, struct arena *arena);

/* Excludes the unknown and the ineligible. The result lives wholly in `arena`. */
struct ranking capacity_rank(const struct capacity *capacity, const struct candidate *candidates,
                             size_t count, nanos wall, struct arena *arena);

#endif
