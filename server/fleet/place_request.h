/* Checks a PlaceRequest against its limits, and reads its quantities. Pure. Errors name the field.
 */
#ifndef FLEET_PLACE_REQUEST_H
#define FLEET_PLACE_REQUEST_H

#include "fleet/placement.h"
#include "scoring/v1/fleet.pb-c.h"

#define PLACE_HOLD_MAX (24 * HOUR)
#define PLACE_PARTS_MAX 10000
#define PLACE_COUNT_MAX 10000
#define PLACE_TOLERATIONS_MAX 32
#define PLACE_START_DAYS_MAX 90

/* The result lives in `arena`, and points into `message`. */
MUST_CHECK bool place_request_parse(const Scoring__V1__PlaceRequest *message, struct arena *arena,
                                    struct placement_request *request, struct error *error);

/* Only for a new placement: a retry may come after its start. */
MUST_CHECK bool place_request_check_start(const struct placement_request *request, nanos now,
                                          struct error *error);

/*
 * Makes `request` a seat of the booking that `booked` made, which has `seats` left until `end`. A
 * seat has the booking's size and tolerations, and its choice of clusters unless it makes its own.
 */
MUST_CHECK bool place_request_take_seat(struct placement_request *request,
                                        const struct placement_request *booked,
                                        struct cluster_counts seats, nanos end,
                                        struct error *error);

#endif
