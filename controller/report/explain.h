/* The output of `explain`, from a fleet and the decided pass that was filled from it. */
#ifndef REPORT_EXPLAIN_H
#define REPORT_EXPLAIN_H

#include "base/buf.h"
#include "policy/fleet.h"

/* `handle` is NAME or NAMESPACE/NAME. Fails if it is unknown, ambiguous or malformed. */
MUST_CHECK bool explain_handle(struct buf *out, const struct fleet *fleet, const struct pass *pass,
                               const char *handle, struct error *error);

#endif
