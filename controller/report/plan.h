/* The output of `plan`, from a fleet and the decided pass that was filled from it. */
#ifndef REPORT_PLAN_H
#define REPORT_PLAN_H

#include "base/buf.h"
#include "policy/fleet.h"

/* Each pool's handles in binding order, now and after the pass. */
void plan_table(struct buf *out, const struct fleet *fleet, const struct pass *pass, bool color);
void plan_json(struct buf *out, const struct fleet *fleet, const struct pass *pass);

#endif
