/*
 * Pods from JSON, checked by pod_prepare. Their texts are copied into the arena. A field of the
 * wrong type is an error, never a default.
 */
#ifndef DISRUPTION_POD_JSON_H
#define DISRUPTION_POD_JSON_H

#include "base/arena.h"
#include "base/json.h"
#include "disruption/pod.h"

/* A value of the API's PodPhase. */
MUST_CHECK bool pod_phase_from_number(size_t number, enum pod_phase *phase, struct error *error);

/* The API's Pod message. An unknown field is an error: a misspelt "labels" would unprotect it. */
MUST_CHECK bool pod_from_message(const cJSON *message, struct arena *arena, struct pod *pod,
                                 struct error *error);
/* A Kubernetes Pod. One with neither a phase nor conditions counts as running and ready. */
MUST_CHECK bool pod_from_object(const cJSON *object, struct arena *arena, struct pod *pod,
                                struct error *error);

#endif
