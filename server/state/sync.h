/*
 * Keeps a set of records in step with a store: reads it when it changes, merges, and writes back
 * what it lacks, at a bounded rate. So a store that was deleted or restored from a backup is
 * repaired. A damaged document is never written over, though its intact records count. Main thread
 * only.
 */
#ifndef STATE_SYNC_H
#define STATE_SYNC_H

#include <sys/queue.h>

#include "state/format.h"
#include "state/store.h"

#define SYNC_TRANSACTION_TIMEOUT (8 * SECOND)

/* What differs between the documents. */
struct sync_rules {
    const char *name;   /* the `document` label of the metrics */
    const char *suffix; /* after the name in --state */
    bool is_gzip;
    struct record_limits limits;
    /* A write uses up `write_interval`, or longer by its size. Up to `burst` of that is saved up.
     */
    nanos write_interval, burst;
    size_t bytes_per_second;
};

/* Either callback may be NULL. Neither runs for sync_put, and neither may change the records. */
struct sync_listener {
    void (*on_record)(void *context, const struct record *record); /* it is new to us */
    void (*on_merged)(void *context);                              /* after the last of those */
    void *context;
};

struct sync;

/* Takes `store` over. With no store, the records are only kept in memory. */
NEVER_NULL struct sync *sync_new(uv_loop_t *loop, const struct sync_rules *rules,
                                 struct store *store, const struct sync_listener *listener);
/* Lets go of the store. Transactions fail, both those under way and later ones. */
void sync_stop(struct sync *sync);
void sync_free(struct sync *sync); /* stops it first; NULL is fine */

NEVER_NULL const struct records *sync_records(const struct sync *sync);
/* Takes `record` over. It counts at once, and is stored later. */
void sync_put(struct sync *sync, struct record *record);

/* A change that counts only once it is stored. Its owner sets the callbacks. */
struct transaction {
    /* Makes the change in a copy of the latest records. It runs again after a conflict. */
    void (*apply)(struct transaction *transaction, struct records *draft, nanos now);
    /*
     * Runs once, after on_merged; with no store, inside sync_commit. `failure` is NULL on success.
     * After a failure, the change may still turn out to have been stored.
     */
    void (*done)(struct transaction *transaction, const char *failure);
    nanos deadline;
    bool is_in_write;
    STAILQ_ENTRY(transaction) link;
};

void sync_commit(struct sync *sync, struct transaction *transaction);

/* Asks for a read, and a write if one is needed, whatever the rate. For the start and the end. */
void sync_flush(struct sync *sync);
/* Whether the last sync_flush has yet to succeed or fail. */
bool sync_is_flushing(const struct sync *sync);

/* Each of them must have a store. */
void sync_write_metrics(struct buf *out, struct sync *const *syncs, size_t count);

#endif
