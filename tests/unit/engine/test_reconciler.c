/* What the reconciler writes, and when. */
#include "rig.h"

#define A_WHILE (100 * MILLISECOND)

static void start_scored(void)
{
    rig_handle("on-a", "lab", "a");
    rig_handle("on-b", "lab", "b");
    rig_start();
    rig_fleet("a=80 b=60");
    rig_until(rig_score("on-a") != NO_SCORE && rig_score("on-b") != NO_SCORE);
}

RIG_TEST(nothing_is_written_before_the_proxy_has_said_what_is_drained)
{
    rig_handle("on-a", "lab", "a");
    rig_scheduler("a=80");
    rig_start();
    rig_run(A_WHILE);
    assert_int_equal(rig_asked(NULL) + rig_patches(), 0);
    rig_fleet(NULL);
    rig_until(rig_score("on-a") == 80);
}

RIG_TEST(it_scores_a_new_handle_and_then_rests)
{
    start_scored();
    rig_handle("new", "lab", "b");
    rig_until(rig_score("new") == 60);
    rig_run(A_WHILE);
    assert_int_equal(rig_patches(), 6);
    assert_int_equal(rig_asked(NULL), 1);
    assert_int_equal(rig_gauges().oldest_due, 0);
}

RIG_TEST(a_small_move_waits_for_the_resync)
{
    start_scored();
    rig_fleet("a=70 b=58");
    rig_until(rig_score("on-a") == 70);
    rig_run(A_WHILE);
    assert_true(rig_score("on-b") == 60);
}

RIG_TEST(the_resync_makes_a_small_move)
{
    env->settings.resync_interval = A_WHILE;
    start_scored();
    rig_fleet("a=80 b=58");
    rig_until(rig_score("on-b") == 58);
}

RIG_TEST(a_drain_does_not_wait_for_a_ranking)
{
    start_scored();
    rig_stall("a");
    rig_fleet("a=drained b=60");
    rig_until(rig_score("on-a") <= 0);
    assert_true(rig_score("on-b") == 60);
}

RIG_TEST(scores_stay_while_the_proxy_fails)
{
    env->settings.poll_interval = 10 * MILLISECOND;
    start_scored();
    rig_fail("a");
    rig_fleet(NULL);
    rig_until(rig_asked("a,b") > 3);
    assert_int_equal(rig_patches(), 4);
}

RIG_TEST(a_pool_that_waits_or_fails_holds_up_no_other)
{
    rig_handle("waits", "one", "slow");
    rig_handle("fails", "two", "bad");
    rig_stall("slow");
    rig_fail("bad");
    start_scored();
    assert_true(rig_score("waits") == NO_SCORE && rig_score("fails") == NO_SCORE);
    assert_int_not_equal(rig_gauges().oldest_due, 0);
}

RIG_TEST(a_write_that_waits_is_dropped_when_its_handle_is_bound)
{
    env->settings.write_rate = 0.01;
    rig_handle("first", "lab", "a");
    rig_handle("second", "lab", "a");
    rig_start();
    rig_fleet("a=80");
    rig_until(rig_patches() == 1);
    assert_int_equal(rig_gauges().pending_writes, 2);
    rig_bind("second");
    assert_int_equal(rig_gauges().pending_writes, 1);
}

RIG_TEST(balanced_follows_the_fleets_own_ranking)
{
    env->policy.kind = POLICY_BALANCED;
    start_scored();
    assert_true(rig_score("on-a") > rig_score("on-b"));
    rig_fleet("a=20 b=80");
    rig_until(rig_score("on-a") < rig_score("on-b"));
    assert_int_equal(rig_asked(NULL), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_written_before_the_proxy_has_said_what_is_drained),
        cmocka_unit_test(it_scores_a_new_handle_and_then_rests),
        cmocka_unit_test(a_small_move_waits_for_the_resync),
        cmocka_unit_test(the_resync_makes_a_small_move),
        cmocka_unit_test(a_drain_does_not_wait_for_a_ranking),
        cmocka_unit_test(scores_stay_while_the_proxy_fails),
        cmocka_unit_test(a_pool_that_waits_or_fails_holds_up_no_other),
        cmocka_unit_test(a_write_that_waits_is_dropped_when_its_handle_is_bound),
        cmocka_unit_test(balanced_follows_the_fleets_own_ranking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
