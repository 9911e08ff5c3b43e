#include "engine/answer_guard.h"
#include "unit.h"

#define AUTO_GUARD CLEANUP(answer_guard_free)
#define DELAY (5 * SECOND)
#define OUT (-1.0) /* excluded */
#define ABSENT (-2.0)

static struct cluster_view cluster_b = {.name = "b"};

/* An answer about the clusters a, b and c, fetched `seconds` after the start. */
static enum answer_trust check(struct answer_guard *guard, nanos seconds, double a, double b,
                               double c)
{
    const struct ranking_row all[] = {
        {.name = "a", .score = a}, {.name = "b", .score = b}, {.name = "c", .score = c}};
    struct ranking_row ranked[3];
    struct ranking_row excluded[3];
    struct ranking ranking = {.ranked.items = ranked, .excluded.items = excluded};
    for (size_t i = 0; i < ARRAY_LEN(all); i++) {
        struct ranking_rows *rows = all[i].score == OUT ? &ranking.excluded : &ranking.ranked;
        if (all[i].score != ABSENT) {
            rows->items[rows->count++] = all[i];
        }
    }
    return answer_guard_check(guard, &ranking,
                              &(struct fleet_view){.clusters = &cluster_b, .count = 1},
                              HOUR + seconds * SECOND);
}

static struct answer_guard make(struct stats *stats)
{
    struct answer_guard guard = {.delay = DELAY, .stats = stats};
    assert_int_equal(check(&guard, 0, 70, 60, 50), ANSWER_TRUSTED);
    return guard;
}

TEST(clusters_that_go_one_by_one_or_are_drained_are_believed_at_once)
{
    struct stats stats = {0};
    AUTO_GUARD struct answer_guard guard = make(&stats);
    assert_int_equal(check(&guard, 1, OUT, 60, 50), ANSWER_TRUSTED);
    cluster_b.is_drained = true;
    assert_int_equal(check(&guard, 2, OUT, OUT, 0), ANSWER_TRUSTED);
    cluster_b.is_drained = false;
}

TEST(a_wipe_out_is_believed_from_a_later_answer_only)
{
    struct stats stats = {0};
    AUTO_GUARD struct answer_guard guard = make(&stats);
    assert_int_equal(check(&guard, 1, OUT, 0, 50), ANSWER_UNCONFIRMED);
    assert_int_equal(check(&guard, 1, OUT, 0, 50), ANSWER_UNCONFIRMED);
    assert_int_equal(check(&guard, 5, OUT, ABSENT, ABSENT), ANSWER_UNCONFIRMED);
    assert_int_equal(check(&guard, 6, OUT, 0, 50), ANSWER_TRUSTED);
    assert_int_equal(check(&guard, 6, OUT, 0, 40), ANSWER_TRUSTED);
    assert_int_equal(stats.answers[ANSWER_UNCONFIRMED], 3);
}

TEST(a_good_answer_ends_the_doubt_unless_it_is_older)
{
    struct stats stats = {0};
    AUTO_GUARD struct answer_guard guard = make(&stats);
    assert_int_equal(check(&guard, 1, 0, 0, 0), ANSWER_UNCONFIRMED);
    assert_int_equal(check(&guard, 2, 70, 60, 50), ANSWER_TRUSTED);
    assert_int_equal(check(&guard, 100, 0, 0, 0), ANSWER_UNCONFIRMED);
    assert_int_equal(check(&guard, 99, 70, 60, 50), ANSWER_TRUSTED);
    assert_int_equal(check(&guard, 105, 0, 0, 0), ANSWER_TRUSTED);
}

TEST(an_absurd_score_is_never_believed)
{
    struct stats stats = {0};
    AUTO_GUARD struct answer_guard guard = make(&stats);
    assert_int_equal(check(&guard, 1, 1e300, 60, 50), ANSWER_ABSURD);
    assert_int_equal(check(&guard, 100, 70, -1e300, 50), ANSWER_ABSURD);
}

TEST(after_a_restart_the_handles_say_which_clusters_have_scores_to_lose)
{
    struct stats stats = {0};
    AUTO_GUARD struct answer_guard guard = {.delay = DELAY, .stats = &stats};
    assert_int_equal(check(&guard, 0, OUT, OUT, OUT), ANSWER_TRUSTED);
    const char *const names[] = {"a", "b"};
    struct handle handle = {.record = {.score = score_of(60), .clusters = {names, 2}}};
    struct map handles = {0};
    map_put(&handles, SLICE("ns/guid-a"), &handle);
    answer_guard_seed(&guard, &handles);
    map_free(&handles, NULL);
    assert_int_equal(check(&guard, 1, OUT, OUT, OUT), ANSWER_UNCONFIRMED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clusters_that_go_one_by_one_or_are_drained_are_believed_at_once),
        cmocka_unit_test(a_wipe_out_is_believed_from_a_later_answer_only),
        cmocka_unit_test(a_good_answer_ends_the_doubt_unless_it_is_older),
        cmocka_unit_test(an_absurd_score_is_never_believed),
        cmocka_unit_test(after_a_restart_the_handles_say_which_clusters_have_scores_to_lose),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
