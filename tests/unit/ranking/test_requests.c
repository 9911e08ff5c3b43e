#include "unit.h"

#include "base/random.h"
#include "ranking/ranking_json.h"
#include "ranking/ranking_proto.h"

static bool is_extended;
static struct error error;

static bool read_json(const char *body, struct buf *key)
{
    return ranking_json_read_request(slice_of(body), key, &is_extended, &error);
}

TEST(order_repeats_and_spacing_make_no_difference)
{
    AUTO_BUF struct buf key = {0};
    require(read_json(" {\"candidates\" : [{\"name\":\"b\",\"handle_name\":null},\n"
                      "{\"name\":\"\\u0061\"}, {\"handle_namespace\":\"\",\"name\":\"b\"}]}",
                      &key));
    assert_true(slice_equal(buf_slice(&key), SLICE("a\0\0\0b\0\0\0")));
    assert_false(is_extended);
}

TEST(case_spaces_and_handles_do)
{
    AUTO_BUF struct buf key = {0};
    require(read_json("{\"candidates\":[{\"name\":\"a\"},{\"name\":\"A\"},{\"name\":\"a \"},"
                      "{\"name\":\"a\",\"handle_name\":\"h\"},"
                      "{\"name\":\"a\",\"handle_namespace\":\"h\"}]}",
                      &key));
    assert_true(slice_equal(buf_slice(&key), SLICE("A\0\0\0a\0\0\0a\0\0h\0a\0h\0\0a \0\0\0")));
    assert_true(candidate_set_has(buf_slice(&key), "a "));
    assert_false(candidate_set_has(buf_slice(&key), "h"));
}

TEST(unknown_fields_are_noticed)
{
    const char *bodies[] = {"{\"candidates\":[{\"name\":\"a\"}],\"strategy\":\"x\"}",
                            "{\"candidates\":[{\"name\":\"a\",\"Name\":1},{\"name\":\"b\"}]}"};
    for (size_t i = 0; i < ARRAY_LEN(bodies); i++) {
        AUTO_BUF struct buf key = {0};
        require(read_json(bodies[i], &key));
        assert_true(is_extended);
    }
}

TEST(a_bad_request_says_why)
{
    static const char *const cases[][2] = {
        {"", "not valid JSON"},
        {"{\"candidates\":[{\"name\":\"a\"}]} x", "not valid JSON"},
        {"{\"candidates\":[{\"name\":\"a\\u0000b\"}]}", "not valid JSON"},
        {"{\"candidates\":[{\"name\":\"\xff\"}]}", "not valid JSON"},
        {"[]", "a list of \"candidates\""},
        {"{\"Candidates\":[{\"name\":\"a\"}]}", "a list of \"candidates\""},
        {"{\"candidates\":[]}", "no candidates"},
        {"{\"candidates\":[\"a\"]}", "candidates[0]: not an object"},
        {"{\"candidates\":[{\"name\":\"a\"},{\"name\":\"\"}]}", "candidates[1] has no name"},
        {"{\"candidates\":[{}]}", "candidates[0] has no name"},
        {"{\"candidates\":[{\"name\":7}]}", "name is not a string"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_BUF struct buf key = {0};
        assert_false(read_json(cases[i][0], &key));
        assert_contains(error.message, cases[i][1]);
    }
}

/* Reads the candidates of `unsorted`, laid out as in a key, in both forms. Both must agree. */
static bool read_both(struct slice unsorted, struct buf *key)
{
    AUTO_BUF struct buf json = {0};
    buf_add_text(&json, "{\"candidates\":");
    ranking_json_write_candidates(&json, unsorted);
    buf_add_char(&json, '}');
    bool is_valid = read_json(buf_text(&json), key);

    AUTO_BUF struct buf proto = {0};
    AUTO_BUF struct buf proto_key = {0};
    struct error proto_error;
    ranking_proto_write_candidates(&proto, unsorted);
    assert_int_equal(
        ranking_proto_read_request(buf_slice(&proto), &proto_key, &(nanos){0}, &proto_error),
        is_valid);
    if (is_valid) {
        assert_true(slice_equal(buf_slice(key), buf_slice(&proto_key)));
    } else {
        assert_string_equal(error.message, proto_error.message);
    }
    return is_valid;
}

static bool is_within_limits(int count, int field_len)
{
    AUTO_BUF struct buf unsorted = {0};
    AUTO_BUF struct buf key = {0};
    for (int i = 0; i < 3 * count; i++) {
        buf_printf(&unsorted, "%0*d%c", field_len, i, '\0');
    }
    return read_both(buf_slice(&unsorted), &key);
}

TEST(the_limits_are_exact_in_both_forms)
{
    assert_true(is_within_limits(1000, 253));
    assert_false(is_within_limits(1001, 4));
    assert_contains(error.message, "the limit is 1000");
    assert_false(is_within_limits(1, 254));
    assert_contains(error.message, "longer than 253 bytes");
}

TEST(json_and_protobuf_give_the_same_key)
{
    static const char *const texts[] = {
        "", "a", "b", "ab", "\"\\\n", "\xc3\xa9", "\xf0\x9f\x99\x82"};
    for (uint64_t seed = 0; seed < 500; seed++) {
        struct random random = {seed};
        AUTO_BUF struct buf unsorted = {0};
        for (uint64_t i = 3 * (1 + random_below(&random, 8)); i > 0; i--) {
            size_t first = i % 3 == 0 ? 1 : 0;
            const char *text = texts[first + random_below(&random, ARRAY_LEN(texts) - first)];
            buf_add(&unsorted, text, strlen(text) + 1);
        }
        AUTO_BUF struct buf key = {0};
        AUTO_BUF struct buf again = {0};
        require(read_both(buf_slice(&unsorted), &key));
        require(read_both(buf_slice(&key), &again));
        assert_true(slice_equal(buf_slice(&key), buf_slice(&again)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(order_repeats_and_spacing_make_no_difference),
        cmocka_unit_test(case_spaces_and_handles_do),
        cmocka_unit_test(unknown_fields_are_noticed),
        cmocka_unit_test(a_bad_request_says_why),
        cmocka_unit_test(the_limits_are_exact_in_both_forms),
        cmocka_unit_test(json_and_protobuf_give_the_same_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
