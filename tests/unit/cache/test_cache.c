#include "unit.h"

#include <stdio.h>

#include "cache/request_cache.h"
#include "rig.h"

static struct slice numbered_key(size_t number)
{
    static char key[16];
    snprintf(key, sizeof key, "%08u", (unsigned)number);
    return (struct slice){key, 11};
}

static void expect(struct rig_waiter *waiter, enum cache_state state, int score)
{
    require(waiter->is_done);
    assert_int_equal(waiter->waiter.result.state, state);
    assert_int_equal(take_score(waiter->waiter.result.answer), score);
}

TEST(an_answer_goes_from_fresh_to_stale_to_gone)
{
    struct rig rig;
    struct rig_waiter waiter;
    rig_open(&rig, RIG_SETTINGS);
    answer_release(rig_fill(&rig, KEY("a"), 1));
    nanos fetched = rig.now;

    rig.now = fetched + 30 * SECOND - 1;
    rig_get(&rig, KEY("a"), &waiter);
    expect(&waiter, CACHE_HIT, 1);
    assert_int_equal(rig.flights.count, 0);

    rig.now = fetched + 30 * SECOND;
    rig_get(&rig, KEY("a"), &waiter);
    expect(&waiter, CACHE_STALE, 1);
    rig_fail(&rig, 0, FAILURE_SCHEDULER);

    rig.now = fetched + 630 * SECOND - 1;
    assert_false(rig_get(&rig, KEY("a"), &waiter));
    rig_fail(&rig, 0, FAILURE_SCHEDULER);
    expect(&waiter, CACHE_STALE, 1);

    assert_false(rig_get(&rig, KEY("a"), &waiter));
    rig.now++;
    rig_fail(&rig, 0, FAILURE_TIMEOUT);
    assert_int_equal(waiter.waiter.result.failure.kind, FAILURE_TIMEOUT);
    rig_close(&rig);
}

TEST(a_flight_outlives_its_first_caller)
{
    struct rig rig;
    struct rig_waiter first, second;
    rig_open(&rig, RIG_SETTINGS);
    rig_get(&rig, KEY("a"), &first);
    rig_get(&rig, KEY("a"), &second);
    assert_int_equal(rig.flights.count, 1);
    assert_true(cache_leave(rig.cache, &first.waiter));
    rig_answer(&rig, 0, 1);
    assert_false(first.is_done);
    assert_false(cache_leave(rig.cache, &second.waiter));
    expect(&second, CACHE_MISS, 1);
    rig_close(&rig);
}

TEST(a_flight_under_way_cannot_undo_an_invalidation)
{
    struct rig rig;
    struct rig_waiter before, after;
    rig_open(&rig, RIG_SETTINGS);
    rig_get(&rig, KEY("a"), &before);
    rig_invalidate(&rig, NULL);
    rig_get(&rig, KEY("a"), &after);
    rig_answer(&rig, 1, 2);
    rig_answer(&rig, 0, 1);
    expect(&before, CACHE_MISS, 1);
    expect(&after, CACHE_MISS, 2);
    rig_get(&rig, KEY("a"), &after);
    expect(&after, CACHE_HIT, 2);
    rig_close(&rig);
}

TEST(an_invalidation_goes_in_steps_and_nothing_older_slips_behind_it)
{
    struct rig rig;
    struct rig_waiter before;
    rig_open(&rig, RIG_SETTINGS);
    for (size_t i = 0; i < 1000; i++) {
        answer_release(rig_fill(&rig, numbered_key(i), 1));
    }
    assert_false(rig_get(&rig, KEY("a"), &before));
    struct invalidation invalidation = cache_invalidate_begin(rig.cache, NULL);
    assert_true(cache_invalidate_step(rig.cache, &invalidation, rig.now));
    assert_in_range(invalidation.removed, 1, 300);

    rig_answer(&rig, 0, 1);
    expect(&before, CACHE_MISS, 1);
    while (cache_invalidate_step(rig.cache, &invalidation, rig.now)) {
    }
    assert_int_equal(invalidation.removed, 1000);
    assert_int_equal(cache_stats(rig.cache).entries, 0);
    rig_close(&rig);
}

TEST(a_maximum_age_waits_for_the_scheduler_and_falls_back_on_a_stale_answer)
{
    struct rig rig;
    struct rig_waiter strict, lenient;
    rig_open(&rig, RIG_SETTINGS);
    struct answer *first = rig_fill(&rig, KEY("a"), 1);
    rig.now += 5 * SECOND;
    assert_true(cache_hit(rig.cache, first, 6 * SECOND, rig.now));
    assert_false(cache_hit(rig.cache, first, 4 * SECOND, rig.now));
    answer_release(first);

    rig.max_age = 4 * SECOND;
    assert_false(rig_get(&rig, KEY("a"), &strict));
    rig.max_age = 0;
    rig_get(&rig, KEY("a"), &lenient);
    expect(&lenient, CACHE_HIT, 1);
    rig_fail(&rig, 0, FAILURE_SCHEDULER);
    expect(&strict, CACHE_STALE, 1);

    rig.max_age = 4 * SECOND;
    assert_false(rig_get(&rig, KEY("a"), &strict));
    rig_answer(&rig, 0, 2);
    expect(&strict, CACHE_MISS, 2);

    /* It does not lengthen the TTL, and it does shorten stale-while-revalidate. */
    rig.now += 40 * SECOND;
    rig.max_age = HOUR;
    rig_get(&rig, KEY("a"), &lenient);
    expect(&lenient, CACHE_STALE, 2);
    rig.max_age = 35 * SECOND;
    assert_false(rig_get(&rig, KEY("a"), &strict));
    rig_answer(&rig, 0, 3);
    expect(&strict, CACHE_MISS, 3);
    rig_close(&rig);
}

TEST(after_a_refresh_old_answers_serve_only_when_the_scheduler_fails)
{
    struct rig rig;
    struct rig_waiter waiter;
    rig_open(&rig, RIG_SETTINGS);
    struct answer *old = rig_fill(&rig, KEY("a"), 1);
    cache_refresh(rig.cache, rig.now);
    assert_false(cache_hit(rig.cache, old, 0, rig.now));
    answer_release(old);
    assert_int_equal(cache_stats(rig.cache).entries, 1);

    assert_false(rig_get(&rig, KEY("a"), &waiter));
    rig_fail(&rig, 0, FAILURE_SCHEDULER);
    expect(&waiter, CACHE_STALE, 1);
    answer_release(rig_fill(&rig, KEY("a"), 2));
    rig_get(&rig, KEY("a"), &waiter);
    expect(&waiter, CACHE_HIT, 2);
    rig_close(&rig);
}

/* Offers an answer for "a" from another process. Returns the score that is then cached, or 0. */
static int restore(struct rig *rig, int score, nanos age)
{
    struct ranking_row row = {.name = "a", .has_score = true, .score = score};
    struct answer_source source = {.key = KEY("a"),
                                   .ranking = &(struct ranking){.ranked = {&row, 1}},
                                   .fetched = rig->now - age,
                                   .fetched_wall = rig->now - age};
    struct answer *answer = answer_new(&source, cache_drains(rig->cache));
    cache_restore(rig->cache, answer, rig->now);
    answer_release(answer);
    struct answer *cached = cache_peek(rig->cache, KEY("a"), rig->now);
    return cached != NULL ? take_score(cached) : 0;
}

TEST(a_restored_answer_is_only_a_fallback_and_keeps_its_age)
{
    struct rig rig;
    struct rig_waiter waiter;
    rig_open(&rig, RIG_SETTINGS);
    assert_int_equal(restore(&rig, 1, 630 * SECOND), 0);
    assert_int_equal(restore(&rig, 2, 5 * SECOND), 2);
    assert_int_equal(restore(&rig, 3, 6 * SECOND), 2);
    assert_false(rig_get(&rig, KEY("a"), &waiter));
    rig_fail(&rig, 0, FAILURE_SCHEDULER);
    assert_int_equal(answer_age(waiter.waiter.result.answer, rig.now), 5 * SECOND);
    expect(&waiter, CACHE_STALE, 2);

    answer_release(rig_fill(&rig, KEY("a"), 4));
    rig.now += 10 * SECOND;
    assert_int_equal(restore(&rig, 5, 0), 4);
    rig.now += MINUTE;
    assert_int_equal(restore(&rig, 6, 0), 6);
    rig_close(&rig);
}

TEST(a_waiter_times_out_alone_and_its_flight_goes_on)
{
    struct rig rig;
    struct rig_waiter first, second, known;
    rig_open(&rig, RIG_SETTINGS);
    answer_release(rig_fill(&rig, KEY("b"), 1));
    rig.now += 2 * MINUTE;
    rig_get(&rig, KEY("a"), &first);
    rig_get(&rig, KEY("b"), &known);
    rig.now += SECOND;
    rig_get(&rig, KEY("a"), &second);
    assert_int_equal(rig.flights.items[0]->deadline, rig.now + RIG_TIMEOUT);

    rig.now += RIG_TIMEOUT - 1;
    cache_time_out(rig.cache, rig.now, rig.now);
    assert_int_equal(first.waiter.result.failure.kind, FAILURE_TIMEOUT);
    expect(&known, CACHE_STALE, 1);
    assert_false(second.is_done);
    assert_int_equal(cache_stats(rig.cache).timeouts, 2);
    rig_answer(&rig, 0, 2);
    expect(&second, CACHE_MISS, 2);
    rig_answer(&rig, 0, 3);
    rig_get(&rig, KEY("b"), &known);
    expect(&known, CACHE_HIT, 3);
    rig_close(&rig);
}

TEST(flights_are_limited)
{
    struct rig rig;
    struct rig_waiter waiter;
    rig_open(&rig, RIG_SETTINGS);
    for (size_t i = 0; i < CACHE_FLIGHTS_MAX; i++) {
        assert_false(rig_get(&rig, numbered_key(i), &waiter));
        cache_leave(rig.cache, &waiter.waiter);
    }
    assert_true(rig_get(&rig, KEY("a"), &waiter));
    assert_int_equal(waiter.waiter.result.failure.kind, FAILURE_HELD_BACK);
    rig_answer(&rig, 0, 1);
    answer_release(rig_fill(&rig, KEY("a"), 1));
    rig_close(&rig);
}

TEST(only_a_new_flight_spends_the_rate_limiter)
{
    struct rig rig;
    struct rig_waiter first, second;
    struct cache_settings settings = RIG_SETTINGS;
    settings.rate_limit = 0.01;
    rig_open(&rig, settings);
    rig_get(&rig, KEY("a"), &first);
    assert_false(rig_get(&rig, KEY("a"), &second));
    rig_answer(&rig, 0, 1);
    expect(&first, CACHE_MISS, 1);
    expect(&second, CACHE_MISS, 1);

    rig.now += 70 * SECOND;
    assert_true(rig_get(&rig, KEY("b"), &first));
    assert_int_equal(first.waiter.result.failure.kind, FAILURE_OVER_LIMIT);
    assert_int_equal(first.waiter.result.failure.retry_after, 30 * SECOND);
    rig_get(&rig, KEY("a"), &first);
    expect(&first, CACHE_STALE, 1);
    assert_int_equal(rig.flights.count, 0);

    rig.now += 30 * SECOND;
    answer_release(rig_fill(&rig, KEY("b"), 1));
    rig_close(&rig);
}

TEST(a_rate_limiter_saves_up_one_second)
{
    struct limiter rate_limiter = {0};
    struct failure failure;
    for (nanos now = HOUR; now < 4 * HOUR; now += HOUR) {
        int spent = 0;
        while (cache_spend_rate(&rate_limiter, 20, now, &failure)) {
            spent++;
        }
        assert_int_equal(spent, 20);
    }
}

TEST(a_walk_meets_each_lasting_set_once_whatever_else_changes)
{
    enum {
        COUNT = 1000
    };
    struct rig rig;
    rig_open(&rig, RIG_SETTINGS);
    for (int i = 0; i < COUNT; i++) {
        answer_release(rig_fill(&rig, numbered_key((size_t)i), i));
    }
    int met[COUNT] = {0};
    size_t cursor = 0;
    size_t churn = 0;
    for (struct answer *answer; cache_walk(rig.cache, &cursor, NULL, rig.now, &answer);) {
        if (answer != NULL) {
            met[take_score(answer)]++;
        }
        /* Odd sets go, from both ends, and others come. */
        if (churn < COUNT / 4) {
            rig_invalidate(&rig, numbered_key(2 * churn + 1).data);
            rig_invalidate(&rig, numbered_key(COUNT - 2 * churn - 1).data);
            answer_release(rig_fill(&rig, numbered_key(COUNT + churn++), 1));
        }
    }
    for (int i = 0; i < COUNT; i += 2) {
        assert_int_equal(met[i], 1);
    }
    rig_close(&rig);
}

TEST(a_step_of_a_walk_searches_few_large_sets)
{
    static char key[32 * KIB];
    struct rig rig;
    rig_open(&rig, RIG_SETTINGS);
    memset(key, 'x', sizeof key - 3);
    for (key[0] = 'a'; key[0] < 'f'; key[0]++) {
        answer_release(rig_fill(&rig, (struct slice){key, sizeof key}, 1));
    }
    assert_int_equal(cache_stats(rig.cache).entries, 5);
    size_t cursor = 0;
    struct answer *answer = NULL;
    assert_true(cache_walk(rig.cache, &cursor, "elsewhere", rig.now, &answer));
    assert_int_equal(cursor, 2);
    rig_close(&rig);
}

TEST(a_request_cache_knows_exact_bytes_and_keeps_to_its_limit)
{
    static struct request_cache request_cache = {.limit = 16 * KIB};
    struct rig rig;
    rig_open(&rig, RIG_SETTINGS);
    struct answer *answer = rig_fill(&rig, KEY("a"), 1);
    for (size_t i = 0; i < 5000; i++) {
        assert_null(request_cache_get(&request_cache, numbered_key(i)));
        request_cache_put(&request_cache, numbered_key(i), answer, 0);
        assert_ptr_equal(request_cache_get(&request_cache, numbered_key(i))->answer, answer);
        assert_true(request_cache.bytes <= request_cache.limit);
    }
    static const char large[5 * KIB];
    request_cache_put(&request_cache, (struct slice){large, sizeof large}, answer, 0);
    assert_null(request_cache_get(&request_cache, (struct slice){large, sizeof large}));

    assert_true(cache_hit(rig.cache, answer, 0, rig.now));
    request_cache_free(&request_cache);
    rig_close(&rig);
    assert_int_equal(answer->references, 1);
    answer_release(answer);
}

TEST(a_trace_keeps_only_what_is_safe_in_a_header)
{
    static char long_id[300];
    memset(long_id, 'x', sizeof long_id);
    struct trace trace = trace_of(SLICE("id 7"), SLICE("a\r\nb: c"), SLICE("\xc3\xa9"));
    assert_string_equal(trace.request_id, "id 7");
    assert_string_equal(trace.parent, "");
    assert_string_equal(trace.state, "");
    trace = trace_of((struct slice){long_id, sizeof long_id}, SLICE(""), SLICE(""));
    assert_string_equal(trace.request_id, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_answer_goes_from_fresh_to_stale_to_gone),
        cmocka_unit_test(a_flight_outlives_its_first_caller),
        cmocka_unit_test(a_flight_under_way_cannot_undo_an_invalidation),
        cmocka_unit_test(an_invalidation_goes_in_steps_and_nothing_older_slips_behind_it),
        cmocka_unit_test(a_maximum_age_waits_for_the_scheduler_and_falls_back_on_a_stale_answer),
        cmocka_unit_test(after_a_refresh_old_answers_serve_only_when_the_scheduler_fails),
        cmocka_unit_test(a_restored_answer_is_only_a_fallback_and_keeps_its_age),
        cmocka_unit_test(a_waiter_times_out_alone_and_its_flight_goes_on),
        cmocka_unit_test(flights_are_limited),
        cmocka_unit_test(only_a_new_flight_spends_the_rate_limiter),
        cmocka_unit_test(a_rate_limiter_saves_up_one_second),
        cmocka_unit_test(a_walk_meets_each_lasting_set_once_whatever_else_changes),
        cmocka_unit_test(a_step_of_a_walk_searches_few_large_sets),
        cmocka_unit_test(a_request_cache_knows_exact_bytes_and_keeps_to_its_limit),
        cmocka_unit_test(a_trace_keeps_only_what_is_safe_in_a_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
