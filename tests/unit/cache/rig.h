/* A cache whose flights and clock are in the test's hands. */
#ifndef CACHE_RIG_H
#define CACHE_RIG_H

#include "cache/cache.h"

/* The key of the set of one cluster. */
#define KEY(name) SLICE(name "\0\0\0")

#define RIG_TIMEOUT (4 * SECOND)
#define RIG_SETTINGS                                                                               \
    ((struct cache_settings){.ttl = 30 * SECOND,                                                   \
                             .stale_while_revalidate = 30 * SECOND,                                \
                             .stale_if_error = 10 * MINUTE,                                        \
                             .size = MIB})

struct rig {
    struct cache *cache;
    nanos now;
    nanos max_age; /* of each query */
    struct limiter rate_limiter;
    struct {
        struct flight **items;
        size_t count, capacity;
    } flights; /* under way, oldest first */
};

struct rig_waiter {
    struct waiter waiter;
    bool is_done;
};

void rig_open(struct rig *rig, struct cache_settings settings);
/* Fails the flights that are left. */
void rig_close(struct rig *rig);

/* Returns whether the result came at once. */
bool rig_get(struct rig *rig, struct slice key, struct rig_waiter *waiter);
/* Ends a flight, with `score` for the set's first cluster, or with a failure. */
void rig_answer(struct rig *rig, size_t flight, int score);
void rig_fail(struct rig *rig, size_t flight, enum failure_kind kind);
/* Gets a set that is not cached, and answers its flight. The caller owns the answer. */
struct answer *rig_fill(struct rig *rig, struct slice key, int score);
/* As the broker does: trades an answer for the same under the current drains. */
struct answer *rig_apply_drains(struct rig *rig, struct answer *old);
void rig_drain(struct rig *rig, const char *overrides);
size_t rig_invalidate(struct rig *rig, const char *cluster);

/* The score of the answer's best cluster, or -1 if it ranks none. Releases the answer. */
int take_score(struct answer *answer);

#endif
