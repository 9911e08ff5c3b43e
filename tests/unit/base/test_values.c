/* Durations, quantities, times and addresses. */
#include "unit.h"

#include "base/address.h"
#include "base/units.h"

TEST(durations_are_read_as_in_go)
{
    static const struct {
        const char *text;
        nanos value;
    } good[] = {{"0", 0},
                {"500ms", 500 * MILLISECOND},
                {"1m30s", 90 * SECOND},
                {"1.5h", 90 * MINUTE},
                {"2\xc2\xb5s", 2 * MICROSECOND},
                {".5s", SECOND / 2}};
    static const char *const bad[] = {"",    "5",   "s",     "-1s",      "1d",
                                      "1 s", "1s2", "1..2s", "99999999h"};
    struct error error;
    nanos value;
    for (size_t i = 0; i < ARRAY_LEN(good); i++) {
        assert_true(units_parse_duration(good[i].text, &value, &error));
        assert_int_equal(value, good[i].value);
    }
    for (size_t i = 0; i < ARRAY_LEN(bad); i++) {
        assert_false(units_parse_duration(bad[i], &value, &error));
    }
}

TEST(durations_are_shown_in_two_units)
{
    assert_string_equal(units_format_duration(0).text, "0s");
    assert_string_equal(units_format_duration(250 * MILLISECOND).text, "250ms");
    assert_string_equal(units_format_duration(90 * SECOND).text, "1m30s");
    assert_string_equal(units_format_duration(2 * HOUR + SECOND).text, "2h");
}

TEST(quantities_are_read_as_in_kubernetes)
{
    static const struct {
        const char *text;
        double value;
    } good[] = {{"16", 16},     {"140500m", 140.5}, {"64Mi", 67108864},
                {"1.5G", 15e8}, {"1e3", 1000},      {"2E", 2e18}};
    static const char *const bad[] = {"", "Mi", "-1", "1MB", "1 Gi", "1K", "0x10", "nan", "1,5"};
    struct error error;
    double value;
    for (size_t i = 0; i < ARRAY_LEN(good); i++) {
        assert_true(units_parse_quantity(good[i].text, &value, &error) && value == good[i].value);
    }
    for (size_t i = 0; i < ARRAY_LEN(bad); i++) {
        assert_false(units_parse_quantity(bad[i], &value, &error));
    }
    size_t bytes;
    assert_true(units_parse_size("1.5Ki", &bytes, &error) && bytes == 1536);
    assert_false(units_parse_size("64m", &bytes, &error));
    assert_false(units_parse_size("65536m", &bytes, &error));
    assert_true(units_parse_size("1395864371200m", &bytes, &error) && bytes == 1395864371);
    assert_true(units_parse_size("104857600m", &bytes, &error) && bytes == 104858);
    assert_string_equal(units_format_quantity(1395864371.2).text, "1.3Gi");
    assert_string_equal(units_format_quantity(0.5).text, "0.5");
    assert_string_equal(units_format_quantity(12345).text, "12345");
    assert_false(units_parse_size("1e30", &bytes, &error));
}

TEST(times_are_rfc_3339)
{
    nanos wall;
    assert_true(clock_parse("2026-04-26T16:30:00.25+02:00", &wall));
    assert_int_equal(wall, 1777213800 * SECOND + SECOND / 4);
    assert_string_equal(clock_format(wall, 0).text, "2026-04-26T14:30:00Z");
    assert_string_equal(clock_format(wall, 6).text, "2026-04-26T14:30:00.250000Z");
    assert_string_equal(clock_format(-SECOND / 2, 1).text, "1969-12-31T23:59:59.5Z");
    assert_true(clock_parse("2026-04-26t14:30:00z", &wall));
    assert_int_equal(wall, 1777213800 * SECOND);

    static const char *const bad[] = {"2026-02-30T00:00:00Z", "2026-00-01T00:00:00Z",
                                      "2026-04-26T14:30:00",  "2026-04-26T14:30:00.Z",
                                      "9999-01-01T00:00:00Z", "2026-04-26T14:30:00Zx"};
    for (size_t i = 0; i < ARRAY_LEN(bad); i++) {
        assert_false(clock_parse(bad[i], &wall));
    }
}

TEST(addresses_have_three_forms)
{
    static const struct {
        const char *text, *host;
        bool loopback;
    } good[] = {{"127.0.0.2:80", "127.0.0.2", true},
                {"[::1]:80", "::1", true},
                {"localhost:80", "localhost", true},
                {":80", "", false},
                {"[::]:80", "::", false},
                {"127.example:80", "127.example", false}};
    static const char *const bad[] = {"80",      "host",    "host:", "::1:80",
                                      "[::1]80", "a:65536", "a b:1"};
    struct error error;
    struct address address;
    for (size_t i = 0; i < ARRAY_LEN(good); i++) {
        assert_true(address_parse(good[i].text, &address, &error));
        assert_string_equal(address.host, good[i].host);
        assert_int_equal(address.port, 80);
        assert_int_equal(address_is_loopback(&address), good[i].loopback);
    }
    for (size_t i = 0; i < ARRAY_LEN(bad); i++) {
        assert_false(address_parse(bad[i], &address, &error));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_read_as_in_go),
        cmocka_unit_test(durations_are_shown_in_two_units),
        cmocka_unit_test(quantities_are_read_as_in_kubernetes),
        cmocka_unit_test(times_are_rfc_3339),
        cmocka_unit_test(addresses_have_three_forms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
