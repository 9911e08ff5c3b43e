/* Which known name a mistyped one was most likely meant to be. Pure. */
#ifndef FLEET_NEAREST_H
#define FLEET_NEAREST_H

#include "base/map.h"

/* The key of `names` at the least edit distance, ignoring case; NULL if there are none. */
const char *nearest_name(const struct map *names, const char *typed);

#endif
