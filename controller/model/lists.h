/* Private: sorts, searches and compares lists of cluster names, placements and references. */
#ifndef MODEL_LISTS_H
#define MODEL_LISTS_H

#include "model/model.h"

/* -1, 0 or 1, for sorting. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Sorts `names` and drops repeats, in place. */
struct clusters clusters_of(const char **names, size_t count);
bool clusters_have(struct clusters clusters, const char *name);
int clusters_compare(struct clusters a, struct clusters b);

bool placement_equal(const struct placement *a, const struct placement *b);
bool placements_equal(struct placements a, struct placements b);

/* Whether each of `some` is among `all`. */
bool references_cover(struct references all, struct references some);

#endif
