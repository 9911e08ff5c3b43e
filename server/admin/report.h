/* The proxy's own Prometheus metrics. */
#ifndef ADMIN_REPORT_H
#define ADMIN_REPORT_H

#include "api/api.h"

/* On the main thread. */
void report_metrics(struct buf *out, const struct api *api, struct broker *broker);

#endif
