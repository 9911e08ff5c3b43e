/* Each row of the table of what a handle gets, and the settings that bear on it. */
#include <math.h>

#include "site.h"

SITE_TEST(a_ranked_cluster_gives_its_exact_score_once)
{
    site_handle(site, "h", "a");
    assert_int_equal(site_pass(site, "a=65.58000000000001"), 2);
    assert_score(site, "h", 65.58000000000001);
    assert_int_equal(site_decision(site, "h")->action, ACTION_PATCH);
    assert_int_equal(site_pass(site, "a=65.58000000000001"), 0);
    assert_int_equal(site_decision(site, "h")->action, ACTION_KEEP);
}

SITE_TEST(a_score_of_zero_is_written)
{
    site_handle(site, "h", "a");
    site_pass(site, "a=0");
    assert_score(site, "h", 0);
}

SITE_TEST(several_clusters_give_the_lowest_ranked)
{
    site_handle(site, "h", "a,tenant,b");
    site_handle(site, "none", "tenant,other");
    site_pass(site, "a=80 b=40");
    assert_score(site, "h", 40);
    assert_string_equal(site_decision(site, "h")->row->name, "b");
    assert_reason(site, "none", REASON_NEVER_SCORED);
}

SITE_TEST(losing_any_cluster_that_we_scored_by_excludes_until_it_returns)
{
    site_handle(site, "h", "a,b");
    site_pass(site, "a=80 b=40");
    site_pass(site, "b=40");
    assert_score(site, "h", NO_SCORE);
    assert_string_equal(site_decision(site, "h")->row->name, "a");
    assert_int_equal(site_pass(site, "b=45"), 0);
    site_pass(site, "a=80 b=45");
    assert_score(site, "h", 45);
}

SITE_TEST(bound_deleting_and_unhealthy_handles_are_not_even_asked_about)
{
    site_handle(site, "bound", "b");
    site_handle(site, "deleting", "c");
    site_handle(site, "sick", "d");
    site_handle(site, "listed-sick", "e");
    site_handle(site, "orphan", "f");
    site_handle(site, "unsure", "a");
    site_bind(site, "bound");
    site_patch(site, "deleting", "{'metadata':{'deletionTimestamp':'2026-01-01T00:00:00Z'}}");
    site_patch(site, "sick", "{'status':{'healthy':false}}");
    site_patch(site, "orphan", "{'spec':{'resourcePool':{'name':'gone'}}}");
    site_patch(site, "unsure", "{'status':{'healthy':null,'ready':false}}");
    site_patch(site, "lab",
               "{'status':{'resourceHandles':[{'name':'z','healthy':false},{'name':'unsure'},"
               "{'healthy':false},{'name':'listed-sick','healthy':false}]}}");
    assert_int_equal(site_pass(site, "*=50"), 2);
    assert_string_equal(buf_text(&site->asked), "a|");
    assert_score(site, "unsure", 50);
    assert_reason(site, "bound", REASON_BOUND);
    assert_reason(site, "deleting", REASON_DELETING);
    assert_reason(site, "sick", REASON_UNHEALTHY);
    assert_reason(site, "listed-sick", REASON_UNHEALTHY);
    assert_reason(site, "orphan", REASON_NO_POOL);
}

SITE_TEST(a_handle_with_no_cluster_is_retried_only_while_it_may_gain_one)
{
    site_subject(site, "vm", "{'region':'west'}");
    site_handle(site, "cloud", NULL);
    site_handle(site, "starting", NULL);
    site_handle(site, "waiting", NULL);
    site_run(site, "cloud", "vm");
    site_run(site, "starting", "vm");
    site_run(site, "waiting", "absent");
    site_patch(site, "starting", "{'status':{'ready':false}}");
    assert_int_equal(site_pass(site, "*=50"), 0);
    assert_string_equal(buf_text(&site->asked), "");
    assert_reason(site, "cloud", REASON_NO_CLUSTER);
    assert_reason(site, "waiting", REASON_NO_SUBJECT);
    assert_false(site_decision(site, "cloud")->retry);
    assert_true(site_decision(site, "starting")->retry);
    assert_true(site_decision(site, "waiting")->retry);
}

SITE_TEST(a_tenant_cluster_is_untouched_unless_excluded_is_zero)
{
    site_subject(site, "s", "{'sandbox_openshift_cluster':'tenant'}");
    site_handle(site, "h", NULL);
    site_run(site, "h", "s");
    site_patch(site, "h", "{'spec':{'preferenceScore':12}}");
    assert_int_equal(site_pass(site, ""), 0);
    assert_int_equal(site_decision(site, "h")->action, ACTION_SKIP);

    site->settings.excluded = EXCLUDED_ZERO;
    site_pass(site, "");
    assert_score(site, "h", 0);
    site_undo(site);
    assert_score(site, "h", 12);
}

SITE_TEST(maintenance_follows_the_excluded_setting)
{
    site_patch(site, "lab", "{'spec':{'preferenceScore':7}}");
    site_handle(site, "h", "a");
    site_patch(site, "h", "{'spec':{'preferenceScore':7}}");
    const struct {
        enum policy_excluded excluded;
        bool bias;
        double score;
    } cases[] = {
        {EXCLUDED_WITHDRAW, false, NO_SCORE},
        {EXCLUDED_WITHDRAW, true, 7},
        {EXCLUDED_KEEP, false, 3},
        {EXCLUDED_ZERO, false, 0},
        {EXCLUDED_ZERO, true, 0},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        site->settings.excluded = cases[i].excluded;
        site->settings.pool_bias = cases[i].bias;
        site->between_resyncs = false;
        site_pass(site, "a=3");
        site->between_resyncs = true;
        site_pass(site, "");
        assert_score(site, "h", cases[i].score);
        assert_int_equal(site_pass(site, ""), 0);
    }
}

SITE_TEST(a_failure_or_a_gap_in_the_answer_changes_nothing)
{
    site->settings.excluded = EXCLUDED_ZERO;
    site_handle(site, "h", "a");
    site_handle(site, "two", "a,b");
    site_pass(site, "a=80 b=70");
    assert_int_equal(site_pass(site, NULL), 0);
    assert_reason(site, "h", REASON_NO_ANSWER);
    assert_non_null(site->pass.pools.items[0].failure);
    assert_int_equal(site_pass(site, "a=? b=10"), 0);
    assert_reason(site, "two", REASON_LEFT_OUT);
    assert_null(site->pass.pools.items[0].failure);
}

TEST(rows_that_cannot_be_trusted_count_as_left_out)
{
    struct ranking_row ranked[] = {
        {.name = "twice", .has_score = true, .score = 5},
        {.name = "differs", .has_score = true, .score = 1},
        {.name = "both", .has_score = true, .score = 1},
        {.name = "differs", .has_score = true, .score = 2},
        {.name = "twice", .has_score = true, .score = 5},
        {.name = "infinite", .has_score = true, .score = INFINITY},
        {.name = "unscored"},
    };
    struct ranking_row excluded[] = {{.name = "both"}, {.name = "closed"}};
    AUTO_ARENA struct arena arena = {0};
    struct ranking_index answer = ranking_index_of(
        &(struct ranking){.ranked = {ranked, ARRAY_LEN(ranked)}, .excluded = {excluded, 2}},
        &arena);
    assert_int_equal(answer.count, 2);
    assert_true(ranking_index_find(&answer, "closed")->excluded);
    assert_false(ranking_index_find(&answer, "twice")->excluded);
}

SITE_TEST(a_small_move_of_our_score_waits_for_the_resync)
{
    site_handle(site, "h", "a");
    site_pass(site, "a=65.1");
    site->between_resyncs = true;
    assert_int_equal(site_pass(site, "a=70"), 0);
    assert_reason(site, "h", REASON_SMALL_CHANGE);
    assert_true(site_decision(site, "h")->score.value == 65.1);
    site_pass(site, "a=60.1");
    assert_score(site, "h", 60.1);
    site->between_resyncs = false;
    site_pass(site, "a=60.2");
    assert_score(site, "h", 60.2);
}

SITE_TEST(a_score_that_is_not_ours_never_waits)
{
    site->between_resyncs = true;
    site_handle(site, "new", "a");
    site_handle(site, "inherited", "a");
    site_patch(site, "inherited", "{'spec':{'preferenceScore':2}}");
    site_pass(site, "a=3");
    assert_score(site, "new", 3);
    assert_score(site, "inherited", 3);
}

SITE_TEST(pool_bias_adds_the_pools_present_score)
{
    site_handle(site, "h", "a");
    site_patch(site, "lab", "{'spec':{'preferenceScore':10.1}}");
    site_pass(site, "a=73.69");
    assert_score(site, "h", 73.69);
    site->settings.pool_bias = true;
    site_pass(site, "a=73.69");
    assert_score(site, "h", 83.79);
    site_patch(site, "lab", "{'spec':{'preferenceScore':-100}}");
    site_pass(site, "a=73.69");
    assert_score(site, "h", -26.31);
    site_patch(site, "lab", "{'spec':{'preferenceScore':1.7e308}}");
    assert_int_equal(site_pass(site, "a=1.7e308"), 0);
}

int main(void)
{
    json_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ranked_cluster_gives_its_exact_score_once),
        cmocka_unit_test(a_score_of_zero_is_written),
        cmocka_unit_test(several_clusters_give_the_lowest_ranked),
        cmocka_unit_test(losing_any_cluster_that_we_scored_by_excludes_until_it_returns),
        cmocka_unit_test(bound_deleting_and_unhealthy_handles_are_not_even_asked_about),
        cmocka_unit_test(a_handle_with_no_cluster_is_retried_only_while_it_may_gain_one),
        cmocka_unit_test(a_tenant_cluster_is_untouched_unless_excluded_is_zero),
        cmocka_unit_test(maintenance_follows_the_excluded_setting),
        cmocka_unit_test(a_failure_or_a_gap_in_the_answer_changes_nothing),
        cmocka_unit_test(rows_that_cannot_be_trusted_count_as_left_out),
        cmocka_unit_test(a_small_move_of_our_score_waits_for_the_resync),
        cmocka_unit_test(a_score_that_is_not_ours_never_waits),
        cmocka_unit_test(pool_bias_adds_the_pools_present_score),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
