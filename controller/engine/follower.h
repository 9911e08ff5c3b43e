/*
 * Tells a pool when its ranking may have changed. Pools with the same set share one watch on the
 * proxy. A set past the cap on watches, or too large for one, is polled instead: its pools are
 * simply told at every interval. Everything here belongs to the loop's thread.
 */
#ifndef ENGINE_FOLLOWER_H
#define ENGINE_FOLLOWER_H

#include "policy/model.h"
#include "proxy_link/proxy_link.h"

struct follower_options {
    uv_loop_t *loop;
    struct proxy_link *link;
    size_t max_watches;
    nanos poll_interval;
    nanos timeout;        /* for a watch's first ranking */
    nanos retry_interval; /* the longest wait before a broken watch is started again */
    /* It must not call the follower. */
    void (*on_change)(void *context, const char *key);
    void *context;
};

struct follower;

NEVER_NULL struct follower *follower_new(const struct follower_options *options);
void follower_free(struct follower *follower); /* NULL is fine */

/*
 * From now on `key` follows `clusters` and no other set; an empty set ends that. `digest` is the
 * sets_digest of the ranking that it has already used.
 */
void follower_follow(struct follower *follower, const char *key, struct clusters clusters,
                     uint64_t digest);

size_t follower_watched(const struct follower *follower);
size_t follower_polled(const struct follower *follower);

#endif
