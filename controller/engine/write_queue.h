/*
 * The order in which waiting writes get their turn. Writes that have failed before get a bounded
 * share of the turns and of the calls, so they neither hold up the others nor starve. It does no
 * I/O.
 */
#ifndef ENGINE_WRITE_QUEUE_H
#define ENGINE_WRITE_QUEUE_H

#include "policy/decide.h"

/* While others wait, failing writes get one turn in so many. */
#define FAILING_TURN 5
#define FAILING_IN_FLIGHT_MAX 4

/* Most urgent first. */
enum write_class {
    WRITE_SECOND_PATCH,
    WRITE_WITHDRAWAL,
    WRITE_FIRST_SCORE, /* the handle has none */
    WRITE_NOT_OURS,    /* it has someone else's */
    WRITE_RESCORE,
    WRITE_STATUS_ONLY,
    WRITE_FAILING_WITHDRAWAL,
    WRITE_FAILING,
    WRITE_CLASSES
};

/* A write's place in the queue. It is the first field of the write. */
struct queued {
    struct queued *prev, *next;
    enum write_class class;
};

/* Zeroed, it is empty and ready. */
struct write_queue {
    struct queued *waiting[WRITE_CLASSES];
    unsigned turns; /* that others have had since a failing write had one */
};

enum write_class write_class_of(const struct decision *decision, bool has_failed);

void write_queue_add(struct write_queue *queue, struct queued *write, enum write_class class);
void write_queue_remove(struct write_queue *queue, struct queued *write);
/* The write whose turn it is, or NULL. It stays in the queue until write_queue_take. */
void *write_queue_next(const struct write_queue *queue, size_t failing_in_flight);
void write_queue_take(struct write_queue *queue, struct queued *write);

#endif
