/*
 * One cluster's room over time. Work is judged at each moment of its life at which the promised
 * load rises: when it begins, and when a booking does.
 *
 * Packing promises onto nodes is the costly part, so a timeline keeps the last rooms that it made,
 * and packs only what is new. That changes no result.
 */
#ifndef LOAD_TIMELINE_H
#define LOAD_TIMELINE_H

#include "load/room.h"

/* Work that outlives more bookings than this on one cluster has the rest packed for each call. */
#define TIMELINE_ROOMS 16

struct promise_list {
    const struct promise *const *items; /* oldest first */
    size_t count;
};

struct serial_list {
    uint64_t *items;
    size_t count, capacity;
};

/* Zeroed, it is ready. It borrows the cluster, so free it when the figures change. */
struct timeline {
    struct serial_list serials; /* of the promises that the last work was judged by */
    struct packed_room {
        nanos moment;               /* for which it holds those promises; or 0 */
        nanos next_rise;            /* the first start after its moment */
        struct serial_list serials; /* of the promises in it */
        struct room room;
    } rooms[TIMELINE_ROOMS];
};

struct timeline_inputs {
    const struct capacity_cluster *cluster;
    /* One whose start has come counts now, even past its end. */
    struct promise_list promises;
    nanos now;
};

/* The room now, valid until the next call. */
const struct room *timeline_room(struct timeline *timeline, const struct timeline_inputs *inputs);

/*
 * As room_fit, at the worst moment from the work's start to its end. Promises with the work's own
 * id are left out. `*moment` is that moment, or 0 if it is the work's start.
 */
struct room_fit timeline_fit(struct timeline *timeline, const struct timeline_inputs *inputs,
                             const struct promise *work, bool counts_all, nanos *moment,
                             struct arena *arena);

/* Whether a booking other than the work's own overlaps it. */
bool timeline_meets_booking(struct promise_list promises, const struct promise *work);

void timeline_free(struct timeline *timeline);

#endif
