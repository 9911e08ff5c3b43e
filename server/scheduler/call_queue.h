/*
 * Which call to the scheduler starts next, when more are needed than may run at once. It does no
 * I/O and reads no clock.
 *
 * A call that can still end before its caller gives up goes first, the oldest of them first. One
 * that cannot is overdue. It keeps its place, so that its answer gets cached and a caller who tries
 * again loses no turn. Refreshes, for which no caller waits, get one start in four.
 */
#ifndef SCHEDULER_CALL_QUEUE_H
#define SCHEDULER_CALL_QUEUE_H

#include <stdatomic.h>
#include <sys/queue.h>

#include "base/clock.h"

/* How long one route's calls take. Zeroed but for `timeout`, it has seen none. */
struct call_times {
    nanos timeout;
    nanos mean, deviation; /* moving averages, of the calls that succeed */
};

void call_times_add(struct call_times *times, nanos duration);

struct queued_call {
    const struct call_times *times;
    const _Atomic nanos *deadline; /* when its latest caller gives up; 0 if none has waited */
    bool is_refresh;
    nanos not_before; /* it is passed over until then */
    bool was_overdue;
    TAILQ_ENTRY(queued_call) link;
};

/* Its owner initializes `calls`, appends to it and removes from it. */
struct call_queue {
    TAILQ_HEAD(, queued_call) calls;
    unsigned since_refresh;
    nanos overloaded_until;
};

/* Whether the call would end before its caller gives up, if it started now. */
bool queued_call_is_in_time(const struct queued_call *call, nanos now);

/* The call to start in a free slot, which stays in the queue; or NULL. */
struct queued_call *call_queue_next(struct call_queue *queue, nanos now);
void call_queue_note_start(struct call_queue *queue, const struct queued_call *call, nanos now);

#endif
