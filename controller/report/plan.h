/* The output of `plan`, from an inventory and the decided pass that was filled from it. */
#ifndef REPORT_PLAN_H
#define REPORT_PLAN_H

#include "base/buf.h"
#include "policy/inventory.h"

/* Each pool's handles in binding order, now and after the pass. */
void plan_table(struct buf *out, const struct inventory *inventory, const struct pass *pass,
                bool color);
void plan_json(struct buf *out, const struct inventory *inventory, const struct pass *pass);

#endif
