/* Which sets are asked about. */
#include "site.h"

static void add_to_pool(struct site *site, const char *pool, const char *name, const char *clusters)
{
    site_handle(site, name, clusters);
    site_patch(site, name, "{'spec':{'resourcePool':{'name':'%s'}}}", pool);
}

/* 1,100 more clusters, on 11 handles. */
static void add_tenants(struct site *site)
{
    AUTO_ARENA struct arena arena = {0};
    for (int i = 0; i < 11; i++) {
        AUTO_BUF struct buf clusters = {0};
        for (int j = 0; j < 100; j++) {
            buf_printf(&clusters, "%stenant-%d-%d", j > 0 ? "," : "", i, j);
        }
        site_handle(site, arena_format(&arena, "t%d", i), buf_text(&clusters));
    }
}

static const char *after_two_parts(struct site *site)
{
    return strchr(strchr(buf_text(&site->asked), '|') + 1, '|') + 1;
}

SITE_TEST(each_pool_has_a_set_and_a_fleet_has_one)
{
    site_pool(site, "twin");
    site_pool(site, "lone");
    site_pool(site, "empty");
    add_to_pool(site, "lab", "h1", "b");
    add_to_pool(site, "lab", "h2", "a");
    add_to_pool(site, "twin", "h3", "a,b,a");
    add_to_pool(site, "lone", "h4", "c");
    site_pass(site, "*=1");
    assert_string_equal(buf_text(&site->asked), "a,b|c|a,b|");
    site->settings.scope = SCOPE_FLEET;
    site_pass(site, NULL);
    assert_string_equal(buf_text(&site->asked), "a,b,c|");
    assert_null(site->pass.pools.items[0].failure); /* "empty" needed no ranking */
    assert_non_null(site->pass.pools.items[1].failure);
}

SITE_TEST(a_set_past_the_limit_is_sifted_and_the_rest_ranked_together)
{
    site->settings.scope = SCOPE_FLEET;
    site_handle(site, "first", "a");
    site_handle(site, "last", "z");
    site_handle(site, "closing", "m");
    site_pass(site, "*=1");
    add_tenants(site);
    site_pass(site, "a=80 z=30");
    assert_string_equal(after_two_parts(site), "a,z|");
    assert_score(site, "first", 80);
    assert_score(site, "last", 30);
    assert_reason(site, "closing", REASON_WITHDRAWN);
    assert_reason(site, "t3", REASON_NEVER_SCORED);
}

SITE_TEST(scores_from_the_parts_are_never_written)
{
    add_tenants(site);
    assert_int_equal(site_pass(site, "*=50"), 0);
    assert_contains(site->pass.pools.items[0].failure, "more clusters are eligible");
    assert_int_equal(site_pass(site, NULL), 0);
    assert_contains(site->pass.pools.items[0].failure, "no ranking");
}

SITE_TEST(a_split_set_with_nothing_to_rank_takes_one_round)
{
    add_tenants(site);
    site_pass(site, "");
    assert_string_equal(after_two_parts(site), "");
    assert_reason(site, "t0", REASON_NEVER_SCORED);
}

int main(void)
{
    json_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_pool_has_a_set_and_a_fleet_has_one),
        cmocka_unit_test(a_set_past_the_limit_is_sifted_and_the_rest_ranked_together),
        cmocka_unit_test(scores_from_the_parts_are_never_written),
        cmocka_unit_test(a_split_set_with_nothing_to_rank_takes_one_round),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
