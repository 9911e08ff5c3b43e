/* What a budget needs to know of a pod. A pod borrows all that it points to. */
#ifndef DISRUPTION_POD_H
#define DISRUPTION_POD_H

#include "disruption/text_index.h"
#include "kube/pod_state.h"

#define POD_UID_MAX 253

struct pod_label {
    const char *key, *value;
};

struct pod {
    const char *namespace, *name;
    struct text_key id; /* "NAMESPACE/NAME/UID", since a StatefulSet gives new pods old names */
    struct pod_label *labels;
    size_t label_count;
    enum pod_phase phase;
    bool ready;
    bool deleting;
    bool system; /* it must stay, whatever the budgets say; only the Volcano routes set this */
};

/*
 * Sets the id and sorts the labels. `uid` may be NULL. Refuses a namespace or a label that
 * Kubernetes would refuse: no budget could select it, so the pod that was meant would seem
 * unprotected.
 */
MUST_CHECK bool pod_prepare(struct pod *pod, const char *uid, struct arena *arena,
                            struct error *error);
const char *pod_label(const struct pod *pod, const char *key); /* NULL if it has none */
/* Whether the two have the same labels and state. */
bool pod_same_state(const struct pod *a, const struct pod *b);

/* A value of the API's PodPhase. */
MUST_CHECK bool pod_phase_from_number(size_t number, enum pod_phase *phase, struct error *error);
/*
 * These two copy the texts into the arena, and prepare the pod. A field of the wrong type is an
 * error, as is an unknown one in the API's Pod message: a misspelt "labels" would unprotect it.
 */
MUST_CHECK bool pod_from_message(const cJSON *message, struct arena *arena, struct pod *pod,
                                 struct error *error);
/* A Kubernetes Pod. One with neither a phase nor conditions counts as running and ready. */
MUST_CHECK bool pod_from_object(const cJSON *object, struct arena *arena, struct pod *pod,
                                struct error *error);

#endif
