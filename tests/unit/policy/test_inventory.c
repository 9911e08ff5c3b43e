#include "base/mem.h"
#include "policy/inventory.h"
#include "unit.h"

#define KEY "ns/guid-a"

static struct handle *handle(const char *pool, const char *version)
{
    struct handle *made = mem_alloc(sizeof *made);
    *made = (struct handle){
        .namespace = "ns", .name = "guid-a", .resource_version = version, .pool = {"ns", pool}};
    return made;
}

static size_t members(const struct inventory *inventory, const char *pool_key)
{
    const struct pool_group *group = map_get(&inventory->groups, slice_of(pool_key));
    require(group != NULL);
    return group->handles.count;
}

TEST(a_group_lasts_while_its_pool_or_a_handle_does)
{
    struct inventory inventory = {0};
    assert_null(inventory_swap_handle(&inventory, KEY, handle("one", "1")));
    assert_int_equal(members(&inventory, "ns/one"), 1);
    assert_null(inventory_swap_pool(&inventory, "ns/one", mem_alloc(sizeof(struct pool))));

    free(inventory_swap_handle(&inventory, KEY, handle("two", "2")));
    assert_int_equal(members(&inventory, "ns/one"), 0);
    assert_int_equal(members(&inventory, "ns/two"), 1);

    free(inventory_swap_pool(&inventory, "ns/one", NULL));
    free(inventory_swap_handle(&inventory, KEY, NULL));
    assert_null(inventory_swap_pool(&inventory, "ns/never", NULL));
    assert_int_equal(map_count(&inventory.groups), 0);
    inventory_free(&inventory);
}

TEST(the_key_of_a_malformed_object_is_cut_to_fit)
{
    char overlong[3 * MODEL_NAME_MAX] = "";
    memset(overlong, 'x', sizeof overlong - 1);
    assert_string_equal(object_key(NULL, NULL).text, "/");
    assert_int_equal(strlen(object_key("ns", overlong).text), sizeof(struct object_key) - 1);
    assert_int_equal(strlen(object_key(overlong, overlong).text), sizeof(struct object_key) - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_lasts_while_its_pool_or_a_handle_does),
        cmocka_unit_test(the_key_of_a_malformed_object_is_cut_to_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
