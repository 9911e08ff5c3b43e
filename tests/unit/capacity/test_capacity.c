#include "unit.h"

#include "capacity/capacity_file.h"

static const char fleet[] =
    "clusters:\n"
    "- {name: full, cpu: &cpu {capacity: 10, used: 1000m},\n"
    "   memory: {capacity: 1Ti, used: 1024Gi}}\n"
    "- {name: half, cpu: {capacity: 4, used: 2}, memory: *cpu}\n"
    "---\n"
    "clusters:\n"
    "- {name: empty, cpu: *cpu, memory: *cpu}\n"
    "- {name: down, cpu: *cpu, memory: *cpu, maintenance: yes, reason: disk}\n";

static struct ranking rank(struct arena *arena, const struct candidate *candidates, size_t count)
{
    struct error error;
    struct capacity_file file;
    require(capacity_parse(slice_of(fleet), arena, &file, &error));
    struct capacity capacity = {arena_array(arena, file.count, sizeof *capacity.clusters), 0};
    for (; capacity.count < file.count; capacity.count++) {
        capacity.clusters[capacity.count] = file.entries[capacity.count].cluster;
    }
    return capacity_rank(&capacity, candidates, count, 0, arena);
}

static void assert_row(const struct ranking *ranking, size_t place, const char *name, double score)
{
    require(place < ranking->ranked.count);
    assert_string_equal(ranking->ranked.items[place].name, name);
    assert_true(ranking->ranked.items[place].score == score);
}

TEST(the_scarcer_resource_decides)
{
    AUTO_ARENA struct arena arena = {0};
    const struct candidate set[] = {{.name = "full"}, {.name = "empty"}, {"half", "guid-a", "ns"}};
    struct ranking ranking = rank(&arena, set, 3);
    assert_row(&ranking, 0, "empty", 100);
    assert_row(&ranking, 1, "half", 60);
    assert_row(&ranking, 2, "full", 10);
    assert_string_equal(ranking.ranked.items[1].handle_name, "guid-a");
    assert_true(ranking.ranked.items[2].parts[0].value == 90);
    assert_true(ranking.ranked.items[2].parts[1].value == 0);
}

TEST(scores_are_relative_to_the_set)
{
    AUTO_ARENA struct arena arena = {0};
    const struct candidate set[] = {{.name = "full"}, {.name = "half"}};
    struct ranking alone = rank(&arena, set, 1);
    struct ranking pair = rank(&arena, set, 2);
    assert_row(&alone, 0, "full", 100);
    assert_row(&pair, 1, "full", 50);
}

TEST(excluded_clusters_move_no_score)
{
    AUTO_ARENA struct arena arena = {0};
    const struct candidate set[] = {{.name = "down"}, {.name = "half"}, {.name = "tenant"}};
    struct ranking ranking = rank(&arena, set, 3);
    assert_row(&ranking, 0, "half", 100);
    assert_int_equal(ranking.excluded.count, 2);
    assert_string_equal(ranking_find(&ranking.excluded, "down")->reason, "in maintenance: disk");
    assert_string_equal(ranking_find(&ranking.excluded, "tenant")->reason, "unknown cluster");
}

#define FINE "{capacity: 1, used: 0}"

TEST(a_bad_file_is_refused_with_its_line)
{
    static const char *const cases[][2] = {
        {"", "no cluster is listed"},
        {"cluster: []", "line 1: unknown field \"cluster\"; did you mean \"clusters\"?"},
        {"{\n\t\"clusters\": [\n\t\t{\"nmae\": 1}]}", "line 3: unknown field \"nmae\""},
        {"clusters:\n- {name: a, cpu: " FINE "}", "line 2: \"memory\" is missing"},
        {"clusters:\n- {name: '', cpu: " FINE ", memory: " FINE "}", "name: must be"},
        {"clusters:\n- {name: a, cpu: 4, memory: " FINE "}", "cpu: expected a mapping"},
        {"clusters:\n- {name: a, cpu: {capacity: 8, used: 1GB}, memory: " FINE "}", "\"1GB\""},
        {"clusters:\n- {name: a, cpu: " FINE ", memory: {capacity: 64, used: 1Gi}}", "the units"},
        {"clusters:\n- &a {name: a, cpu: " FINE ", memory: " FINE "}\n- *a",
         "line 3: cluster \"a\" is listed twice"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_ARENA struct arena arena = {0};
        struct error error;
        struct capacity_file file;
        assert_false(capacity_parse(slice_of(cases[i][0]), &arena, &file, &error));
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_scarcer_resource_decides),
        cmocka_unit_test(scores_are_relative_to_the_set),
        cmocka_unit_test(excluded_clusters_move_no_score),
        cmocka_unit_test(a_bad_file_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
