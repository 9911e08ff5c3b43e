/* Each cluster's score and load over the last hour, for the status page. Pure. */
#ifndef FLEET_HISTORY_H
#define FLEET_HISTORY_H

#include "fleet/table.h"

#define HISTORY_STEP MINUTE
#define HISTORY_POINTS 60

/* Oldest first, and the last point is the present. NaN where it was not known. */
struct cluster_history {
    float score[HISTORY_POINTS];
    float load[HISTORY_POINTS]; /* of the scarcest resource: 1 when full */
};

/* Zeroed, it is empty and ready. */
struct history {
    struct map clusters; /* of struct cluster_history */
    nanos step;          /* the number of the step that the last point stands for */
};

/* Makes `table` the last point, and forgets the clusters that it lacks. `now` is monotonic. */
void history_record(struct history *history, const struct fleet_table *table, nanos now);
void history_free(struct history *history);

#endif
