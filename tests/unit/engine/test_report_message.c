/* A report keeps within the proxy's limits, which would refuse it whole. */
#include "engine/report_message.h"
#include "policy/inventory.h"
#include "unit.h"

#define NOW (1800000000 * SECOND)

static void add(struct inventory *inventory, enum object_kind kind, const char *text)
{
    struct error error;
    AUTO_JSON cJSON *object = json_parse(slice_of(text), NULL, &error);
    require(object != NULL);
    inventory_add(inventory, kind, object);
}

/* Each pool has three handles on the cluster, each a second older than the one before. */
static void add_pools(struct inventory *inventory, int count, const char *cluster)
{
    struct arena *arena = &inventory->arena;
    for (int i = 0; i < 3 * count; i++) {
        add(inventory, KIND_POOL,
            arena_format(arena, "{\"metadata\":{\"namespace\":\"ns\",\"name\":\"p%d\"}}", i / 3));
        add(inventory, KIND_HANDLE,
            arena_format(arena,
                         "{\"metadata\":{\"namespace\":\"ns\",\"name\":\"h%d\","
                         "\"creationTimestamp\":\"%s\"},"
                         "\"spec\":{\"resourcePool\":{\"namespace\":\"ns\",\"name\":\"p%d\"}},"
                         "\"status\":{\"placements\":[{\"clusterName\":\"%s\"}]}}",
                         i, clock_format(NOW - i * SECOND, 0).text, i / 3, cluster));
    }
}

/* The fleet is the cluster "east". */
static Scoring__V1__ReportRequest *report_of(struct inventory *inventory, bool *is_cut)
{
    struct capacity_resource cpu = {.name = "cpu", .capacity = 100, .used = 10, .limit = 100};
    struct cluster_view east = {.name = "east",
                                .figures = {.resources = &cpu, .resource_count = 1}};
    AUTO_PASS struct pass pass = {.fleet = {.clusters = &east, .count = 1}, .wall = NOW};
    inventory_fill_pass(inventory, &pass);
    struct outlook outlook = outlook_of(&pass, &inventory->arena);
    return report_message_of(&outlook, is_cut, &inventory->arena);
}

TEST(a_large_fleet_is_cut_to_the_first_pools_and_the_newest_handles)
{
    AUTO_INVENTORY struct inventory inventory = {0};
    add_pools(&inventory, 1001, "east");
    bool is_cut = false;
    const Scoring__V1__ReportRequest *report = report_of(&inventory, &is_cut);
    assert_true(is_cut);
    assert_int_equal(report->n_pools, 1000);
    assert_int_equal(report->n_handles, 2000);
    assert_string_equal(report->handles[0]->name, "h0");
    assert_string_equal(report->handles[1999]->name, "h1999");
}

TEST(handles_wait_on_a_cluster_that_the_fleet_lacks_too)
{
    AUTO_INVENTORY struct inventory inventory = {0};
    add_pools(&inventory, 1, "unknown");
    bool is_cut = true;
    const Scoring__V1__ReportRequest *report = report_of(&inventory, &is_cut);
    assert_false(is_cut);
    require(report->n_pools == 1 && report->pools[0]->n_waiting == 1);
    assert_string_equal(report->pools[0]->waiting[0]->name, "unknown");
    assert_int_equal(report->pools[0]->waiting[0]->count, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_fleet_is_cut_to_the_first_pools_and_the_newest_handles),
        cmocka_unit_test(handles_wait_on_a_cluster_that_the_fleet_lacks_too),
    };
    json_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
