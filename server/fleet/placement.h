/*
 * Which clusters can take new work, in what order, and why the others cannot. Pure, but for a cache
 * that changes no result. Times are by clock_wall().
 */
#ifndef FLEET_PLACEMENT_H
#define FLEET_PLACEMENT_H

#include "fleet/table.h"
#include "load/timeline.h"

#define PLACE_HOLD_DEFAULT (10 * MINUTE)
#define PLACE_LIFETIME_DEFAULT (8 * HOUR)

struct label_list {
    const struct capacity_label *items;
    size_t count;
};

struct cluster_count {
    const char *cluster;
    size_t count;
};

/* Each cluster appears once. */
struct cluster_counts {
    const struct cluster_count *items;
    size_t count;
};

enum placement_strategy {
    PLACEMENT_LEVEL,
    PLACEMENT_MOST_COPIES
};

/* What the caller left out is 0, NULL or empty. */
struct placement_request {
    struct work_size size;
    size_t parts, count;
    struct name_list tolerations;
    struct name_list candidates, exclude; /* sorted, without repeats */
    struct label_list required, preferred;
    enum placement_strategy strategy;
    nanos start, hold, lifetime;

    const char *booking;
    struct cluster_counts seats; /* that the booking has left */
    nanos booking_end;

    const char *pool;
    struct work_size claim;        /* what one of the pool's handles weighs once it is claimed */
    struct cluster_counts waiting; /* the pool's unbound handles, but for those still reserved */
    const struct map *reports;     /* the ledger's, for the other pools' handles; or NULL */
};

static inline nanos placement_hold(const struct placement_request *request)
{
    return request->hold != 0 ? request->hold : PLACE_HOLD_DEFAULT;
}

/* When the work's promise ends, if it is placed now. */
nanos placement_end(const struct placement_request *request, nanos now);

/* Whether its candidates, exclusions and required labels let the work go there. */
bool placement_allows(const struct placement_request *request, const struct fleet_cluster *cluster);

/* Each cluster's timeline. Zeroed, it is empty and ready. */
struct placement_cache {
    struct map clusters;
};

/* Call it whenever the figures change, as it borrows them, and to free it. */
void placement_cache_clear(struct placement_cache *cache);

struct placement_inputs {
    const struct fleet_table *table;
    nanos now;
    struct promise_list (*promised)(void *context, const char *cluster);
    void *context;
    struct placement_cache *cache;
};

enum placement_node_fit {
    PLACEMENT_FITS_NODE,
    PLACEMENT_NODES_UNKNOWN,
    PLACEMENT_FITS_NO_NODE
};

struct placement_row {
    const char *cluster;
    const char *reason; /* NULL if the work fits */
    double load;        /* of the scarcest resource, with the work and all that is promised */
    enum placement_node_fit fits_node;
};

struct placement {
    /* First those that fit, best first. Then the rest, by name. */
    struct placement_row *rows;
    size_t count;
    size_t fitting; /* 0 if the work is refused, as when only some of a count would fit */
    size_t most;    /* how many would fit, if it is refused */
    /* Some cluster was rejected only because the scheduler or Prometheus is down. */
    bool is_in_doubt;

    struct cluster_counts seats;       /* where the work goes; the first is rows[0] */
    enum placement_node_fit fits_node; /* the worst among the seats */
    const char *seat_from;             /* with a booking, the cluster that has one seat fewer */
};

/* Results live in `arena`, and point into the table and the request. */
struct placement placement_decide(const struct placement_inputs *inputs,
                                  const struct placement_request *request, struct arena *arena);

/* Why the seats that placement `id` has left no longer fit; or NULL, also in an outage. */
const char *placement_why_unfit(const struct placement_inputs *inputs,
                                const struct placement_request *request, const char *id,
                                struct cluster_counts seats, nanos end, struct arena *arena);
/* Why its promise cannot end later, which is only ever for the sake of a booking; or NULL. */
const char *placement_why_not_longer(const struct placement_inputs *inputs,
                                     const struct placement_request *request, const char *id,
                                     struct cluster_counts seats, nanos old_end, nanos new_end,
                                     struct arena *arena);

struct placement_room {
    const char *refusal;      /* why Place would refuse all ordinary work here; or NULL */
    struct work_size largest; /* the largest pod that fits; empty if all are refused */
};

struct placement_room placement_room_of(const struct placement_inputs *inputs,
                                        const struct fleet_cluster *cluster, struct arena *arena);

#endif
