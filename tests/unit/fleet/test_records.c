/* Properties of the merge, on random records, and the order in which trimming drops them. */
#include "unit.h"

#include <stdio.h>

#include "base/mem.h"
#include "base/random.h"
#include "fleet/drain_records.h"
#include "state/format.h"

#define NOW (1777213800 * SECOND)
#define SEEDS 300

static const struct record_limits roomy = {.retention = HOUR, .bytes = MIB};

/* Few keys and few times, so that records collide and tie. */
static struct record *random_record(struct random *random)
{
    char key[] = {(char)('a' + random_below(random, 5)), '\0'};
    struct record_head head = {.kind = random_below(random, 2) ? "drain" : "other",
                               .key = key,
                               .written = NOW - (nanos)random_below(random, 4) * SECOND,
                               .priority = random_below(random, 3)};
    if (random_below(random, 3) == 0) {
        return record_new(head, NULL);
    }
    return record_new(head, cJSON_CreateNumber((double)random_below(random, 3)));
}

static struct document random_document(struct random *random)
{
    struct document document = {0};
    for (uint64_t left = random_below(random, 12); left > 0; left--) {
        records_merge(&document.records, random_record(random));
    }
    return document;
}

static void merge_all(struct records *records, const struct records *from)
{
    RECORDS_EACH (entry, from) {
        records_merge(records, record_copy(entry.value));
    }
}

static void assert_same(struct document *a, struct document *b)
{
    AUTO_BUF struct buf left = {0};
    AUTO_BUF struct buf right = {0};
    format_write(&left, a, false, &roomy, NOW);
    format_write(&right, b, false, &roomy, NOW);
    assert_string_equal(buf_text(&left), buf_text(&right));
    assert_int_equal(a->records.bytes, b->records.bytes);
}

TEST(merging_ignores_order_grouping_and_repeats)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct random random = {seed};
        struct document a = random_document(&random);
        struct document b = random_document(&random);
        struct document c = random_document(&random);
        struct document forwards = {0};
        merge_all(&forwards.records, &a.records);
        merge_all(&forwards.records, &b.records);
        merge_all(&forwards.records, &c.records);

        merge_all(&c.records, &b.records);
        merge_all(&a.records, &c.records);
        assert_same(&forwards, &a);
        merge_all(&c.records, &a.records);
        merge_all(&c.records, &b.records);
        assert_same(&forwards, &c);
        document_free(&a);
        document_free(&b);
        document_free(&c);
        document_free(&forwards);
    }
}

static void replace(struct records *to, const struct records *from)
{
    records_free(to);
    merge_all(to, from);
}

/* Replicas with skewed clocks change a store that is now and then deleted or restored. */
TEST(the_last_acknowledged_command_wins_through_skew_and_restores)
{
    static const char *const clusters[] = {"east", "west", "north"};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct random random = {seed};
        struct records store = {0};
        struct records backup = {0};
        struct records replicas[2] = {0};
        const nanos skews[2] = {0, (nanos)random_below(&random, 20) * SECOND};
        bool is_drained[ARRAY_LEN(clusters)] = {0};
        for (nanos now = NOW; now < NOW + 60 * SECOND; now += SECOND) {
            size_t who = random_below(&random, 2);
            size_t which = random_below(&random, ARRAY_LEN(clusters));
            uint64_t step = random_below(&random, 10);
            merge_all(&replicas[who], &store);
            if (step < 4) {
                struct fleet_drain drain = {clusters[which], "why", "who", .since = now};
                assert_true(drain_start(&replicas[who], &drain, now + skews[who]));
                is_drained[which] = true;
            } else if (step < 8) {
                assert_int_equal(drain_end(&replicas[who], clusters[which], now + skews[who]),
                                 is_drained[which]);
                is_drained[which] = false;
            }
            replace(&store, &replicas[who]);
            if (step == 8) {
                replace(&backup, &store);
            } else if (step == 9) {
                replace(&store, &backup);
                merge_all(&store, &replicas[who]);
            }
            for (size_t i = 0; i < ARRAY_LEN(clusters); i++) {
                const struct record *record = records_get(&store, KIND_DRAIN, clusters[i]);
                assert_int_equal(record_is_live(record, now), is_drained[i]);
            }
        }
        records_free(&store);
        records_free(&backup);
        records_free(&replicas[0]);
        records_free(&replicas[1]);
    }
}

/* The drain has ended by the clock of the replica that undrains, but not by the other's. */
TEST(an_undrain_ends_a_drain_that_only_another_replica_has_in_force)
{
    struct records records = {0};
    struct fleet_drain drain = {"east", "why", "who", .since = NOW, .until = NOW + MINUTE};
    assert_true(drain_start(&records, &drain, NOW));
    assert_false(drain_end(&records, "east", NOW + 2 * MINUTE));
    assert_false(record_is_live(records_get(&records, KIND_DRAIN, "east"), NOW));
    records_free(&records);
}

TEST(trimming_keeps_the_most_valuable_and_is_stable)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct random random = {seed};
        struct document all = random_document(&random);
        struct records kept = {0};
        merge_all(&kept, &all.records);
        struct record_limits limits = {.retention = HOUR, .bytes = random_below(&random, 600)};
        size_t lost = records_trim(&kept, &limits, NOW);
        assert_true(kept.bytes <= limits.bytes);

        AUTO_FREE struct record **sorted = records_sorted(&all.records, NOW);
        size_t live_left_out = 0;
        for (size_t i = 0; i < all.records.count; i++) {
            assert_int_equal(records_wants(&kept, sorted[i]), i >= kept.count);
            live_left_out +=
                i >= kept.count && record_is_live(sorted[i], NOW) && sorted[i]->head.priority > 0;
            if (i > 0 && record_is_live(sorted[i], NOW)) {
                assert_true(record_is_live(sorted[i - 1], NOW));
                assert_true(sorted[i - 1]->head.priority >= sorted[i]->head.priority);
            }
        }
        assert_int_equal(lost, live_left_out);
        assert_int_equal(records_trim(&kept, &limits, NOW), 0);
        records_free(&kept);
        document_free(&all);
    }
}

TEST(an_ended_record_stays_for_the_retention_and_a_kind_for_its_count)
{
    struct records records = {0};
    struct record_head head = {.kind = "drain", .key = "east", .written = NOW};
    records_merge(&records, record_new(head, NULL));
    for (nanos i = 0; i < 3; i++) {
        head = (struct record_head){"cluster", &"abc"[i], .written = NOW + i, .priority = 1};
        records_merge(&records, record_new(head, cJSON_CreateObject()));
    }
    struct record_limits limits = {HOUR, MIB, "cluster", 2};
    assert_int_equal(records_trim(&records, &limits, NOW + HOUR - 1), 1);
    assert_null(records_get(&records, "cluster", "abc"));
    assert_int_equal(records.count, 3);
    assert_int_equal(records_trim(&records, &limits, NOW + HOUR), 0);
    assert_null(records_get(&records, "drain", "east"));
    records_free(&records);
}

static size_t drain_until_full(const char *reason)
{
    struct records records = {0};
    char name[16];
    struct fleet_drain drain = {name, reason, "who", .since = NOW};
    size_t count = 0;
    do {
        snprintf(name, sizeof name, "c%zu", count);
    } while (drain_start(&records, &drain, NOW) && ++count <= DRAINS_MAX);
    assert_true(records.bytes <= DRAINS_BYTES_MAX);
    drain.cluster = "c0";
    assert_true(drain_start(&records, &drain, NOW));
    assert_true(drain_end(&records, "c1", NOW));
    drain.cluster = "d1";
    assert_true(drain_start(&records, &drain, NOW));
    records_free(&records);
    return count;
}

TEST(a_drain_past_a_limit_is_refused_and_displaces_none)
{
    assert_int_equal(drain_until_full("short"), DRAINS_MAX);
    char escapes[513] = {0};
    memset(escapes, '\1', sizeof escapes - 1);
    assert_in_range(drain_until_full(escapes), 100, 200);
}

TEST(invalidations_rise_though_clocks_differ_and_their_number_is_bounded)
{
    struct records records = {0};
    struct slice east = SLICE("east\0\0\0north\0\0\0");
    struct slice west = SLICE("west\0\0\0");
    records_merge(&records, invalidation_new(&records, "east", HOUR, NOW));
    assert_int_equal(invalidation_latest(&records, east), NOW);
    records_merge(&records, invalidation_new(&records, "north", HOUR, NOW - MINUTE));
    assert_true(invalidation_latest(&records, east) > NOW);
    assert_int_equal(invalidation_latest(&records, west), 0);

    for (int i = 0; i < 2 * INVALIDATIONS_MAX; i++) {
        AUTO_FREE char *name = mem_format("c%d", i);
        records_merge(&records, invalidation_new(&records, name, HOUR, NOW));
    }
    assert_int_equal(records.count, INVALIDATIONS_MAX + 1);
    assert_true(invalidation_latest(&records, west) > NOW);
    records_free(&records);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merging_ignores_order_grouping_and_repeats),
        cmocka_unit_test(the_last_acknowledged_command_wins_through_skew_and_restores),
        cmocka_unit_test(an_undrain_ends_a_drain_that_only_another_replica_has_in_force),
        cmocka_unit_test(trimming_keeps_the_most_valuable_and_is_stable),
        cmocka_unit_test(an_ended_record_stays_for_the_retention_and_a_kind_for_its_count),
        cmocka_unit_test(a_drain_past_a_limit_is_refused_and_displaces_none),
        cmocka_unit_test(invalidations_rise_though_clocks_differ_and_their_number_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
