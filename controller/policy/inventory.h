/*
 * Owns a snapshot of the pools, handles and subjects. For the clusters, see fleet_view.h. A zeroed
 * inventory is empty and ready.
 */
#ifndef POLICY_INVENTORY_H
#define POLICY_INVENTORY_H

#include "model/match.h"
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

struct inventory {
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
void inventory_add(struct inventory *inventory, enum object_kind kind, const cJSON *object);
/* Gives an unbound handle with no spec.resourcePool to the pool whose status lists it, if any. */
void inventory_adopt(struct inventory *inventory, struct handle *handle);
void inventory_adopt_all(struct inventory *inventory);
/*
 * What a claim for just what the pool makes asks for. With spec.provider, only handles show that:
 * the newest that was made with the same provider and parameters, or else the pool's own newest.
 * None if there is no such handle.
 */
struct resources inventory_pool_resources(const struct inventory *inventory,
                                          const struct pool *pool);
/* Adds every pool, and each one's handles, in order of name; then the handles with no pool. */
void inventory_fill_pass(const struct inventory *inventory, struct pass *pass);
void inventory_free(struct inventory *inventory);

const char *object_kind_name(enum object_kind kind); /* "ResourcePool" */

#define AUTO_INVENTORY CLEANUP(inventory_free)

#endif
