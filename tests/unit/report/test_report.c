/* Dumps in; plans and explanations out. */
#include "base/text.h"
#include "report/dump.h"
#include "report/explain.h"
#include "report/plan.h"
#include "unit.h"

#define POOL "- {kind: ResourcePool, metadata: {namespace: ns, name: lab}}\n"

static const char fleet_text[] =
    "kind: List\nitems:\n" POOL "- kind: ResourceHandle\n"
    "  metadata: {namespace: ns, name: old, creationTimestamp: '2026-01-01T00:01:00Z'}\n"
    "  spec: {resourcePool: {name: lab}, preferenceScore: 5}\n"
    "  status: {ready: true, placements: [{clusterName: full}]}\n"
    "- kind: ResourceHandle\n"
    "  metadata: {namespace: ns, name: young, creationTimestamp: '2026-01-01T00:02:00Z'}\n"
    "  spec: {resourcePool: {name: lab}}\n"
    "  status: {ready: true, resources: [{reference: {kind: AnarchySubject, name: s}}]}\n"
    "- kind: ResourceHandle\n"
    "  metadata: {namespace: ns, name: starting, creationTimestamp: '2026-01-01T00:03:00Z'}\n"
    "  spec: {resourcePool: {name: lab}}\n"
    "  status: {ready: false, placements: [{clusterName: \"odd\\e[2J\"}]}\n"
    "- kind: ResourceHandle\n"
    "  metadata: {namespace: ns, name: taken, creationTimestamp: '2026-01-01T00:04:00Z'}\n"
    "  spec: {resourcePool: {name: lab}, resourceClaim: {name: c}}\n"
    "- kind: ResourceHandle\n"
    "  metadata: {namespace: ns, name: broken, creationTimestamp: '2026-01-01T00:05:00Z'}\n"
    "  spec: {resourcePool: {name: lab}, preferenceScore: high}\n"
    "- kind: ResourceHandle\n"
    "  metadata: {namespace: far, name: old, creationTimestamp: '2026-01-01T00:06:00Z'}\n"
    "  spec: {resourcePool: {name: lab}}\n"
    "- {kind: Secret, metadata: {namespace: ns, name: x}}\n"
    "- kind: AnarchySubject\n"
    "  metadata: {namespace: ns, name: s}\n"
    "  spec: {vars: {job_vars: {sandbox_openshift_cluster: roomy}}}\n";

struct planned {
    struct inventory inventory;
    struct pass pass;
    struct buf out;
    struct error error;
};

static struct set_answer answer(void *ranking, struct clusters set)
{
    (void)set;
    return (struct set_answer){.ranking = ranking};
}

static void plan(struct planned *planned, bool answered)
{
    static struct ranking_row ranked[] = {{.name = "roomy", .has_score = true, .score = 73.69},
                                          {.name = "full", .has_score = true, .score = 34.44}};
    static struct ranking_row excluded[] = {{.name = "odd\033[2J", .reason = "unknown"}};
    static struct ranking ranking = {.ranked = {ranked, 2}, .excluded = {excluded, 1}};
    *planned = (struct planned){.pass.resync = true};
    require(dump_parse(slice_of(fleet_text), NULL, &planned->inventory, &planned->error));
    inventory_fill_pass(&planned->inventory, &planned->pass);
    planned->pass.rank = answer;
    planned->pass.context = answered ? &ranking : NULL;
    pass_decide(&planned->pass);
}

static void planned_free(struct planned *planned)
{
    pass_free(&planned->pass);
    inventory_free(&planned->inventory);
    buf_free(&planned->out);
}

static bool explain(struct planned *planned, const char *handle)
{
    planned->out.len = 0;
    return explain_handle(&planned->out, &planned->inventory, &planned->pass, handle,
                          &planned->error);
}

TEST(the_table_shows_the_line_before_and_after)
{
    struct planned planned;
    plan(&planned, true);
    plan_table(&planned.out, &planned.inventory, &planned.pass, false);
    assert_string_equal(
        buf_text(&planned.out),
        "Pool ns/lab\n"
        "  LINE  WAS  HANDLE    CLUSTERS      CURRENT  SCORE  ACTION  REASON\n"
        "     1    2  young     roomy            none  73.69  patch   ranked\n"
        "     2    1  old       full                5  34.44  patch   ranked\n"
        "     3    3  starting  odd\\u001b[2J     none   none  skip    excluded, and never scored\n"
        "     -    -  taken     -                none   none  skip    bound\n"
        "  The next claim gets young on roomy, in place of old on full.\n\n"
        "Handles in no known pool: 1\n\n"
        "Malformed ResourceHandle ns/broken: line 21: spec.preferenceScore: expected a number such "
        "as 12 or 0.5\n"
        "2 to patch, 0 to keep, 4 to skip.\n");
    planned_free(&planned);
}

TEST(a_failed_ranking_is_shown)
{
    struct planned planned;
    plan(&planned, false);
    plan_table(&planned.out, &planned.inventory, &planned.pass, false);
    assert_contains(buf_text(&planned.out), "No score changes: the proxy gave no ranking.");
    assert_contains(buf_text(&planned.out), "gets old on full, as before.");
    assert_true(explain(&planned, "young"));
    assert_contains(buf_text(&planned.out), "the proxy gave no ranking");
    planned_free(&planned);
}

TEST(the_json_has_a_row_for_every_handle)
{
    struct planned planned;
    plan(&planned, true);
    plan_json(&planned.out, &planned.inventory, &planned.pass);
    AUTO_JSON cJSON *json = json_parse(buf_slice(&planned.out), NULL, &planned.error);
    assert_int_equal(json_count(json_get(json, "handles")), 6);
    planned.out.len = 0;
    json_write(&planned.out, json);
    assert_contains(buf_text(&planned.out),
                    "{\"namespace\":\"ns\",\"name\":\"young\",\"pool\":\"lab\",\"clusters\":["
                    "\"roomy\"],\"current\":null,\"score\":73.69,\"action\":\"patch\","
                    "\"reason\":\"ranked\"}");
    assert_contains(buf_text(&planned.out),
                    "\"action\":\"skip\",\"reason\":\"malformed: line 21: spec.");
    planned_free(&planned);
}

TEST(explain_gives_the_source_the_place_and_the_tier)
{
    struct planned planned;
    plan(&planned, true);
    assert_true(explain(&planned, "ns/old"));
    assert_string_equal(buf_text(&planned.out),
                        "Handle    ns/old\n"
                        "Pool      lab\n"
                        "Clusters  full, from status.placements\n"
                        "Ranking   full scores 34.44 among full,odd\\u001b[2J,roomy\n"
                        "Score     34.44 after a pass; 5 now\n"
                        "Action    patch (ranked)\n"
                        "In line   2 of 3 after a pass; 1 now\n"
                        "Behind    young, by tier 6 (higher score)\n"
                        "Ahead of  starting, by tier 5 (ready before not ready)\n");
    assert_true(explain(&planned, "young"));
    assert_contains(buf_text(&planned.out), "roomy, from AnarchySubject ns/s");
    assert_true(explain(&planned, "starting"));
    assert_contains(buf_text(&planned.out), "is excluded: unknown");
    assert_true(explain(&planned, "taken"));
    assert_contains(buf_text(&planned.out), "Poolboy would not bind it");
    assert_true(explain(&planned, "far/old"));
    assert_contains(buf_text(&planned.out), "in no known pool");

    assert_false(explain(&planned, "old"));
    assert_contains(planned.error.message, "give NAMESPACE/NAME");
    assert_false(explain(&planned, "broken"));
    assert_contains(planned.error.message, "malformed: line 21: spec.preferenceScore");
    assert_false(explain(&planned, "absent"));
    assert_contains(planned.error.message, "no handle named absent");
    planned_free(&planned);
}

TEST(a_namespace_limits_pools_and_handles_but_not_subjects)
{
    AUTO_INVENTORY struct inventory inventory = {0};
    struct error error;
    assert_true(dump_parse(slice_of(fleet_text), "far", &inventory, &error));
    assert_int_equal(map_count(&inventory.pools), 0);
    assert_int_equal(map_count(&inventory.handles), 1);
    assert_int_equal(map_count(&inventory.subjects), 1);
}

TEST(a_dump_may_take_any_of_the_usual_shapes)
{
    static const char *const texts[] = {
        POOL,
        "kind: ResourcePool\nmetadata: {namespace: ns, name: lab}\n---\nkind: Secret\n",
        "{\"kind\":\"ResourcePoolList\",\"items\":[{\"metadata\":{\"namespace\":\"a\",\"name\":"
        "\"b\"}}]}",
        "items: []\n---\nitems:\n" POOL POOL,
    };
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        AUTO_INVENTORY struct inventory inventory = {0};
        struct error error;
        assert_true(dump_parse(slice_of(texts[i]), NULL, &inventory, &error));
        assert_int_equal(map_count(&inventory.pools), 1);
    }
}

TEST(a_dump_written_by_hand_may_leave_things_out)
{
    static const char text[] =
        "items:\n"
        "- {kind: ResourceHandle, metadata: {name: listed}}\n"
        "- {kind: ResourceHandle, metadata: {name: moved}, spec: {resourcePool: {name: other}}}\n"
        "- {kind: ResourceHandle, metadata: {name: loose}}\n"
        "- {kind: ResourceHandle, metadata: {name: listed, namespace: far}}\n"
        "- kind: ResourcePool\n"
        "  metadata: {name: lab}\n"
        "  status: {resourceHandles: [{name: moved}, {}, {name: listed}]}\n"
        "-\n";
    static const char *const pools[][2] = {{"default/listed", "lab"},
                                           {"default/moved", "other"},
                                           {"default/loose", NULL},
                                           {"far/listed", NULL}};
    AUTO_INVENTORY struct inventory inventory = {0};
    struct error error;
    assert_true(dump_parse(slice_of(text), NULL, &inventory, &error));
    assert_int_equal(inventory.rejects.count, 0);
    for (size_t i = 0; i < ARRAY_LEN(pools); i++) {
        const struct handle *handle = map_get(&inventory.handles, slice_of(pools[i][0]));
        require(handle != NULL);
        assert_true(text_equal(handle->pool.name, pools[i][1]));
    }
    inventory_free(&inventory);
    assert_true(dump_parse(slice_of(text), "mine", &inventory, &error));
    assert_non_null(map_get(&inventory.pools, SLICE("mine/lab")));
    assert_int_equal(map_count(&inventory.handles), 3);
}

TEST(only_a_documents_own_items_are_objects)
{
    static const char text[] =
        "other: [{kind: ResourcePool, metadata: {name: a}}]\n"
        "items:\n- &b {kind: ResourcePool, metadata: {name: b}}\n"
        "- {<<: *b, metadata: {name: c}}\n"
        "- {kind: Secret, items: [{kind: ResourcePool, metadata: {name: d}}]}\n";
    AUTO_INVENTORY struct inventory inventory = {0};
    struct error error;
    assert_true(dump_parse(slice_of(text), NULL, &inventory, &error));
    assert_int_equal(map_count(&inventory.pools), 2);
    assert_non_null(map_get(&inventory.pools, SLICE("default/c")));
    inventory_free(&inventory);
    assert_false(dump_parse(SLICE("items:\n" POOL "- {}\n"), NULL, &inventory, &error));
    assert_contains(error.message, "item 2 has no kind");
}

TEST(one_deeply_nested_object_does_not_spoil_a_dump)
{
    AUTO_BUF struct buf text = {0};
    buf_add_text(&text, "{\"items\":[{\"kind\":\"ResourcePool\",\"metadata\":{\"namespace\":"
                        "\"a\",\"name\":\"b\"},\"deep\":");
    for (int i = 0; i < 400; i++) {
        buf_add_char(&text, i < 200 ? '[' : ']');
    }
    buf_add_text(&text, "}]}");
    AUTO_INVENTORY struct inventory inventory = {0};
    struct error error;
    assert_true(dump_parse(buf_slice(&text), NULL, &inventory, &error));
    assert_int_equal(map_count(&inventory.pools), 1);

    inventory_free(&inventory);
    text.len--;
    assert_false(dump_parse(buf_slice(&text), NULL, &inventory, &error));
}

TEST(anything_else_is_refused_with_the_command_to_use)
{
    static const char *const texts[] = {"",
                                        "NAME AGE\nlab 3d\n",
                                        "clusters: []",
                                        "{}",
                                        "items: [{a: 1}]",
                                        "items: 3",
                                        "{\"items\":[{\"kind\":\"ResourcePool\"},3]}"};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        AUTO_INVENTORY struct inventory inventory = {0};
        struct error error;
        assert_false(dump_parse(slice_of(texts[i]), NULL, &inventory, &error));
        assert_contains(error.message, "kubectl get resourcepools");
    }
}

int main(void)
{
    json_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_shows_the_line_before_and_after),
        cmocka_unit_test(a_failed_ranking_is_shown),
        cmocka_unit_test(the_json_has_a_row_for_every_handle),
        cmocka_unit_test(explain_gives_the_source_the_place_and_the_tier),
        cmocka_unit_test(a_namespace_limits_pools_and_handles_but_not_subjects),
        cmocka_unit_test(a_dump_may_take_any_of_the_usual_shapes),
        cmocka_unit_test(a_dump_written_by_hand_may_leave_things_out),
        cmocka_unit_test(only_a_documents_own_items_are_objects),
        cmocka_unit_test(one_deeply_nested_object_does_not_spoil_a_dump),
        cmocka_unit_test(anything_else_is_refused_with_the_command_to_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
