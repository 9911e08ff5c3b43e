/*
 * The load, in percent, that each further claim would bring a cluster to: its figures, plus Place's
 * reservations, plus the bound handles that the figures do not show yet. Pure; everything lives in
 * the arena.
 */
#ifndef POLICY_LOAD_MODEL_H
#define POLICY_LOAD_MODEL_H

#include "policy/claim_size.h"
#include "policy/pass.h"

/* One ranked cluster. */
struct cluster_load {
    const struct ranking_row *row;
    bool is_borrowed;           /* it has no figures, so it counts as the fullest that has */
    struct projection reserved; /* the figures and the reservations */
    struct projection pending;  /* and the binds that do not show yet */
    double binds;               /* how many those are; one that partly shows counts in part */
};

struct load_model {
    const struct ranking_index *ranking;
    struct cluster_load *clusters; /* by position in `ranking`; zeroed if excluded */
    struct claim_size *claims;     /* by position in the pass's pools */
    double tolerance;              /* differences in load that are not worth a write */
    double jitter;                 /* how far jitter alone can move two loads apart */
    double fullest;                /* the highest load of any cluster, before a further claim */
    /* For each pool, how far a load may be too high, if figures show its own binds sooner than we
     * count on. Its order foresaw those binds, so that much is no reason to change it. */
    double *doubts;
};

/* Whether it has figures. `cluster` may be NULL. */
bool load_model_can_measure(const struct cluster_view *cluster);

/* If no ranked cluster has figures, score_figures.h stands in for them. */
struct load_model load_model_of(const struct pass *pass, const struct ranking_index *ranking,
                                struct arena *arena);

/* NULL unless the cluster is ranked. */
struct cluster_load *load_model_find(const struct load_model *model, const char *cluster);

/* The load after so many further claims. */
double load_after(const struct cluster_load *cluster, const struct claim_size *claim,
                  size_t claims);

/* Of the resources that bind a claim, the one that is furthest past its limit, or nearest to it. */
struct strain {
    const char *resource;
    double load, limit;
};

struct strain load_strain(const struct cluster_load *cluster, const struct claim_size *claim,
                          size_t claims);

/* In points; above 0 if it is past the limit. Work that just reaches a limit is within it. */
static inline double strain_overshoot(struct strain strain)
{
    return strain.load - strain.limit - 1e-9;
}

/* What lies behind one handle's place in line. */
struct load_forecast {
    const struct claim_size *claim;
    const struct cluster_load *cluster;
    size_t step;      /* its place among its pool's handles on the cluster, from 1 */
    double projected; /* the load with this handle, and those ahead of it on its cluster */
    bool is_past_limit;
    bool is_promoted; /* see upkeep.h */
};

#endif
