/*
 * The stored format. The samples named *-v1 in tests/fuzz/corpus/state were recorded from a
 * release: every later one must read them, so never change them.
 */
#include "unit.h"

#include <stdio.h>

#include "base/gzip.h"
#include "base/mem.h"
#include "base/random.h"
#include "fleet/drain_records.h"
#include "fleet/ranking_records.h"
#include "fleet/reserve.h"
#include "state/state.h"

#define NOW (1777213800 * SECOND) /* 2026-04-26T14:30:00Z */
#define HEADER(rest) "{\"format\":\"scoring-proxy-state\"," rest "}\n"
#define ONE HEADER("\"version\":1,\"records\":1")

static struct map none;

static struct buf sample(const char *name)
{
    AUTO_FREE char *path = mem_format("%s/state/%s", CORPUS_DIR, name);
    FILE *file = fopen(path, "rbe");
    require(file != NULL);
    struct buf bytes = {0};
    bytes.len = fread(buf_reserve(&bytes, 64 * KIB), 1, 64 * KIB, file);
    fclose(file);
    return bytes;
}

static struct document read_document(struct slice bytes, bool is_gzip)
{
    struct document document = {0};
    struct error error;
    if (!format_read(bytes, is_gzip, &none, &document, &error)) {
        fail_msg("%s", error.message);
    }
    return document;
}

static size_t write_as(struct buf *out, struct document *document, enum document_id id)
{
    return format_write(out, document, document_rules[id].is_gzip, &document_rules[id].limits, NOW);
}

TEST(released_drains_open_and_are_written_back_unchanged)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUF struct buf bytes = sample("drains-v1.jsonl");
    struct document document = read_document(buf_slice(&bytes), false);
    const struct records *records = &document.records;
    struct fleet_drain drain = drain_of_record(records_get(records, KIND_DRAIN, "ocpv10"), &arena);
    assert_string_equal(drain.reason, "storage");
    assert_string_equal(drain.by, "on-call");
    assert_int_equal(drain.since, NOW - 20 * MINUTE);
    assert_int_equal(drain.until, NOW + 110 * MINUTE);
    assert_true(record_is_live(records_get(records, KIND_DRAIN, "ocpv06"), NOW + 9999 * HOUR));
    assert_false(record_is_live(records_get(records, KIND_DRAIN, "ocpv08"), NOW));
    assert_int_equal(invalidation_latest(records, SLICE("ocpv05\0\0\0")), NOW - MINUTE);

    AUTO_BUF struct buf written = {0};
    write_as(&written, &document, DOCUMENT_DRAINS);
    assert_string_equal(buf_text(&written), buf_text(&bytes));
    document_free(&document);
}

TEST(released_rankings_open)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUF struct buf bytes = sample("rankings-v1.jsonl.gz");
    struct document document = read_document(buf_slice(&bytes), true);
    assert_int_equal(map_count(records_of(&document.records, KIND_CLUSTER)), 2);
    assert_int_equal(map_count(records_of(&document.records, KIND_RANKING)), 1);
    MAP_EACH (entry, records_of(&document.records, KIND_RANKING)) {
        const struct record *record = entry.value;
        struct stored_ranking ranking;
        struct error error;
        require(ranking_of_record(record, &arena, &ranking, &error));
        assert_true(slice_equal(ranking.key, SLICE("ocpv05\0\0\0ocpv06\0\0\0")));
        assert_contains(ranking.json.data, "73.69");
        assert_int_equal(record->head.ends - ranking.fetched_wall, 630 * SECOND);
    }
    document_free(&document);
}

TEST(released_reservations_open)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUF struct buf bytes = sample("reservations-v1.jsonl.gz");
    struct document document = read_document(buf_slice(&bytes), true);
    size_t released = 0;
    assert_int_equal(document.records.count, 2);
    MAP_EACH (entry, records_of(&document.records, KIND_RESERVATION)) {
        const struct record *record = entry.value;
        struct reservation reservation;
        struct error error;
        require(reservation_of_record(record, &arena, &reservation, &error));
        assert_int_equal(strlen(reservation.id), RESERVATION_ID_LEN);
        assert_string_equal(reservation.owner, "tester");
        assert_int_equal(reservation.size.count, reservation.is_released ? 0 : 2);
        released += reservation.is_released;
        AUTO_FREE struct record *again = reservation_record_new(&reservation, record->head.written);
        assert_true(reservation.is_released || slice_equal(again->line, record->line));
    }
    assert_int_equal(released, 1);
    document_free(&document);
}

TEST(what_a_later_release_added_is_kept)
{
    AUTO_BUF struct buf bytes = sample("additions-v1.jsonl");
    struct document document = read_document(buf_slice(&bytes), false);
    AUTO_BUF struct buf written = {0};
    write_as(&written, &document, DOCUMENT_DRAINS);
    assert_string_equal(buf_text(&written), buf_text(&bytes));
    document_free(&document);
}

TEST(a_document_as_an_editor_saved_it_opens)
{
    struct document document = read_document(
        SLICE("\xEF\xBB\xBF{\"format\":\"scoring-proxy-state\",\"version\":1,\"records\":1}\r\n\r\n"
              "{\"kind\":\"drain\",\"key\":\"a\",\"written\":\"2026-04-26T16:30:00+02:00\"}\r\n"),
        false);
    assert_int_equal(records_get(&document.records, KIND_DRAIN, "a")->head.written, NOW);
    document_free(&document);
}

static void assert_refused(struct slice bytes, bool is_gzip, const char *message)
{
    struct document document = {0};
    struct error error;
    assert_false(format_read(bytes, is_gzip, &none, &document, &error));
    assert_contains(error.message, message);
    document_free(&document);
}

TEST(damage_is_named)
{
    static const char *const cases[][2] = {
        {"drain: [east]\n", "does not begin as"},
        {HEADER("\"version\":2") "anything", "a later release wrote it in version 2"},
        {HEADER("\"version\":1"), "records"},
        {ONE, "its first line counts 1 records, but it has 0"},
        {ONE "{\"kind\":\"drain\",\"key\":\"a\"}", "the record on line 2"},
        {ONE "{\"kind\":\"drain\",\"key\":\"a\",\"written\":\"2250-01-01T00:00:00Z\"}", "written"},
        {ONE "{\"kind\":\"d\",\"key\":\"a\",\"written\":\"2026-01-01T00:00:00Z\",\"ends\":1}",
         "ends"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_refused(slice_of(cases[i][0]), false, cases[i][1]);
    }
    AUTO_FREE char *zeros = mem_alloc(FORMAT_INFLATED_MAX + 1);
    assert_refused((struct slice){zeros, FORMAT_STORED_MAX + 1}, false, "larger than");
    AUTO_BUF struct buf bomb = {0};
    gzip_deflate(&bomb, (struct slice){zeros, FORMAT_INFLATED_MAX + 1});
    assert_refused(buf_slice(&bomb), true, "at most 5 MiB");
}

#define EAST "{\"kind\":\"drain\",\"key\":\"east\",\"written\":\"2026-01-01T00:00:00Z\"}\n"

TEST(intact_records_are_salvaged_but_not_from_a_later_version)
{
    struct document document = {0};
    struct error error;
    assert_false(format_read(SLICE(ONE "{\"kind\n" EAST), false, &none, &document, &error));
    assert_non_null(records_get(&document.records, KIND_DRAIN, "east"));
    document_free(&document);
    assert_false(format_read(SLICE(HEADER("\"version\":2") EAST), false, &none, &document, &error));
    assert_int_equal(document.records.count, 0);
}

TEST(a_document_cut_short_anywhere_is_refused)
{
    AUTO_BUF struct buf text = sample("drains-v1.jsonl");
    for (size_t len = 1; len < text.len - 1; len++) {
        assert_refused((struct slice){text.data, len}, false, "");
    }
}

static size_t store_reservations(size_t count, size_t resources)
{
    static const char *const names[] = {"cpu", "memory", "a", "b", "c", "d", "e", "f", "g", "h"};
    struct random random = {1};
    struct document document = {0};
    for (size_t i = 0; i < count; i++) {
        struct work_amount items[ARRAY_LEN(names)];
        for (size_t j = 0; j < resources; j++) {
            double usual = (double)((1 + random_below(&random, 64)) << (30 * (j % 2)));
            items[j] = (struct work_amount){names[j], j < 2 ? usual : random_unit(&random)};
        }
        AUTO_FREE char *id = mem_format("%016llx%016llx", (unsigned long long)random_next(&random),
                                        (unsigned long long)random_next(&random));
        AUTO_FREE char *cluster = mem_format("ocpv%03d", (int)random_below(&random, 200));
        nanos at = NOW - (nanos)random_below(&random, 600000) * MILLISECOND;
        struct cluster_count seat = {cluster, 1};
        struct reservation reservation = {.id = id,
                                          .owner = "provisioner",
                                          .size = {items, resources},
                                          .seats = {&seat, 1},
                                          .placed_at = at,
                                          .expires_at = at + HOUR,
                                          .end = at + PLACE_LIFETIME_DEFAULT};
        records_merge(&document.records, reservation_record_new(&reservation, at));
    }
    AUTO_BUF struct buf bytes = {0};
    size_t lost = write_as(&bytes, &document, DOCUMENT_RESERVATIONS);
    struct document again = read_document(buf_slice(&bytes), true);
    assert_int_equal(again.records.count + lost, count);
    document_free(&again);
    document_free(&document);
    return lost;
}

TEST(all_the_reservations_fit_a_configmap_unless_they_are_unusually_large)
{
    assert_int_equal(store_reservations(RESERVATIONS_MAX + 1000, 2), 0);
    assert_in_range(store_reservations(10000, 10), 1, 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(released_drains_open_and_are_written_back_unchanged),
        cmocka_unit_test(released_rankings_open),
        cmocka_unit_test(released_reservations_open),
        cmocka_unit_test(what_a_later_release_added_is_kept),
        cmocka_unit_test(a_document_as_an_editor_saved_it_opens),
        cmocka_unit_test(damage_is_named),
        cmocka_unit_test(intact_records_are_salvaged_but_not_from_a_later_version),
        cmocka_unit_test(a_document_cut_short_anywhere_is_refused),
        cmocka_unit_test(all_the_reservations_fit_a_configmap_unless_they_are_unusually_large),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
