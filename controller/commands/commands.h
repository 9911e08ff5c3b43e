/* The controller's commands. Each returns the program's exit status. */
#ifndef COMMANDS_COMMANDS_H
#define COMMANDS_COMMANDS_H

#include <stdlib.h>

#include "commands/context.h"

int command_run(struct context *context);
/* `--once`, or `undo`. */
int command_once(struct context *context, bool undoes);
/* `plan`, or `explain` when given a handle. */
int command_plan(struct context *context, const char *handle);
int command_check(struct context *context);
int command_evacuate(struct context *context, const char *cluster);
/* It needs no clients. `path` is a scenario or a dump; or NULL. */
int command_simulate(const struct settings *settings, const char *path);

#endif
