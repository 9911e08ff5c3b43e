/* Which handles `evacuate` deletes from a cluster, in what order, and when each may go. Pure. */
#ifndef COMMANDS_EVACUATION_H
#define COMMANDS_EVACUATION_H

#include "policy/inventory.h"

enum fate {
    FATE_REPLACED,
    FATE_SURPLUS, /* its pool has more than minAvailable */
    FATE_NO_POOL,
    FATE_IGNORED,      /* it or its pool has Poolboy's ignore label, so it stays */
    FATE_UNKNOWN_POOL, /* it stays too, as nothing says how many its pool must keep */
};

struct evacuee {
    const struct handle *handle;
    const struct pool *pool; /* or NULL */
    enum fate fate;
};

struct evacuation {
    struct evacuee *items; /* the unbound handles, by pool, and the last in line first */
    size_t count;
    size_t bound, endless; /* the bound handles, and those of them that have no end */
    nanos bound_until;     /* the latest end of the others */
    size_t unknown;        /* handles that are malformed, or unbound with unreadable subjects */
};

/* The result points into the inventory and `arena`. */
struct evacuation evacuation_of(const struct inventory *inventory, const char *cluster,
                                struct arena *arena);

/* Whether an unbound handle is on the cluster. */
bool evacuation_covers(const struct handle *handle, const struct map *subjects,
                       const char *cluster);

/* Whether it is never to be deleted. `pool` may be NULL. */
bool evacuation_spares(const struct handle *handle, const struct pool *pool);

/* A pool that Poolboy refills keeps half of its minAvailable ready, and at least one. */
enum turn {
    TURN_NOW,
    TURN_REFILLING, /* it must wait, and a refill is being provisioned */
    TURN_SHORT,     /* it must wait, and Poolboy has yet to start a refill */
    TURN_NEVER,     /* its pool is full, and still cannot spare it */
};

enum turn evacuation_turn(const struct handle *handle, const struct pool_group *group, nanos wall);

#endif
