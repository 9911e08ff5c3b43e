/*
 * What replicas share and what outlives them: drains, invalidations, known clusters, the last good
 * rankings and reservations. It is all held in memory, and a store (--state) is kept in step with
 * it in the background. Everything here belongs to the main thread, unless it says otherwise.
 */
#ifndef STATE_STATE_H
#define STATE_STATE_H

#include "base/json.h"
#include "broker/broker.h"
#include "kube/options.h"

#define STATE_DRAINS_MAX 1000
#define STATE_REASON_MAX 256 /* bytes */
#define STATE_CLUSTERS_MAX 1000
#define STATE_CLUSTER_LIFETIME (HOUR * 24 * 14) /* since it was last ranked */

/* Times are by clock_wall(). */
struct cluster_drain {
    const char *cluster;
    const char *reason;
    const char *by; /* the key's name; "" for the overrides file */
    nanos since;
    nanos until; /* 0 if it has no end */
};

struct cluster_drains {
    struct cluster_drain *items;
    size_t count;
};

struct cluster_names {
    const char **items;
    size_t count;
};

/* No callback runs inside state_new or state_free. */
struct state_listener {
    /* state_drains or state_clusters would now give something else. */
    void (*on_change)(void *context);
    /*
     * The store has news of a reservation: its value as another process shared it, or NULL if that
     * process released it. The value comes from outside, so check it; it is valid during the call
     * only. Ignore the call if state_reservation_is_queued says so. Nothing is said of expiry.
     */
    void (*on_reservation)(void *context, const char *id, const cJSON *value);
    void *context;
};

struct state_options {
    const char *location; /* "file:PATH" or "configmap:[NAMESPACE/]NAME"; NULL for memory alone */
    const struct kube_options *kube;
    struct message_queue *queue; /* the main loop's */
    struct broker *broker;       /* gets the drains, invalidations and restored rankings */
    nanos ranking_lifetime;      /* for how long after its fetch a ranking can be served */
};

struct state;

/* Fails only for a wrong setting. It does not wait for the store. */
MUST_CHECK struct state *state_new(uv_loop_t *loop, const struct state_options *options,
                                   struct error *error);
/* Call before the loop runs. */
void state_listen(struct state *state, const struct state_listener *listener);
/* Ends all I/O and fails the drains under way. Messages must be delivered before state_free. */
void state_stop(struct state *state);
void state_free(struct state *state); /* NULL is fine, here and in state_stop */

/* Whether there is a store. From any thread. */
bool state_is_persistent(const struct state *state);

/*
 * Both lists are sorted by name, and live wholly in `arena`. The drains are those in force, by
 * command or by the overrides file. The clusters are those that a scheduler ranked lately.
 */
struct cluster_drains state_drains(const struct state *state, struct arena *arena);
struct cluster_names state_clusters(const struct state *state, struct arena *arena);

/*
 * Shares a reservation's new value, an object that this takes over, or NULL for its release. The
 * record is forgotten at `expires`, by clock_wall(): for a release, give what the reservation had.
 * From any thread; it only queues. Call it under the lock that orders changes to reservations.
 */
void state_share_reservation(struct state *state, const char *id, cJSON *value, nanos expires);
/* Whether a change of ours is queued that will replace the store's news. Ask under that lock. */
bool state_reservation_is_queued(struct state *state, const char *id);

/* Passes an invalidation on to the other replicas; `cluster` is NULL for all. From any thread. */
void state_share_invalidation(struct state *state, const char *cluster);

#endif
