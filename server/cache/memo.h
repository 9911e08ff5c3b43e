/*
 * One worker's memory of which answer a request's exact bytes led to. With cache_hit to vouch for
 * the answer, a repeated request needs no parsing, no allocation and no lock.
 */
#ifndef CACHE_MEMO_H
#define CACHE_MEMO_H

#include "cache/answer.h"

#define MEMO_SLOTS 2048

struct memo_slot {
    struct answer *answer; /* NULL if the slot is free */
    uint64_t hash;
    char *body;
    size_t len;
};

/* Zeroed but for its limit, it is empty and ready. */
struct memo {
    size_t limit; /* bytes of bodies and of the answers that it keeps alive */
    size_t bytes;
    size_t hand; /* the next slot to free when there is no room */
    struct memo_slot slots[MEMO_SLOTS];
};

/* The answer, which may be out of date, until the memo next changes; or NULL. */
struct answer *memo_get(const struct memo *memo, struct slice body);
/* Takes a reference of its own. It leaves out what would take over a quarter of its room. */
void memo_put(struct memo *memo, struct slice body, struct answer *answer);
void memo_free(struct memo *memo);

#endif
