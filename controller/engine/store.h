/*
 * The watched pools and handles, with the handles indexed by pool. Only the watch writes it. It
 * does no I/O but for the log.
 */
#ifndef ENGINE_STORE_H
#define ENGINE_STORE_H

#include "policy/inventory.h"

/* A pool and its handles. It exists while the pool or one of them does. */
struct pool_group {
    const struct pool *pool; /* NULL if only handles name it */
    struct {
        const struct handle **items;
        size_t count, capacity;
    } handles;
};

/* Zeroed, it is empty and ready. */
struct store {
    struct inventory inventory; /* owns the objects */
    struct map groups;          /* by the pool's object_key */
    struct map malformed;       /* by kind and key: the cause that was logged */
};

void store_free(struct store *store);

/* The key of the handle's pool. */
struct object_key store_group_key(const struct handle *handle);
/* Each gives NULL if there is none. */
const struct pool_group *store_group(const struct store *store, const char *key);
const struct handle *store_handle(const struct store *store, const char *key);

/* Each takes `fresh`, which is NULL to remove, and hands over what it replaced, or NULL. */
MUST_CHECK struct handle *store_swap_handle(struct store *store, const char *key,
                                            struct handle *fresh);
MUST_CHECK struct pool *store_swap_pool(struct store *store, const char *key, struct pool *fresh);

void store_log_malformed(enum object_kind kind, const char *key, const char *cause);
/* Logs a malformed object once for each cause. A NULL `cause` says that it is sound or gone. */
void store_note_malformed(struct store *store, enum object_kind kind, const char *key,
                          const char *cause);

#endif
