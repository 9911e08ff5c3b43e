/* Private: puts handles in order of load, by changing as few scores as it can. Pure. */
#ifndef POLICY_REORDER_H
#define POLICY_REORDER_H

#include "model/model.h"

/* Differences in load that are too small to be worth a write. */
struct tolerance {
    double first; /* between the handle that is bound next, of a pool or of all, and the best */
    double rest;  /* between any other two; no less than `first` */
};

struct reorder_item {
    size_t pool;       /* numbered from 0, with no gaps */
    bool is_ready;     /* Poolboy takes these first, whatever their scores */
    struct score held; /* absent if it needs a score in any case */
    double load;       /* the lower, the sooner it should be bound */
    double ideal;      /* its score if no neighbour is in the way; never rises with `load` */
    size_t position;   /* before sorting; it breaks ties */

    bool is_kept;
    double score;
};

/*
 * A handle is out of order if it ties with or leads one whose load is lower by over the tolerance.
 * Sets `is_kept` so that no two kept items are. It sorts the items by held score, the highest
 * first.
 */
void reorder_choose(struct reorder_item *items, size_t count, struct tolerance tolerance);

/* After reorder_choose: sets each `score`, fitting the rest between the kept and above `floor`. */
void reorder_assign(struct reorder_item *items, size_t count, double floor);

#endif
