/*
 * Keeps the table of clusters current. All of it belongs to the main thread.
 *
 * With the built-in scheduler the table always has a ranking. A remote scheduler is asked for one
 * ranking of all the clusters, through the cache, and only while somebody waits or watches.
 */
#ifndef FLEET_FLEET_H
#define FLEET_FLEET_H

#include "api/unary.h"
#include "broker/broker.h"
#include "figures/source.h"
#include "fleet/history.h"
#include "fleet/ledger.h"
#include "state/state.h"

struct fleet_options {
    struct broker *broker;
    struct message_queue *queue; /* the main loop's */
    const struct cache_settings *cache;
    struct state *state; /* the fleet keeps its ledger there */
    bool is_remote;      /* a remote scheduler ranks */
};

struct fleet;

NEVER_NULL struct fleet *fleet_new(uv_loop_t *loop, const struct fleet_options *options);
/* Ends the calls that wait. Call it before broker_stop and workers_free, and fleet_free after. */
void fleet_stop(struct fleet *fleet);
void fleet_free(struct fleet *fleet); /* NULL is fine, here and in fleet_stop */

/* It borrows them until the next call. */
void fleet_set_figures(struct fleet *fleet, const struct figures *figures);
/* Only ranked rows count, so a tenant's name, which is always excluded, never becomes known. */
void fleet_learn_clusters(struct fleet *fleet, const struct answer *answer);
/* The remote scheduler's next ranking will also be of the clusters where these handles wait. */
void fleet_note_waiting(struct fleet *fleet, const struct report *report);
/* Every drain in force, from commands and from the overrides file. Takes their arena over. */
void fleet_set_drains(struct fleet *fleet, const struct fleet_drain *drains, size_t count,
                      struct arena arena);

/* Each result is valid until the caller returns to the loop, or changes the fleet. */
NEVER_NULL const struct fleet_table *fleet_table(struct fleet *fleet);
struct placement_inputs fleet_placement_inputs(struct fleet *fleet);
const struct capacity *fleet_capacity(const struct fleet *fleet); /* NULL with no capacity file */
/* NULL for a cluster that is not in the table. */
const struct cluster_history *fleet_history(struct fleet *fleet, const char *cluster);

/* It rises with each change to the table or the ledger, and with each attempt to rank. */
uint64_t fleet_version(const struct fleet *fleet);
/*
 * Asks a remote scheduler for the ranking, if that is due. False while callers should wait: for
 * the first figures from Prometheus, or for the scheduler, unless it has failed and a stale ranking
 * stands in.
 */
bool fleet_refresh(struct fleet *fleet);
/* Calls fleet_refresh, and then `ready`, now or when the answer comes. */
void fleet_await(struct fleet *fleet, void (*ready)(struct fleet *fleet, struct unary_call *call),
                 struct unary_call *call);

NEVER_NULL struct ledger *fleet_ledger(const struct fleet *fleet);
NEVER_NULL struct state *fleet_state(const struct fleet *fleet);

#endif
