/* What to simulate. Everything that it points to lives in one arena. */
#ifndef SIMULATOR_SCENARIO_H
#define SIMULATOR_SCENARIO_H

#include "load/capacity.h"
#include "policy/inventory.h"
#include "simulator/strategy.h"

#define SCENARIO_FILE_MAX (4 * MIB)
#define SCENARIO_CLUSTERS_MAX 200
#define SCENARIO_POOLS_MAX 2000
#define SCENARIO_HANDLES_MAX 50000
#define SCENARIO_CLAIMS_MAX 1000000
#define SCENARIO_TICKS_MAX 1000000
#define SCENARIO_SEEDS_MAX 1000

/* Positions in one of the scenario's arrays. */
struct indexes {
    size_t *items;
    size_t count;
};

struct scenario_pool {
    struct pool pool;  /* min_available is its size */
    const char *group; /* the name that its copies share */
    nanos provisioning, unclaimed;
    struct indexes clusters;     /* where it refills */
    struct indexes stock;        /* the clusters of the handles that it starts with, from a dump */
    struct indexes rivals;       /* the pools whose handles match its claims, itself included */
    const struct demand *demand; /* the first that asks for it, which gives its handles' size */
    struct match *matches;       /* how closely, for each of `rivals` */
};

/* A stream of claims, at random times from `start` to `start + within`. */
struct demand {
    struct indexes pools;
    double per_hour; /* 0 if there is a count */
    size_t count;
    nanos start, within;
    struct work_size size; /* of each claim */
    nanos lifetime;
    nanos stopped_until;  /* its labs start no earlier; 0 for at once */
    nanos runtime, pause; /* a lab runs and stops for these in turn; 0 for to its end */
    bool is_on_demand;    /* each claim gets a new handle, and none of its pool's */
};

struct closure {
    size_t cluster;
    nanos start, end;
};

enum formula {
    FORMULA_LINEAR,    /* the built-in scheduler's */
    FORMULA_STRETCHED, /* from 100 for the set's best to 0 for its worst */
};

struct range {
    double low, high;
};

/* Clusters that are drawn anew for each seed. */
struct random_fleet {
    struct range clusters, cpu, used_percent;
};

/* Time 0 is the end of the warm-up. */
struct scenario {
    const char *name, *description;
    nanos warm_up, duration, staleness;
    nanos provisioning, unclaimed; /* for pools that give none */
    nanos ramp;                    /* how long a claim's load takes to rise in full */
    double idle;                   /* the share of it that a waiting handle carries */
    bool has_lab_state; /* handles say whether their labs are stopped, starting or running */
    enum refill refill;
    enum formula formula;
    strategy_set compare;
    double overload; /* a share of capacity */
    size_t seeds;
    struct capacity capacity;                /* `used` is the load that is not our claims' */
    const struct random_fleet *random_fleet; /* if set, `capacity` only names the clusters */
    struct scenario_pool *pools;
    size_t pool_count;
    size_t pools_left_out; /* of a dump, for having no handle on any of the clusters */
    struct demand *demands;
    size_t demand_count;
    struct closure *closures;
    size_t closure_count;
};

/* The policy takes a time of 0 for none, and the warm-up comes before the scenario's time 0. */
static inline nanos scenario_wall_time(const struct scenario *scenario, nanos now)
{
    return now + scenario->warm_up + SECOND;
}

/* Gives each pool its `demand`, once the demands are all there. */
void scenario_link_demands(struct scenario *scenario);

/* What a file need not say. */
struct scenario scenario_defaults(void);

#endif
