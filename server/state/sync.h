/*
 * Keeps a set of records in step with a store: reads it when it changes, and writes our changes at
 * a bounded rate. A store that was deleted or restored from a backup is repaired. A damaged
 * document is never written over, though its intact records count. Main thread only.
 */
#ifndef STATE_SYNC_H
#define STATE_SYNC_H

#include <sys/queue.h>

#include "state/format.h"
#include "state/store.h"

#define SYNC_TRANSACTION_TIMEOUT (8 * SECOND)
#define SYNC_TRANSACTIONS_MAX 4096 /* that wait at once */

/* What differs between the documents. */
struct sync_rules {
    const char *name;   /* the `document` label of the metrics */
    const char *suffix; /* after the name in --state */
    bool is_gzip;
    /*
     * It changes only by transactions. So the stored document replaces ours, unless it is not a
     * descendant of ours; and a write that would have to drop a live record fails.
     */
    bool is_exact;
    struct record_limits limits;
    /* A write uses up `write_interval`, or longer by its size. Up to `burst` is saved up. */
    nanos write_interval, burst;
    size_t bytes_per_second;
    const char
        *advice; /* or NULL. It leads each failure; with no store, every transaction fails. */
};

/* Any callback may be NULL. None runs for sync_put. */
struct sync_listener {
    /* These two must not change this document's records. */
    void (*on_record)(void *context, const struct record *record); /* it is new to us */
    void (*on_merged)(void *context); /* after the last of those, and after the first read */
    /* Removes from a draft that is about to be written what no longer matters. */
    void (*prune)(void *context, struct records *draft);
    void *context;
};

struct sync;

/* Takes `store` over. With no store, the records are only kept in memory. */
NEVER_NULL struct sync *sync_new(uv_loop_t *loop, const struct sync_rules *rules,
                                 struct store *store);
/* Call these four before the loop runs. */
void sync_listen(struct sync *sync, const struct sync_listener *listener);
void sync_set_index(struct sync *sync, const struct record_index *index);
void sync_limit_kind(struct sync *sync, const char *kind, size_t count);
/* Makes the writers of an exact document take turns, which they ask for in a quiet `other`. */
void sync_take_turns(struct sync *sync, struct sync *other);

/* Lets go of the store. Transactions fail, both those under way and later ones. */
void sync_stop(struct sync *sync);
void sync_free(struct sync *sync); /* stops it first; NULL is fine */

NEVER_NULL const struct records *sync_records(const struct sync *sync);
/* False until the stored records are known. */
bool sync_has_read(const struct sync *sync);
/* How near the document is to the most that it may take: 1 when full. */
double sync_fullness(const struct sync *sync);
/* Takes `record` over. It counts at once, and is stored later. Not for an exact document. */
void sync_put(struct sync *sync, struct record *record);

/* The failure of a transaction for which an exact document has no room. */
extern const char sync_is_full[];

/*
 * A decision on the latest records, whose changes count only once they are stored. Those that wait
 * together are stored together. Its owner sets the callbacks.
 */
struct transaction {
    /*
     * Decides, and makes any changes in `draft`. It runs again if the records were out of date.
     * With none, the transaction only waits until the records are current.
     */
    void (*apply)(struct transaction *transaction, struct records *draft, nanos now);
    /*
     * Runs once, after on_merged; with no store, inside sync_commit. `failure` is NULL on success.
     * After a failure, the change may still turn out to have been stored.
     */
    void (*done)(struct transaction *transaction, const char *failure);
    nanos deadline;
    bool is_confirmed; /* by the read or the write that is under way, if that succeeds */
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
