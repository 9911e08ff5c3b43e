/*
 * A queue of keys, each due at a given time. A key is in it once however often it is added, and
 * each has its own back-off. It reads no clock.
 */
#ifndef ENGINE_QUEUE_H
#define ENGINE_QUEUE_H

#include "base/clock.h"
#include "base/map.h"

#define QUEUE_NEVER INT64_MAX

struct queue {
    nanos first_delay, longest_delay;
    uint64_t seed;
    struct map waiting;  /* to the nanos at which each is due */
    struct map failures; /* to the unsigned count of those in a row */
    nanos next_due;      /* no key is due before this; QUEUE_NEVER when none waits */
};

struct queue queue_make(nanos first_delay, nanos longest_delay, uint64_t seed);
void queue_free(struct queue *queue);

/* A key that already waits keeps the earlier of its two times. */
void queue_add(struct queue *queue, const char *key, nanos due);
/*
 * Counts a failure, and adds the key after its back-off. Returns the failures in a row. Keys that
 * fail at the same instant get the same jitter, so that a batch is retried as a batch.
 */
unsigned queue_retry(struct queue *queue, const char *key, nanos now);
/* Ends the key's back-off. It stays in the queue if it waits there. */
void queue_forget(struct queue *queue, const char *key);
/* Ends the back-off of every key that is not waiting. */
void queue_forget_idle(struct queue *queue);
/* Leaves no trace of the key. */
void queue_drop(struct queue *queue, const char *key);

bool queue_holds(const struct queue *queue, const char *key);
unsigned queue_failures(const struct queue *queue, const char *key);

/* Removes the keys that are due, and then passes each to `visit`, which may add keys. */
void queue_take(struct queue *queue, nanos now, void (*visit)(void *context, const char *key),
                void *context);

#endif
