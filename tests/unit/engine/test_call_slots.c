#include "engine/call_slots.h"
#include "unit.h"

TEST(quick_calls_are_limited_and_a_finished_one_frees_its_slot)
{
    struct call_slots slots = {0};
    for (nanos now = 0; now < CALL_SLOTS; now++) {
        assert_int_equal(call_slots_delay(&slots, false, now), 0);
        call_slots_take(&slots, now);
    }
    assert_int_equal(call_slots_delay(&slots, true, 100), CALL_SLOW - 100);
    call_slots_release(&slots, 3);
    assert_int_equal(call_slots_delay(&slots, false, 100), 0);
}

TEST(calls_that_hang_make_room_up_to_a_limit_and_leave_some_for_urgent_ones)
{
    struct call_slots slots = {0};
    nanos now = 0;
    for (int urgent = 0; urgent < 2; urgent++) {
        for (int round = 0; round < CALLS_MAX; round++, now += CALL_SLOW) {
            while (call_slots_delay(&slots, urgent, now) == 0) {
                call_slots_take(&slots, now);
            }
        }
        assert_int_equal(slots.count, urgent ? CALLS_MAX : CALLS_ORDINARY_MAX);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quick_calls_are_limited_and_a_finished_one_frees_its_slot),
        cmocka_unit_test(calls_that_hang_make_room_up_to_a_limit_and_leave_some_for_urgent_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
