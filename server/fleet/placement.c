#include "fleet/placement.h"

#include <math.h>

#include "base/mem.h"
#include "base/text.h"
#include "load/projection.h"

static bool has_label(const struct capacity_cluster *figures, const struct capacity_label *label)
{
    const char *value = capacity_find_label(figures, label->name);
    return value != NULL && strcmp(value, label->value) == 0;
}

/* Why the cluster is out whatever the work's size; or NULL. */
static const char *why_closed(const struct fleet_cluster *cluster, struct label_list required,
                              bool has_outage, struct arena *arena, bool *is_in_doubt)
{
    const struct capacity_cluster *figures = cluster->figures;
    if (cluster->eligibility == FLEET_EXCLUDED) {
        return cluster->reason;
    }
    if (figures == NULL) {
        return "the capacity file gives no size for it";
    }
    for (size_t i = 0; i < required.count; i++) {
        if (!has_label(figures, &required.items[i])) {
            return arena_format(arena, "it lacks the label %s=%s", required.items[i].name,
                                required.items[i].value);
        }
    }
    if (figures->exclusion != CAPACITY_ELIGIBLE) {
        *is_in_doubt = *is_in_doubt || (has_outage && figures->exclusion == CAPACITY_NO_FIGURES);
        return figures->reason;
    }
    if (cluster->eligibility == FLEET_UNRANKED) {
        *is_in_doubt = true;
        return "the scheduler has not ranked it";
    }
    return NULL;
}

static const char *why_no_fit(struct projection_fit fit, struct arena *arena)
{
    if (fit.verdict == PROJECTION_LACKS) {
        return arena_format(arena, "it has no %s, or no figures for it", fit.resource);
    }
    /* Rounded up, so that it never reads as equal to the limit. */
    long percent = lround(ceil(MIN(100 * fit.load, 1e9) - 1e-9));
    /* Printing a double for each cluster is slow, and most limits are whole. */
    if (fit.limit == floor(fit.limit)) {
        return arena_format(arena, "%s would reach %ld%%, over its limit of %ld%%", fit.resource,
                            percent, lround(fit.limit));
    }
    return arena_format(arena, "%s would reach %ld%%, over its limit of %g%%", fit.resource,
                        percent, fit.limit);
}

static void add_row(struct placement *placement, const struct fleet_cluster *cluster,
                    bool has_outage, const struct reservations *reservations,
                    const struct placement_request *request, struct arena *arena)
{
    struct placement_row *row = &placement->rows[placement->count++];
    row->cluster = cluster->name;
    row->reason =
        why_closed(cluster, request->required, has_outage, arena, &placement->is_in_doubt);
    if (row->reason != NULL) {
        return;
    }
    struct projection projection = {.cluster = cluster->figures};
    projection_add(&projection, reservations_sum(reservations, cluster->name), 1);
    struct projection_fit fit = projection_fit(&projection, request->size);
    if (fit.verdict != PROJECTION_FITS) {
        row->reason = why_no_fit(fit, arena);
        return;
    }
    row->load = fit.load;
    for (size_t i = 0; i < request->preferred.count; i++) {
        row->label_matches += has_label(cluster->figures, &request->preferred.items[i]) ? 1 : 0;
    }
    placement->fitting++;
}

static int compare_rows(const void *left, const void *right)
{
    const struct placement_row *a = left;
    const struct placement_row *b = right;
    if ((a->reason == NULL) != (b->reason == NULL)) {
        return a->reason == NULL ? -1 : 1;
    }
    if (a->label_matches != b->label_matches) {
        return a->label_matches > b->label_matches ? -1 : 1;
    }
    if (a->load != b->load) {
        return a->load < b->load ? -1 : 1;
    }
    return strcmp(a->cluster, b->cluster);
}

struct placement placement_choose(const struct fleet_table *table,
                                  const struct reservations *reservations,
                                  const struct placement_request *request, struct arena *arena)
{
    size_t named = request->candidate_count;
    struct placement placement = {
        .rows = arena_array(arena, named > 0 ? named : table->count, sizeof *placement.rows)};
    bool *is_known = arena_array(arena, named, sizeof *is_known);
    for (size_t i = 0; i < table->count; i++) {
        const struct fleet_cluster *cluster = &table->clusters[i];
        if (named > 0) {
            const char **candidate = bsearch(&cluster->name, request->candidates, named,
                                             sizeof *candidate, text_compare_pointers);
            if (candidate == NULL) {
                continue;
            }
            is_known[candidate - request->candidates] = true;
        }
        add_row(&placement, cluster, table->has_outage, reservations, request, arena);
    }
    for (size_t i = 0; i < named; i++) {
        if (!is_known[i]) {
            placement.rows[placement.count++] = (struct placement_row){
                .cluster = request->candidates[i], .reason = "the proxy does not know it"};
        }
    }
    mem_sort(placement.rows, placement.count, sizeof *placement.rows, compare_rows);
    return placement;
}
