#include "unit.h"

#include "base/field.h"

static void assert_documents(const char *text, const char *expected)
{
    struct error error;
    AUTO_JSON cJSON *documents = yaml_parse_dump(slice_of(text), &error);
    require(documents != NULL);
    AUTO_BUF struct buf out = {0};
    json_write(&out, documents);
    assert_string_equal(buf_text(&out), expected);
}

static void assert_refused(const char *text, const char *cause)
{
    struct error error;
    AUTO_JSON cJSON *tree = yaml_parse(slice_of(text), &error);
    assert_null(tree);
    assert_contains(error.message, cause);
}

TEST(scalars_get_their_types)
{
    assert_documents("[1.5, '1.5', !!str 2, 007, True, ~, no, 1e999] # comment",
                     "[[1.5,\"1.5\",\"2\",\"007\",true,null,\"no\",\"1e999\"]]");
}

TEST(anchors_and_merges_are_expanded)
{
    assert_documents("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}\nc: {<<: [{x: 0}, *a]}\nd: *a",
                     "[{\"a\":{\"x\":1,\"y\":2},\"b\":{\"y\":3,\"x\":1},"
                     "\"c\":{\"x\":0,\"y\":2},\"d\":{\"x\":1,\"y\":2}}]");
}

TEST(documents_are_listed_without_the_empty_ones)
{
    assert_documents("---\na: 1\n---\n# nothing\n---\nb: 2\n...\n", "[{\"a\":1},{\"b\":2}]");
    assert_documents("", "[]");
    assert_documents("{\"json\": 1}", "[{\"json\":1}]");
    assert_documents("{flow: 1}", "[{\"flow\":1}]");
}

TEST(errors_name_the_line)
{
    assert_refused("a: 1\nb: 2\na: 3", "line 3: \"a\" is given twice");
    assert_refused("a: 1\n---\nb: 2", "line 3: a second document");
    assert_refused("a:\n\tb: 1", "line 2: malformed YAML: a tab");
    assert_refused("a: 1\nb: \x01", "line 2: malformed YAML");
    assert_refused("a: 1\nb: *nothing", "line 2: an alias");
    assert_refused("a: &self [*self]", "an alias");
    assert_refused("a: \"x\\0y\"", "NUL");
    assert_refused("[a]: 1", "a key must be plain");
    assert_refused("a: 1\n<<: 2", "line 2: <<");
}

TEST(expansion_and_depth_are_limited)
{
    AUTO_BUF struct buf text = {0};
    buf_add_text(&text, "k0: &k0 x\n");
    for (int i = 1; i < 40; i++) {
        buf_printf(&text, "k%d: &k%d [*k%d, *k%d]\n", i, i, i - 1, i - 1);
    }
    assert_refused(buf_text(&text), "expand too far");

    text.len = 0;
    for (int i = 0; i < 1000; i++) {
        buf_add_char(&text, '[');
    }
    assert_refused(buf_text(&text), "too deep");
}

TEST(fields_are_read_by_type)
{
    struct error error;
    AUTO_JSON cJSON *map = yaml_parse(
        SLICE("name: 1.10\non: yes\nshare: .5\ncount: 3\nwait: 1m\nsize: 1Ki\nlist: [1]"), &error);
    const char *name = "";
    bool on = false;
    double share = 0;
    double size = 0;
    size_t count = 0;
    size_t absent = 7;
    nanos wait = 0;
    const cJSON *list = NULL;
    assert_true(field_text(map, "name", &name, &error) && field_bool(map, "on", &on, &error) &&
                field_number(map, "share", 0, 1, &share, &error) &&
                field_count(map, "count", 0, SIZE_MAX, &count, &error) &&
                field_count(map, "absent", 0, 9, &absent, &error) &&
                field_duration(map, "wait", &wait, &error) &&
                field_quantity(map, "size", &size, &error) &&
                field_list(map, "list", &list, &error));
    assert_string_equal(name, "1.10");
    assert_true(on && share == 0.5 && count == 3 && absent == 7 && wait == MINUTE && size == 1024);
    assert_int_equal(json_count(list), 1);
}

TEST(a_wrong_field_is_named)
{
    struct error error;
    AUTO_JSON cJSON *map = yaml_parse(SLICE("count: 1.5\nmaintenence: [a]"), &error);
    size_t count;
    nanos wait;
    const char *text;
    const cJSON *list;
    assert_false(field_known(map, FIELDS("count", "maintenance"), &error));
    assert_string_equal(error.message,
                        "line 2: unknown field \"maintenence\"; did you mean \"maintenance\"?");
    assert_false(field_known(map, FIELDS("x", "y"), &error));
    assert_contains(error.message, "the fields here are x, y");
    assert_false(field_known(json_get(map, "count"), FIELDS("x"), &error));
    assert_contains(error.message, "line 1: count: expected a mapping");
    assert_false(field_required(map, FIELDS("count", "name"), &error));
    assert_contains(error.message, "\"name\" is missing");
    assert_false(field_count(map, "count", 0, 9, &count, &error));
    assert_contains(error.message, "whole number");
    assert_false(field_count(map, "count", 2, 9, &count, &error));
    assert_contains(error.message, "from 2 to 9");
    assert_false(field_duration(map, "count", &wait, &error));
    assert_contains(error.message, "line 1: count: \"1.5\" is not a duration");
    assert_false(field_text(map, "maintenence", &text, &error));
    assert_false(field_list(map, "count", &list, &error));
}

TEST(json_is_read_strictly)
{
    struct error error;
    AUTO_JSON cJSON *tree = json_parse(SLICE("{\"a\":{\"n\":7,\"s\":\"1\"}}"), NULL, &error);
    const char *text = NULL;
    double number = 0;
    bool truth;
    assert_false(field_text(tree, "a.n", &text, &error));
    assert_string_equal(error.message, "a.n is not a string");
    assert_false(field_number(json_at(tree, "a.s"), "", 0, 9, &number, &error));
    assert_string_equal(error.message, "s is not a number");
    assert_false(field_bool(tree, "a.s", &truth, &error));
    assert_true(field_number(tree, "a.n", 0, 9, &number, &error) && number == 7);
}

TEST(a_dump_may_hold_json_values_back_to_back)
{
    struct error error;
    AUTO_JSON cJSON *values = yaml_parse_dump(SLICE("{\"a\":1}\n{\"a\":2}{\"a\":3}\n"), &error);
    assert_int_equal(json_count(values), 3);
    assert_string_equal(field_scalar(json_get(cJSON_GetArrayItem(values, 2), "a")), "3");
    assert_null(yaml_parse_dump(SLICE("{}\n{\"a\":"), &error));
    assert_contains(error.message, "line 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_get_their_types),
        cmocka_unit_test(anchors_and_merges_are_expanded),
        cmocka_unit_test(documents_are_listed_without_the_empty_ones),
        cmocka_unit_test(errors_name_the_line),
        cmocka_unit_test(expansion_and_depth_are_limited),
        cmocka_unit_test(fields_are_read_by_type),
        cmocka_unit_test(a_wrong_field_is_named),
        cmocka_unit_test(json_is_read_strictly),
        cmocka_unit_test(a_dump_may_hold_json_values_back_to_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
