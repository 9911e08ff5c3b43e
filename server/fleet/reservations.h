/*
 * Load that Place has promised and the figures may not show yet. Pure; times are by clock_wall().
 *
 * Replicas exchange records, and reservations_merge gives the same result in any order and however
 * often a record is repeated. A released reservation stays as a record for as long as it could
 * last, so that a replica which has not heard of the release cannot bring it back.
 */
#ifndef FLEET_RESERVATIONS_H
#define FLEET_RESERVATIONS_H

#include "base/map.h"
#include "load/capacity.h"
#include "load/work_size.h"

#define RESERVATION_ID_LEN 32 /* lower-case hexadecimal digits */
#define RESERVATION_HOLD_MAX (24 * HOUR)
/* How long past its end a hold waits for figures from Prometheus that were measured after it. */
#define RESERVATION_EXTENSION_MAX HOUR

/* Place stops at the first two. The rest of the records are for releases and other replicas. */
#define RESERVATIONS_PER_OWNER_MAX 2000
#define RESERVATIONS_MAX 12000
#define RESERVATION_RECORDS_MAX 16384

struct reservation {
    const char *id;
    const char *cluster;
    const char *owner; /* the name of the key that placed it */
    /* When it was placed or released, in whole milliseconds. Of two records, the later wins. */
    nanos changed_at;
    nanos expires_at;
    bool is_released; /* its size is then empty */
    struct work_size size;
};

/* The time after which the record cannot matter, whatever the figures. */
static inline nanos reservation_lapses_by(const struct reservation *record)
{
    return record->expires_at + RESERVATION_EXTENSION_MAX;
}

/* Zeroed, it is empty and ready. */
struct reservations {
    struct map live, released; /* records by id, oldest first */
    struct map clusters;       /* the live records on each, and their sum */
    struct map owners;         /* of size_t: how many live records each has */
    nanos next_lapse;          /* with the same figures, no record lapses before this */
};

/*
 * Takes a copy of `record`, unless it is not valid or there is a later one. A record that has
 * lapsed only removes an earlier one. True if anything changed. `capacity` may be NULL.
 */
bool reservations_merge(struct reservations *reservations, const struct reservation *record,
                        const struct capacity *capacity, nanos now);
/* Drops the records that have lapsed. True if a live one was among them. */
bool reservations_expire(struct reservations *reservations, const struct capacity *capacity,
                         nanos now);
void reservations_free(struct reservations *reservations);

/* The live record with this id, or NULL. */
const struct reservation *reservations_find(const struct reservations *reservations,
                                            const char *id);
/* The `changed_at` for a change to this id that is made now. It beats the record that is held. */
nanos reservations_change_time(const struct reservations *reservations, const char *id, nanos now);
/* The record that releases `held`, which it points into. */
struct reservation reservation_release(const struct reservation *held, nanos now);

/* All that is reserved on a cluster, valid until the next change; and one resource of it. */
struct work_size reservations_sum(const struct reservations *reservations, const char *cluster);
double reservations_total(const struct reservations *reservations, const char *cluster,
                          const char *resource);
size_t reservations_count_on(const struct reservations *reservations, const char *cluster);
size_t reservations_count_of(const struct reservations *reservations, const char *owner);

#endif
