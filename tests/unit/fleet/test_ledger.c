/* When a reservation counts, and which of an id's records does. */
#include "unit.h"

#include "fleet/ledger.h"

#define T0 (1777213800 * SECOND)
#define ID "0123456789abcdef0123456789abcdef"

static const struct work_amount four_cores = {"cpu", 4};
static struct capacity_cluster east;
static const struct capacity capacity = {&east, 1};
static struct ledger *ledger;
static struct records records;

/* East has figures from Prometheus, or else from a file. */
static void begin(bool is_live)
{
    ledger = ledger_new();
    records = (struct records){.index = ledger_index(ledger)};
    east = (struct capacity_cluster){.name = "east", .observed = T0, .is_live = is_live};
    ledger_set_figures(ledger, &capacity, T0);
}

static void end(void)
{
    records_free(&records);
    ledger_free(ledger);
}

static void add(struct reservation work, const char *cluster, nanos written)
{
    work.id = work.id != NULL ? work.id : ID;
    work.owner = "tester";
    work.size = (struct work_size){&four_cores, 1};
    work.seats = (struct cluster_counts){&(struct cluster_count){cluster, 1}, 1};
    work.placed_at = T0;
    work.expires_at = work.expires_at != 0 ? work.expires_at : T0 + PLACE_HOLD_DEFAULT;
    records_merge(&records, reservation_record_new(&work, written));
}

static int cores_at(const char *cluster, nanos now)
{
    ledger_advance(ledger, now);
    return (int)work_size_amount(ledger_reserved(ledger, cluster), "cpu");
}

static void observe(nanos at, nanos now)
{
    east.observed = at;
    ledger_set_figures(ledger, &capacity, now);
}

TEST(a_hold_on_written_figures_ends_on_time)
{
    begin(false);
    add((struct reservation){.expires_at = T0 + MINUTE}, "east", T0);
    assert_int_equal(cores_at("east", T0 + MINUTE - 1), 4);
    assert_int_equal(cores_at("east", T0 + MINUTE), 0);
    assert_null(ledger_find(ledger, ID));
    end();
}

TEST(a_hold_waits_for_figures_from_after_its_end_but_only_for_an_hour)
{
    begin(true);
    add((struct reservation){.expires_at = T0 + MINUTE}, "east", T0);
    add((struct reservation){"ffffffffffffffffffffffffffffffff", .expires_at = T0 + 2 * MINUTE},
        "east", T0);
    observe(T0 + MINUTE - 1, T0 + 3 * MINUTE);
    assert_int_equal(cores_at("east", T0 + 3 * MINUTE), 8);
    observe(T0 + MINUTE, T0 + 3 * MINUTE);
    assert_int_equal(cores_at("east", T0 + 62 * MINUTE - 1), 4);
    assert_int_equal(cores_at("east", T0 + 62 * MINUTE), 0);
    end();
}

TEST(only_newer_figures_soften_the_default_hold)
{
    begin(true);
    add((struct reservation){.has_default_hold = true}, "east", T0);
    observe(T0 + 50 * SECOND, T0 + 5 * MINUTE);
    assert_true(ledger_promised(ledger, "east").items[0]->is_firm);
    observe(T0 + MINUTE, T0 + 5 * MINUTE);
    assert_false(ledger_promised(ledger, "east").items[0]->is_firm);
    assert_int_equal(cores_at("east", T0 + 5 * MINUTE), 4);
    end();
}

TEST(a_booking_is_promised_at_once_and_reserved_from_its_start)
{
    begin(false);
    add((struct reservation){.request = "", .start = T0 + HOUR, .expires_at = T0 + 2 * HOUR},
        "east", T0);
    assert_int_equal(ledger_promised(ledger, "east").count, 1);
    assert_int_equal(cores_at("east", T0 + HOUR - 1), 0);
    assert_int_equal(cores_at("east", T0 + HOUR), 4);
    assert_int_equal(cores_at("east", T0 + 2 * HOUR), 0);
    end();
}

TEST(of_two_records_with_one_id_the_later_counts_in_either_order)
{
    for (int later_first = 0; later_first < 2; later_first++) {
        begin(false);
        for (int turn = 0; turn < 2; turn++) {
            bool is_later = turn != later_first;
            add((struct reservation){0}, is_later ? "west" : "east", T0 + (is_later ? SECOND : 0));
        }
        assert_int_equal(cores_at("east", T0), 0);
        assert_int_equal(cores_at("west", T0), 4);
        add((struct reservation){.is_released = true}, "west", T0 + 2 * SECOND);
        ledger_advance(ledger, T0 + 6 * MINUTE);
        ledger_prune(ledger, &records);
        assert_int_equal(records.count, 0);
        end();
    }
}

TEST(a_draft_that_is_rolled_back_leaves_no_trace)
{
    begin(false);
    add((struct reservation){0}, "east", T0);
    struct record_changes journal = {0};
    records_begin(&records, &journal);
    add((struct reservation){0}, "west", T0 + SECOND);
    ledger_prune(ledger, &records);
    assert_int_equal(cores_at("east", T0), 0);
    records_roll_back(&records);
    assert_int_equal(cores_at("east", T0), 4);
    assert_int_equal(cores_at("west", T0), 0);
    assert_int_equal(ledger_counts(ledger)->reservations, 1);
    record_changes_free(&journal);
    end();
}

TEST(a_lapsed_report_is_pruned)
{
    begin(false);
    Scoring__V1__ReportRequest message = SCORING__V1__REPORT_REQUEST__INIT;
    struct report report = {.message = &message, .lifetime = MINUTE};
    records_merge(&records, report_record_new(&report, "gone", T0, T0));
    records_merge(&records, report_record_new(&report, "live", T0 + HOUR, T0 + HOUR));
    ledger_advance(ledger, T0 + HOUR);
    ledger_prune(ledger, &records);
    assert_null(records_get(&records, KIND_REPORT, "gone"));
    assert_non_null(records_get(&records, KIND_REPORT, "live"));
    end();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hold_on_written_figures_ends_on_time),
        cmocka_unit_test(a_hold_waits_for_figures_from_after_its_end_but_only_for_an_hour),
        cmocka_unit_test(only_newer_figures_soften_the_default_hold),
        cmocka_unit_test(a_booking_is_promised_at_once_and_reserved_from_its_start),
        cmocka_unit_test(of_two_records_with_one_id_the_later_counts_in_either_order),
        cmocka_unit_test(a_draft_that_is_rolled_back_leaves_no_trace),
        cmocka_unit_test(a_lapsed_report_is_pruned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
