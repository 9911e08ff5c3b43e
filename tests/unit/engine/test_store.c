#include "base/mem.h"
#include "engine/store.h"
#include "unit.h"

#define KEY "ns/guid-a"

static struct handle *handle(const char *pool, const char *version)
{
    struct handle *made = mem_alloc(sizeof *made);
    *made = (struct handle){
        .namespace = "ns", .name = "guid-a", .resource_version = version, .pool = {"ns", pool}};
    return made;
}

static size_t members(const struct store *store, const char *pool_key)
{
    const struct pool_group *group = store_group(store, pool_key);
    require(group != NULL);
    return group->handles.count;
}

TEST(a_group_lasts_while_its_pool_or_a_handle_does)
{
    struct store store = {0};
    assert_null(store_swap_handle(&store, KEY, handle("one", "1")));
    assert_int_equal(members(&store, "ns/one"), 1);
    assert_null(store_swap_pool(&store, "ns/one", mem_alloc(sizeof(struct pool))));

    free(store_swap_handle(&store, KEY, handle("two", "2")));
    assert_int_equal(members(&store, "ns/one"), 0);
    assert_int_equal(members(&store, "ns/two"), 1);

    free(store_swap_pool(&store, "ns/one", NULL));
    free(store_swap_handle(&store, KEY, NULL));
    assert_null(store_swap_pool(&store, "ns/never", NULL));
    assert_int_equal(map_count(&store.groups), 0);
    store_free(&store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_lasts_while_its_pool_or_a_handle_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
