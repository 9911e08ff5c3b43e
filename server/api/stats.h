/*
 * What one worker has served. Only that worker writes; the main thread reads, and adds the workers
 * up. Every label comes from a fixed list or from the key file, so no caller can add a series.
 */
#ifndef API_STATS_H
#define API_STATS_H

#include "base/metrics.h"
#include "cache/cache.h"
#include "http/exchange.h"

#define STATS_ROUTES_MAX 32
#define STATS_CALLERS_MAX 1024

/* Zeroed, it is ready. */
struct stats {
    struct request_counts *_Atomic by_caller[STATS_CALLERS_MAX];
    struct histogram durations[STATS_ROUTES_MAX];
    struct counter answers[CACHE_STATE_COUNT];
    /* The greatest age served in each of the last two minutes of the clock. */
    struct {
        _Atomic nanos minute, age;
    } oldest[2];
};

/* A status of either protocol, as a small number. */
size_t stats_status(enum http_protocol protocol, const struct http_outcome *outcome);
NEVER_NULL const char *stats_status_name(size_t status);

void stats_count_request(struct stats *stats, size_t caller, size_t route, size_t status);
void stats_count_duration(struct stats *stats, size_t route, nanos duration);
void stats_count_answer(struct stats *stats, enum cache_state state, nanos age, nanos now);
void stats_free(struct stats *stats);

#endif
