/* The settings that pace the controller's work. */
#ifndef ENGINE_SETTINGS_H
#define ENGINE_SETTINGS_H

#include <stddef.h>

#include "base/clock.h"

/* A back-off starts here, and doubles up to --retry-interval. */
#define FIRST_RETRY (250 * MILLISECOND)

struct engine_settings {
    const char *namespace;      /* NULL for all */
    const char *cluster_domain; /* or NULL */
    double write_rate;
    nanos resync_interval, retry_interval, score_timeout, poll_interval;
    bool dry_run;
};

static inline uint32_t score_timeout_ms(const struct engine_settings *settings)
{
    return (uint32_t)(settings->score_timeout / MILLISECOND);
}

/* How much later an answer must be to confirm one that wiped out several clusters. */
static inline nanos confirmation_delay(const struct engine_settings *settings)
{
    return MIN(settings->retry_interval, 5 * SECOND);
}

#endif
