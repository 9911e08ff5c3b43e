/*
 * Owns the pools, handles and subjects, with the handles indexed by pool. For the clusters, see
 * fleet_view.h. A zeroed inventory is empty and ready.
 *
 * An unbound handle with no spec.resourcePool is adopted by the first pool that is seen to list it.
 */
#ifndef POLICY_INVENTORY_H
#define POLICY_INVENTORY_H

#include "model/match.h"
#include "policy/decide.h"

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

/* A pool and its handles. It exists while the pool or one of them does. */
struct pool_group {
    const struct pool *pool; /* NULL if only handles name it */
    struct {
        const struct handle **items;
        size_t count, capacity;
    } handles;
};

struct inventory {
    struct map pools, groups, handles, subjects; /* by object_key */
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
/* Each takes `fresh`, which is NULL to remove, and hands over what it replaced, or NULL. */
MUST_CHECK struct handle *inventory_swap_handle(struct inventory *inventory, const char *key,
                                                struct handle *fresh);
MUST_CHECK struct pool *inventory_swap_pool(struct inventory *inventory, const char *key,
                                            struct pool *fresh);

/* NULL if there is none. */
const struct handle *inventory_handle(const struct inventory *inventory, const char *key);
/* The group of the pool that the handle names. NULL only for a handle that has been replaced. */
const struct pool_group *inventory_group(const struct inventory *inventory,
                                         const struct handle *handle);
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
