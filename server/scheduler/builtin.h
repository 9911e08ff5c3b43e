/* The built-in scheduler, which ranks from the figures of the capacity file and Prometheus. */
#ifndef SCHEDULER_BUILTIN_H
#define SCHEDULER_BUILTIN_H

#include "figures/source.h"
#include "scheduler/scheduler.h"

/* `source` must outlive it. */
NEVER_NULL struct scheduler *builtin_new(struct figures_source *source);
/* Call it at each change. It answers the requests that waited for the first poll. */
void builtin_figures_changed(struct scheduler *scheduler);

#endif
