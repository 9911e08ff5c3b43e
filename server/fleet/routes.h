/* The routes of FleetService, except Drain and Undrain, which are in state/drain_routes.h. */
#ifndef FLEET_ROUTES_H
#define FLEET_ROUTES_H

#include "fleet/watchers.h"

extern const struct route fleet_routes[];       /* their context is the fleet */
extern const struct route fleet_watch_routes[]; /* theirs is the watchers */

#endif
