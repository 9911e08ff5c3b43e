/* The routes of the fleet service, but for those of drains. */
#ifndef FLEET_ROUTES_H
#define FLEET_ROUTES_H

#include "fleet/watchers.h"

extern const struct route fleet_routes[];       /* their context is the fleet */
extern const struct route fleet_watch_routes[]; /* theirs is the watchers */

#endif
