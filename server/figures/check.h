/* `scoring-proxy check`: reads the capacity file, polls each server once, and says what to fix. */
#ifndef FIGURES_CHECK_H
#define FIGURES_CHECK_H

#include "base/error.h"

/*
 * Prints its report, and returns the exit status: EXIT_USAGE for a bad file, and EXIT_FAILURE if no
 * cluster could be ranked. Both set `error`.
 */
int figures_check(const char *capacity_path, struct error *error);

#endif
