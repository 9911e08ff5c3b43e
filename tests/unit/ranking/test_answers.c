#include "unit.h"

#include "base/random.h"
#include "base/text.h"
#include "ranking/ranking_json.h"
#include "ranking/ranking_proto.h"
#include "ranking/unpack.h"
#include "scoring/v1/scoring.pb-c.h"

static struct error error;

static bool is_answer(const char *body)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_JSON cJSON *tree = ranking_json_parse(slice_of(body), &error);
    struct ranking ranking;
    return tree != NULL && ranking_json_read(tree, &arena, &ranking, &error);
}

TEST(nonsense_is_not_an_answer)
{
    static const char *const cases[][2] = {
        {"{}", "neither ranks nor excludes"},
        {"[]", "neither ranks nor excludes"},
        {"{\"ranked\":[],\"excluded\":[]}", "neither ranks nor excludes"},
        {"{\"ranked\":{}}", "ranked is not a list"},
        {"{\"ranked\":[null]}", "ranked[0]: not an object"},
        {"{\"ranked\":[{\"score\":1}]}", "ranked[0]: no name"},
        {"{\"excluded\":[{\"name\":\"a\"},{\"name\":\"\"}]}", "excluded[1]: no name"},
        {"{\"ranked\":[{\"name\":\"a\"}]}", "score is not a number"},
        {"{\"ranked\":[{\"name\":\"a\",\"score\":null}]}", "score is not a number"},
        {"{\"ranked\":[{\"name\":\"a\",\"score\":\"7\"}]}", "score is not a number"},
        {"{\"ranked\":[{\"name\":\"a\",\"score\":7,\"eligible\":1}]}", "eligible is not"},
        {"{\"excluded\":[{\"name\":\"a\"}],\"strategy\":7}", "strategy is not a string"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_false(is_answer(cases[i][0]));
        assert_contains(error.message, cases[i][1]);
    }
    assert_false(is_answer("<html>Bad Gateway</html>"));
    assert_false(is_answer("{\"ranked\":[{\"name\":\"a\",\"score\":1e999}]}"));
    assert_false(is_answer("{\"ranked\":[{\"name\":\"a\",\"score\":NaN}]}"));
}

TEST(nulls_new_fields_and_excluding_everything_are_fine)
{
    assert_true(is_answer("{\"ranked\":null,\"excluded\":[{\"name\":\"a\",\"score\":null,"
                          "\"scores\":null,\"eligible\":null,\"ineligibility_reason\":null}],"
                          "\"strategy\":null,\"generated_at\":null}"));
    assert_true(is_answer("{\"ranked\":[{\"name\":\"a\",\"score\":0,\"zone\":{},"
                          "\"scores\":{\"cpu\":null,\"gpu\":{}}}],\"version\":2}"));
}

static struct ranking_rows random_rows(struct random *random, bool ranked, struct arena *arena)
{
    struct ranking_rows rows = {.count = (ranked ? 1 : 0) + random_below(random, 5)};
    rows.items = arena_array(arena, rows.count, sizeof *rows.items);
    for (size_t i = 0; i < rows.count; i++) {
        struct ranking_row *row = &rows.items[i];
        row->name = arena_format(arena, "\"\xc3\xa9%u", (unsigned)random_below(random, 100));
        row->handle_name = random_below(random, 2) == 0 ? "handle" : NULL;
        row->has_score = ranked || random_below(random, 2) == 0;
        row->score = row->has_score && random_below(random, 4) > 0 ? 100 * random_unit(random) : 0;
        row->eligible = ranked;
        row->reason = ranked ? NULL : "line\nbreak";
        row->part_count = random_below(random, 2);
        row->parts = arena_alloc(arena, sizeof *row->parts);
        row->parts[0] = (struct ranking_part){"cpu", random_unit(random)};
    }
    return rows;
}

static void assert_same_rows(const struct ranking_rows *rows, Scoring__V1__ClusterScore **decoded,
                             size_t count)
{
    assert_int_equal(count, rows->count);
    for (size_t i = 0; i < count; i++) {
        const struct ranking_row *row = &rows->items[i];
        assert_string_equal(decoded[i]->name, row->name);
        assert_true(text_equal(decoded[i]->handle_name, row->handle_name));
        assert_true(text_equal(decoded[i]->ineligibility_reason, row->reason));
        assert_int_equal(decoded[i]->eligible, row->eligible);
        assert_int_equal(decoded[i]->optional_score_case != 0, row->has_score);
        assert_true(decoded[i]->score == row->score);
        assert_int_equal(decoded[i]->n_scores, row->part_count);
        assert_true(row->part_count == 0 || decoded[i]->scores[0]->value == row->parts[0].value);
    }
}

TEST(a_ranking_survives_json_and_then_protobuf_exactly)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        struct random random = {seed};
        AUTO_ARENA struct arena arena = {0};
        struct ranking made = {.strategy = "most_capacity", .generated_at = "2026-01-01T00:00:00Z"};
        made.ranked = random_rows(&random, true, &arena);
        made.excluded = random_rows(&random, false, &arena);

        AUTO_BUF struct buf json = {0};
        ranking_json_write(&json, &made);
        AUTO_JSON cJSON *tree = ranking_json_parse(buf_slice(&json), &error);
        struct ranking read;
        require(tree != NULL && ranking_json_read(tree, &arena, &read, &error));

        AUTO_BUF struct buf proto = {0};
        ranking_proto_write(&proto, &read);
        const Scoring__V1__EvaluateResponse *decoded = unpack_message(
            &scoring__v1__evaluate_response__descriptor, buf_slice(&proto), MIB, &arena, &error);
        require(decoded != NULL);
        assert_same_rows(&made.ranked, decoded->ranked, decoded->n_ranked);
        assert_same_rows(&made.excluded, decoded->excluded, decoded->n_excluded);
        assert_string_equal(decoded->strategy, made.strategy);
        assert_string_equal(decoded->generated_at, made.generated_at);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nonsense_is_not_an_answer),
        cmocka_unit_test(nulls_new_fields_and_excluding_everything_are_fine),
        cmocka_unit_test(a_ranking_survives_json_and_then_protobuf_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
