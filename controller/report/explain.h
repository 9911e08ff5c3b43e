/* The output of `explain`, from an inventory and the decided pass that was filled from it. */
#ifndef REPORT_EXPLAIN_H
#define REPORT_EXPLAIN_H

#include "base/buf.h"
#include "policy/inventory.h"

/* `handle` is NAME or NAMESPACE/NAME. Fails if it is unknown, ambiguous or malformed. */
MUST_CHECK bool explain_handle(struct buf *out, const struct inventory *inventory,
                               const struct pass *pass, const char *handle, struct error *error);

#endif
