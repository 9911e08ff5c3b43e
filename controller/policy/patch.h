/*
 * A decision as JSON merge patches. Each must be sent with a resourceVersion, so that it gets 409
 * if the handle was bound in the meantime: the handle's own for the first patch, and the one in the
 * API server's reply for the second. After any failure, drop the rest and decide again.
 */
#ifndef POLICY_PATCH_H
#define POLICY_PATCH_H

#include "policy/decision.h"

enum patch {
    PATCH_STATUS, /* for the status subresource */
    PATCH_SPEC,
};

struct patches {
    enum patch items[2]; /* in the order that makes a crash between them harmless */
    size_t count;
};

struct patches patches_of(const struct decision *decision);
/* The fields of each. */
cJSON *patch_of_status(const struct decision *decision);
cJSON *patch_of_spec(struct score score);

#endif
