/* Counters, histograms, and the Prometheus text format. */
#ifndef BASE_METRICS_H
#define BASE_METRICS_H

#include <stdatomic.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/clock.h"

/* One thread adds to a counter or a histogram; any thread may read it. Zeroed is ready. */
struct counter {
    _Atomic uint64_t value;
};

static inline uint64_t counter_get(const struct counter *counter)
{
    return atomic_load_explicit(&counter->value, memory_order_relaxed);
}

static inline void counter_add(struct counter *counter, uint64_t amount)
{
    atomic_store_explicit(&counter->value, counter_get(counter) + amount, memory_order_relaxed);
}

enum metric_type {
    METRIC_COUNTER,
    METRIC_GAUGE,
    METRIC_HISTOGRAM
};

struct metric {
    const char *name;
    enum metric_type type;
    const char *help;
    const double *bounds; /* a histogram's upper bounds, rising, without +Inf */
    size_t bound_count;
};

#define HISTOGRAM_BOUNDS_MAX 20

struct histogram {
    struct counter buckets[HISTOGRAM_BOUNDS_MAX + 1];
    _Atomic double sum;
};

void histogram_observe(struct histogram *histogram, const struct metric *metric, double value);
void histogram_merge(struct histogram *total, const struct histogram *part);

struct label {
    const char *name;
    const char *value;
};

/* A list of labels for the calls below: LABELS({"route", route}, {"code", code}). */
#define LABELS(...) ((const struct label[]){__VA_ARGS__, {NULL, NULL}})

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Write a metric's header once, then each of its series. `labels` may be NULL. */
void metrics_header(struct buf *out, const struct metric *metric);
void metrics_value(struct buf *out, const struct metric *metric, const struct label *labels,
                   double value);
void metrics_histogram(struct buf *out, const struct metric *metric, const struct label *labels,
                       const struct histogram *histogram);

/* These write the header, and return the metric for its series. */
struct metric metrics_start_gauge(struct buf *out, const char *name, const char *help);
struct metric metrics_start_counter(struct buf *out, const char *name, const char *help);
/* The whole of a metric that has no labels. */
void metrics_gauge(struct buf *out, const char *name, const char *help, double value);
void metrics_counter(struct buf *out, const char *name, const char *help, uint64_t value);

#endif
