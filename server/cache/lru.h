/*
 * The cache's answers, by key, within a number of bytes. The least recently used goes first.
 *
 * A hit takes no lock, so it cannot reorder anything: it only writes its time on the answer. The
 * entries are in a heap by the time of use that was last seen. Before the top one is evicted,
 * that time is checked, and the entry moves down if it has been used since.
 */
#ifndef CACHE_LRU_H
#define CACHE_LRU_H

#include "cache/answer.h"

struct lru_entry {
    struct answer *answer;
    bool refresh_failed;
    nanos seen_used_at;
    size_t heap_index;
    size_t slot;
};

/* Zeroed but for its limit, it is empty and ready. */
struct lru {
    size_t limit;
    size_t bytes;
    uint64_t evictions;
    struct map by_key;
    struct {
        struct lru_entry **items;
        size_t count, capacity;
    } heap, slots; /* an entry keeps its slot, so a walk can be resumed; a free slot is NULL */
    struct {
        size_t *items;
        size_t count, capacity;
    } free_slots;
};

struct lru_entry *lru_find(const struct lru *lru, struct slice key);
/*
 * Makes `answer` the one for its key, with a reference of its own, and evicts until all
 * fits. Gives NULL if the answer itself had to go.
 */
struct lru_entry *lru_put(struct lru *lru, struct answer *answer, nanos used_at);
void lru_remove(struct lru *lru, struct lru_entry *entry);
void lru_free(struct lru *lru);

/* What holding the answer counts against the limit. */
size_t lru_cost(const struct answer *answer);

#endif
