/* Reads a Kubernetes Pod's phase, readiness and deletion, which disruption budgets depend on. */
#ifndef KUBE_POD_STATE_H
#define KUBE_POD_STATE_H

#include "base/json.h"

enum pod_phase {
    POD_RUNNING,
    POD_PENDING,
    POD_SUCCEEDED,
    POD_FAILED,
    POD_UNKNOWN,
};

struct pod_state {
    enum pod_phase phase;
    bool ready;
    bool deleting;
};

/*
 * Reads a Pod from JSON or YAML. One with neither a phase nor conditions, such as a manifest, runs
 * and is ready. A field of the wrong type is an error: read as absent, it could unprotect the pod.
 */
MUST_CHECK bool pod_state_read(const cJSON *object, struct pod_state *state, struct error *error);

/* "Running", as Kubernetes writes it, or "POD_PHASE_RUNNING", as our API does; NULL is running. */
MUST_CHECK bool pod_phase_read(const cJSON *value, enum pod_phase *phase, struct error *error);

#endif
