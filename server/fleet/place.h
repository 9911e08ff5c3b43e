/* The routes of FleetService, except Drain and Undrain. */
#ifndef FLEET_PLACE_H
#define FLEET_PLACE_H

#include "api/route.h"

extern const struct route place_routes[];   /* their context is the fleet */
extern const struct route cluster_routes[]; /* theirs is the watchers */

#endif
