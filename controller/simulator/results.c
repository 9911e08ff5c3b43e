#include "simulator/results.h"

#include <math.h>

#include "base/escape.h"
#include "base/table.h"
#include "base/units.h"

enum column {
    COLUMN_STRATEGY,
    COLUMN_PEAK,
    COLUMN_P95,
    COLUMN_NONE,
    COLUMN_GAP,
    COLUMN_GO,
    COLUMN_OVERLOADED,
    COLUMN_CLOSED,
    COLUMN_CHANGES,
    COLUMN_WHAT,
};

static const char *const titles[RESULTS_COLUMNS] = {
    "STRATEGY", "PEAK %",     "P95 %",  "VS NONE", "GAP CLOSED",
    "VS GO",    "OVERLOADED", "CLOSED", "CHANGES", "WHAT",
};

static bool is_ever_above_0(const struct study *study, enum measure measure)
{
    bool is = false;
    for (size_t i = 0; i < study->count; i++) {
        is = is || study->findings[i].measures[measure].max > 0;
    }
    return is;
}

/* A column that would say nothing is left out. */
static bool is_shown(const struct study *study, enum column column)
{
    switch (column) {
    case COLUMN_GO:
        return study->go != NULL;
    case COLUMN_OVERLOADED:
        return is_ever_above_0(study, MEASURE_OVERLOADED);
    case COLUMN_CLOSED:
        return is_ever_above_0(study, MEASURE_CLOSED);
    case COLUMN_CHANGES:
        return is_ever_above_0(study, MEASURE_CHANGES);
    default:
        return true;
    }
}

static struct results_row shown_cells(const struct study *study, const char *const *cells)
{
    struct results_row row = {0};
    for (enum column column = COLUMN_STRATEGY; column <= COLUMN_WHAT; column++) {
        if (is_shown(study, column)) {
            row.cells[row.count++] = cells[column];
        }
    }
    return row;
}

struct results_row results_titles(const struct study *study)
{
    return shown_cells(study, titles);
}

static const char *with_spread(const struct study *study, const char *mean, double spread,
                               struct arena *arena)
{
    return study->seeds > 1 ? arena_format(arena, "%s ±%.1f", mean, spread) : mean;
}

static const char *statistic_text(const struct study *study, struct statistic statistic,
                                  struct arena *arena)
{
    return with_spread(study, arena_format(arena, "%.1f", statistic.mean), statistic.deviation,
                       arena);
}

static const char *difference_text(const struct study *study, struct difference difference,
                                   struct arena *arena)
{
    return with_spread(study, arena_format(arena, "%+.1f", difference.mean), difference.error,
                       arena);
}

struct results_row results_row(const struct study *study, const struct finding *finding,
                               struct arena *arena)
{
    const struct statistic *measures = finding->measures;
    const char *const cells[RESULTS_COLUMNS] = {
        finding->strategy->name,
        statistic_text(study, measures[MEASURE_PEAK], arena),
        statistic_text(study, measures[MEASURE_P95], arena),
        difference_text(study, finding->versus_none, arena),
        !isnan(finding->gap_closed) ? arena_format(arena, "%.0f%%", finding->gap_closed) : "-",
        difference_text(study, finding->versus_go, arena),
        statistic_text(study, measures[MEASURE_OVERLOADED], arena),
        statistic_text(study, measures[MEASURE_CLOSED], arena),
        statistic_text(study, measures[MEASURE_CHANGES], arena),
        finding->strategy->about,
    };
    return shown_cells(study, cells);
}

const char *results_scope(const struct study *study, struct arena *arena)
{
    const struct scenario *scenario = study->scenario;
    unsigned long long first = study->first_seed;
    const char *seeds = study->seeds > 1 ? arena_format(arena, "Seeds %llu to %llu", first,
                                                        first + study->seeds - 1)
                                         : arena_format(arena, "Seed %llu", first);
    const char *left_out =
        scenario->pools_left_out > 0
            ? arena_format(arena,
                           " Pools of the dump left out, with no handle on these clusters: %zu.",
                           scenario->pools_left_out)
            : "";
    const struct random_fleet *fleet = scenario->random_fleet;
    const char *clusters = fleet != NULL
                               ? arena_format(arena, "%.0f to %zu", floor(fleet->clusters.low),
                                              scenario->capacity.count)
                               : arena_format(arena, "%zu", scenario->capacity.count);
    return arena_format(arena, "%s. Duration %s, clusters %s, pools %zu, claims %.0f.%s", seeds,
                        units_format_duration(scenario->duration).text, clusters,
                        scenario->pool_count, study->findings[0].measures[MEASURE_CLAIMS].mean,
                        left_out);
}

const char *results_key(const struct study *study, struct arena *arena)
{
    const char *const notes[RESULTS_COLUMNS] = {
        [COLUMN_NONE] =
            "PEAK and P95 are cluster load. VS is the difference in peak, with its standard error.",
        [COLUMN_GAP] =
            "GAP CLOSED is the share of the way from none to the oracle, if that does better.",
        [COLUMN_OVERLOADED] = arena_format(
            arena, "OVERLOADED counts claims that landed on a cluster at %g%% or more.",
            100 * study->scenario->overload),
        [COLUMN_CLOSED] = "CLOSED counts claims that landed on a cluster in maintenance.",
        [COLUMN_CHANGES] = "CHANGES are of score, per claim.",
    };
    struct results_row shown = shown_cells(study, notes);
    AUTO_BUF struct buf key = {0};
    for (size_t i = 0; i < shown.count; i++) {
        if (shown.cells[i] != NULL) {
            buf_printf(&key, "%s%s", key.len > 0 ? "\n" : "", shown.cells[i]);
        }
    }
    buf_add_text(&key, study->seeds > 1 ? " Outside VS, ± is the standard deviation across seeds."
                                        : " One seed says little: try --seeds 30.");
    return arena_text(arena, buf_text(&key));
}

void results_table(struct buf *out, const struct study *study)
{
    AUTO_ARENA struct arena arena = {0};
    escape_terminal(out, slice_of(study->scenario->name));
    for (struct slice rest = slice_of(study->scenario->description); rest.len > 0;) {
        buf_add_char(out, '\n');
        escape_terminal(out, slice_split(&rest, '\n'));
    }
    buf_printf(out, "\n%s\n\n", results_scope(study, &arena));
    struct results_row heading = results_titles(study);
    struct table table = {.align =
                              arena_format(&arena, "l%.*sl", (int)heading.count - 2, "rrrrrrrr")};
    for (size_t i = 0; i <= study->count; i++) {
        struct results_row row =
            i == 0 ? heading : results_row(study, &study->findings[i - 1], &arena);
        for (size_t column = 0; column < row.count; column++) {
            table_add(&table, "%s", row.cells[column]);
        }
    }
    table_finish(&table, out);
    buf_printf(out, "\n%s\n", results_key(study, &arena));
}

static cJSON *rounded(double value)
{
    return isfinite(value * 1000) ? cJSON_CreateNumber(round(value * 1000) / 1000 + 0.0)
                                  : cJSON_CreateNull();
}

static void add_difference(cJSON *entry, const char *key, struct difference difference)
{
    cJSON *object = cJSON_AddObjectToObject(entry, key);
    cJSON_AddItemToObject(object, "mean", rounded(difference.mean));
    cJSON_AddItemToObject(object, "standardError", rounded(difference.error));
}

static void add_finding(cJSON *list, const struct study *study, const struct finding *finding)
{
    static const char *const keys[MEASURE_COUNT] = {
        [MEASURE_PEAK] = "peakLoad",
        [MEASURE_P95] = "p95Load",
        [MEASURE_OVERLOADED] = "claimsOnOverloaded",
        [MEASURE_CLOSED] = "claimsOnClosed",
        [MEASURE_CHANGES] = "changesPerClaim",
        [MEASURE_CLAIMS] = "claims",
    };
    cJSON *entry = json_add_object(list);
    cJSON_AddStringToObject(entry, "name", finding->strategy->name);
    cJSON_AddStringToObject(entry, "about", finding->strategy->about);
    cJSON_AddItemToObject(entry, "gapClosed", rounded(finding->gap_closed));
    add_difference(entry, "peakVersusNone", finding->versus_none);
    if (study->go != NULL) {
        add_difference(entry, "peakVersusGo", finding->versus_go);
    }
    for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
        const struct statistic *statistic = &finding->measures[measure];
        cJSON *object = cJSON_AddObjectToObject(entry, keys[measure]);
        cJSON_AddItemToObject(object, "mean", rounded(statistic->mean));
        cJSON_AddItemToObject(object, "deviation", rounded(statistic->deviation));
        cJSON_AddItemToObject(object, "min", rounded(statistic->min));
        cJSON_AddItemToObject(object, "max", rounded(statistic->max));
        cJSON *values = cJSON_AddArrayToObject(object, "bySeed");
        for (size_t i = 0; i < study->seeds; i++) {
            cJSON_AddItemToArray(values, rounded(finding->outcomes[i].measures[measure]));
        }
    }
}

void results_json(struct buf *out, const struct study *study)
{
    AUTO_JSON cJSON *root = cJSON_CreateObject();
    cJSON_AddStringToObject(root, "scenario", study->scenario->name);
    cJSON_AddStringToObject(root, "description", study->scenario->description);
    cJSON_AddNumberToObject(root, "firstSeed", (double)study->first_seed);
    cJSON_AddNumberToObject(root, "seeds", (double)study->seeds);
    cJSON_AddNumberToObject(root, "pools", (double)study->scenario->pool_count);
    cJSON_AddNumberToObject(root, "poolsLeftOut", (double)study->scenario->pools_left_out);
    cJSON *list = cJSON_AddArrayToObject(root, "strategies");
    for (size_t i = 0; i < study->count; i++) {
        add_finding(list, study, &study->findings[i]);
    }
    json_write_pretty(out, root);
}
