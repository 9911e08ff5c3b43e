/* --spread. */
#include "site.h"

static void three_on_a(struct site *site, const char *scores)
{
    site->settings.spread = 5;
    site_handle(site, "z", "a");
    site_handle(site, "y", "a");
    site_handle(site, "x", "a");
    site_pass(site, scores);
}

SITE_TEST(handles_on_one_cluster_of_one_pool_step_down_from_the_oldest)
{
    site_pool(site, "other");
    site_handle(site, "elsewhere", "b");
    site_handle(site, "other-pool", "a");
    site_patch(site, "other-pool", "{'spec':{'resourcePool':{'name':'other'}}}");
    three_on_a(site, "a=73.69 b=70");
    assert_score(site, "z", 73.69);
    assert_score(site, "y", 68.69);
    assert_score(site, "x", 63.69);
    assert_score(site, "elsewhere", 70);
    assert_score(site, "other-pool", 73.69);
}

SITE_TEST(a_bind_moves_nobody_and_a_newcomer_takes_the_free_step)
{
    three_on_a(site, "a=80");
    site_bind(site, "z");
    assert_int_equal(site_pass(site, "a=80"), 0);
    site_handle(site, "new", "a");
    site_handle(site, "newer", "a");
    assert_int_equal(site_pass(site, "a=80"), 4);
    assert_score(site, "new", 80);
    assert_score(site, "newer", 65);
}

SITE_TEST(steps_outlast_a_resync_and_a_rise)
{
    three_on_a(site, "a=80");
    site_bind(site, "z");
    site_pass(site, "a=60");
    assert_score(site, "y", 55);
    site->between_resyncs = true;
    site_pass(site, "a=90");
    assert_score(site, "y", 85);
    assert_score(site, "x", 80);
}

SITE_TEST(gaps_close_on_every_cluster_of_a_burst_once_the_ranking_shows_it)
{
    static const char *const others[][2] = {
        {"b1", "b"}, {"b2", "b"}, {"b3", "b"}, {"c1", "c"}, {"c2", "c"}};
    for (size_t i = 0; i < ARRAY_LEN(others); i++) {
        site_handle(site, others[i][0], others[i][1]);
    }
    three_on_a(site, "a=80 b=70 c=60");
    site->between_resyncs = true;
    static const char *const taken[] = {"z", "y", "b1", "b2", "c1"};
    for (size_t i = 0; i < ARRAY_LEN(taken); i++) {
        site_bind(site, taken[i]);
    }
    site_handle(site, "starting", "a");
    site_patch(site, "starting", "{'status':{'ready':false}}");
    assert_int_equal(site_pass(site, "a=77 b=69 c=59"), 2);
    assert_score(site, "starting", 77);
    assert_score(site, "x", 70);
    site_pass(site, "a=72 b=69 c=59");
    assert_score(site, "x", 72);
    assert_score(site, "starting", 67);
    assert_score(site, "b3", 69);
    assert_score(site, "c2", 55);
    assert_int_equal(site_pass(site, "a=72 b=69 c=59"), 0);
}

SITE_TEST(steps_outlast_a_fall_after_one_bind)
{
    three_on_a(site, "a=80");
    site->between_resyncs = true;
    site_bind(site, "z");
    site_pass(site, "a=60");
    assert_score(site, "y", 55);
    assert_score(site, "x", 50);
}

SITE_TEST(no_step_goes_behind_a_withdrawn_handle)
{
    three_on_a(site, "a=5");
    assert_score(site, "z", 5);
    assert_true(site_score(site, "y") > site_score(site, "x") && site_score(site, "x") > 0);
    site_pass(site, "a=0.001");
    assert_true(site_score(site, "y") < 0.001 && site_score(site, "x") > 0);
    site_pass(site, "a=0");
    assert_score(site, "x", 0);

    site->settings.pool_bias = true;
    site_patch(site, "lab", "{'spec':{'preferenceScore':20}}");
    site_pass(site, "a=5");
    assert_true(site_score(site, "x") > 20);
}

SITE_TEST(a_handle_that_recovers_does_not_share_a_step)
{
    three_on_a(site, "a=80");
    site_patch(site, "y", "{'status':{'healthy':false}}");
    site_handle(site, "new", "a");
    site_pass(site, "a=80");
    assert_score(site, "new", 75);
    site_patch(site, "y", "{'status':{'healthy':true}}");
    site_pass(site, "a=80");
    assert_score(site, "y", 75);
    assert_score(site, "x", 70);
    assert_score(site, "new", 65);
}

SITE_TEST(turning_it_off_gives_exact_scores_again)
{
    three_on_a(site, "a=80");
    site->settings.spread = 0;
    site_pass(site, "a=80");
    assert_score(site, "x", 80);
    site_expect(site, "x", "status.scoring.step", "null");
}

int main(void)
{
    json_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(handles_on_one_cluster_of_one_pool_step_down_from_the_oldest),
        cmocka_unit_test(a_bind_moves_nobody_and_a_newcomer_takes_the_free_step),
        cmocka_unit_test(steps_outlast_a_resync_and_a_rise),
        cmocka_unit_test(gaps_close_on_every_cluster_of_a_burst_once_the_ranking_shows_it),
        cmocka_unit_test(steps_outlast_a_fall_after_one_bind),
        cmocka_unit_test(no_step_goes_behind_a_withdrawn_handle),
        cmocka_unit_test(a_handle_that_recovers_does_not_share_a_step),
        cmocka_unit_test(turning_it_off_gives_exact_scores_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
