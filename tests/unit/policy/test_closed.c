/* Handles on a cluster that is drained, or that the proxy knows and that takes no work. */
#include "site.h"

static void add_with_score(struct site *site, const char *name, const char *clusters, int score)
{
    site_handle(site, name, clusters);
    site_patch(site, name, "{'spec':{'preferenceScore':%d}}", score);
}

SITE_TEST(a_new_handle_loses_its_pools_score_until_undo)
{
    for (int kind = POLICY_EXACT; kind <= POLICY_BALANCED; kind++) {
        site->settings.kind = kind;
        add_with_score(site, "drained", "b", 80);
        add_with_score(site, "both", "a,b", 80);
        add_with_score(site, "tenant", "t", 80);
        add_with_score(site, "good", "a", 80);
        site_handle(site, "bare", "b");
        site->view = "a=62 b=closed";
        site_pass(site, "a=62 b=100");
        assert_score(site, "drained", NO_SCORE);
        assert_score(site, "both", NO_SCORE);
        assert_score(site, "tenant", 80);
        assert_true(site_score(site, "good") > 0);
        assert_true(decision_is_withdrawal(site_decision(site, "drained")));
        site_expect(site, "bare", "status.scoring", "null");
        assert_int_equal(site_pass(site, "a=62"), 0);
        site_undo(site);
        assert_score(site, "drained", 80);
        assert_score(site, "both", 80);
    }
}

SITE_TEST(a_drain_needs_no_ranking)
{
    for (int kind = POLICY_EXACT; kind <= POLICY_BALANCED; kind++) {
        site->settings.kind = kind;
        site_handle(site, "one", "a");
        site_handle(site, "two", "b");
        site->view = NULL;
        site_pass(site, "a=60 b=100");
        double before = site_score(site, "one");
        site->view = "a=? b=closed";
        site_pass(site, NULL);
        assert_score(site, "one", before);
        assert_score(site, "two", NO_SCORE);
        assert_non_null(site->pass.pools.items[0].failure);
        site->view = "a=60 b=100";
        site_pass(site, "a=60 b=100");
        assert_true(site_score(site, "two") > site_score(site, "one"));
    }
}

SITE_TEST(a_known_cluster_that_a_ranking_excludes_is_closed)
{
    add_with_score(site, "h", "b", 80);
    site->view = "b=100";
    site_pass(site, "");
    assert_score(site, "h", NO_SCORE);
}

SITE_TEST(it_goes_below_0_where_a_ranked_handle_may_have_0)
{
    site_handle(site, "closed", "b");
    site_handle(site, "worst", "a");
    site->view = "a=? b=closed";
    site_pass(site, "a=0");
    assert_score(site, "worst", 0);
    assert_score(site, "closed", CLOSED_SCORE);
    assert_int_equal(site_pass(site, NULL), 0);
    site_pass(site, "a=50");
    assert_score(site, "closed", CLOSED_SCORE);

    /* The cluster that scores 0 may be another pool's, and so may a negative bias. */
    site_handle(site, "closed", "b");
    site->view = "a=100 b=closed c=0";
    site_pass(site, "a=50");
    assert_score(site, "closed", CLOSED_SCORE);
    site_handle(site, "closed", "b");
    site->view = "a=100 b=closed";
    site->settings.pool_bias = true;
    site_pass(site, "a=50");
    assert_score(site, "closed", CLOSED_SCORE);
    site_undo(site);
    assert_score(site, "closed", NO_SCORE);
}

SITE_TEST(keep_keeps_and_zero_writes_0)
{
    add_with_score(site, "h", "b", 80);
    site->view = "b=closed";
    site->settings.excluded = EXCLUDED_KEEP;
    assert_int_equal(site_pass(site, ""), 0);
    site->settings.excluded = EXCLUDED_ZERO;
    site_pass(site, "");
    assert_score(site, "h", 0);
}

SITE_TEST(a_tenant_gets_its_score_back_when_a_forced_drain_ends)
{
    add_with_score(site, "h", "t", 80);
    site->view = "t=drained";
    site_pass(site, "");
    assert_score(site, "h", NO_SCORE);
    site->view = NULL;
    site_pass(site, "");
    assert_score(site, "h", 80);
    assert_int_equal(site_pass(site, ""), 0);
}

SITE_TEST(it_stays_last_when_the_proxy_forgets_its_cluster)
{
    for (int i = 0; i < 4; i++) {
        site->settings.kind = i % 2 == 0 ? POLICY_EXACT : POLICY_BALANCED;
        site->settings.pool_bias = i >= 2;
        add_with_score(site, "closed", "b", 80);
        add_with_score(site, "both", "a,b", 80);
        site->view = "a=62 b=closed";
        site_pass(site, "a=62");
        site->view = "a=62";
        assert_int_equal(site_pass(site, "a=62"), 0);
        site_undo(site);
        assert_score(site, "closed", 80);
    }
}

SITE_TEST(a_drained_handle_goes_behind_one_that_an_outage_left_unscored)
{
    for (int kind = POLICY_EXACT; kind <= POLICY_BALANCED; kind++) {
        site->settings.kind = kind;
        site_handle(site, "older", "b");
        site_handle(site, "newer", "a");
        site->view = "b=drained";
        site_pass(site, NULL);
        assert_score(site, "older", CLOSED_SCORE);
        assert_score(site, "newer", NO_SCORE);
        site->view = "a=60 b=100";
        site_pass(site, "a=60 b=100");
        assert_true(site_score(site, "older") > site_score(site, "newer"));
    }
}

SITE_TEST(an_absurd_score_is_never_written)
{
    for (int kind = POLICY_EXACT; kind <= POLICY_BALANCED; kind++) {
        site->settings.kind = kind;
        add_with_score(site, "h", "a", 80);
        site->view = kind == POLICY_BALANCED ? "a=1e300" : NULL;
        assert_int_equal(site_pass(site, "a=1e300"), 0);
        assert_int_equal(site_pass(site, "a=-1001"), 0);
    }
}

SITE_TEST(a_handle_with_no_pool_has_no_bias_to_add)
{
    site->settings.pool_bias = true;
    site_handle(site, "h", "a");
    site_patch(site, "h", "{'spec':{'resourcePool':null}}");
    for (int kind = POLICY_EXACT; kind <= POLICY_BALANCED; kind++) {
        site->settings.kind = kind;
        assert_int_equal(site_pass(site, "a=50"), 0);
    }
}

int main(void)
{
    json_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_handle_loses_its_pools_score_until_undo),
        cmocka_unit_test(a_drain_needs_no_ranking),
        cmocka_unit_test(a_known_cluster_that_a_ranking_excludes_is_closed),
        cmocka_unit_test(it_goes_below_0_where_a_ranked_handle_may_have_0),
        cmocka_unit_test(keep_keeps_and_zero_writes_0),
        cmocka_unit_test(a_tenant_gets_its_score_back_when_a_forced_drain_ends),
        cmocka_unit_test(it_stays_last_when_the_proxy_forgets_its_cluster),
        cmocka_unit_test(a_drained_handle_goes_behind_one_that_an_outage_left_unscored),
        cmocka_unit_test(an_absurd_score_is_never_written),
        cmocka_unit_test(a_handle_with_no_pool_has_no_bias_to_add),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
