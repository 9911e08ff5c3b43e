/*
 * A reservation, and its stored record. Pure; times are by clock_wall().
 *
 * Work on one cluster is of the kind "reservation", with the key ID@CLUSTER. One with a count or a
 * start is of the kind "booking", with the key ID.
 */
#ifndef FLEET_RESERVATION_H
#define FLEET_RESERVATION_H

#include <protobuf-c/protobuf-c.h>

#include "fleet/placement.h"
#include "state/records.h"

#define KIND_RESERVATION "reservation"
#define KIND_BOOKING "booking"
#define RESERVATION_ID_LEN 32 /* lower-case hexadecimal digits */

/* What a controller has reported of the handle that the work became. */
enum handle_state {
    HANDLE_UNKNOWN,
    HANDLE_WAITING,
    HANDLE_BOUND,
};

/* A text that was not given is NULL. */
struct reservation {
    const char *id;
    const char *owner; /* the name of the key that placed it */
    const char *request_id, *pool;
    const char *booking; /* whose seat it is */
    const char *request; /* only for a booking: its PlaceRequest, from stored_message_write */

    struct work_size size; /* of one seat */
    size_t parts, count;   /* as asked, or 0 */
    struct name_list tolerations;
    struct cluster_counts seats; /* that are left; always one unless it is a booking */
    enum placement_node_fit fits_node;

    nanos placed_at;
    nanos start;      /* or 0 */
    nanos expires_at; /* when its hold ends */
    nanos end;        /* until when it keeps bookings off its room */
    bool has_default_hold, is_released;
    bool has_started; /* its hold was set to 0, and so has ended by every clock */
    enum handle_state handle;
};

/* "" for a booking with no seats left. */
NEVER_NULL const char *reservation_cluster(const struct reservation *reservation);

NEVER_NULL struct record *reservation_record_new(const struct reservation *reservation,
                                                 nanos written);
/* The reservation lives wholly in `arena`. */
MUST_CHECK bool reservation_of_record(const struct record *record, struct arena *arena,
                                      struct reservation *reservation, struct error *error);

/* A message of the API as text for a record, and back. Both results live in `arena`. */
NEVER_NULL const char *stored_message_write(const ProtobufCMessage *message, struct arena *arena);
MUST_CHECK void *stored_message_read(const ProtobufCMessageDescriptor *type, const char *text,
                                     struct arena *arena, struct error *error);

#endif
