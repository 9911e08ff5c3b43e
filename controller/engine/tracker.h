/*
 * What each handle waits for. The answer to a patch never enters the inventory, so the next write
 * waits until the watch has shown this one. A handle whose write failed, or was undone by someone
 * else, waits out a back-off, and so do the subjects of one that is being provisioned. It reads no
 * clock, and does no I/O but for the log.
 */
#ifndef ENGINE_TRACKER_H
#define ENGINE_TRACKER_H

#include "base/random.h"
#include "engine/writer.h"

/* The longest wait for the watch, which may never show the write if it had to list again. */
#define WATCH_WAIT (10 * SECOND)

/* Start with the first two fields set, and the rest zero. */
struct tracker {
    nanos longest_backoff;
    struct random random;
    struct map handles; /* only those with something to remember */
    nanos next_due;     /* no wait ends before this; 0 if none waits */
};

void tracker_free(struct tracker *tracker);

/*
 * These two return whether the handle must be decided again now. `current` is the inventory's, and
 * may be NULL. Changes of a handle are not reported while its write is under way.
 */
bool tracker_on_report(struct tracker *tracker, const struct write_report *report,
                       const struct handle *current, nanos now);
bool tracker_on_change(struct tracker *tracker, const char *key, const struct handle *old,
                       const struct handle *fresh, nanos now);
/* For a handle that has just been bound or deleted. */
void tracker_forget(struct tracker *tracker, const char *key);
/* Forgives other writers, on the handles that are not waiting for them. */
void tracker_resync(struct tracker *tracker);

/* Whether the decision may go to the writer. If not, its handle is decided again when needed. */
bool tracker_admits(struct tracker *tracker, const char *key, const struct decision *decision);
bool tracker_has_failed(const struct tracker *tracker, const char *key);
/* Starts or continues the back-off for reading the handle's subjects again, or ends it. */
void tracker_reread(struct tracker *tracker, const char *key, bool is_wanted, nanos now);

/* Ends the waits that are over. Returns whether some handle must be decided again. */
bool tracker_take_due(struct tracker *tracker, nanos now,
                      void (*reread)(void *context, const char *key), void *context);
void tracker_measure(const struct tracker *tracker, struct gauges *gauges);

#endif
