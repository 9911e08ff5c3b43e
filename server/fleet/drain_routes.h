/* Drain and Undrain, as RPCs and HTTP routes. Each answers once its change is stored. */
#ifndef FLEET_DRAIN_ROUTES_H
#define FLEET_DRAIN_ROUTES_H

#include "api/route.h"

extern const struct route drain_routes[]; /* their context is a struct drain_set */

#endif
