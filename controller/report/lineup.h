/* Private: a pool's handles as Poolboy would bind them, before and after a pass. */
#ifndef REPORT_LINEUP_H
#define REPORT_LINEUP_H

#include "model/line.h"
#include "policy/inventory.h"
#include "policy/load_model.h"

struct place {
    struct line_entry entry; /* first, so that line_compare sorts places */
    const struct decision *decision;
    size_t before; /* its place in line before the pass, from 1 */
};

/* For a claim that asks for just what a pool makes, and does not name the pool. */
struct lineup {
    /* The pool's own handles that match it, in the order after the pass. */
    struct place *places;
    size_t count;
    /* The handle, of any pool, that it gets after the pass and before; or NULL. */
    const struct decision *next, *next_before;
    bool assumed; /* a handle was left out that a provider which we lack may allow */
};

/* All the handles of a pass that Poolboy would bind. Those with equal resources form one group. */
struct stock {
    const struct inventory *inventory;
    struct stock_group *groups;
    size_t count;
};

struct stock stock_of(const struct inventory *inventory, const struct pass *pass,
                      struct arena *arena);
/* `pool->pool` is not NULL. */
struct lineup lineup_of(const struct stock *stock, const struct pass_pool *pool,
                        struct arena *arena);
/* NULL if it is not in that line. */
const struct place *lineup_find(const struct lineup *line, const struct decision *decision);
/* "guid-x (of pool other) on east", as seen from `pool`. */
const char *lineup_describe(const struct decision *decision, const struct pool *pool,
                            struct arena *arena);

#define LINEUP_ASSUMPTION                                                                          \
    "a template that differs does not match, since its ResourceProvider was not read"

/* Why a handle is not where its load would put it; or NULL. */
const char *forecast_remark(const struct load_forecast *forecast);

#endif
