/* Scenario files, and the model on cases whose outcome can be worked out by hand. */
#include "simulator/results.h"
#include "simulator/scenario_file.h"
#include "simulator/scorer.h"
#include "unit.h"

/* A claim is 1% of either cluster. */
#define CLUSTERS                                                                                   \
    "duration: 1h\n"                                                                               \
    "clusters:\n"                                                                                  \
    "- {name: a, cpu: {capacity: 100, used: 10}, memory: {capacity: 1Ti, used: 0}}\n"              \
    "- {name: b, cpu: {capacity: 100, used: 20}, memory: {capacity: 1Ti, used: 0}}\n"
#define POOL "pools: [{name: p, size: 4}]\n"
#define CLAIMS(fields) "claims: [{cpu: 1, memory: 1Gi, lifetime: 10h, " fields "}]\n"
#define BURST CLAIMS("pool: p, count: 30, start: 10m1s, within: 10s")
#define TWO_POOLS(fields)                                                                          \
    "unclaimed: 0\npools:\n- {name: p, size: 30, clusters: [b], provider: x}\n"                    \
    "- {name: q, size: 30, clusters: [a], " fields "}\n"

#define RANDOM(count) "randomFleet: {clusters: " count ", cpu: [100, 200], usedPercent: [10, 30]}\n"

static double measure(const char *text, const char *strategy, enum measure which)
{
    AUTO_ARENA struct arena arena = {0};
    struct scenario scenario;
    struct error error;
    if (!scenario_parse(slice_of(text), NULL, &arena, &scenario, &error)) {
        fail_msg("%s", error.message);
    }
    struct strategies all =
        strategies_of(UINT32_MAX, &(struct policy_settings){.min_change = 5}, 5 * MINUTE, &arena);
    size_t i = 0;
    while (strcmp(all.items[i].name, strategy) != 0) {
        require(++i < all.count);
    }
    return run_once(&scenario, &all.items[i], 1, NULL).measures[which];
}

#define assert_peak(text, strategy, load)                                                          \
    assert_float_equal(measure(text, strategy, MEASURE_PEAK), load, 1e-3)

TEST(equal_scores_herd_and_balanced_levels_a_burst)
{
    const char *text = CLUSTERS TWO_POOLS("provider: x") BURST;
    assert_peak(text, "fleet", 40);
    assert_peak(text, "balanced", 30);
    assert_peak(text, "oracle", 30);
    assert_float_equal(measure(text, "none", MEASURE_CLAIMS), 30, 0);
    assert_float_equal(measure(text, "none", MEASURE_CHANGES), 0, 0);
    assert_float_equal(measure(text, "fleet", MEASURE_P95), 40, 1e-3);
}

TEST(a_lone_cluster_always_gets_the_top_score)
{
    const char *text = CLUSTERS TWO_POOLS("provider: x") BURST;
    assert_peak(text, "go", measure(text, "none", MEASURE_PEAK));
    /* Each refill is scored once, and no score ever moves. */
    assert_float_equal(measure(text, "go", MEASURE_CHANGES), 1 + 60.0 / 30, 0.05);
}

TEST(another_provider_never_matches_and_another_template_comes_second)
{
    assert_peak(CLUSTERS TWO_POOLS("provider: y") BURST, "oracle", 50);
    assert_peak(CLUSTERS TWO_POOLS("provider: x, template: old") BURST, "oracle", 50);
}

TEST(a_pools_own_score_counts_until_it_is_overwritten)
{
    const char *text = CLUSTERS TWO_POOLS("provider: x, score: -50") BURST;
    assert_peak(text, "none", 50);
    assert_peak(text, "fleet", 40);
    assert_peak(text, "pool-bias", 50);
}

TEST(claims_on_overloaded_and_closed_clusters_are_counted)
{
    const char *text = CLUSTERS "overloadPercent: 44.5\n" TWO_POOLS("provider: x, score: -50") BURST
        "maintenance: [{cluster: b, start: 6m, duration: 30m}]\n";
    assert_float_equal(measure(text, "none", MEASURE_OVERLOADED), 5, 0);
    assert_float_equal(measure(text, "none", MEASURE_CLOSED), 30, 0);
    assert_float_equal(measure(text, "exact", MEASURE_CLOSED), 0, 0);
    assert_float_equal(measure(text, "oracle", MEASURE_CLOSED), 0, 0);
}

TEST(expired_handles_are_replaced_where_the_scenario_says)
{
    assert_peak(CLUSTERS "refill: best\nunclaimed: 5m\nprovisioning: 1m\n"
                         "pools: [{name: p, size: 40}]\n" BURST,
                "none", 40);
}

TEST(load_ends_with_its_claim_and_the_warm_up_is_not_counted)
{
    const char *text = CLUSTERS "warmUp: 10h\npools: [{name: p, size: 1, clusters: [b]}]\n"
                                "claims: [{perHour: 100, cpu: 1, memory: 0, lifetime: 6m}]\n";
    assert_in_range(measure(text, "none", MEASURE_CLAIMS), 70, 130);
    assert_in_range(measure(text, "none", MEASURE_PEAK), 30, 45);
}

TEST(load_ramps_up_and_idle_handles_carry_a_share_of_it)
{
#define ON_B "unclaimed: 0\npools: [{name: p, size: 10, clusters: [b]}]\n" BURST
    assert_peak(CLUSTERS ON_B, "none", 50);
    assert_peak(CLUSTERS "idlePercent: 20\n" ON_B, "none", 52);
    assert_float_equal(measure(CLUSTERS "ramp: 100m\n" ON_B, "none", MEASURE_PEAK), 35, 0.1);
}

TEST(a_lab_weighs_nothing_until_it_starts_or_after_it_stops)
{
#define TEN_ON_B(fields)                                                                           \
    CLUSTERS                                                                                       \
    "pools: [{name: p, size: 10, clusters: [b]}]\n" CLAIMS("count: 10, within: 1s, " fields)
    assert_peak(TEN_ON_B("stoppedUntil: 2h"), "none", 20);
    assert_peak(TEN_ON_B("stoppedUntil: 50m"), "none", 30);
    assert_float_equal(measure(TEN_ON_B("runtime: 2m"), "none", MEASURE_P95), 20, 1e-3);
    assert_float_equal(measure(TEN_ON_B("runtime: 2m, pause: 2m"), "none", MEASURE_P95), 30, 1e-3);
}

TEST(seats_that_start_later_are_levelled_if_handles_give_their_state)
{
#define SEATS                                                                                      \
    CLUSTERS TWO_POOLS("provider: x") CLAIMS("pool: p, count: 30, within: 40m, stoppedUntil: 55m")
    assert_float_equal(measure(SEATS, "balanced", MEASURE_PEAK), 30, 1.01);
    assert_true(measure(SEATS "labState: false\n", "balanced", MEASURE_PEAK) > 37);
}

TEST(a_handle_that_is_made_on_demand_counts_while_it_is_provisioned)
{
    const char *text = CLUSTERS "provisioning: 30m\n" TWO_POOLS(
        "provider: x") "claims:\n- {pool: q, onDemand: true, count: 25, within: 5m, cpu: 1, "
                       "memory: 1Gi, lifetime: 10h}\n"
                       "- {pool: p, count: 10, start: 20m, within: 1m, cpu: 1, memory: 1Gi, "
                       "lifetime: 10h}\n";
    assert_peak(text, "balanced", 35);
    assert_peak(text, "fleet", 45);
}

TEST(steered_refills_count_the_handles_that_wait)
{
    /* All 30 are replaced before the class, and weigh nothing until it comes. */
    const char *text =
        CLUSTERS "unclaimed: 5m\nprovisioning: 1m\npools: [{name: p, size: 30}]\n" BURST;
    assert_peak(text, "best", 40);
    assert_float_equal(measure(text, "steered", MEASURE_PEAK), 30, 2.01);
}

TEST(the_oracle_counts_the_claims_own_size)
{
    const char *text =
        "duration: 1h\nclusters:\n"
        "- {name: a, cpu: {capacity: 2, used: 0}, memory: {capacity: 1Ti, used: 0}}\n"
        "- {name: b, cpu: {capacity: 100, used: 20}, memory: {capacity: 1Ti, used: 0}}\n" TWO_POOLS(
            "provider: x") CLAIMS("pool: p, count: 1, start: 10m");
    assert_peak(text, "oracle", 21);
    assert_peak(text, "balanced", 21);
    assert_peak(text, "fleet", 50);
}

TEST(the_stretched_formula_spans_the_whole_scale)
{
    AUTO_ARENA struct arena arena = {0};
    struct scenario scenario;
    struct error error;
    require(scenario_parse(
        SLICE(CLUSTERS
              "- {name: c, cpu: {capacity: 100, used: 50}, memory: {capacity: 1Ti, used: 0}}\n"
              "formula: stretched\n" POOL BURST),
        NULL, &arena, &scenario, &error));
    struct world_clusters clusters = clusters_start(&scenario, &(struct random){1}, &arena);
    struct ranking_rows rows =
        clusters_rank(&clusters, (struct clusters){(const char *[]){"a", "b", "c"}, 3}, &arena)
            .ranked;
    assert_true(rows.items[0].score == 100 && rows.items[1].score == 75 &&
                rows.items[2].score == 0);
}

TEST(a_random_fleet_is_drawn_anew_within_its_ranges)
{
    AUTO_ARENA struct arena arena = {0};
    struct scenario scenario;
    struct error error;
    require(scenario_parse(SLICE("duration: 1h\n" RANDOM("[2, 4]") POOL BURST), NULL, &arena,
                           &scenario, &error));
    unsigned counts = 0;
    struct random random = {1};
    for (int i = 0; i < 50; i++) {
        struct capacity inventory = clusters_start(&scenario, &random, &arena).truth;
        counts |= 1U << inventory.count;
        assert_in_range(inventory.clusters[1].resources[0].capacity, 100, 200);
        assert_in_range(100 * capacity_load(&inventory.clusters[1]), 10, 30);
    }
    assert_int_equal(counts, 0x1c);
}

TEST(place_counts_what_it_has_just_placed)
{
    const char *text = CLUSTERS "staleness: 1h\nidlePercent: 100\nunclaimed: 0\n"
                                "pools: [{name: p, size: 1}]\n" BURST;
    assert_float_equal(measure(text, "best", MEASURE_PEAK), 40.5, 0.51);
    assert_float_equal(measure(text, "place", MEASURE_PEAK), 31, 0.01);
}

/* Stirs the world, and after each scoring asks for a pass over every pool. */
static void check_skipping(const struct scenario *scenario, const struct strategy *strategy)
{
    struct random random = {1};
    struct world world;
    world_start(&world, scenario, strategy, &random);
    size_t changes = 0;
    for (nanos now = 0; now < scenario->duration; now += 10 * SECOND) {
        struct claim claim = {.start = now, .demand = scenario->demands};
        claim.pool = random_below(&random, scenario->pool_count);
        if (random_below(&random, 3) == 0) {
            world_bind(&world, &claim);
        }
        claim.cluster = random_below(&random, scenario->capacity.count);
        world_load(&world, &claim, 4 * random_unit(&random) - 2);
        world_refresh(&world, now);
        changes += world_score(&world, false, now);
        world.has_changed = true;
        assert_int_equal(world_score(&world, false, now), 0);
    }
    assert_true(changes > 100);
    world_free(&world);
}

TEST(a_pass_is_left_out_only_if_it_would_change_nothing)
{
    const char *text =
        CLUSTERS "- {name: c, cpu: {capacity: 50, used: 5}, memory: {capacity: 1Ti, used: 0}}\n"
                 "pools: [{name: p, size: 2, count: 3}]\n" BURST
                 "maintenance: [{cluster: b, start: 6m, duration: 10m}]\n";
    AUTO_ARENA struct arena arena = {0};
    struct scenario scenario;
    struct error error;
    require(scenario_parse(slice_of(text), NULL, &arena, &scenario, &error));
    struct strategies all = strategies_of(UINT32_MAX, &(struct policy_settings){0}, MINUTE, &arena);
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i].kind == STRATEGY_WATCHING) {
            check_skipping(&scenario, &all.items[i]);
        }
    }
}

TEST(our_scores_reach_poolboy_late_and_at_the_write_rate)
{
    AUTO_ARENA struct arena arena = {0};
    struct scenario scenario;
    struct error error;
    require(scenario_parse(SLICE(CLUSTERS "pools: [{name: p, size: 100}]\n" BURST), NULL, &arena,
                           &scenario, &error));
    struct world world;
    world_start(&world, &scenario, &(struct strategy){.kind = STRATEGY_WATCHING},
                &(struct random){1});
    assert_int_equal(world_score(&world, true, 0), 100);
    static const size_t landed[] = {0, 0, 25, 50, 75, 100};
    for (size_t second = 0; second < ARRAY_LEN(landed); second++) {
        size_t count = 0;
        for (size_t i = 0; i < 100; i++) {
            count += world_visible_score(&world.pools[0].slots[i], (nanos)second * SECOND).present;
        }
        assert_int_equal(count, landed[second]);
    }
    world_free(&world);
}

TEST(no_clock_is_in_step_with_the_scenario)
{
    /* The emptier cluster closes on a round time, and 30 claims follow within the minute. */
    const char *text = CLUSTERS TWO_POOLS("provider: x, score: 50")
        CLAIMS("pool: p, count: 30, start: 10m, within: 1m") "maintenance: [{cluster: a, start: "
                                                             "10m, duration: 30m}]\n";
    assert_in_range(measure(text, "fleet", MEASURE_CLOSED), 1, 29);
    assert_float_equal(measure(text, "oracle", MEASURE_CLOSED), 0, 0);
}

TEST(a_wrong_scenario_is_refused_with_its_line_and_cause)
{
    static const char *const cases[][3] = {
        {CLUSTERS POOL BURST "warmup: 1h\n", "line 7", "warmUp"},
        {CLUSTERS POOL BURST "staleness: 30\n", "line 7", "staleness"},
        {CLUSTERS POOL BURST "staleness: 0\n", "line 7", "above 0"},
        {CLUSTERS POOL BURST "staleness: 1ms\n", "line 1", "more than 1000000 times"},
        {CLUSTERS POOL BURST "refill: worst\n", "line 7", "random or best"},
        {CLUSTERS POOL BURST "maintenance: [{cluster: c, start: 0, duration: 1h}]\n", "line 7",
         "no cluster named \"c\""},
        {CLUSTERS "pools: [{name: p, size: 0}]\n" BURST, "line 5", "size"},
        {CLUSTERS "pools: [{name: p, size: 1, clusters: []}]\n" BURST, "line 5", "from 1 to"},
        {CLUSTERS "pools: [{name: p, size: 1, clusters: [[a]]}]\n" BURST, "line 5", "name of a"},
        {CLUSTERS "pools: [{name: p, size: 1}, {name: p, size: 1}]\n" BURST, "line 5", "two pools"},
        {CLUSTERS "pools: [{name: p, size: 100, count: 1000}]\n" BURST, "line 5", "at most"},
        {CLUSTERS BURST, "line 1", "--from"},
        {CLUSTERS POOL "claims: []\n", "line 6", "from 1 to"},
        {CLUSTERS POOL CLAIMS("pool: q, count: 1"), "line 6", "no pool named \"q\""},
        {CLUSTERS POOL CLAIMS("count: 1, perHour: 1"), "line 6", "either"},
        {CLUSTERS POOL CLAIMS("count: 1, start: 2h"), "line 6", "past the scenario's duration"},
        {CLUSTERS POOL CLAIMS("count: 1, within: 2h"), "line 6", "past the scenario's duration"},
        {CLUSTERS POOL CLAIMS("perHour: 1000000") "warmUp: 1h\n", "line 6", "at most 1000000"},
        {CLUSTERS POOL "claims: [{count: 1, cpu: 1, memory: 4GB, lifetime: 1h}]\n", "line 6",
         "memory"},
        {CLUSTERS POOL BURST "formula: cubic\n", "line 7", "linear or stretched"},
        {CLUSTERS POOL BURST "compare: [go, fastest]\n", "line 7", "no strategy named \"fastest\""},
        {CLUSTERS POOL BURST RANDOM("[2, 4]"), "line 7", "either"},
        {"duration: 1h\n" RANDOM("[4, 2]") POOL BURST, "line 2", "[LOW, HIGH], from 1 to 200"},
        {"duration: 1h\n" RANDOM("[null, 2]") POOL BURST, "line 2", "[LOW, HIGH]"},
        {"kind: List\nitems: []\n", "line 1", "this is a dump"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_ARENA struct arena arena = {0};
        struct scenario scenario;
        struct error error;
        assert_false(scenario_parse(slice_of(cases[i][0]), NULL, &arena, &scenario, &error));
        assert_contains(error.message, cases[i][1]);
        assert_contains(error.message, cases[i][2]);
    }
}

int main(void)
{
    json_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_scores_herd_and_balanced_levels_a_burst),
        cmocka_unit_test(a_lone_cluster_always_gets_the_top_score),
        cmocka_unit_test(another_provider_never_matches_and_another_template_comes_second),
        cmocka_unit_test(a_pools_own_score_counts_until_it_is_overwritten),
        cmocka_unit_test(claims_on_overloaded_and_closed_clusters_are_counted),
        cmocka_unit_test(expired_handles_are_replaced_where_the_scenario_says),
        cmocka_unit_test(load_ends_with_its_claim_and_the_warm_up_is_not_counted),
        cmocka_unit_test(load_ramps_up_and_idle_handles_carry_a_share_of_it),
        cmocka_unit_test(a_lab_weighs_nothing_until_it_starts_or_after_it_stops),
        cmocka_unit_test(seats_that_start_later_are_levelled_if_handles_give_their_state),
        cmocka_unit_test(a_handle_that_is_made_on_demand_counts_while_it_is_provisioned),
        cmocka_unit_test(steered_refills_count_the_handles_that_wait),
        cmocka_unit_test(the_oracle_counts_the_claims_own_size),
        cmocka_unit_test(the_stretched_formula_spans_the_whole_scale),
        cmocka_unit_test(a_random_fleet_is_drawn_anew_within_its_ranges),
        cmocka_unit_test(place_counts_what_it_has_just_placed),
        cmocka_unit_test(a_pass_is_left_out_only_if_it_would_change_nothing),
        cmocka_unit_test(our_scores_reach_poolboy_late_and_at_the_write_rate),
        cmocka_unit_test(no_clock_is_in_step_with_the_scenario),
        cmocka_unit_test(a_wrong_scenario_is_refused_with_its_line_and_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
