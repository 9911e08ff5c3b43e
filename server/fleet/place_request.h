/* Checks a PlaceRequest against its limits, and reads its quantities. Pure. */
#ifndef FLEET_PLACE_REQUEST_H
#define FLEET_PLACE_REQUEST_H

#include "fleet/placement.h"
#include "scoring/v1/fleet.pb-c.h"

#define PLACE_HOLD_DEFAULT (10 * MINUTE)

/* The result lives in `arena`, and points into `message`. An error names the field. */
MUST_CHECK bool place_request_read(const Scoring__V1__PlaceRequest *message, struct arena *arena,
                                   struct placement_request *request, nanos *hold,
                                   struct error *error);

#endif
