/*
 * Owns a snapshot of the pools, handles and subjects. For the clusters, see fleet_view.h. A zeroed
 * fleet is empty and ready.
 */
#ifndef POLICY_FLEET_H
#define POLICY_FLEET_H

#include "policy/match.h"
#include "policy/pass.h"

enum object_kind {
    KIND_POOL,
    KIND_HANDLE,
    KIND_SUBJECT,
    KIND_PROVIDER,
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
    /* Set before adding objects, to fill `catalog`. Scoring needs no templates; `plan` does. */
    bool keep_templates;
    struct catalog catalog;
    nanos time; /* wall-clock: when it was read */
    struct arena arena;
};

/* Replaces any object of the same name. A malformed one goes to `rejects`. */
void fleet_add(struct fleet *fleet, enum object_kind kind, const cJSON *object);
/* Gives an unbound handle with no spec.resourcePool to the pool whose status lists it, if any. */
void fleet_adopt(struct fleet *fleet, struct handle *handle);
void fleet_adopt_all(struct fleet *fleet);
/*
 * What a claim for just what the pool makes asks for. With spec.provider, only handles show that:
 * the newest that was made with the same provider and parameters, or else the pool's own newest.
 * None if there is no such handle.
 */
struct resources fleet_pool_resources(const struct fleet *fleet, const struct pool *pool);
/* Adds every pool, and each one's handles, in order of name; then the handles with no pool. */
void fleet_fill_pass(const struct fleet *fleet, struct pass *pass);
void fleet_free(struct fleet *fleet);

const char *object_kind_name(enum object_kind kind); /* "ResourcePool" */

#define AUTO_FLEET CLEANUP(fleet_free)

#endif
