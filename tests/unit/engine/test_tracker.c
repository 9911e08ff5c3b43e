#include "engine/tracker.h"
#include "unit.h"

#define KEY "ns/guid-a"
#define AUTO_TRACKER CLEANUP(tracker_free)
#define AT(version) (&(struct handle){.resource_version = (version)})

static struct tracker make(void)
{
    return (struct tracker){.longest_backoff = 30 * SECOND};
}

/* A write of 50 that was decided on "read", with `stored` of its two patches stored. */
static struct write_report report_of(enum write_outcome outcome, size_t stored)
{
    static char versions[][8] = {"read", "status", "spec"};
    static char *const pointers[] = {versions[0], versions[1], versions[2]};
    return (struct write_report){
        .key = KEY,
        .outcome = outcome,
        .failure = "refused",
        .versions = pointers,
        .version_count = stored + 1,
        .score = score_of(50),
        .submitted_at = 7,
    };
}

static bool end_write(struct tracker *tracker, enum write_outcome outcome, size_t stored,
                      const char *in_store)
{
    struct write_report report = report_of(outcome, stored);
    return tracker_on_report(tracker, &report, AT(in_store), 0);
}

static bool watch_shows(struct tracker *tracker, const char *version)
{
    return tracker_on_change(tracker, KEY, NULL, AT(version), 0);
}

static bool admits(struct tracker *tracker, double score, enum reason reason)
{
    struct decision decision = {.action = ACTION_PATCH, .reason = reason, .score = score_of(score)};
    return tracker_admits(tracker, KEY, &decision);
}

static void count(void *total, const char *key)
{
    assert_string_equal(key, KEY);
    ++*(int *)total;
}

static int due_at(struct tracker *tracker, nanos now)
{
    int total = 0;
    return tracker_take_due(tracker, now, count, &total) + total;
}

TEST(our_own_write_causes_no_pass_whether_the_watch_or_the_reply_comes_first)
{
    AUTO_TRACKER struct tracker tracker = make();
    assert_false(end_write(&tracker, WRITE_DONE, 2, "read"));
    assert_false(watch_shows(&tracker, "status"));
    assert_false(admits(&tracker, 50, REASON_RANKED));
    assert_false(watch_shows(&tracker, "spec"));
    assert_true(admits(&tracker, 60, REASON_RANKED));

    assert_false(end_write(&tracker, WRITE_DONE, 2, "spec"));
    assert_true(admits(&tracker, 60, REASON_RANKED));
    assert_int_equal(due_at(&tracker, HOUR), 0);
}

TEST(a_change_by_someone_else_causes_a_pass_however_late_we_see_it)
{
    AUTO_TRACKER struct tracker tracker = make();
    assert_true(end_write(&tracker, WRITE_DONE, 2, "theirs"));
    assert_false(end_write(&tracker, WRITE_DONE, 2, "read"));
    assert_true(watch_shows(&tracker, "relisted"));
    assert_true(watch_shows(&tracker, "later"));
}

TEST(a_decision_that_had_to_wait_is_made_again)
{
    AUTO_TRACKER struct tracker tracker = make();
    assert_false(end_write(&tracker, WRITE_DONE, 2, "read"));
    assert_false(admits(&tracker, 60, REASON_RANKED));
    assert_true(watch_shows(&tracker, "spec"));

    struct write_report report = report_of(WRITE_DONE, 2);
    report.is_superseded = true;
    assert_true(tracker_on_report(&tracker, &report, AT("spec"), 0));
}

TEST(a_write_that_the_watch_never_shows_is_not_waited_for_without_end)
{
    AUTO_TRACKER struct tracker tracker = make();
    assert_false(end_write(&tracker, WRITE_DONE, 2, "read"));
    assert_int_equal(due_at(&tracker, WATCH_WAIT - 1), 0);
    assert_int_equal(due_at(&tracker, WATCH_WAIT), 1);
    assert_true(admits(&tracker, 50, REASON_RANKED));
}

TEST(a_failed_write_backs_off_and_stays_due_until_one_succeeds)
{
    AUTO_TRACKER struct tracker tracker = make();
    end_write(&tracker, WRITE_FAILED, 0, "read");
    assert_false(admits(&tracker, 60, REASON_RANKED));
    assert_int_equal(due_at(&tracker, FIRST_RETRY), 1);
    assert_true(admits(&tracker, 50, REASON_RANKED));
    struct gauges gauges = {0};
    tracker_measure(&tracker, &gauges);
    assert_int_equal(gauges.failing_handles, 1);
    assert_int_equal(gauges.oldest_due, 7);

    end_write(&tracker, WRITE_DONE, 2, "spec");
    assert_false(tracker_has_failed(&tracker, KEY));
}

TEST(a_new_withdrawal_skips_the_back_off_and_one_that_failed_does_not)
{
    AUTO_TRACKER struct tracker tracker = make();
    end_write(&tracker, WRITE_FAILED, 0, "read");
    assert_false(admits(&tracker, 50, REASON_CLOSED));
    assert_true(admits(&tracker, -1, REASON_CLOSED));
    assert_false(tracker_has_failed(&tracker, KEY));
}

TEST(only_repeated_conflicts_count_as_failure)
{
    AUTO_TRACKER struct tracker tracker = make();
    for (int conflicts = 1; conflicts <= 3; conflicts++) {
        end_write(&tracker, WRITE_CONFLICT, 0, "read");
        assert_int_equal(tracker_has_failed(&tracker, KEY), conflicts == 3);
    }
    tracker_forget(&tracker, KEY);
    assert_int_equal(due_at(&tracker, HOUR), 0);
}

TEST(a_writer_that_undoes_our_score_is_not_answered_at_once)
{
    AUTO_TRACKER struct tracker tracker = make();
    struct handle ours = {.score = score_of(50), .record.state = RECORD_PRESENT};
    struct handle theirs = ours;
    assert_true(tracker_on_change(&tracker, KEY, &ours, &theirs, 0));
    assert_true(admits(&tracker, 50, REASON_RANKED));
    theirs.score = score_of(1);
    assert_true(tracker_on_change(&tracker, KEY, &ours, &theirs, 0));
    assert_false(admits(&tracker, 50, REASON_RANKED));
    assert_int_equal(due_at(&tracker, SECOND), 1);
    assert_true(admits(&tracker, 50, REASON_RANKED));
}

TEST(subjects_are_read_again_with_back_off_until_that_is_not_wanted)
{
    AUTO_TRACKER struct tracker tracker = make();
    tracker_reread(&tracker, KEY, true, 0);
    assert_int_equal(due_at(&tracker, SECOND), 1);
    tracker_reread(&tracker, KEY, true, SECOND);
    assert_int_equal(due_at(&tracker, 2 * SECOND - 1), 0);
    tracker_reread(&tracker, KEY, false, SECOND);
    assert_int_equal(due_at(&tracker, 3 * SECOND), 1);
    assert_int_equal(map_count(&tracker.handles), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(our_own_write_causes_no_pass_whether_the_watch_or_the_reply_comes_first),
        cmocka_unit_test(a_change_by_someone_else_causes_a_pass_however_late_we_see_it),
        cmocka_unit_test(a_decision_that_had_to_wait_is_made_again),
        cmocka_unit_test(a_write_that_the_watch_never_shows_is_not_waited_for_without_end),
        cmocka_unit_test(a_failed_write_backs_off_and_stays_due_until_one_succeeds),
        cmocka_unit_test(a_new_withdrawal_skips_the_back_off_and_one_that_failed_does_not),
        cmocka_unit_test(only_repeated_conflicts_count_as_failure),
        cmocka_unit_test(a_writer_that_undoes_our_score_is_not_answered_at_once),
        cmocka_unit_test(subjects_are_read_again_with_back_off_until_that_is_not_wanted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
