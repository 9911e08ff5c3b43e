#include "simulator/results.h"

#include <math.h>

#include "base/escape.h"
#include "base/table.h"
#include "base/units.h"

const char *const results_titles[RESULTS_COLUMNS] = {
    "STRATEGY", "PEAK %", "P95 %", "GAP CLOSED", "VS GO", "OVERLOADED", "CLOSED", "CHANGES", "WHAT",
};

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

struct results_row results_row(const struct study *study, const struct finding *finding,
                               struct arena *arena)
{
    const struct statistic *measures = finding->measures;
    return (struct results_row){{
        finding->strategy->name,
        statistic_text(study, measures[MEASURE_PEAK], arena),
        statistic_text(study, measures[MEASURE_P95], arena),
        finding->has_gap_closed ? arena_format(arena, "%.0f%%", finding->gap_closed) : "-",
        with_spread(study, arena_format(arena, "%+.1f", finding->versus_go),
                    finding->versus_go_error, arena),
        statistic_text(study, measures[MEASURE_OVERLOADED], arena),
        statistic_text(study, measures[MEASURE_CLOSED], arena),
        statistic_text(study, measures[MEASURE_CHANGES], arena),
        finding->strategy->about,
    }};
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
    return arena_format(arena, "%s. Duration %s, clusters %zu, pools %zu, claims %.0f.%s", seeds,
                        units_format_duration(scenario->duration).text, scenario->capacity.count,
                        scenario->pool_count, study->findings[0].measures[MEASURE_CLAIMS].mean,
                        left_out);
}

const char *results_key(const struct study *study, struct arena *arena)
{
    return arena_format(
        arena,
        "PEAK and P95 are cluster load. GAP CLOSED is the share of the way from the peak of none "
        "to\n"
        "that of the oracle, and VS GO the difference in peak. OVERLOADED counts claims that "
        "landed\n"
        "on a cluster at %g%% or more, and CLOSED on one in maintenance. CHANGES are of score, "
        "per\n"
        "claim.%s",
        100 * study->scenario->overload,
        study->seeds > 1
            ? " ± is the standard deviation across seeds; for VS GO, the standard error."
            : " One seed says little: try --seeds 30.");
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
    struct table table = {.align = "lrrrrrrrl"};
    for (size_t column = 0; column < RESULTS_COLUMNS; column++) {
        table_add(&table, "%s", results_titles[column]);
    }
    for (size_t i = 0; i < study->count; i++) {
        struct results_row row = results_row(study, &study->findings[i], &arena);
        for (size_t column = 0; column < RESULTS_COLUMNS; column++) {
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
    cJSON_AddItemToObject(entry, "gapClosed",
                          finding->has_gap_closed ? rounded(finding->gap_closed)
                                                  : cJSON_CreateNull());
    cJSON *versus = cJSON_AddObjectToObject(entry, "peakVersusGo");
    cJSON_AddItemToObject(versus, "mean", rounded(finding->versus_go));
    cJSON_AddItemToObject(versus, "standardError", rounded(finding->versus_go_error));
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
