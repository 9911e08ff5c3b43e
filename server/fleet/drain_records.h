/* Drains and invalidations as records. Both are kept in one small document. Pure. */
#ifndef FLEET_DRAIN_RECORDS_H
#define FLEET_DRAIN_RECORDS_H

#include "fleet/table.h"
#include "state/records.h"

#define KIND_DRAIN "drain"
#define KIND_INVALIDATION "invalidation" /* its key is a cluster, or "" for all */

#define DRAINS_MAX 1000
#define DRAINS_BYTES_MAX (512 * KIB) /* of their records, so that trimming never takes one */
#define INVALIDATIONS_MAX 256

/* The drain that a record holds, with its texts in `arena`. A field that is unreadable is empty. */
struct fleet_drain drain_of_record(const struct record *record, struct arena *arena);
/* It rises with each drain and undrain, whatever the clocks say. 0 before the first. */
nanos drains_version(const struct records *records);
/* Starts `drain`, or replaces the one in force and keeps its `since`. False past a limit. */
MUST_CHECK bool drain_start(struct records *records, const struct fleet_drain *drain, nanos now);
/*
 * False if no drain of that cluster was in force. It adds the deletion even then: another replica
 * may have the drain, or a write of it that timed out may still be on its way to the store.
 */
bool drain_end(struct records *records, const char *cluster, nanos now);

/* For `cluster`, or for all if that is NULL or too many are named. It is later than any other. */
NEVER_NULL struct record *invalidation_new(const struct records *records, const char *cluster,
                                           nanos lifetime, nanos now);
/* When the latest invalidation that concerns the set with this key was written; or 0. */
nanos invalidation_latest(const struct records *records, struct slice set_key);

#endif
