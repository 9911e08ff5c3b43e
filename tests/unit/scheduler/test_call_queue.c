/* The queue in simulated time, before a scheduler that takes 3 s of a 4 s timeout. */
#include "unit.h"

#include <math.h>

#include "base/random.h"
#include "scheduler/call_queue.h"

#define SLOTS 8
#define DURATION (3 * SECOND)
#define TIMEOUT (4 * SECOND)
#define STEP (10 * MILLISECOND)
#define CALLS_MAX 4000

struct test_call {
    struct queued_call queued;
    _Atomic nanos deadline;
    nanos ends; /* 0 until it starts */
};

static struct simulation {
    nanos now;
    struct call_times times;
    struct call_queue queue;
    struct test_call *slots[SLOTS];
    struct test_call calls[CALLS_MAX];
    size_t count;
    size_t ended, ended_in_time;
} sim;

static int reset(void **state)
{
    (void)state;
    sim = (struct simulation){.now = HOUR, .times.timeout = TIMEOUT};
    TAILQ_INIT(&sim.queue.calls);
    return 0;
}

static struct test_call *ask(bool is_refresh)
{
    require(sim.count < CALLS_MAX);
    struct test_call *call = &sim.calls[sim.count++];
    call->deadline = is_refresh ? 0 : sim.now + TIMEOUT;
    call->queued = (struct queued_call){
        .times = &sim.times, .deadline = &call->deadline, .is_refresh = is_refresh};
    TAILQ_INSERT_TAIL(&sim.queue.calls, &call->queued, link);
    return call;
}

static void run_for(nanos time)
{
    for (nanos end = sim.now + time; sim.now < end; sim.now += STEP) {
        for (struct test_call **slot = sim.slots; slot < sim.slots + SLOTS; slot++) {
            if (*slot != NULL && (*slot)->ends <= sim.now) {
                call_times_add(&sim.times, DURATION);
                sim.ended++;
                sim.ended_in_time += sim.now <= (*slot)->deadline ? 1 : 0;
                *slot = NULL;
            }
            struct queued_call *next = *slot == NULL ? call_queue_next(&sim.queue, sim.now) : NULL;
            if (next != NULL) {
                call_queue_note_start(&sim.queue, next, sim.now);
                TAILQ_REMOVE(&sim.queue.calls, next, link);
                *slot = CONTAINER_OF(next, struct test_call, queued);
                (*slot)->ends = sim.now + DURATION;
            }
        }
    }
}

/* New sets come `load` times as fast as the slots can serve them; evenly, without `random`. */
static void overload(double load, nanos time, struct random *random)
{
    double gap = (double)DURATION / SLOTS / load;
    nanos end = sim.now + time;
    for (nanos next = sim.now; next < end; run_for(next - sim.now)) {
        ask(false);
        next += (nanos)(random != NULL ? -gap * log(1 - random_unit(random)) : gap);
    }
}

TEST(callers_get_nine_tenths_of_what_an_overloaded_scheduler_can_give)
{
    static const double loads[] = {1, 1.05, 1.25, 2, 4};
    for (size_t i = 0; i < ARRAY_LEN(loads); i++) {
        reset(NULL);
        overload(loads[i], 5 * MINUTE, NULL);
        assert_in_range(sim.ended_in_time, 720, 800);
    }
}

TEST(callers_that_come_at_random_get_nine_tenths_too)
{
    for (uint64_t seed = 0; seed < 5; seed++) {
        reset(NULL);
        overload(1.25, 10 * MINUTE, &(struct random){seed});
        assert_in_range(sim.ended_in_time, 1440, 1600);
    }
}

TEST(a_burst_is_served_in_order_though_its_callers_have_gone)
{
    for (size_t i = 0; i < 120; i++) {
        ask(false);
    }
    run_for(50 * SECOND);
    assert_int_equal(sim.ended, 120);
    for (size_t i = 1; i < 120; i++) {
        assert_true(sim.calls[i - 1].ends <= sim.calls[i].ends);
    }
}

TEST(a_caller_who_tries_again_goes_before_newer_sets)
{
    overload(4, 10 * SECOND, NULL);
    struct test_call *oldest =
        CONTAINER_OF(TAILQ_FIRST(&sim.queue.calls), struct test_call, queued);
    overload(4, MINUTE, NULL);
    assert_int_equal(oldest->ends, 0);
    for (int attempt = 0; attempt < 4; attempt++) {
        oldest->deadline = sim.now + TIMEOUT;
        overload(4, 800 * MILLISECOND, NULL);
    }
    assert_true(oldest->ends != 0);
}

TEST(refreshes_get_at_least_a_quarter_of_an_overloaded_scheduler)
{
    for (size_t i = 0; i < 100; i++) {
        ask(true);
    }
    run_for(STEP);
    overload(2, MINUTE, NULL);
    size_t started = 0;
    for (size_t i = SLOTS; i < 100; i++) {
        started += sim.calls[i].ends != 0 ? 1 : 0;
    }
    assert_in_range(started, 36, 91);
}

TEST(a_delayed_call_holds_up_no_other)
{
    ask(false)->queued.not_before = sim.now + SECOND;
    struct test_call *second = ask(false);
    assert_ptr_equal(call_queue_next(&sim.queue, sim.now), &second->queued);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(callers_get_nine_tenths_of_what_an_overloaded_scheduler_can_give),
        cmocka_unit_test(callers_that_come_at_random_get_nine_tenths_too),
        cmocka_unit_test_setup(a_burst_is_served_in_order_though_its_callers_have_gone, reset),
        cmocka_unit_test_setup(a_caller_who_tries_again_goes_before_newer_sets, reset),
        cmocka_unit_test_setup(refreshes_get_at_least_a_quarter_of_an_overloaded_scheduler, reset),
        cmocka_unit_test_setup(a_delayed_call_holds_up_no_other, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
