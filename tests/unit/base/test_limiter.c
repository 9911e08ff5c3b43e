#include "base/limiter.h"
#include "unit.h"

/* How many events an eager caller gets in one second, when its timer fires `late`. */
static int events_in_a_second(struct limiter *limiter, nanos cost, nanos burst, nanos start,
                              nanos late)
{
    int events = 0;
    for (nanos now = start; now < start + SECOND;) {
        nanos delay = limiter_delay(limiter, now);
        if (delay > 0) {
            now += delay + late;
        } else {
            limiter_spend(limiter, cost, burst, now);
            events++;
        }
    }
    return events;
}

TEST(keeps_to_the_rate)
{
    struct limiter limiter = {0};
    assert_int_equal(events_in_a_second(&limiter, SECOND / 50, 0, HOUR, 0), 50);
}

TEST(saves_up_only_the_burst)
{
    struct limiter limiter = {0};
    limiter_spend(&limiter, SECOND / 50, 0, HOUR);
    assert_int_equal(events_in_a_second(&limiter, SECOND / 50, 0, 2 * HOUR, 0), 50);
    assert_int_equal(events_in_a_second(&limiter, SECOND / 50, SECOND / 5, 3 * HOUR, 0), 60);
}

TEST(starts_full_even_just_after_a_boot)
{
    struct limiter limiter = {0};
    assert_int_equal(events_in_a_second(&limiter, SECOND, MINUTE, MILLISECOND, 0), 61);
}

TEST(makes_up_for_late_timers)
{
    struct limiter limiter = {0};
    int events = events_in_a_second(&limiter, MILLISECOND, 10 * MILLISECOND, HOUR, 3 * MILLISECOND);
    assert_in_range(events, 1006, 1010);
}

TEST(takes_a_rate_below_one)
{
    struct limiter limiter = {0};
    limiter_spend(&limiter, 2 * SECOND, 0, HOUR);
    assert_int_equal(limiter_delay(&limiter, HOUR), 2 * SECOND);
}

TEST(keeps_the_longest_hold)
{
    struct limiter limiter = {0};
    limiter_hold(&limiter, 3 * SECOND, HOUR);
    limiter_hold(&limiter, 0, HOUR);
    assert_int_equal(limiter_delay(&limiter, HOUR), 3 * SECOND);
    assert_int_equal(events_in_a_second(&limiter, SECOND / 50, 0, HOUR + 3 * SECOND, 0), 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_to_the_rate),
        cmocka_unit_test(saves_up_only_the_burst),
        cmocka_unit_test(makes_up_for_late_timers),
        cmocka_unit_test(takes_a_rate_below_one),
        cmocka_unit_test(keeps_the_longest_hold),
        cmocka_unit_test(starts_full_even_just_after_a_boot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
