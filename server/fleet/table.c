#include "fleet/table.h"

#include "base/mem.h"
#include "cache/drains.h"

struct join {
    struct fleet_table table;
    struct map rows; /* by name */
};

static struct fleet_cluster *add_row(struct join *join, const char *name)
{
    struct fleet_cluster *row = map_get(&join->rows, slice_of(name));
    if (row == NULL) {
        row = &join->table.clusters[join->table.count++];
        row->name = name;
        map_put(&join->rows, slice_of(name), row);
    }
    return row;
}

static void exclude(struct fleet_cluster *row, const char *reason)
{
    row->eligibility = FLEET_EXCLUDED;
    row->score = 0;
    row->reason = reason != NULL && reason[0] != '\0' ? reason : "excluded by the scheduler";
}

static void apply_rows(struct join *join, const struct ranking_rows *rows, bool are_ranked)
{
    for (size_t i = 0; i < rows->count; i++) {
        const struct ranking_row *said = &rows->items[i];
        struct fleet_cluster *row = map_get(&join->rows, slice_of(said->name));
        if (row != NULL && !(are_ranked && said->eligible)) {
            exclude(row, said->reason);
        } else if (row != NULL && row->eligibility == FLEET_UNRANKED) {
            row->eligibility = FLEET_ELIGIBLE;
            row->score = said->score;
        }
    }
}

static int compare_rows(const void *left, const void *right)
{
    const struct fleet_cluster *a = left;
    const struct fleet_cluster *b = right;
    if ((a->eligibility == FLEET_ELIGIBLE) != (b->eligibility == FLEET_ELIGIBLE)) {
        return a->eligibility == FLEET_ELIGIBLE ? -1 : 1;
    }
    if (a->score != b->score) {
        return a->score > b->score ? -1 : 1;
    }
    return strcmp(a->name, b->name);
}

struct fleet_table fleet_table_join(const struct fleet_inputs *inputs, struct arena *arena)
{
    size_t sized = inputs->capacity != NULL ? inputs->capacity->count : 0;
    struct join join = {.table.clusters =
                            arena_array(arena, sized + inputs->known_count + inputs->drain_count,
                                        sizeof(struct fleet_cluster))};
    for (size_t i = 0; i < sized; i++) {
        const struct capacity_cluster *figures = &inputs->capacity->clusters[i];
        add_row(&join, figures->name)->figures = figures;
    }
    for (size_t i = 0; i < inputs->known_count; i++) {
        add_row(&join, inputs->known[i]);
    }
    if (inputs->ranking != NULL) {
        apply_rows(&join, &inputs->ranking->ranked, true);
        apply_rows(&join, &inputs->ranking->excluded, false);
    }
    for (size_t i = 0; i < inputs->drain_count; i++) {
        size_t count = join.table.count;
        struct fleet_cluster *row = add_row(&join, inputs->drains[i].cluster);
        row->is_unknown |= join.table.count > count;
        if (row->drain == NULL) {
            row->drain = &inputs->drains[i];
            exclude(row, DRAIN_REASON);
        }
    }
    map_free(&join.rows, NULL);
    mem_sort(join.table.clusters, join.table.count, sizeof *join.table.clusters, compare_rows);
    return join.table;
}

const struct fleet_cluster *fleet_table_find(const struct fleet_table *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++) {
        if (strcmp(table->clusters[i].name, name) == 0) {
            return &table->clusters[i];
        }
    }
    return NULL;
}

const char *fleet_figures_error(const struct fleet_cluster *cluster)
{
    const struct capacity_cluster *figures = cluster->figures;
    return figures != NULL && figures->exclusion == CAPACITY_NO_FIGURES ? figures->reason : NULL;
}
