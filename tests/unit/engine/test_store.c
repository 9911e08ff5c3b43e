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
    const struct slot *slot = store_slot(store, pool_key);
    require(slot != NULL);
    return map_count(&slot->handles);
}

TEST(a_slot_lasts_while_its_pool_or_a_handle_does)
{
    AUTO_FLEET struct fleet fleet = {0};
    struct store store;
    store_open(&store, &fleet);
    assert_null(store_swap_handle(&store, KEY, handle("one", "1")));
    assert_int_equal(members(&store, "ns/one"), 1);
    assert_null(store_swap_pool(&store, "ns/one", mem_alloc(sizeof(struct pool))));

    free(store_swap_handle(&store, KEY, handle("two", "2")));
    assert_int_equal(members(&store, "ns/one"), 0);
    assert_int_equal(members(&store, "ns/two"), 1);

    free(store_swap_pool(&store, "ns/one", NULL));
    free(store_swap_handle(&store, KEY, NULL));
    assert_null(store_swap_pool(&store, "ns/never", NULL));
    assert_int_equal(map_count(&store.slots), 0);
    store_close(&store);
}

TEST(the_watchs_replay_of_our_own_writes_is_no_news)
{
    AUTO_FLEET struct fleet fleet = {0};
    map_put(&fleet.handles, SLICE(KEY), handle("one", "spec"));
    struct store store;
    store_open(&store, &fleet);
    store_supersede(&store, KEY, "read");
    store_supersede(&store, KEY, "status");

    assert_false(store_is_news(&store, KEY, "status"));
    assert_false(store_is_news(&store, KEY, "spec"));
    assert_int_equal(map_count(&store.superseded), 0);
    assert_true(store_is_news(&store, KEY, "bound"));
    store_close(&store);
}

TEST(a_watch_that_skips_our_writes_is_still_heard)
{
    AUTO_FLEET struct fleet fleet = {0};
    map_put(&fleet.handles, SLICE(KEY), handle("one", "spec"));
    struct store store;
    store_open(&store, &fleet);
    store_supersede(&store, KEY, "status");
    assert_true(store_is_news(&store, KEY, "relisted"));
    store_supersede(&store, KEY, "status");
    assert_true(store_is_news(&store, KEY, NULL));
    assert_int_equal(map_count(&store.superseded), 0);
    store_close(&store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slot_lasts_while_its_pool_or_a_handle_does),
        cmocka_unit_test(the_watchs_replay_of_our_own_writes_is_no_news),
        cmocka_unit_test(a_watch_that_skips_our_writes_is_still_heard),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
