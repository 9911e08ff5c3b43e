#include "base/metrics.h"

#include <math.h>

#include "base/escape.h"
#include "base/number.h"

static double sum_of(const struct histogram *histogram)
{
    return atomic_load_explicit(&histogram->sum, memory_order_relaxed);
}

static void add_to_sum(struct histogram *histogram, double amount)
{
    atomic_store_explicit(&histogram->sum, sum_of(histogram) + amount, memory_order_relaxed);
}

void histogram_observe(struct histogram *histogram, const struct metric *metric, double value)
{
    size_t bucket = 0;
    while (bucket < metric->bound_count && value > metric->bounds[bucket]) {
        bucket++;
    }
    counter_add(&histogram->buckets[bucket], 1);
    add_to_sum(histogram, value);
}

void histogram_merge(struct histogram *total, const struct histogram *part)
{
    for (size_t i = 0; i < ARRAY_LEN(total->buckets); i++) {
        counter_add(&total->buckets[i], counter_get(&part->buckets[i]));
    }
    add_to_sum(total, sum_of(part));
}

void metrics_header(struct buf *out, const struct metric *metric)
{
    static const char *const types[] = {
        [METRIC_COUNTER] = "counter", [METRIC_GAUGE] = "gauge", [METRIC_HISTOGRAM] = "histogram"};
    buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
               types[metric->type]);
}

static void add_number(struct buf *out, double value)
{
    buf_add_text(out, isnan(value)   ? "NaN"
                      : isinf(value) ? (value > 0 ? "+Inf" : "-Inf")
                                     : number_format(value).text);
}

/* `bound` is a bucket's upper bound, or NULL. */
static void add_sample(struct buf *out, const char *name, const char *suffix,
                       const struct label *labels, const double *bound, double value)
{
    buf_add_text(out, name);
    buf_add_text(out, suffix);
    char separator = '{';
    for (const struct label *label = labels; label != NULL && label->name != NULL; label++) {
        buf_add_char(out, separator);
        buf_add_text(out, label->name);
        buf_add_text(out, "=\"");
        escape_label(out, slice_of(label->value));
        buf_add_char(out, '"');
        separator = ',';
    }
    if (bound != NULL) {
        buf_printf(out, "%cle=\"", separator);
        add_number(out, *bound);
        buf_add_char(out, '"');
        separator = ',';
    }
    buf_add_text(out, separator == ',' ? "} " : " ");
    add_number(out, value);
    buf_add_char(out, '\n');
}

void metrics_value(struct buf *out, const struct metric *metric, const struct label *labels,
                   double value)
{
    add_sample(out, metric->name, "", labels, NULL, value);
}

void metrics_histogram(struct buf *out, const struct metric *metric, const struct label *labels,
                       const struct histogram *histogram)
{
    uint64_t total = 0;
    for (size_t i = 0; i <= metric->bound_count; i++) {
        double bound = i < metric->bound_count ? metric->bounds[i] : (double)INFINITY;
        total += counter_get(&histogram->buckets[i]);
        add_sample(out, metric->name, "_bucket", labels, &bound, (double)total);
    }
    add_sample(out, metric->name, "_sum", labels, NULL, sum_of(histogram));
    add_sample(out, metric->name, "_count", labels, NULL, (double)total);
}

struct metric metrics_start_gauge(struct buf *out, const char *name, const char *help)
{
    struct metric metric = {.name = name, .type = METRIC_GAUGE, .help = help};
    metrics_header(out, &metric);
    return metric;
}

struct metric metrics_start_counter(struct buf *out, const char *name, const char *help)
{
    struct metric metric = {.name = name, .type = METRIC_COUNTER, .help = help};
    metrics_header(out, &metric);
    return metric;
}

void metrics_gauge(struct buf *out, const char *name, const char *help, double value)
{
    struct metric metric = metrics_start_gauge(out, name, help);
    metrics_value(out, &metric, NULL, value);
}

void metrics_counter(struct buf *out, const char *name, const char *help, uint64_t value)
{
    struct metric metric = metrics_start_counter(out, name, help);
    metrics_value(out, &metric, NULL, (double)value);
}
