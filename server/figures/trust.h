/*
 * The rules for bad figures. Pure. Times are by clock_wall().
 *
 *  1. A poll gives all of a cluster's figures or none. With none, the last ones serve, and the
 *     cluster goes after all that have current figures.
 *  2. Figures that may lack series can make a cluster look fuller than its last whole ones did,
 *     but not emptier.
 *  3. No figures count for longer than maxAge, even as that floor.
 */
#ifndef FIGURES_TRUST_H
#define FIGURES_TRUST_H

#include "figures/reading.h"

enum trust {
    TRUST_CURRENT, /* the last poll's figures were whole */
    TRUST_HELD,    /* they may lack series, so the last whole ones are a floor */
    TRUST_PARTIAL, /* they may lack series, and there is nothing better */
    TRUST_STALE,   /* the last poll had none */
    TRUST_EXPIRED, /* there are none from within maxAge */
};

/* What the polls have given for one cluster. Zeroed, they have given nothing. */
struct evidence {
    struct reading *whole;   /* the last that was; or NULL */
    struct reading *partial; /* a later one that may lack series; or NULL */
    char *doubt;             /* why it may; set with it */
    char *gap;               /* why the last answer had no figures for it; or NULL */
    bool is_unanswered;      /* its own server failed the last poll */
};

/* Neither is NULL: where there are no figures, they have no resources and no time. */
struct verdict {
    enum trust trust;
    const struct capacity_cluster *figures; /* what to show, and its age */
    const struct capacity_cluster *raise;   /* may only make `figures` fuller */
};

/* Adds what a poll gave for the cluster. `written` is what the file says of it. */
void trust_add_poll(struct evidence *evidence, const struct poll *poll, const char *cluster,
                    const struct capacity_cluster *written);
struct verdict trust_judge(const struct evidence *evidence, nanos max_age, nanos wall);
void trust_free(struct evidence *evidence);

#endif
