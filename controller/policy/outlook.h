/*
 * What Poolboy has promised on each cluster, what each pool holds, and where claiming a pool would
 * take a cluster past its limit. Pure, and the same under any policy.
 */
#ifndef POLICY_OUTLOOK_H
#define POLICY_OUTLOOK_H

#include "policy/load_model.h"

struct commitment {
    const char *cluster;
    struct work_size size; /* of the bound handles that its figures do not show */
};

/* A pool's unbound handles on one cluster. */
struct holding {
    const char *cluster;
    size_t count;
    bool has_figures;     /* if not, the rest is zero */
    struct strain strain; /* if they were all claimed */
    size_t excess;        /* how many of them would take it past its limit */
};

struct pool_outlook {
    const struct pool *pool;
    struct work_size claim; /* empty if no cluster has figures */
    struct holding *holdings;
    size_t count;
    const struct holding *exposure; /* the one that is furthest past its limit; NULL if none is */
};

/* A handle that a commitment or a holding counts. */
struct counted_handle {
    const struct handle *handle;
    const struct pool *pool; /* or NULL */
    struct clusters clusters;
    struct work_size claim;
};

struct outlook {
    struct commitment *commitments; /* only for clusters that have some */
    size_t commitment_count;
    struct pool_outlook *pools; /* all of the pass's, in its order, less the handles with none */
    size_t pool_count;
    struct counted_handle *handles;
    size_t handle_count;
    nanos wall; /* the pass's */
};

/* It needs no pass_decide. The result points into the pass and `arena`. */
struct outlook outlook_of(const struct pass *pass, struct arena *arena);

/* For people: what claiming a pool that has an exposure would do, and what to do about it. */
const char *outlook_exposure_text(const struct pool_outlook *pool, struct arena *arena);

#endif
