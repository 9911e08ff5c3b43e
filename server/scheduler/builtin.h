/* The built-in scheduler, on a capacity file that is reread when it changes. */
#ifndef SCHEDULER_BUILTIN_H
#define SCHEDULER_BUILTIN_H

#include <uv.h>

#include "base/error.h"
#include "scheduler/scheduler.h"

/* Calls `changed` after each load but the first. An error names the flag. */
MUST_CHECK struct scheduler *builtin_new(uv_loop_t *loop, const char *path,
                                         void (*changed)(void *context), void *context,
                                         struct error *error);

#endif
