/*
 * The watched sets, and their watchers. A watcher holds at most one answer that it has not taken,
 * the latest, so a slow reader costs nothing more than a quick one. Only the cache uses it.
 */
#ifndef CACHE_WATCH_H
#define CACHE_WATCH_H

#include <sys/queue.h>

#include "cache/answer.h"

#define WATCHERS_MAX 10000
#define WATCHED_BYTES_MAX (4 * MIB)

/* Its owner sets `wake` and leaves the rest zeroed. */
struct watcher {
    /* Called whenever there is an update. It must not block, nor use the cache. */
    void (*wake)(struct watcher *watcher);
    uint64_t digest; /* of the last answer that it took */
    struct answer *update;
    struct watched_set *set;
    LIST_ENTRY(watcher) link;
};

struct watched_set {
    LIST_HEAD(, watcher) watchers;
    nanos refresh_at;
    nanos fetched; /* of the latest answer that its watchers were offered */
    size_t key_len;
    char key[];
};

/* Zeroed, it is empty and ready. */
struct watches {
    struct map sets; /* of struct watched_set */
    size_t watcher_count;
    size_t bytes;
};

static inline struct slice watched_key(const struct watched_set *set)
{
    return (struct slice){set->key, set->key_len};
}

/* Adds a watcher that has seen `seen`. False past a limit. A new set is due at `refresh_at`. */
MUST_CHECK bool watches_add(struct watches *watches, struct watcher *watcher,
                            const struct answer *seen, nanos refresh_at);
void watches_remove(struct watches *watches, struct watcher *watcher);

/* Makes `answer` the watcher's update, unless it has seen the same scores and eligibility. */
void watcher_offer(struct watcher *watcher, struct answer *answer);
/* The same for each watcher of the set, unless they have had a later answer. */
void watched_set_offer(struct watched_set *set, struct answer *answer);
/* The update, whose reference passes to the caller; or NULL. */
struct answer *watcher_take(struct watcher *watcher);

#endif
