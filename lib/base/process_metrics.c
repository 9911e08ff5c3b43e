#include "base/process_metrics.h"

#include "base/mem.h"
#include "base/metrics.h"

static const struct metric metrics[PROCESS_METRIC_COUNT] = {
    [PROCESS_LOG_LINES_DROPPED] = {"log_lines_dropped_total", METRIC_COUNTER,
                                   .help = "Log lines lost because stderr did not take them."},
    [PROCESS_FILES_CHANGING] = {"files_changing", METRIC_GAUGE,
                                .help =
                                    "Watched files that are not loaded until they stop changing."},
    [PROCESS_FILES_REJECTED] =
        {"files_rejected", METRIC_GAUGE,
         .help = "Watched files that are bad, so that an older version is in use."},
    [PROCESS_KUBE_ROLLBACKS] = {"kube_rollbacks_total", METRIC_COUNTER,
                                .help =
                                    "Times that a watch found Kubernetes at an earlier version."},
    [PROCESS_KUBE_BLIND_WATCHES] =
        {"kube_blind_watches_total", METRIC_COUNTER,
         .help = "Times that a list showed changes that a watch had missed."},
};

static _Atomic int64_t values[PROCESS_METRIC_COUNT];

void process_metric_add(enum process_metric metric, int amount)
{
    atomic_fetch_add(&values[metric], amount);
}

void process_metrics_write(struct buf *out, const char *prefix, const struct label *labels)
{
    for (enum process_metric i = 0; i < PROCESS_METRIC_COUNT; i++) {
        AUTO_FREE char *name = mem_format("%s_%s", prefix, metrics[i].name);
        struct metric metric = metrics[i];
        metric.name = name;
        metrics_header(out, &metric);
        metrics_value(out, &metric, labels, (double)atomic_load(&values[i]));
    }
}
