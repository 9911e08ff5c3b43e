/*
 * The decisions that change the ledger: Place, Release, SetHold and Report. Pure. Each runs inside
 * a transaction, and again if that has lost a race.
 */
#ifndef FLEET_RESERVE_H
#define FLEET_RESERVE_H

#include "cache/failure.h"
#include "fleet/ledger.h"

#define RESERVATIONS_PER_OWNER_MAX 2000
#define RESERVATIONS_MAX 12000
#define BOOKINGS_MAX 500
#define REPORTS_MAX 16

struct reserve_context {
    struct ledger *ledger;
    struct records *draft; /* which the ledger mirrors; NULL for a dry run */
    struct placement_inputs inputs;
    const char *caller;
    bool is_admin;
    bool is_nearly_full; /* the document has room only for what a reservation must have */
    struct arena *arena;
};

/* It lives in the context's arena, except for `placement`, which points into the table. */
struct reserve_result {
    struct failure failure;         /* of the kind FAILURE_NONE on success */
    struct reservation reservation; /* as it now stands, or as it stood before its release */
    struct placement placement;     /* of Place, also with FAILURE_NO_ROOM */
    bool is_repeat;                 /* of a request_id, so nothing has changed */
};

/* `id` is the one that the reservation gets, or already has. */
struct reserve_result reserve_place(const struct reserve_context *context,
                                    const Scoring__V1__PlaceRequest *message,
                                    struct placement_request request, const char *id);
struct reserve_result reserve_release(const struct reserve_context *context, const char *id);
struct reserve_result reserve_set_hold(const struct reserve_context *context, const char *id,
                                       nanos hold);
struct reserve_result reserve_report(const struct reserve_context *context,
                                     const struct report *report);

/* Why a booking that has yet to start no longer fits; or NULL. */
const char *reserve_why_unfit(const struct placement_inputs *inputs, const struct reservation *live,
                              struct arena *arena);

#endif
