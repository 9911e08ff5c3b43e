/*
 * The loop that feeds the policy:
 *
 *     store -> queue of pools -> subjects -> one batch to the proxy -> policy -> guarded writes
 *
 * It reacts to state, not to events: whatever happens only makes a pool due, and a pass then works
 * out what the pool's handles should hold. Everything here belongs to the loop's thread.
 */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "base/log.h"
#include "kube/client.h"
#include "policy/fleet.h"
#include "proxy_link/proxy_link.h"

struct engine_settings {
    const char *namespace; /* NULL for all */
    double write_rate;
    nanos resync_interval, retry_interval, score_timeout, poll_interval;
    size_t max_watches;
    bool dry_run;
};

enum engine_job {
    JOB_RUN,  /* watch the cluster and the rankings, for ever */
    JOB_ONCE, /* score a fleet that is already loaded, subjects and all */
    JOB_UNDO, /* put back the scores of one */
};

struct engine_options {
    enum engine_job job;
    struct engine_settings settings;
    struct policy_settings policy;
    struct kube_client *client;
    struct proxy_link *link;     /* NULL for JOB_UNDO */
    struct fleet *fleet;         /* the engine keeps it up to date; empty for JOB_RUN */
    enum log_level change_level; /* of the line that each changed score gets */
    /* Asked just before each patch is sent; or NULL. */
    bool (*may_write)(void *context);
    void *context;
};

struct engine_totals {
    size_t changed; /* scores written, or that would be in a dry run */
    size_t failed_pools, failed_writes;
    size_t pending_writes;
};

struct engine;

NEVER_NULL struct engine *engine_new(const struct engine_options *options);
void engine_free(struct engine *engine); /* NULL is fine */

/*
 * An engine starts inactive: it keeps its store current, and neither asks the proxy nor writes.
 * Each activation begins with a resync.
 */
void engine_set_active(struct engine *engine, bool active);
/* Whether it has had a whole list of pools and of handles. */
bool engine_is_synced(const struct engine *engine);
/* Whether nothing is due, under way or waiting for a retry: the end of JOB_ONCE and JOB_UNDO. */
bool engine_is_idle(const struct engine *engine);

struct engine_totals engine_totals(const struct engine *engine);
void engine_write_metrics(const struct engine *engine, const char *cluster_domain, struct buf *out);

#endif
