#include "base/random.h"
#include "lease/election.h"
#include "unit.h"

#define WALL (1800000000 * SECOND)

static struct election candidate(const char *identity)
{
    return (struct election){.identity = identity,
                             .timings = {15 * SECOND, 10 * SECOND, 2 * SECOND}};
}

static struct lease_record win(struct election *election, nanos now)
{
    assert_true(election_may_claim(election, now));
    struct lease_record record = election_claim(election, WALL + now);
    election_won(election, &record, now);
    return record;
}

TEST(writes_the_record_that_client_go_reads)
{
    struct error error;
    AUTO_JSON cJSON *lease = json_parse(
        SLICE("{\"spec\":{\"strategy\":\"kept\",\"holderIdentity\":\"old\"}}"), NULL, &error);
    struct election a = candidate("a");
    struct lease_record record = election_claim(&a, WALL + 120 * MILLISECOND + 7);
    lease_record_write(&record, lease);

    AUTO_BUF struct buf text = {0};
    json_write(&text, lease);
    assert_string_equal(buf_text(&text),
                        "{\"spec\":{\"strategy\":\"kept\",\"holderIdentity\":\"a\","
                        "\"leaseDurationSeconds\":15,\"leaseTransitions\":0,"
                        "\"acquireTime\":\"2027-01-15T08:00:00.120000Z\","
                        "\"renewTime\":\"2027-01-15T08:00:00.120000Z\"}}");
    struct lease_record read = lease_record_read(lease);
    assert_true(lease_record_equal(&read, &record));
}

TEST(a_renewal_keeps_the_term_and_a_takeover_counts)
{
    struct election a = candidate("a"), b = candidate("b");
    struct lease_record first = win(&a, HOUR);
    struct lease_record renewed = win(&a, HOUR + 2 * SECOND);
    assert_int_equal(renewed.acquired_wall, first.acquired_wall);
    assert_int_equal(renewed.transitions, 0);
    election_observe(&b, &renewed, HOUR + 3 * SECOND);
    assert_int_equal(win(&b, 2 * HOUR).transitions, 1);
}

TEST(expiry_runs_from_when_we_saw_the_change)
{
    struct election b = candidate("b");
    struct lease_record long_ago = {.holder = "a", .duration_seconds = 15, .renewed_wall = 1};
    election_observe(&b, &long_ago, HOUR);
    election_observe(&b, &long_ago, HOUR + 14 * SECOND);
    assert_false(election_may_claim(&b, HOUR + 15 * SECOND - 1));
    assert_int_equal(election_delay(&b, HOUR), 2 * SECOND);
    assert_int_equal(election_delay(&b, HOUR + 14 * SECOND), SECOND);
    assert_true(election_may_claim(&b, HOUR + 15 * SECOND));

    long_ago.renewed_wall++;
    election_observe(&b, &long_ago, HOUR + 15 * SECOND);
    assert_false(election_may_claim(&b, HOUR + 29 * SECOND));
}

TEST(a_term_ends_at_the_renew_deadline_or_when_another_holds_it)
{
    struct election a = candidate("a");
    assert_false(election_leads(&a, HOUR));
    win(&a, HOUR);
    assert_true(election_leads(&a, HOUR + 10 * SECOND - 1));
    assert_false(election_leads(&a, HOUR + 10 * SECOND));
    election_observe(&a, &(struct lease_record){.holder = "b", .duration_seconds = 15}, HOUR + 1);
    assert_false(election_leads(&a, HOUR + 1));
}

TEST(a_released_lease_is_free_at_once)
{
    struct election a = candidate("a"), b = candidate("b");
    win(&a, HOUR);
    struct lease_record released = election_resign(&a, WALL);
    assert_false(election_leads(&a, HOUR));
    election_observe(&b, &released, HOUR);
    assert_true(election_may_claim(&b, HOUR));
}

TEST(a_deleted_lease_is_left_to_its_holder)
{
    struct election a = candidate("a"), b = candidate("b");
    struct lease_record record = win(&a, HOUR);
    election_observe(&b, &record, HOUR);
    election_observe(&a, NULL, HOUR + SECOND);
    election_observe(&b, NULL, HOUR + SECOND);
    assert_true(election_may_claim(&a, HOUR + SECOND));
    assert_false(election_may_claim(&b, HOUR + SECOND));
}

TEST(two_never_lead_at_once_whatever_the_pauses)
{
    struct random random = {7};
    struct election all[] = {candidate("a"), candidate("b"), candidate("c")};
    nanos wakes[ARRAY_LEN(all)] = {0};
    struct lease_record stored = {0};
    for (nanos now = HOUR; now < 11 * HOUR; now += 250 * MILLISECOND) {
        int leaders = 0;
        for (size_t i = 0; i < ARRAY_LEN(all); i++) {
            if (now >= wakes[i]) {
                election_observe(&all[i], &stored, now);
                if (election_may_claim(&all[i], now)) {
                    stored = win(&all[i], now);
                }
                nanos pause = random_below(&random, 10) == 0 ? (nanos)random_below(&random, 40) : 0;
                wakes[i] = now + election_delay(&all[i], now) + pause * SECOND;
            }
            leaders += election_leads(&all[i], now);
        }
        assert_in_range(leaders, 0, 1);
    }
    assert_true(stored.transitions > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_the_record_that_client_go_reads),
        cmocka_unit_test(a_renewal_keeps_the_term_and_a_takeover_counts),
        cmocka_unit_test(expiry_runs_from_when_we_saw_the_change),
        cmocka_unit_test(a_term_ends_at_the_renew_deadline_or_when_another_holds_it),
        cmocka_unit_test(a_released_lease_is_free_at_once),
        cmocka_unit_test(a_deleted_lease_is_left_to_its_holder),
        cmocka_unit_test(two_never_lead_at_once_whatever_the_pauses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
