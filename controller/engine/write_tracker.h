/*
 * Decides when the running controller may write to a handle again. The answer to a patch never
 * enters the store, so the next write waits until the watch has shown this one, or for WATCH_WAIT.
 * A handle whose write failed, or was undone by someone else, also waits out a back-off. It reads
 * no clock, and does no I/O but for the log.
 */
#ifndef ENGINE_WRITE_TRACKER_H
#define ENGINE_WRITE_TRACKER_H

#include "engine/queue.h"
#include "engine/writer.h"

/* The longest wait for the watch, which may never show the write if it had to list again. */
#define WATCH_WAIT (10 * SECOND)

struct write_tracker {
    struct map unseen;        /* writes that the watch has not shown yet */
    struct queue unseen_ends; /* when to stop waiting for each */
    struct map failing;       /* handles whose last write failed */
    struct queue retries;     /* their back-off */
    struct queue overwritten; /* the back-off of those on which someone undid our write */
};

struct write_tracker write_tracker_make(nanos longest_backoff, uint64_t seed);
void write_tracker_free(struct write_tracker *tracker);

/*
 * These two return whether the handle must be decided again now. `current` is the store's, and may
 * be NULL. Changes of a handle are not reported while its write is under way.
 */
bool write_tracker_on_report(struct write_tracker *tracker, const struct write_report *report,
                             const struct handle *current, nanos now);
bool write_tracker_on_change(struct write_tracker *tracker, const char *key,
                             const struct handle *old, const struct handle *fresh, nanos now);
/* For a handle that was bound or deleted. */
void write_tracker_forget(struct write_tracker *tracker, const char *key);
/* Ends the back-off from other writers, for the handles that are not waiting it out. */
void write_tracker_resync(struct write_tracker *tracker);

/* Whether the decision may go to the writer. If not, its handle is decided again when needed. */
bool write_tracker_admits(struct write_tracker *tracker, const char *key,
                          const struct decision *decision);
bool write_tracker_has_failed(const struct write_tracker *tracker, const char *key);

/* Passes each handle whose wait is over to `visit`. */
void write_tracker_take_due(struct write_tracker *tracker, nanos now,
                            void (*visit)(void *context, const char *key), void *context);
nanos write_tracker_next_due(const struct write_tracker *tracker);
void write_tracker_measure(const struct write_tracker *tracker, struct gauges *gauges);

#endif
