/*
 * The overrides file, which names clusters to report as excluded whatever the scheduler says:
 *
 *     drain: [ocpv05, ocpv10]
 */
#ifndef CACHE_DRAIN_H
#define CACHE_DRAIN_H

#include "base/json.h"
#include "base/map.h"

#define DRAIN_FILE_MAX MIB
#define DRAIN_REASON "drained by the operator"

/* Zeroed, it drains nothing. */
struct drain {
    struct map clusters;
};

/* Fills the zeroed `drain`. Several documents add up. An error names the line. */
MUST_CHECK bool drain_parse(struct slice text, struct drain *drain, struct error *error);
void drain_free(struct drain *drain);

/* Whether the set with this key holds a drained cluster. */
bool drain_touches(const struct drain *drain, struct slice key);
/* Excludes the set's drained clusters in `answer`, a valid one. All else stays as it is. */
void drain_apply(const struct drain *drain, struct slice key, cJSON *answer);

#endif
