/* Writes lines to stderr from a thread of its own, so that a full pipe cannot block a server. */
#ifndef BASE_STDERR_QUEUE_H
#define BASE_STDERR_QUEUE_H

#include "base/slice.h"

#define STDERR_QUEUE_MAX MIB

/*
 * From now on, lines wait in a queue for a thread that writes them, and exit() gives that thread a
 * second to finish. A regular file has no reader to wait for, and is still written directly. Call
 * it once, before any other thread can log.
 */
void stderr_queue_start(void);

/* Whole lines, from any thread. False if they were not taken; the caller counts those. */
bool stderr_queue_write(struct slice lines);

#endif
