/* Drain and Undrain, as RPCs and HTTP routes. Each answers once its change is stored. */
#ifndef STATE_DRAIN_ROUTES_H
#define STATE_DRAIN_ROUTES_H

#include "api/route.h"
#include "state/drain_set.h"
#include "state/sync.h"

#define DRAIN_REASON_MAX 512 /* bytes */

/* The context of the routes' table. */
struct drain_service {
    struct sync *sync; /* of the drains' document */
    struct drain_set *set;
    bool is_persistent;
    size_t waiting; /* calls that wait for the store */
};

extern const struct route drain_routes[];

#endif
