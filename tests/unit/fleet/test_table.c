/* The table of clusters, and its history. */
#include "unit.h"

#include <math.h>

#include "fleet/history.h"

static struct capacity_resource cpu = {.name = "cpu", .capacity = 100, .used = 25, .limit = 100};
static struct capacity_cluster sized[] = {
    {.name = "a", .resources = &cpu, .resource_count = 1},
    {.name = "old",
     .resources = &cpu,
     .resource_count = 1,
     .exclusion = CAPACITY_NO_FIGURES,
     .reason = "too old"},
};
static const struct capacity capacity = {sized, ARRAY_LEN(sized)};

/* Each row as NAME=SCORE, NAME! when it is excluded, or NAME? when nobody has said. */
static void check_rows(const struct fleet_inputs *inputs, const char *expected)
{
    AUTO_ARENA struct arena arena = {0};
    struct fleet_table table = fleet_table_join(inputs, &arena);
    const char *text = "";
    for (const struct fleet_cluster *row = table.clusters; row < table.clusters + table.count;
         row++) {
        text =
            row->eligibility == FLEET_ELIGIBLE
                ? arena_format(&arena, "%s%s=%g ", text, row->name, row->score)
                : arena_format(&arena, "%s%s%s ", text, row->name, row->reason != NULL ? "!" : "?");
    }
    assert_string_equal(text, expected);
}

TEST(an_exclusion_or_a_drain_beats_a_score_and_strangers_stay_out)
{
    static const char *const known[] = {"twice",   "b",      "a",       "negative",
                                        "drained", "closed", "left out"};
    struct ranking_row ranked[] = {
        {.name = "stranger", .eligible = true, .score = 99},
        {.name = "drained", .eligible = true, .score = 90},
        {.name = "twice", .eligible = true, .score = 80},
        {.name = "closed", .score = 70},
        {.name = "b", .eligible = true, .score = 60},
        {.name = "a", .eligible = true, .score = 60},
        {.name = "negative", .eligible = true, .score = -1},
    };
    struct ranking_row excluded[] = {{.name = "twice"}, {.name = "old", .eligible = true}};
    struct ranking ranking = {.ranked = {ranked, ARRAY_LEN(ranked)},
                              .excluded = {excluded, ARRAY_LEN(excluded)}};
    const struct fleet_drain drains[] = {{.cluster = "drained"}, {.cluster = "forced"}};
    struct fleet_inputs inputs = {&capacity,        &ranking, known,
                                  ARRAY_LEN(known), drains,   ARRAY_LEN(drains)};
    check_rows(&inputs, "a=60 b=60 negative=-1 closed! drained! forced! left out? old! twice! ");
    inputs.ranking = NULL;
    check_rows(&inputs, "a? b? closed? drained! forced! left out? negative? old? twice? ");
}

TEST(history_has_gaps_where_nothing_was_known)
{
    struct fleet_cluster rows[] = {
        {.name = "a", .eligibility = FLEET_ELIGIBLE, .score = 10, .figures = &sized[0]},
        {.name = "old", .figures = &sized[1]},
    };
    struct fleet_table table = {.clusters = rows, .count = ARRAY_LEN(rows)};
    struct history history = {0};
    enum {
        LAST = HISTORY_POINTS - 1
    };
    history_record(&history, &table, 0);
    const struct cluster_history *old = map_get(&history.clusters, SLICE("old"));
    assert_true(isnan(old->load[LAST]) && isnan(old->score[LAST]));

    rows[0].score = 20;
    table.count = 1;
    history_record(&history, &table, 2 * HISTORY_STEP);
    const struct cluster_history *a = map_get(&history.clusters, SLICE("a"));
    assert_true(a->score[LAST] == 20 && isnan(a->score[LAST - 1]) && a->score[LAST - 2] == 10);
    assert_true(a->load[LAST] == 0.25F && isnan(a->load[0]));
    assert_null(map_get(&history.clusters, SLICE("old")));

    history_record(&history, &table, 24 * HOUR);
    assert_true(isnan(a->score[0]) && isnan(a->score[LAST - 1]));
    history_free(&history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_exclusion_or_a_drain_beats_a_score_and_strangers_stay_out),
        cmocka_unit_test(history_has_gaps_where_nothing_was_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
