/* Every pool, handle and subject at one moment. It owns them. A zeroed fleet is empty and ready. */
#ifndef POLICY_FLEET_H
#define POLICY_FLEET_H

#include "policy/pass.h"

enum object_kind {
    KIND_POOL,
    KIND_HANDLE,
    KIND_SUBJECT,
};

/* An object that could not be read. */
struct reject {
    enum object_kind kind;
    const char *namespace, *name; /* "" when absent */
    const char *cause;
};

struct fleet {
    struct map pools, handles, subjects; /* by object_key */
    struct {
        struct reject *items;
        size_t count, capacity;
    } rejects;
    struct map adopters; /* the names of pools that adopted a handle, which may outlive its pool */
    struct arena arena;
};

/* Replaces any object of the same name. A malformed one goes to `rejects`. */
void fleet_add(struct fleet *fleet, enum object_kind kind, const cJSON *object);
/* Gives an unbound handle with no spec.resourcePool to the pool whose status lists it, if any. */
void fleet_adopt(struct fleet *fleet, struct handle *handle);
void fleet_adopt_all(struct fleet *fleet);
/* Adds every pool, and each one's handles, in order of name; then the handles with no pool. */
void fleet_fill_pass(const struct fleet *fleet, struct pass *pass);
void fleet_free(struct fleet *fleet);

const char *object_kind_name(enum object_kind kind); /* "ResourcePool" */

#define AUTO_FLEET CLEANUP(fleet_free)

#endif
