#include "unit.h"

#include "cache/answer.h"

#define DRAINED "\"eligible\":false,\"ineligibility_reason\":\"" DRAIN_REASON "\""

static void assert_drained(const char *overrides, const char *given, const char *expected)
{
    struct drain drain = {0};
    struct error error;
    require(drain_parse(slice_of(overrides), &drain, &error));
    struct answer_source source = {.key = SLICE("a\0\0\0b\0\0\0"), .json = slice_of(given)};
    struct answer *answer = answer_new(&source, &drain);
    AUTO_BUF struct buf json = {0};
    buf_add_slice(&json, answer->json);
    assert_string_equal(buf_text(&json), expected);

    drain_free(&drain);
    struct answer *restored = answer_under(answer, &drain);
    assert_true(slice_is(restored->json, given));
    answer_release(restored);
    answer_release(answer);
}

TEST(a_drained_row_moves_and_everything_else_stays)
{
    assert_drained("drain: [a]",
                   "{\"ranked\":[{\"name\":\"a\",\"score\":9,\"zone\":\"z\"},"
                   "{\"name\":\"b\",\"score\":65.58000000000001}],\"id\":9007199254740993}",
                   "{\"ranked\":[{\"name\":\"b\",\"score\":65.58000000000001}],"
                   "\"id\":9007199254740993,"
                   "\"excluded\":[{\"name\":\"a\",\"score\":0,\"zone\":\"z\"," DRAINED "}]}");
}

TEST(an_excluded_row_stays_and_a_missing_one_is_added)
{
    assert_drained("drain: [a]\n---\ndrain: [b]",
                   "{\"ranked\":null,\"excluded\":[{\"name\":\"a\"}]}",
                   "{\"ranked\":[],\"excluded\":[{\"name\":\"a\"},"
                   "{\"name\":\"b\",\"score\":0," DRAINED "}]}");
}

TEST(other_sets_keep_their_bytes)
{
    const char *given = "{ \"excluded\": [{\"name\": \"a\"}] }";
    static const char *const harmless[] = {"drain: [c]", "drain: []", "drain:", "", "# none\n"};
    for (size_t i = 0; i < ARRAY_LEN(harmless); i++) {
        assert_drained(harmless[i], given, given);
    }
}

TEST(a_name_that_looks_like_a_number_stays_text)
{
    struct drain drain = {0};
    struct error error;
    require(drain_parse(SLICE("drain: [007]"), &drain, &error));
    assert_true(drain_touches(&drain, SLICE("007\0\0\0")));
    assert_false(drain_touches(&drain, SLICE("7\0\0\0")));
    drain_free(&drain);
}

TEST(a_bad_file_names_its_line)
{
    static const char *const cases[][2] = {
        {"\ndrian: [a]", "drian"},
        {"\ndrain: a", "drain"},
        {"drain: [a,\n  {b: c}]", "cluster names"},
        {"drain: [a,\n  '']", "cluster names"},
        {"\ndrain: [a b]", "\"a b\" is not one name"},
        {"drain:\n- a,b", "\"a,b\" is not one name"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct drain drain = {0};
        struct error error;
        assert_false(drain_parse(slice_of(cases[i][0]), &drain, &error));
        assert_contains(error.message, "line 2");
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_drained_row_moves_and_everything_else_stays),
        cmocka_unit_test(an_excluded_row_stays_and_a_missing_one_is_added),
        cmocka_unit_test(other_sets_keep_their_bytes),
        cmocka_unit_test(a_name_that_looks_like_a_number_stays_text),
        cmocka_unit_test(a_bad_file_names_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
