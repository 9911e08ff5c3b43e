/* What a budget needs to know of a pod. A pod borrows all that it points to. */
#ifndef DISRUPTION_POD_H
#define DISRUPTION_POD_H

#include "base/buf.h"
#include "base/error.h"
#include "kube/pod_state.h"

struct pod_label {
    const char *key, *value;
};

struct pod {
    const char *namespace, *name;
    struct pod_label *labels;
    size_t label_count;
    enum pod_phase phase;
    bool ready;
    bool deleting;
    bool system; /* it must stay, whatever the budgets say; only the Volcano routes set this */
};

/*
 * Sorts the labels, which the calls below rely on. Refuses a namespace or a label that Kubernetes
 * would refuse: no budget could select it, so the pod that was meant would seem unprotected.
 */
MUST_CHECK bool pod_prepare(struct pod *pod, struct error *error);
const char *pod_label(const struct pod *pod, const char *key); /* NULL if it has none */
/* "NAMESPACE/NAME", in place of what `key` held. */
struct slice pod_key(struct buf *key, struct slice namespace, const char *name);
/* Whether the two have the same labels and state. */
bool pod_same_state(const struct pod *a, const struct pod *b);

#endif
