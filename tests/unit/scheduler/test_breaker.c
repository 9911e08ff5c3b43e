#include "unit.h"

#include "scheduler/breaker.h"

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
    breaker_end(&breaker, request, breaker_begin(&breaker, now), result, now);
    return true;
}

static void trip(void)
{
    for (uint64_t i = 0; i < BREAKER_THRESHOLD; i++) {
        assert_true(try_call(100 + i, BREAKER_FAILED));
    }
    assert_int_equal(breaker.state, BREAKER_OPEN);
}

TEST(a_dead_scheduler_gets_a_trickle_however_many_sets_are_asked_for)
{
    static const uint64_t set_counts[] = {1, 2, 3, 4, 5, 6, 100, 10000};
    for (uint64_t seed = 0; seed < 10 * ARRAY_LEN(set_counts); seed++) {
        for (enum breaker_result result = BREAKER_FAILED; result <= BREAKER_FAILED_ALL; result++) {
            reset(seed);
            int calls = 0;
            for (uint64_t i = 0; i < 10000; i++, now += MILLISECOND) {
                calls += try_call(i % set_counts[seed % ARRAY_LEN(set_counts)], result);
            }
            assert_in_range(calls, 5, 40);
        }
    }
}

TEST(one_failing_set_shuts_out_no_other)
{
    for (enum breaker_result result = BREAKER_REJECTED; result <= BREAKER_FAILED; result++) {
        reset(1);
        int calls = 0;
        for (uint64_t i = 0; i < 60000; i++, now += MILLISECOND) {
            calls += try_call(1, result);
            assert_int_equal(advice(2), BREAKER_CALL);
        }
        assert_in_range(calls, 10, 35);
    }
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
    trip();
    assert_int_equal(advice(1), BREAKER_REFUSE);
    now += BREAKER_BACKOFF_FIRST;
    assert_int_equal(advice(1), BREAKER_CALL);
    assert_true(breaker_begin(&breaker, now));
    assert_int_equal(advice(2), BREAKER_WAIT);
    now += BREAKER_PROBE_WAIT;
    assert_int_equal(advice(2), BREAKER_REFUSE);

    /* A straggler from before does not end the probe. */
    breaker_end(&breaker, 3, false, BREAKER_FAILED, now);
    assert_int_equal(breaker.state, BREAKER_HALF_OPEN);
    breaker_end(&breaker, 1, true, BREAKER_SUCCEEDED, now);
    assert_int_equal(advice(2), BREAKER_CALL);
    assert_false(breaker_begin(&breaker, now));
}

TEST(an_inconclusive_call_counts_for_nothing_but_frees_the_probe)
{
    reset(1);
    for (uint64_t i = 0; i < 100; i++) {
        assert_true(try_call(i, BREAKER_INCONCLUSIVE));
    }
    trip();
    for (uint64_t i = 0; i < 100; i++) {
        now += BREAKER_BACKOFF_MOST;
        assert_true(try_call(i, BREAKER_INCONCLUSIVE));
    }
}

TEST(retry_after_holds_everything_back_up_to_a_limit)
{
    reset(1);
    breaker_pause(&breaker, 20 * SECOND, now);
    breaker_end(&breaker, 1, false, BREAKER_SUCCEEDED, now);
    breaker_pause(&breaker, 0, now);
    now += 20 * SECOND - 1;
    assert_int_equal(advice(2), BREAKER_REFUSE);
    now++;
    assert_int_equal(advice(2), BREAKER_CALL);
    breaker_pause(&breaker, 1000 * HOUR, now);
    now += BREAKER_RETRY_AFTER_MAX;
    assert_int_equal(advice(2), BREAKER_CALL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dead_scheduler_gets_a_trickle_however_many_sets_are_asked_for),
        cmocka_unit_test(one_failing_set_shuts_out_no_other),
        cmocka_unit_test(rejections_never_open_it_and_a_repeated_one_is_replayed),
        cmocka_unit_test(one_probe_goes_and_its_success_closes_it),
        cmocka_unit_test(an_inconclusive_call_counts_for_nothing_but_frees_the_probe),
        cmocka_unit_test(retry_after_holds_everything_back_up_to_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
