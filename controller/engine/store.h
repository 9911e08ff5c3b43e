/* A fleet that changes, with its handles indexed by pool. It does no I/O but for the log. */
#ifndef ENGINE_STORE_H
#define ENGINE_STORE_H

#include "policy/fleet.h"

/* A pool's handles, and how its scoring stands. It exists while the pool or one of them does. */
struct slot {
    const struct pool *pool; /* NULL if only handles name it */
    struct map handles;      /* by object_key */
    bool resync;             /* its next pass ignores --min-change */
    bool catching_up;        /* the writes of such a pass may still be waiting */
    bool in_round;
    bool again;   /* it fell due during its round */
    bool failing; /* its last pass got no ranking */
    size_t scored;
};

struct store {
    struct fleet *fleet;   /* owns the objects */
    struct map slots;      /* by the pool's object_key */
    struct map superseded; /* by handle: the versions that our writes replaced */
    struct map malformed;  /* by kind and key: the cause that was logged */
};

/* Indexes what `fleet` already holds. From now on, change it only through the store. */
void store_open(struct store *store, struct fleet *fleet);
void store_close(struct store *store);

struct object_key store_handle_key(const struct handle *handle);
struct object_key store_slot_key(const struct handle *handle);
struct slot *store_slot(const struct store *store, const char *key);
const struct handle *store_handle(const struct store *store, const char *key);

/* Each takes `fresh`, which is NULL to remove, and hands over what it replaced, or NULL. */
MUST_CHECK struct handle *store_swap_handle(struct store *store, const char *key,
                                            struct handle *fresh);
MUST_CHECK struct pool *store_swap_pool(struct store *store, const char *key, struct pool *fresh);

void store_log_malformed(enum object_kind kind, const char *key, const char *cause);
/* Logs a malformed object once for each cause. A NULL `cause` says that it is sound or gone. */
void store_note_malformed(struct store *store, enum object_kind kind, const char *key,
                          const char *cause);

/*
 * The answer to a write comes sooner than the watch, which then replays what we already know.
 * Versions have no order, so the store remembers those that it has passed until the watch has too.
 */
void store_supersede(struct store *store, const char *key, const char *version);
/* Whether the watch has something new to say with this version; NULL when the handle is gone. */
bool store_is_news(struct store *store, const char *key, const char *version);

#endif
