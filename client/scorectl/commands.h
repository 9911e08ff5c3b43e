/* scorectl's commands. Each prints its own results and errors, and returns the exit status. */
#ifndef SCORECTL_COMMANDS_H
#define SCORECTL_COMMANDS_H

#include "job.h"

int command_rank(const struct job *job);
int command_list(const struct job *job);
int command_watch(const struct job *job);
int command_invalidate(const struct job *job);
int command_clusters(const struct job *job);
int command_watch_clusters(const struct job *job);
int command_drain(const struct job *job);
int command_undrain(const struct job *job);
int command_place(const struct job *job);
int command_release(const struct job *job);
int command_hold(const struct job *job);
int command_placements(const struct job *job);
int command_victims(const struct job *job);
int command_health(const struct job *job);

#endif
