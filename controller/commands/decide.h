/* Runs one pass of the policy for `--once`, `plan` and `explain`, waiting for the rankings. */
#ifndef COMMANDS_DECIDE_H
#define COMMANDS_DECIDE_H

#include "commands/context.h"
#include "engine/rankings.h"
#include "policy/inventory.h"

/* A decided pass, with all that it points into but the inventory. Zeroed, it is empty. */
struct decided {
    struct pass pass;
    size_t failed_pools; /* that got no ranking, which has been logged */
    struct rankings *rankings;
};

/* Read the result before the loop runs again. */
void decide_inventory(struct context *context, const struct inventory *inventory,
                      struct decided *decided);
void decided_free(struct decided *decided);

#define AUTO_DECIDED CLEANUP(decided_free)

#endif
