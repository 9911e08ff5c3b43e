#include "unit.h"

#include <math.h>

#include "base/json.h"
#include "base/number.h"
#include "base/random.h"

static void assert_refused(struct slice text, const struct json_rules *rules, const char *cause)
{
    struct error error;
    AUTO_JSON cJSON *tree = json_parse(text, rules, &error);
    assert_null(tree);
    assert_contains(error.message, cause);
}

static void assert_written(const char *text, const struct json_rules *rules, const char *expected)
{
    struct error error;
    AUTO_JSON cJSON *tree = json_parse(slice_of(text), rules, &error);
    require(tree != NULL);
    AUTO_BUF struct buf out = {0};
    json_write(&out, tree);
    assert_string_equal(buf_text(&out), expected);
}

TEST(refuses_what_cjson_lets_through)
{
    static const char *const cases[][2] = {
        {"{} x", "text after"},
        {"{}{}", "text after"},
        {"{\"a\":1,\"a\":2}", "repeats a key"},
        {"[{\"a\":1,\"\\u0061\":2}]", "repeats a key"},
        {"1e999", "out of range"},
        {"\"\xff\"", "not UTF-8"},
        {"\"\xed\xa0\x80\"", "not UTF-8"},
        {"\"a\\u0000b\"", "NUL"},
        {"\"a\\uZZZZb\"", "escape"},
        {"\"a\nb\"", "control character"},
        {"[1,\x01 2]", "control character"},
        {"01", "number"},
        {"1.", "number"},
        {"-.5", "number"},
        {"1e", "number"},
        {"\"open\\", "ends inside"},
        {" \n", "empty"},
        {"{\n  \"a\": nope}", "line 2, column 8"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_refused(slice_of(cases[i][0]), NULL, cases[i][1]);
    }
    assert_refused(SLICE("{}\0"), NULL, "control character");
}

TEST(finds_a_repeat_among_many_keys)
{
    AUTO_BUF struct buf text = {0};
    for (int i = 0; i < 100; i++) {
        buf_printf(&text, "%c\"k%d\":0", i == 0 ? '{' : ',', i);
    }
    size_t open_len = text.len;
    buf_add_char(&text, '}');
    assert_written(buf_text(&text), NULL, buf_text(&text));
    text.len = open_len;
    buf_add_text(&text, ",\"k57\":0}");
    assert_refused(buf_slice(&text), NULL, "repeats a key");
}

TEST(limits_depth_and_size)
{
    assert_written("[[\"[[[\"]]", &(struct json_rules){.max_depth = 2}, "[[\"[[[\"]]");
    assert_refused(SLICE("[[[]]]"), &(struct json_rules){.max_depth = 2}, "more than 2 deep");
    assert_written("[1,2,3]", &(struct json_rules){.max_values = 3}, "[1,2,3]");
    assert_refused(SLICE("[1,2,3,4]"), &(struct json_rules){.max_values = 3}, "more than 3 values");
}

TEST(writes_back_what_it_read)
{
    assert_written("\xef\xbb\xbf {\"a\": [true, null, {}], \"b\": \"\\\\u0000\\\"\\u00e9\"}\r\n",
                   NULL, "{\"a\":[true,null,{}],\"b\":\"\\\\u0000\\\"\xc3\xa9\"}");
    assert_written("[65.58000000000001,65.58,90.0]", NULL, "[65.58000000000001,65.58,90]");
    assert_written("[\"1\",9223372036854775807,{\"n\":1.50}]",
                   &(struct json_rules){.keep_number_text = true},
                   "[\"1\",9223372036854775807,{\"n\":1.50}]");
    assert_written("\"a\\u0000b\"", &(struct json_rules){.replace_nul = true},
                   "\"a\xef\xbf\xbd"
                   "b\"");
}

TEST(text_that_was_accepted_can_stand_inside_other_json)
{
    const char *accepted[] = {"{\"a\":1}", " \r\n[1]\n", "\xef\xbb\xbf{\"a\":1}",
                              "\xef\xbb\xbf \"\xc3\xa9\""};
    for (size_t i = 0; i < ARRAY_LEN(accepted); i++) {
        struct error error;
        AUTO_JSON cJSON *alone = json_parse(slice_of(accepted[i]), NULL, &error);
        AUTO_BUF struct buf list = {0};
        buf_add_char(&list, '[');
        buf_add_slice(&list, json_embeddable(slice_of(accepted[i])));
        buf_add_char(&list, ']');
        AUTO_JSON cJSON *inside = json_parse(buf_slice(&list), NULL, &error);
        assert_true(cJSON_Compare(alone, json_first(inside), true));
    }
    assert_refused(SLICE("\xef\xbb\xbf\xef\xbb\xbf{}"), NULL, "malformed JSON");
}

TEST(every_number_survives_the_round_trip)
{
    struct random random = {1};
    for (int i = 0; i < 20000; i++) {
        uint64_t bits = random_next(&random);
        double value = random_unit(&random) * 100;
        if (i % 2 == 0) {
            memcpy(&value, &bits, sizeof value);
        }
        if (!isfinite(value)) {
            continue;
        }
        struct error error;
        struct number_text text = number_format(value);
        AUTO_JSON cJSON *tree = json_parse(slice_of(text.text), NULL, &error);
        require(tree != NULL);
        assert_true(cJSON_GetNumberValue(tree) == value);
    }
    assert_string_equal(number_format(5e-324).text, "5e-324");
    assert_string_equal(number_format(-0.0).text, "-0");
    assert_string_equal(number_format(999999999999999).text, "999999999999999");
    for (int64_t hundredths = 0; hundredths < 1000000000000000;
         hundredths += 1 + hundredths / 20000) {
        AUTO_BUF struct buf expected = {0};
        buf_printf(&expected, "%.15g", (double)hundredths / 100);
        assert_string_equal(number_format((double)hundredths / 100).text, buf_text(&expected));
    }
}

TEST(lookups_mind_case_type_and_null)
{
    struct error error;
    AUTO_JSON cJSON *tree = json_parse(
        SLICE("{\"Name\":\"x\",\"a\":{\"b\":\"c\",\"n\":2,\"t\":true,\"z\":null}}"), NULL, &error);
    double number = 0;
    bool truth = false;
    assert_null(json_get(tree, "name"));
    assert_null(json_at(tree, "a.z"));
    assert_null(json_text(tree, "a.n"));
    assert_null(json_at(tree, "a.b.c"));
    assert_string_equal(json_text(tree, "a.b"), "c");
    assert_false(json_number(tree, "a.b", &number));
    assert_true(json_number(tree, "a.n", &number) && number == 2);
    assert_false(json_bool(tree, "a.n", &truth));
    assert_true(json_bool(tree, "a.t", &truth) && truth);
}

TEST(pretty_form_is_indented)
{
    struct error error;
    AUTO_JSON cJSON *tree = json_parse(SLICE("{\"a\":[1,2],\"b\":[]}"), NULL, &error);
    AUTO_BUF struct buf out = {0};
    json_write_pretty(&out, tree);
    assert_string_equal(buf_text(&out), "{\n  \"a\": [\n    1,\n    2\n  ],\n  \"b\": []\n}\n");
}

TEST(a_tree_can_live_in_an_arena)
{
    static const char text[] = "{\"a\":[9223372036854775807,\"b\"]}";
    static const struct json_rules rules = {.keep_number_text = true};
    AUTO_ARENA struct arena arena = {0};
    struct error error;
    assert_null(json_parse_in(&arena, SLICE("{\"a\":1,\"a\":2}"), &rules, &error));
    const cJSON *tree = json_parse_in(&arena, slice_of(text), &rules, &error);
    AUTO_BUF struct buf out = {0};
    json_write(&out, tree);
    assert_string_equal(buf_text(&out), text);

    AUTO_JSON cJSON *later = json_parse(slice_of(text), NULL, &error);
    arena_free(&arena);
    assert_int_equal(json_count(json_get(later, "a")), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_what_cjson_lets_through),
        cmocka_unit_test(finds_a_repeat_among_many_keys),
        cmocka_unit_test(limits_depth_and_size),
        cmocka_unit_test(writes_back_what_it_read),
        cmocka_unit_test(text_that_was_accepted_can_stand_inside_other_json),
        cmocka_unit_test(every_number_survives_the_round_trip),
        cmocka_unit_test(lookups_mind_case_type_and_null),
        cmocka_unit_test(a_tree_can_live_in_an_arena),
        cmocka_unit_test(pretty_form_is_indented),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
