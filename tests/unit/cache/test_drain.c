#include "unit.h"

#include "cache/answer.h"
#include "ranking/ranking_json.h"

#define DRAINED "\"eligible\":false,\"ineligibility_reason\":\"" DRAIN_REASON "\""

static void assert_text(struct slice text, const char *expected)
{
    AUTO_BUF struct buf copy = {0};
    buf_add_slice(&copy, text);
    assert_string_equal(buf_text(&copy), expected);
}

static void assert_drained(const char *overrides, const char *given, const char *expected)
{
    struct error error;
    struct drains *drains = drains_parse(slice_of(overrides), &error);
    AUTO_JSON cJSON *tree = ranking_json_parse(slice_of(given), &error);
    AUTO_ARENA struct arena arena = {0};
    struct ranking ranking;
    require(drains != NULL && tree != NULL && ranking_json_read(tree, &arena, &ranking, &error));
    struct answer_source source = {
        .key = SLICE("a\0\0\0b\0\0\0"), .ranking = &ranking, .json = slice_of(given)};
    struct answer *answer = answer_new(&source, drains);
    assert_text(answer->json, expected);
    drains_release(drains);

    drains = drains_new();
    struct answer *restored = answer_with_drains(answer, drains);
    assert_text(restored->json, given);
    answer_release(restored);
    answer_release(answer);
    drains_release(drains);
}

TEST(an_answer_is_made_again_only_when_its_own_drains_change)
{
    struct ranking_row row = {.name = "a", .eligible = true, .has_score = true, .score = 9};
    struct answer_source source = {.key = SLICE("a\0\0\0"),
                                   .ranking = &(struct ranking){.ranked = {&row, 1}}};
    struct drains *drains = drains_new();
    drains_add(drains, "a", NULL);
    struct answer *answer = answer_new(&source, drains);

    drains_add(drains, "other", NULL);
    struct answer *same = answer_with_drains(answer, drains);
    assert_ptr_equal(same, answer);

    drains_add(drains, "a", "upgrade");
    struct answer *changed = answer_with_drains(answer, drains);
    assert_text(changed->json,
                "{\"ranked\":[],\"excluded\":[{\"name\":\"a\",\"score\":0,\"eligible\":false,"
                "\"ineligibility_reason\":\"" DRAIN_REASON ": upgrade\"}]}");
    assert_true(changed->original.ranked.items[0].score == 9);
    answer_release(changed);
    answer_release(same);
    answer_release(answer);
    drains_release(drains);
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
    struct error error;
    struct drains *drains = drains_parse(SLICE("drain: [007]"), &error);
    require(drains != NULL);
    assert_true(drains_digest(drains, SLICE("007\0\0\0")) != 0);
    assert_false(drains_digest(drains, SLICE("7\0\0\0")) != 0);
    drains_release(drains);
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
        struct error error;
        assert_null(drains_parse(slice_of(cases[i][0]), &error));
        assert_contains(error.message, "line 2");
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_drained_row_moves_and_everything_else_stays),
        cmocka_unit_test(an_excluded_row_stays_and_a_missing_one_is_added),
        cmocka_unit_test(an_answer_is_made_again_only_when_its_own_drains_change),
        cmocka_unit_test(other_sets_keep_their_bytes),
        cmocka_unit_test(a_name_that_looks_like_a_number_stays_text),
        cmocka_unit_test(a_bad_file_names_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
