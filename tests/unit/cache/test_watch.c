#include "unit.h"

#include "rig.h"

static struct rig rig;
static struct watcher watcher;
static int wakes;

static void wake(struct watcher *woken)
{
    (void)woken;
    wakes++;
}

/* A watcher on the set "a", which scores 1. */
static int start(void **state)
{
    (void)state;
    rig_open(&rig, RIG_SETTINGS);
    watcher = (struct watcher){.wake = wake};
    wakes = 0;
    struct answer *seen = rig_fill(&rig, KEY("a"), 1);
    assert_true(cache_watch(rig.cache, &watcher, seen, rig.now));
    answer_release(seen);
    return 0;
}

static int finish(void **state)
{
    (void)state;
    cache_unwatch(rig.cache, &watcher);
    assert_int_equal(cache_stats(rig.cache).watched_sets, 0);
    rig_close(&rig);
    return 0;
}

static size_t flights_after(nanos delay)
{
    rig.now += delay;
    cache_tick(rig.cache, rig.now);
    return rig.flights.count;
}

static void refresh(int score)
{
    assert_int_equal(flights_after(30 * SECOND), 1);
    rig_answer(&rig, 0, score);
}

TEST(a_watched_set_is_refreshed_every_ttl_and_soon_after_a_failure)
{
    assert_int_equal(flights_after(30 * SECOND - 1), 0);
    assert_int_equal(flights_after(1), 1);
    rig_fail(&rig, 0, FAILURE_SCHEDULER);
    assert_int_equal(flights_after(SECOND), 0);
    assert_int_equal(flights_after(4 * SECOND), 1);
    rig_fail(&rig, 0, FAILURE_INVALID);
    assert_int_equal(flights_after(29 * SECOND), 0);
    assert_int_equal(flights_after(SECOND), 1);
    assert_int_equal(flights_after(MINUTE), 1);
    assert_int_equal(wakes, 0);
}

TEST(only_a_change_is_an_update)
{
    refresh(1);
    assert_int_equal(wakes, 0);
    refresh(2);
    assert_int_equal(wakes, 1);
    assert_int_equal(take_score(watcher_take(&watcher)), 2);
    assert_null(watcher_take(&watcher));
}

TEST(a_slow_reader_gets_the_latest)
{
    refresh(2);
    refresh(3);
    assert_int_equal(take_score(watcher_take(&watcher)), 3);
    refresh(4);
    refresh(3);
    assert_null(watcher_take(&watcher));
}

TEST(an_invalidation_refetches_at_once_and_the_old_flight_is_no_update)
{
    assert_int_equal(flights_after(30 * SECOND), 1);
    rig_invalidate(&rig, "a");
    rig_answer(&rig, 1, 3);
    rig_answer(&rig, 0, 2);
    assert_int_equal(take_score(watcher_take(&watcher)), 3);
}

TEST(a_drain_and_its_end_are_updates_with_no_flight)
{
    rig_drain(&rig, "drain: [b]");
    assert_int_equal(wakes, 0);
    rig_drain(&rig, "drain: [a]");
    assert_int_equal(take_score(watcher_take(&watcher)), -1);
    rig_drain(&rig, "");
    assert_int_equal(take_score(watcher_take(&watcher)), 1);
    assert_int_equal(rig.flights.count, 0);
}

TEST(a_change_between_the_first_answer_and_the_watch_is_not_lost)
{
    struct answer *seen = rig_fill(&rig, KEY("b"), 1);
    rig_drain(&rig, "drain: [b]");
    struct watcher late = {.wake = wake};
    assert_true(cache_watch(rig.cache, &late, seen, rig.now));
    answer_release(rig_apply_drains(&rig, cache_peek(rig.cache, KEY("b"), rig.now)));
    assert_int_equal(take_score(watcher_take(&late)), -1);
    cache_unwatch(rig.cache, &late);
    answer_release(seen);
}

TEST(an_uncached_answer_that_meets_a_drain_is_no_update)
{
    struct rig_waiter waiter;
    rig.now += 2 * MINUTE;
    assert_false(rig_get(&rig, KEY("a"), &waiter));
    rig_invalidate(&rig, "a");
    rig_answer(&rig, 1, 3);
    assert_int_equal(take_score(watcher_take(&watcher)), 3);
    rig.now += SECOND;
    rig_answer(&rig, 0, 2);
    rig_drain(&rig, "drain: [b]");
    assert_int_equal(take_score(rig_apply_drains(&rig, waiter.waiter.result.answer)), 2);
    assert_null(watcher_take(&watcher));
}

TEST(watchers_are_limited)
{
    static struct watcher others[WATCHERS_MAX];
    struct answer *seen = rig_fill(&rig, KEY("b"), 1);
    for (size_t i = 0; i < WATCHERS_MAX; i++) {
        others[i].wake = wake;
        assert_int_equal(cache_watch(rig.cache, &others[i], seen, rig.now), i + 1 < WATCHERS_MAX);
    }
    for (size_t i = 0; i + 1 < WATCHERS_MAX; i++) {
        cache_unwatch(rig.cache, &others[i]);
    }
    answer_release(seen);
}

TEST(many_due_sets_are_refreshed_a_few_at_a_time_and_in_turn)
{
    static struct watcher others[CACHE_REFRESHES_MAX];
    for (size_t i = 0; i < ARRAY_LEN(others); i++) {
        AUTO_BUF struct buf key = {0};
        buf_printf(&key, "%zu%c%c%c", i, 0, 0, 0);
        struct answer *seen = rig_fill(&rig, buf_slice(&key), 1);
        others[i].wake = wake;
        assert_true(cache_watch(rig.cache, &others[i], seen, rig.now));
        answer_release(seen);
    }
    for (int round = 0; round < 2; round++) {
        assert_int_equal(flights_after(MINUTE), CACHE_REFRESHES_MAX);
        while (rig.flights.count > 0) {
            rig_answer(&rig, 0, 2);
        }
    }
    for (size_t i = 0; i < ARRAY_LEN(others); i++) {
        assert_int_equal(take_score(watcher_take(&others[i])), 2);
        cache_unwatch(rig.cache, &others[i]);
    }
}

#define WATCH_TEST(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WATCH_TEST(a_watched_set_is_refreshed_every_ttl_and_soon_after_a_failure),
        WATCH_TEST(only_a_change_is_an_update),
        WATCH_TEST(a_slow_reader_gets_the_latest),
        WATCH_TEST(an_invalidation_refetches_at_once_and_the_old_flight_is_no_update),
        WATCH_TEST(a_drain_and_its_end_are_updates_with_no_flight),
        WATCH_TEST(a_change_between_the_first_answer_and_the_watch_is_not_lost),
        WATCH_TEST(an_uncached_answer_that_meets_a_drain_is_no_update),
        WATCH_TEST(watchers_are_limited),
        WATCH_TEST(many_due_sets_are_refreshed_a_few_at_a_time_and_in_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
