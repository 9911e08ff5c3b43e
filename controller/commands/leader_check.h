/* Whether a controller is running, for the commands that write without competing for the Lease. */
#ifndef COMMANDS_LEADER_CHECK_H
#define COMMANDS_LEADER_CHECK_H

#include "commands/context.h"

/* Fails if a live controller holds the Lease, or if it cannot be read. It may wait some seconds. */
MUST_CHECK bool leader_check(struct context *context, struct error *error);

#endif
