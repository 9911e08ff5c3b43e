#include "unit.h"

#include "scheduler/breaker.h"

#define PATIENCE (250 * MILLISECOND)

static struct breaker breaker;
static nanos now;

static void reset(uint64_t seed)
{
    breaker = (struct breaker){.random = {seed}};
    now = HOUR;
}

static enum breaker_advice advice(uint64_t request)
{
    nanos until = 0;
    return breaker_advise(&breaker, request, now, &until);
}

/* Returns whether the call was made. */
static bool try_call(uint64_t request, enum breaker_result result)
{
    if (advice(request) != BREAKER_CALL) {
        return false;
    }
    breaker_end(&breaker, breaker_begin(&breaker, request, PATIENCE, now), result, now);
    return true;
}

static void trip(void)
{
    for (uint64_t i = 0; i < BREAKER_THRESHOLD; i++) {
        assert_true(try_call(100 + i, BREAKER_FAILED));
    }
    assert_int_equal(breaker_state(&breaker), BREAKER_OPEN);
}

/* 1,000 requests a second over `sets` sets, numbered from 0. Returns the calls that were made. */
static int flood(uint64_t sets, enum breaker_result result, nanos duration)
{
    int calls = 0;
    for (nanos end = now + duration; now < end; now += MILLISECOND) {
        calls += try_call((uint64_t)(now / MILLISECOND) % sets, result);
    }
    return calls;
}

static const uint64_t set_counts[] = {1, 2, 3, 4, 5, 6, 100, 1000, 100000};

TEST(a_dead_scheduler_gets_a_trickle_however_many_sets_are_asked_for)
{
    for (uint64_t seed = 0; seed < 4 * ARRAY_LEN(set_counts); seed++) {
        for (enum breaker_result result = BREAKER_FAILED; result <= BREAKER_FAILED_ALL; result++) {
            reset(seed);
            uint64_t sets = set_counts[seed % ARRAY_LEN(set_counts)];
            /* So that every lane is in use. */
            for (uint64_t i = 0; i < MIN(sets, 1000); i += 2) {
                assert_true(try_call(i, BREAKER_SUCCEEDED));
            }
            assert_in_range(flood(sets, result, 10 * SECOND), 5, 35);
        }
    }
}

TEST(every_set_is_served_within_one_back_off_of_a_recovery)
{
    for (size_t i = 0; i < ARRAY_LEN(set_counts); i++) {
        for (enum breaker_result result = BREAKER_FAILED; result <= BREAKER_FAILED_ALL; result++) {
            reset(i);
            flood(set_counts[i], result, 20 * SECOND);
            nanos recovered = now;
            while (flood(set_counts[i], BREAKER_SUCCEEDED, MILLISECOND) == 0) {
                assert_true(now - recovered < BREAKER_BACKOFF_MOST + 10 * MILLISECOND);
            }
            assert_int_equal(flood(set_counts[i], BREAKER_SUCCEEDED, SECOND), 1000);
        }
    }
}

TEST(a_few_failing_sets_shut_out_no_other)
{
    for (uint64_t sets = 1; sets < BREAKER_THRESHOLD; sets++) {
        for (enum breaker_result result = BREAKER_REJECTED; result <= BREAKER_FAILED_ALL;
             result++) {
            reset(sets);
            for (uint64_t i = 0; i < 20000; i++) {
                flood(sets, result, MILLISECOND);
                assert_int_equal(advice(99), BREAKER_CALL);
            }
        }
    }
}

TEST(a_failing_set_backs_off_while_others_succeed)
{
    reset(1);
    int calls = 0;
    for (uint64_t i = 0; i < 10000; i++, now += MILLISECOND) {
        /* These two would share a record if there were only one place for each. */
        calls += try_call(1, BREAKER_FAILED) + try_call(1 + BREAKER_RECORDS, BREAKER_FAILED);
        assert_true(try_call(99, BREAKER_SUCCEEDED));
    }
    assert_in_range(calls, 10, 30);
}

TEST(no_flood_of_failing_sets_shuts_out_one_that_worked)
{
    const uint64_t good = UINT64_MAX;
    for (size_t i = 0; i < ARRAY_LEN(set_counts); i++) {
        reset(i);
        for (int round = 0; round < 10; round++) {
            assert_true(try_call(good, BREAKER_SUCCEEDED));
            flood(set_counts[i], BREAKER_FAILED, 3 * SECOND);
        }
    }
}

TEST(a_set_that_failed_once_is_not_starved_by_one_that_always_does)
{
    reset(1);
    assert_true(try_call(99, BREAKER_FAILED));
    flood(1, BREAKER_FAILED, 10 * SECOND);
    assert_int_equal(advice(99), BREAKER_CALL);
}

TEST(copies_of_a_failing_request_are_retried_one_at_a_time)
{
    reset(1);
    while (try_call(1, BREAKER_FAILED)) {
    }
    now += BREAKER_BACKOFF_FIRST;
    assert_int_equal(advice(1), BREAKER_CALL);
    struct breaker_call retry = breaker_begin(&breaker, 1, PATIENCE, now);
    assert_int_equal(advice(1), BREAKER_REFUSE);
    breaker_end(&breaker, retry, BREAKER_SUCCEEDED, now);
    assert_int_equal(advice(1), BREAKER_CALL);
}

TEST(rejections_never_open_it_and_a_repeated_one_is_replayed)
{
    reset(1);
    for (uint64_t i = 0; i < 100; i++) {
        assert_true(try_call(i, BREAKER_REJECTED));
    }
    while (try_call(1, BREAKER_REJECTED)) {
    }
    assert_int_equal(advice(1), BREAKER_REJECT);
    now += BREAKER_BACKOFF_MOST;
    assert_true(try_call(1, BREAKER_SUCCEEDED));
    assert_true(try_call(1, BREAKER_REJECTED));
    assert_int_equal(advice(1), BREAKER_CALL);
}

TEST(one_probe_goes_and_its_success_closes_it)
{
    reset(1);
    struct breaker_call straggler = breaker_begin(&breaker, 3, PATIENCE, now);
    trip();
    assert_int_equal(advice(1), BREAKER_REFUSE);
    now += BREAKER_BACKOFF_FIRST;
    assert_int_equal(advice(1), BREAKER_CALL);
    struct breaker_call probe = breaker_begin(&breaker, 1, PATIENCE, now);
    assert_int_equal(advice(2), BREAKER_WAIT);
    now += PATIENCE;
    assert_int_equal(advice(2), BREAKER_REFUSE);

    breaker_end(&breaker, straggler, BREAKER_FAILED, now);
    assert_int_equal(breaker_state(&breaker), BREAKER_HALF_OPEN);
    breaker_end(&breaker, probe, BREAKER_SUCCEEDED, now);
    assert_int_equal(advice(2), BREAKER_CALL);
    assert_int_equal(breaker_state(&breaker), BREAKER_CLOSED);
}

TEST(retry_after_holds_everything_back_up_to_a_limit)
{
    reset(1);
    struct breaker_call straggler = breaker_begin(&breaker, 1, PATIENCE, now);
    breaker_pause(&breaker, 20 * SECOND, now);
    breaker_end(&breaker, straggler, BREAKER_SUCCEEDED, now);
    breaker_pause(&breaker, 0, now);
    now += 20 * SECOND - 1;
    assert_int_equal(advice(2), BREAKER_REFUSE);
    now++;
    assert_int_equal(advice(2), BREAKER_CALL);
    breaker_pause(&breaker, 1000 * HOUR, now);
    now += BREAKER_RETRY_AFTER_MAX;
    assert_int_equal(advice(2), BREAKER_CALL);
}

TEST(retry_after_can_hold_back_one_request_whatever_else_succeeds)
{
    reset(1);
    assert_true(try_call(1, BREAKER_FAILED));
    breaker_pause_one(&breaker, 1, MINUTE, now);
    nanos end = now + MINUTE;
    assert_true(try_call(2, BREAKER_SUCCEEDED));
    now = end - 1;
    assert_int_equal(advice(1), BREAKER_REFUSE);
    assert_int_equal(advice(2), BREAKER_CALL);
    now++;
    assert_int_equal(advice(1), BREAKER_CALL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dead_scheduler_gets_a_trickle_however_many_sets_are_asked_for),
        cmocka_unit_test(every_set_is_served_within_one_back_off_of_a_recovery),
        cmocka_unit_test(a_few_failing_sets_shut_out_no_other),
        cmocka_unit_test(a_failing_set_backs_off_while_others_succeed),
        cmocka_unit_test(no_flood_of_failing_sets_shuts_out_one_that_worked),
        cmocka_unit_test(a_set_that_failed_once_is_not_starved_by_one_that_always_does),
        cmocka_unit_test(copies_of_a_failing_request_are_retried_one_at_a_time),
        cmocka_unit_test(rejections_never_open_it_and_a_repeated_one_is_replayed),
        cmocka_unit_test(one_probe_goes_and_its_success_closes_it),
        cmocka_unit_test(retry_after_can_hold_back_one_request_whatever_else_succeeds),
        cmocka_unit_test(retry_after_holds_everything_back_up_to_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
