/* One cluster's figures from one poll: all of them, or none. Pure. */
#ifndef FIGURES_READING_H
#define FIGURES_READING_H

#include "capacity/capacity_file.h"
#include "figures/poll.h"

struct reading {
    /*
     * Its resources, nodes, `lacks` and `observed`, with nothing that the file says. Resources go
     * by name, so that figures outlast a change of the file.
     */
    struct capacity_cluster figures;
    /* How many series and pods the facts rest on. 0 if a sum of the user's could hide a loss. */
    double extent;
    bool is_stored; /* by an earlier process, which kept only the totals */
    struct arena arena;
};

/* With no resources yet, and room for the most. */
NEVER_NULL struct reading *reading_new(void);
void reading_free(struct reading *reading); /* NULL is fine */

/* `written` is what the file says of the cluster. Fails if a figure that it needs is missing. */
MUST_CHECK struct reading *reading_take(const struct poll *poll, const char *cluster,
                                        const struct capacity_cluster *written, struct error *gap);

#endif
