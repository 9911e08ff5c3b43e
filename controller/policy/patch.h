/*
 * A decision as JSON merge patches. Each must be sent with a resourceVersion, so that it gets 409
 * if the handle was bound in the meantime: the handle's own for the first patch, and the one in the
 * API server's reply for the second. After any failure, drop the rest and decide again.
 */
#ifndef POLICY_PATCH_H
#define POLICY_PATCH_H

#include "policy/decide.h"

struct patch {
    bool status;   /* for the status subresource */
    cJSON *fields; /* of the status or the spec */
};

/* Borrows nothing, so it may wait in a queue after its pass and its handle are gone. */
struct patches {
    struct patch items[2]; /* in the order that makes a crash between them harmless */
    size_t count;
};

struct patches patches_of(const struct decision *decision);
/* The fields of the patch that is not for the status. */
cJSON *patch_of_score(struct score score);
void patches_free(struct patches *patches);

#endif
