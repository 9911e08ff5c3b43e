/* Counts that the code in lib/ keeps for the whole process, and that both programs export. */
#ifndef BASE_PROCESS_METRICS_H
#define BASE_PROCESS_METRICS_H

#include "base/metrics.h"

enum process_metric {
    PROCESS_LOG_LINES_DROPPED,
    PROCESS_FILES_CHANGING,
    PROCESS_FILES_REJECTED,
    PROCESS_KUBE_ROLLBACKS,
    PROCESS_KUBE_BLIND_WATCHES,
    PROCESS_METRIC_COUNT,
};

/* It may be called from any thread. Only a gauge takes a negative amount. */
void process_metric_add(enum process_metric metric, int amount);

/* Writes each as PREFIX_name, in Prometheus's text format. `labels` may be NULL. */
void process_metrics_write(struct buf *out, const char *prefix, const struct label *labels);

#endif
