/*
 * Tells the proxy what Poolboy has promised and what each pool holds, so that Place counts both.
 * Each report is whole and the handles stay the record, so one that is lost is only sent again.
 * Scoring never waits for it. Everything here belongs to the loop's thread.
 */
#ifndef ENGINE_REPORTER_H
#define ENGINE_REPORTER_H

#include "engine/environment.h"
#include "policy/pass.h"

/* Fills the zeroed pass. False while too little is known to replace the last report. */
typedef bool pass_filler(void *context, struct pass *pass);

struct reporter;

/* In a dry run, nothing is sent. */
NEVER_NULL struct reporter *reporter_new(struct environment *env, pass_filler *fill, void *context);
void reporter_free(struct reporter *reporter);

/* The objects or the figures have changed. Within a second, a report that differs is sent. */
void reporter_touch(struct reporter *reporter);
/* The proxy was lost, and may come back with no state. */
void reporter_resend(struct reporter *reporter);
/* The gauges borrow its exposures until the loop runs again. */
void reporter_measure(const struct reporter *reporter, struct gauges *gauges);

#endif
