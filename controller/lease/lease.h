/*
 * Competes for a Lease, for as long as it lives. Losing it is not fatal: we go back to waiting for
 * it. Everything here belongs to the loop's thread.
 */
#ifndef LEASE_LEASE_H
#define LEASE_LEASE_H

#include "kube/client.h"
#include "lease/election.h"

extern const struct kube_resource lease_resource;

/* The texts must outlive the lease. No callback runs inside a function of this header. */
struct lease_options {
    const char *namespace;
    const char *name;
    struct lease_timings timings;
    /* A term began or ended. The news of an end can be late, so also ask lease_leads. */
    void (*on_change)(void *context, bool leads);
    void *context;
};

struct lease;

NEVER_NULL struct lease *lease_new(struct kube_client *client, const struct lease_options *options);
void lease_free(struct lease *lease); /* NULL is fine */

/* By the clock at this instant, so it is right even after the process was paused. */
bool lease_leads(const struct lease *lease);

/* Stops competing, tries to free the Lease if it is ours, and then calls `done`. */
void lease_release(struct lease *lease, void (*done)(void *context));

#endif
