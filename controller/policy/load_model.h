/*
 * For --policy balanced: the load, in percent, that each further claim would bring a cluster to.
 * Pure; everything lives in the arena.
 *
 * The load is the cluster's figures, plus reservations, plus the binds that the figures do not show
 * yet. Nobody says how long a bind takes to show, so the model offers a few guesses at that lag.
 *
 * If no cluster has figures, the scheduler's scores stand in for them: the load is 100 less the
 * score, and a claim adds a fixed share of the range of the scores.
 */
#ifndef POLICY_LOAD_MODEL_H
#define POLICY_LOAD_MODEL_H

#include "policy/decision.h"
#include "policy/fleet_view.h"
#include "policy/reorder.h"
#include "policy/settings.h"

#define LOAD_LAG_COUNT 3 /* guesses, the likeliest first */
#define LOAD_LAG_MAX (10 * MINUTE)

enum claim_source {
    CLAIM_FROM_ANNOTATION,
    CLAIM_FROM_FLAG,
    CLAIM_ESTIMATED,
    CLAIM_FROM_SCORES, /* no cluster has figures */
};

struct claim_size {
    struct work_size size;
    enum claim_source source;
    const char *problem; /* why an annotation or the flag was passed over; or NULL */
};

/* The arithmetic behind one handle's place in line. The four loads each add to the one before. */
struct load_forecast {
    const struct claim_size *claim;
    bool is_borrowed; /* the cluster has no figures, so it counts as the fullest that has */
    double measured;
    double reserved;  /* with Place's reservations */
    double pending;   /* with the binds that do not show yet */
    double projected; /* with this handle, and those ahead of it on its cluster */
    double binds;     /* how many do not show yet; one that partly shows counts in part */
    size_t step;      /* its place among its pool's handles on the cluster, from 1 */
};

/* One ranked cluster. */
struct cluster_load {
    const struct ranking_row *row;
    bool is_borrowed;
    nanos observed;
    struct projection reserved;                /* the figures and the reservations */
    struct projection pending[LOAD_LAG_COUNT]; /* and the binds, under each guess */
    double binds[LOAD_LAG_COUNT];
    size_t settled; /* bound handles that the figures surely show */
};

NEVER_NULL struct load_model *load_model_new(const struct policy_settings *settings,
                                             const struct fleet_view *fleet,
                                             const struct ranking_index *ranking, nanos wall,
                                             struct arena *arena);

/* Counts those of a pool's handles that are bound. `pool` may be NULL. */
void load_model_add_binds(struct load_model *model, const struct pool *pool,
                          const struct decision *decisions, size_t count);

/* How many of the guesses at the lag can differ: 1 if there was no recent bind. */
size_t load_model_lags(const struct load_model *model);
struct tolerance load_model_tolerance(const struct load_model *model);

/* A load on the scale that the tolerance applies to. It keeps loads in order. */
double load_model_weigh(const struct load_model *model, double load);

/* Pools with the same annotation get the same pointer. `pool` may be NULL. */
const struct claim_size *load_model_claim(struct load_model *model, const struct pool *pool);
/* NULL unless the cluster is ranked. */
const struct cluster_load *load_model_find(const struct load_model *model, const char *cluster);

/* The load after `step` further claims, under the guess `lag`. */
double load_model_after(const struct load_model *model, const struct cluster_load *cluster,
                        const struct claim_size *claim, size_t step, size_t lag);
struct load_forecast load_model_forecast(const struct load_model *model,
                                         const struct cluster_load *cluster,
                                         const struct claim_size *claim, size_t step, size_t lag);

#endif
