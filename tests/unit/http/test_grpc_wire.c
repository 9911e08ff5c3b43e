#include "http/grpc_wire.h"
#include "unit.h"

TEST(codes_are_named)
{
    assert_string_equal(grpc_code_name(GRPC_OK), "OK");
    assert_string_equal(grpc_code_name(GRPC_UNAUTHENTICATED), "UNAUTHENTICATED");
    assert_string_equal(grpc_code_name((enum grpc_code)17), "UNKNOWN");
}

TEST(content_types)
{
    assert_true(grpc_is_content_type(SLICE("application/grpc")));
    assert_true(grpc_is_content_type(SLICE("application/grpc+proto")));
    assert_true(grpc_is_content_type(SLICE("application/grpc; charset=utf-8")));
    assert_false(grpc_is_content_type(SLICE("application/grpc-web")));
    assert_false(grpc_is_content_type(SLICE("application/json")));
}

TEST(the_prefix_is_big_endian)
{
    char bytes[GRPC_PREFIX_LEN];
    grpc_prefix_write(bytes, 0xfe0203f4);
    assert_memory_equal(bytes, "\0\xfe\x02\x03\xf4", sizeof bytes);
    struct grpc_prefix prefix;
    require(grpc_prefix_read((struct slice){bytes, 5}, &prefix));
    assert_int_equal(prefix.len, 0xfe0203f4);
    assert_false(grpc_prefix_read((struct slice){bytes, 4}, &prefix));
}

TEST(messages_are_percent_coded)
{
    char coded[64];
    char plain[64];
    size_t len = grpc_message_encode(coded, sizeof coded, SLICE("50% of é\r\n\xff!"));
    assert_string_equal(coded, "50%25 of %C3%A9%0D%0A%FF!");
    grpc_message_decode(plain, sizeof plain, (struct slice){coded, len});
    assert_string_equal(plain, "50% of é\r\n\xff!");
    grpc_message_decode(plain, sizeof plain, SLICE("%zz %00 %c3%a9 %4"));
    assert_string_equal(plain, "%zz %00 é %4");
}

TEST(a_long_message_is_cut_between_characters)
{
    char out[8];
    assert_int_equal(grpc_message_encode(out, sizeof out, SLICE("a é")), 1);
    assert_string_equal(out, "a");
    assert_int_equal(grpc_message_decode(out, sizeof out, SLICE("0123456789")), 7);
}

TEST(timeouts_are_written_in_eight_digits_rounded_up)
{
    assert_string_equal(grpc_timeout_format(-5).text, "1n");
    assert_string_equal(grpc_timeout_format(99999999).text, "99999999n");
    assert_string_equal(grpc_timeout_format(100000001).text, "100001u");
    assert_string_equal(grpc_timeout_format(HOUR).text, "3600000m");
    assert_string_equal(grpc_timeout_format(INT64_MAX).text, "2562048H");
}

TEST(timeouts_are_read)
{
    nanos timeout = 0;
    assert_true(grpc_timeout_parse(SLICE("250m"), &timeout));
    assert_int_equal(timeout, 250 * MILLISECOND);
    assert_true(grpc_timeout_parse(SLICE("99999999H"), &timeout));
    assert_int_equal(timeout, HOUR * 24 * 3650);
    assert_true(grpc_timeout_parse(SLICE("172800000m"), &timeout));
    assert_int_equal(timeout, 48 * HOUR);
    assert_true(grpc_timeout_parse(SLICE("99999999999999999999999n"), &timeout));
    assert_int_equal(timeout, HOUR * 24 * 3650);
    static const char *const bad[] = {"", "S", "5", "5s", "-5S", "1.5S"};
    for (size_t i = 0; i < ARRAY_LEN(bad); i++) {
        assert_false(grpc_timeout_parse(slice_of(bad[i]), &timeout));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(codes_are_named),
        cmocka_unit_test(content_types),
        cmocka_unit_test(the_prefix_is_big_endian),
        cmocka_unit_test(messages_are_percent_coded),
        cmocka_unit_test(a_long_message_is_cut_between_characters),
        cmocka_unit_test(timeouts_are_written_in_eight_digits_rounded_up),
        cmocka_unit_test(timeouts_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
