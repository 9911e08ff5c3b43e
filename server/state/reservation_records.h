/*
 * Reservations as records. Pure. The key is ID@CLUSTER, so if two replicas place one id on
 * different clusters, both records reach every fleet, and the fleet's own rule picks one.
 */
#ifndef STATE_RESERVATION_RECORDS_H
#define STATE_RESERVATION_RECORDS_H

#include "fleet/reservations.h"
#include "state/records.h"

#define KIND_RESERVATION "reservation"

NEVER_NULL struct record *reservation_record_new(const struct reservation *reservation);
/* The reservation lives in `arena`. It has the right types; the fleet checks the values. */
MUST_CHECK bool reservation_of_record(const struct record *record, struct arena *arena,
                                      struct reservation *reservation, struct error *error);

#endif
