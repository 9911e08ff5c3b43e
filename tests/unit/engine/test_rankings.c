/* Which sets the proxy is asked about, and when. */
#include "base/arena.h"
#include "rig.h"

#define A_WHILE (100 * MILLISECOND)

/* Two pools on the set "a,b", and one on "c". */
static void start_scored(void)
{
    rig_handle("one-a", "one", "a");
    rig_handle("one-b", "one", "b");
    rig_handle("two-a", "two", "a");
    rig_handle("two-b", "two", "b");
    rig_handle("lone", "lone", "c");
    rig_start();
    rig_fleet("a=80 b=60 c=40");
    rig_until(rig_patches() == 10 && rig_gauges().pending_writes == 0);
}

RIG_TEST(pools_with_equal_sets_share_a_ranking)
{
    start_scored();
    assert_int_equal(rig_asked("a,b"), 1);
    assert_int_equal(rig_asked(NULL), 2);
}

RIG_TEST(small_moves_add_up_and_concern_only_the_sets_of_that_cluster)
{
    start_scored();
    rig_fleet("a=80 b=57 c=40");
    rig_run(A_WHILE);
    assert_int_equal(rig_asked(NULL), 2);
    rig_fleet("a=80 b=54 c=40");
    rig_until(rig_score("two-b") == 54);
    assert_int_equal(rig_asked("c"), 1);
}

RIG_TEST(a_move_during_a_call_is_followed_by_another)
{
    start_scored();
    rig_stall("c");
    rig_fleet("a=80 b=60 c=30");
    rig_until(rig_asked("c") == 2);
    rig_fleet("a=80 b=60 c=20");
    rig_stall(NULL);
    rig_until(rig_asked("c") == 3);
}

RIG_TEST(a_cluster_that_closes_and_opens_is_ranked_again)
{
    start_scored();
    rig_fleet("a=80 b=60 c=closed");
    rig_until(rig_score("lone") == NO_SCORE);
    rig_fleet("a=80 b=60 c=41");
    rig_until(rig_score("lone") == 41);
}

RIG_TEST(an_answer_that_contradicts_the_fleet_is_asked_for_again)
{
    rig_handle("lone", "lone", "c");
    rig_start();
    rig_fleet("c=40");
    rig_scheduler("c=closed");
    rig_until(rig_asked("c") == 1);
    rig_scheduler("c=40");
    rig_until(rig_score("lone") == 40);
}

RIG_TEST(a_set_that_fails_is_retried_by_itself)
{
    start_scored();
    rig_fail("c");
    rig_fleet("a=80 b=60 c=10");
    rig_until(rig_asked("c") > 3);
    rig_fail(NULL);
    rig_until(rig_score("lone") == 10);
    assert_int_equal(rig_asked("a,b"), 1);
}

RIG_TEST(sets_are_polled_only_while_the_fleet_has_no_ranking)
{
    env->settings.poll_interval = 10 * MILLISECOND;
    start_scored();
    rig_run(A_WHILE);
    assert_int_equal(rig_asked(NULL), 2);
    rig_fleet(NULL);
    rig_scheduler("a=80 b=60 c=10");
    rig_until(rig_score("lone") == 10);
    assert_int_equal(rig_gauges().polled_sets, 2);
}

RIG_TEST(a_set_that_no_pool_has_is_dropped)
{
    start_scored();
    assert_int_equal(rig_gauges().watched_sets, 2);
    rig_bind("lone");
    rig_until(rig_gauges().watched_sets == 1);
}

RIG_TEST(only_a_few_sets_are_asked_about_at_once)
{
    AUTO_ARENA struct arena arena = {0};
    for (int i = 0; i < 12; i++) {
        const char *pool = arena_format(&arena, "pool-%d", i);
        rig_handle(arena_format(&arena, "slow-%d", i), pool, "slow");
        rig_handle(arena_format(&arena, "own-%d", i), pool, arena_format(&arena, "own-%d", i));
    }
    rig_stall("slow");
    rig_start();
    rig_fleet("slow=50");
    rig_until(rig_asked(NULL) >= 8);
    rig_run(A_WHILE);
    assert_int_equal(rig_asked(NULL), 8);
    rig_stall(NULL);
    rig_until(rig_asked(NULL) == 12);
}

RIG_TEST(balanced_asks_nothing_about_a_tenant_when_the_best_cluster_changes)
{
    env->policy.kind = POLICY_BALANCED;
    rig_handle("on-a", "lab", "a");
    rig_handle("on-b", "lab", "b");
    rig_handle("guest", "lab", "tenant");
    rig_start();
    rig_fleet("a=80 b=60");
    rig_until(rig_patches() == 4 && rig_asked(NULL) == 1);
    rig_fleet("a=20 b=80");
    rig_until(rig_score("on-a") < rig_score("on-b"));
    assert_int_equal(rig_asked(NULL), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pools_with_equal_sets_share_a_ranking),
        cmocka_unit_test(small_moves_add_up_and_concern_only_the_sets_of_that_cluster),
        cmocka_unit_test(a_move_during_a_call_is_followed_by_another),
        cmocka_unit_test(a_cluster_that_closes_and_opens_is_ranked_again),
        cmocka_unit_test(an_answer_that_contradicts_the_fleet_is_asked_for_again),
        cmocka_unit_test(a_set_that_fails_is_retried_by_itself),
        cmocka_unit_test(sets_are_polled_only_while_the_fleet_has_no_ranking),
        cmocka_unit_test(a_set_that_no_pool_has_is_dropped),
        cmocka_unit_test(only_a_few_sets_are_asked_about_at_once),
        cmocka_unit_test(balanced_asks_nothing_about_a_tenant_when_the_best_cluster_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
