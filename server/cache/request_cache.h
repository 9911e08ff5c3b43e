/*
 * One worker's memory of which answer a request's exact bytes led to. While cache_hit accepts that
 * answer, a repeated request needs no parsing, no allocation and no lock.
 */
#ifndef CACHE_REQUEST_CACHE_H
#define CACHE_REQUEST_CACHE_H

#include "cache/answer.h"

#define REQUEST_CACHE_SLOTS 2048

struct request_cache_slot {
    struct answer *answer; /* NULL if the slot is free */
    nanos max_age;         /* that the body asks for; or 0 */
    uint64_t hash;
    char *body;
    size_t len;
};

/* Zeroed but for its limit, it is empty and ready. */
struct request_cache {
    size_t limit; /* bytes of bodies and of the answers that it keeps alive */
    size_t bytes;
    size_t hand; /* the next slot to free when there is no room */
    struct request_cache_slot slots[REQUEST_CACHE_SLOTS];
};

/* Valid until the request cache next changes; or NULL. Its answer may be out of date. */
const struct request_cache_slot *request_cache_get(const struct request_cache *request_cache,
                                                   struct slice body);
/* Takes a reference of its own. It leaves out what would take over a quarter of its room. */
void request_cache_put(struct request_cache *request_cache, struct slice body,
                       struct answer *answer, nanos max_age);
void request_cache_free(struct request_cache *request_cache);

#endif
