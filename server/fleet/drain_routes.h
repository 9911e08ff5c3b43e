/* Drain and Undrain, as RPCs and HTTP routes. Each answers once its change is stored. */
#ifndef FLEET_DRAIN_ROUTES_H
#define FLEET_DRAIN_ROUTES_H

#include "api/route.h"
#include "fleet/drain_set.h"
#include "state/sync.h"

#define DRAIN_REASON_MAX 512 /* bytes */

/* The context of the routes' table. */
struct drain_service {
    struct sync *sync; /* of the drains' document */
    struct drain_set *set;
    bool is_persistent;
};

extern const struct route drain_routes[];

#endif
