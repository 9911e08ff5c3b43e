/*
 * The cache's answers, by key, within a number of bytes. The least recently used goes first.
 *
 * A hit takes no lock, so it cannot reorder anything: it only writes its time on the answer. The
 * entries are in a heap by the time of use that the store last saw. Before it evicts the top one,
 * the store checks that time, and moves the entry down if it has been used since.
 */
#ifndef CACHE_STORE_H
#define CACHE_STORE_H

#include "cache/answer.h"

struct store_entry {
    struct answer *answer;
    bool refresh_failed;
    nanos seen_used_at;
    size_t heap_index;
    size_t slot;
};

/* Zeroed but for its limit, it is empty and ready. */
struct store {
    size_t limit;
    size_t bytes;
    uint64_t evictions;
    struct map by_key;
    struct {
        struct store_entry **items;
        size_t count, capacity;
    } heap, slots; /* an entry keeps its slot, so a walk can be resumed; a free slot is NULL */
    struct {
        size_t *items;
        size_t count, capacity;
    } free_slots;
};

struct store_entry *store_find(const struct store *store, struct slice key);
/*
 * Makes `answer` the one for its key, with a reference of the store's own, and evicts until all
 * fits. Gives NULL if the answer itself had to go.
 */
struct store_entry *store_put(struct store *store, struct answer *answer, nanos used_at);
void store_remove(struct store *store, struct store_entry *entry);
void store_free(struct store *store);

/* What holding the answer counts against the limit. */
size_t store_cost(const struct answer *answer);

#endif
