/*
 * Limits the calls to the API server that are in flight. A slow call gives up its slot after a
 * second, so that a few slow objects cannot hold up the others. It reads no clock.
 */
#ifndef ENGINE_CALL_SLOTS_H
#define ENGINE_CALL_SLOTS_H

#include <stddef.h>

#include "base/clock.h"

#define CALL_SLOTS 8
#define CALL_SLOW SECOND
/* Slow calls included. The last 16 are kept for urgent ones. */
#define CALLS_MAX 64
#define CALLS_ORDINARY_MAX 48

/* Zeroed, it has no call in flight. */
struct call_slots {
    nanos started[CALLS_MAX]; /* oldest first */
    size_t count;
};

/* 0 if a call may start now, else how long to wait before asking again. */
nanos call_slots_delay(const struct call_slots *slots, bool is_urgent, nanos now);
void call_slots_take(struct call_slots *slots, nanos now);
/* `started` is the `now` that the slot was taken at. */
void call_slots_release(struct call_slots *slots, nanos started);

#endif
