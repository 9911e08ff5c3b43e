#include "fleet/history.h"

#include <math.h>

#include "base/mem.h"

static void shift(float *points, size_t steps)
{
    for (size_t i = 0; i < HISTORY_POINTS; i++) {
        points[i] = i + steps < HISTORY_POINTS ? points[i + steps] : NAN;
    }
}

void history_record(struct history *history, const struct fleet_table *table, nanos now)
{
    size_t steps = (size_t)MIN(now / HISTORY_STEP - history->step, HISTORY_POINTS);
    struct map clusters = {0};
    for (size_t i = 0; i < table->count; i++) {
        const struct fleet_cluster *row = &table->clusters[i];
        struct cluster_history *past = map_remove(&history->clusters, slice_of(row->name));
        size_t gone = past != NULL ? steps : HISTORY_POINTS;
        past = past != NULL ? past : mem_alloc(sizeof *past);
        shift(past->score, gone);
        shift(past->load, gone);
        bool has_load = row->figures != NULL && fleet_figures_error(row) == NULL;
        past->score[HISTORY_POINTS - 1] =
            row->eligibility == FLEET_ELIGIBLE ? (float)row->score : NAN;
        past->load[HISTORY_POINTS - 1] = has_load ? (float)capacity_load(row->figures) : NAN;
        map_put(&clusters, slice_of(row->name), past);
    }
    history_free(history);
    *history = (struct history){clusters, now / HISTORY_STEP};
}

void history_free(struct history *history)
{
    map_free(&history->clusters, free);
}
