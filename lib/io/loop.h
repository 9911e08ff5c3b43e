/* The start and the end of an event loop, and the signals that ask a program to stop. */
#ifndef IO_LOOP_H
#define IO_LOOP_H

#include <uv.h>

#include "base/error.h"

MUST_CHECK bool loop_open(uv_loop_t *loop, struct error *error);
/* Call once everything on the loop is freed: lets the handles finish closing. */
void loop_close(uv_loop_t *loop);

/* Closes a libuv handle. Once the loop has let go of it, its `data` is passed to free(). */
void loop_close_and_free(void *handle);

struct stop_signals;

/* Calls `stop` on the loop for each SIGTERM or SIGINT. It does not keep the loop running. */
NEVER_NULL struct stop_signals *stop_signals_new(uv_loop_t *loop, void (*stop)(void *context),
                                                 void *context);
void stop_signals_free(struct stop_signals *signals); /* NULL is fine */

#endif
