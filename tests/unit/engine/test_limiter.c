#include "engine/limiter.h"
#include "unit.h"

/* How many events an eager caller gets in one second, when its timer fires `late`. */
static int events_in_a_second(struct limiter *limiter, nanos start, nanos late)
{
    int events = 0;
    for (nanos now = start; now < start + SECOND;) {
        nanos delay = limiter_delay(limiter, now);
        if (delay > 0) {
            now += delay + late;
        } else {
            limiter_spend(limiter, now);
            events++;
        }
    }
    return events;
}

TEST(keeps_to_the_rate)
{
    struct limiter limiter = limiter_make(50);
    assert_int_equal(events_in_a_second(&limiter, HOUR, 0), 50);
}

TEST(saves_up_nothing_while_idle)
{
    struct limiter limiter = limiter_make(50);
    limiter_spend(&limiter, HOUR);
    assert_int_equal(events_in_a_second(&limiter, 2 * HOUR, 0), 50);
}

TEST(makes_up_for_late_timers)
{
    struct limiter limiter = limiter_make(1000);
    assert_in_range(events_in_a_second(&limiter, HOUR, 3 * MILLISECOND), 996, 1000);
}

TEST(takes_a_rate_below_one)
{
    struct limiter limiter = limiter_make(0.5);
    limiter_spend(&limiter, HOUR);
    assert_int_equal(limiter_delay(&limiter, HOUR), 2 * SECOND);
}

TEST(keeps_the_longest_hold)
{
    struct limiter limiter = limiter_make(50);
    limiter_hold(&limiter, 3 * SECOND, HOUR);
    limiter_hold(&limiter, 0, HOUR);
    assert_int_equal(limiter_delay(&limiter, HOUR), 3 * SECOND);
    assert_int_equal(events_in_a_second(&limiter, HOUR + 3 * SECOND, 0), 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_to_the_rate),        cmocka_unit_test(saves_up_nothing_while_idle),
        cmocka_unit_test(makes_up_for_late_timers), cmocka_unit_test(takes_a_rate_below_one),
        cmocka_unit_test(keeps_the_longest_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
