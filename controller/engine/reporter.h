/*
 * Tells the proxy what Poolboy has promised and what each pool holds, so that Place counts both.
 * Each report is whole and the handles stay the record, so one that is lost is only sent again.
 * Scoring never waits for it. Everything here belongs to the loop's thread.
 */
#ifndef ENGINE_REPORTER_H
#define ENGINE_REPORTER_H

#include "engine/settings.h"
#include "engine/stats.h"
#include "policy/pass.h"
#include "proxy_link/proxy_link.h"

struct reporter_options {
    uv_loop_t *loop;
    struct proxy_link *link;
    const struct engine_settings *settings; /* in a dry run, nothing is sent */
    const char *name;                       /* the same on every replica; it is copied */
    struct stats *stats;
    /* Fills the zeroed pass. False while too little is known to replace the last report. */
    bool (*fill)(void *context, struct pass *pass);
    void *context;
};

struct reporter;

NEVER_NULL struct reporter *reporter_new(const struct reporter_options *options);
void reporter_free(struct reporter *reporter); /* NULL is fine */

/* The objects or the figures have changed. Within a second, a report that differs is sent. */
void reporter_touch(struct reporter *reporter);
/* The proxy was lost, and may come back with no state. */
void reporter_resend(struct reporter *reporter);
/* The gauges borrow its exposures until the loop runs again. */
void reporter_measure(const struct reporter *reporter, struct gauges *gauges);

#endif
