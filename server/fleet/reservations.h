/*
 * Load that Place has promised and the figures may not show yet. Pure.
 *
 * Replicas exchange records, and reservations_merge gives the same result in any order and however
 * often a record is repeated. A released reservation stays as a record until it would have lapsed,
 * so that a replica which has not heard of the release cannot bring it back.
 */
#ifndef FLEET_RESERVATIONS_H
#define FLEET_RESERVATIONS_H

#include "base/clock.h"
#include "base/map.h"

#define RESERVATION_ID_LEN 32 /* lower-case hexadecimal digits */
#define RESERVATION_RESOURCES_MAX 16

struct reserved_amount {
    const char *resource;
    double amount;
};

struct reservation {
    const char *id;
    const char *cluster;
    const char *owner; /* the name of the key that placed it */
    nanos placed_at, expires_at;
    bool is_released; /* it then has no amounts */
    const struct reserved_amount *amounts;
    size_t amount_count;
};

struct reservations;

/* Visits every record, released ones too, oldest first. */
void reservations_each(const struct reservations *reservations,
                       void (*visit)(void *context, const struct reservation *record),
                       void *context);

/* How much of a resource is reserved on a cluster, and how many reservations it has. */
double reservations_total(const struct reservations *reservations, const char *cluster,
                          const char *resource);
size_t reservations_count_on(const struct reservations *reservations, const char *cluster);

#endif
