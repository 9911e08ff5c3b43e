/* Kubernetes label selectors. Each is immutable, and lives in the arena that it was read into. */
#ifndef DISRUPTION_SELECTOR_H
#define DISRUPTION_SELECTOR_H

#include "base/arena.h"
#include "base/json.h"
#include "disruption/pod.h"

/* Zeroed is the absent selector, which selects nothing. */
struct selector {
    bool present; /* with no requirements, it selects everything */
    struct requirement *requirements;
    size_t count;
};

/* `json` is a LabelSelector, or NULL for none. */
MUST_CHECK bool selector_read(const cJSON *json, struct arena *arena, struct selector *selector,
                              struct error *error);
bool selector_matches(const struct selector *selector, const struct pod *pod);

#endif
