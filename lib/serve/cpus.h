/* Reads the CPU quota of a cgroup, as a whole number of CPUs. */
#ifndef SERVE_CPUS_H
#define SERVE_CPUS_H

#include "base/slice.h"

/*
 * The tightest quota, rounded up to whole CPUs, of a cgroup and those above it; SIZE_MAX if there
 * is none. `root` is where cgroups are mounted, and `membership` the text of /proc/self/cgroup.
 */
size_t cpus_by_quota(const char *root, struct slice membership);

#endif
