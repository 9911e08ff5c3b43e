/*
 * Threads that each run a loop. The main thread goes through these steps:
 *
 *     workers_new     set up what lives on the workers' loops, and call server_new
 *     workers_start   run the main loop; on SIGTERM, server_shutdown
 *     workers_stop    server_free, then free what else lives on the workers' loops
 *     workers_free
 *
 * Before workers_start and after workers_stop, the workers' loops belong to the main thread.
 */
#ifndef SERVE_WORKERS_H
#define SERVE_WORKERS_H

#include <uv.h>

#include "base/error.h"
#include "serve/message_queue.h"

#define WORKERS_MAX 64

struct workers;

/* The CPUs that this process may use, by its affinity and its cgroup's quota: 1 to WORKERS_MAX. */
size_t workers_default_count(void);

MUST_CHECK struct workers *workers_new(uv_loop_t *main_loop, size_t count, struct error *error);
MUST_CHECK bool workers_start(struct workers *workers, struct error *error);
/* Joins the threads, then delivers every message that is under way, to the main loop too. */
void workers_stop(struct workers *workers);
/* Delivers any message posted since, and closes the workers' loops. NULL is fine. */
void workers_free(struct workers *workers);

/* From any thread. */
size_t workers_count(const struct workers *workers);
/* How many have not run their loop for 10 seconds. */
size_t workers_stuck(const struct workers *workers);
NEVER_NULL uv_loop_t *workers_loop(struct workers *workers, size_t index);
NEVER_NULL struct message_queue *workers_message_queue(struct workers *workers, size_t index);
/* It keeps the main loop running until workers_free. */
NEVER_NULL struct message_queue *workers_main_message_queue(struct workers *workers);

#endif
