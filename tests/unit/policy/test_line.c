/* Which handles Poolboy would bind to a claim, and in what order. */
#include "base/mem.h"
#include "model/line.h"
#include "site.h"

#define REFUSED (-1)

static void add_provider(struct inventory *inventory, const char *patterns)
{
    AUTO_JSON cJSON *provider =
        site_json("{'metadata':{'namespace':'ns','name':'p'},'spec':{'matchIgnore':%s}}", patterns);
    inventory_add(inventory, KIND_PROVIDER, provider);
}

static const struct handle *add_handle(struct inventory *inventory, const struct site *site,
                                       const char *name)
{
    inventory_add(inventory, KIND_HANDLE, json_get(site->objects, name));
    const struct handle *handle =
        map_get(&inventory->handles, slice_of(object_key("ns", name).text));
    require(handle != NULL);
    return handle;
}

static struct resources with_template(struct inventory *inventory, struct site *site,
                                      const char *name, const char *template)
{
    site_handle(site, name, NULL);
    site_patch(site, name, "{'spec':{'resources':[{'provider':{'name':'p'},'template':%s}]}}",
               template);
    return add_handle(inventory, site, name)->resources;
}

SITE_TEST(templates_differ_by_field_and_only_where_the_provider_allows)
{
    static const struct {
        const char *held, *wanted, *ignored;
        int fields;
    } cases[] = {
        {"{'a':1,'b':2}", "{'b':2,'a':1}", "[]", 0},
        {"{'a':1,'only':2}", "{'a':1}", "[]", 0},
        {"{'a':[1,2]}", "{'a':[1]}", "[]", 0},
        {"{'a':true}", "{'a':1}", "[]", 0},
        {"null", "{}", "[]", 0},
        {"{'a':1}", "null", "[]", 0},
        {"{'a':1}", "{'a':2}", "[]", REFUSED},
        {"{'a':'1'}", "{'a':1}", "[]", REFUSED},
        {"{'a':false}", "{'a':null}", "[]", REFUSED},
        {"{'a':[]}", "{'a':{}}", "[]", REFUSED},
        {"{}", "{'a':null}", "[]", REFUSED},
        {"{'a':{'x':1,'y':1}}", "{'a':{'x':2,'y':2}}", "['/a/.*']", 2},
        {"{'a':{'x':1},'b':1}", "{'a':{'x':2},'b':2}", "['/a/.*']", REFUSED},
        {"{}", "{'a':{'x':2,'y':2}}", "['/a/.*']", REFUSED},
        {"{}", "{'a':{'x':2,'y':2}}", "['/b','/a']", 1},
        {"{'a':{'x':1}}", "{'a':{'x':2}}", "['/a','/x']", REFUSED},
        {"{'a':[1]}", "{'a':[2,3]}", "['/(?:a|b)/\\\\d+']", 2},
        {"{}", "{'x/y~':1}", "['/x~1y~0']", 1},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_INVENTORY struct inventory inventory = {.keep_templates = true};
        struct resources held = with_template(&inventory, site, "held", cases[i].held);
        struct resources wanted = with_template(&inventory, site, "wanted", cases[i].wanted);
        struct match guess = match_resources(held, wanted, &inventory.catalog);
        assert_int_equal(guess.refused, cases[i].fields != 0);
        assert_int_equal(guess.assumed, guess.refused);

        add_provider(&inventory, cases[i].ignored);
        struct match match = match_resources(held, wanted, &inventory.catalog);
        assert_int_equal(match.refused ? REFUSED : (int)match.different_fields, cases[i].fields);
        assert_false(match.assumed);
    }
}

SITE_TEST(a_bad_or_runaway_pattern_allows_nothing)
{
    AUTO_INVENTORY struct inventory inventory = {.keep_templates = true};
    struct resources held = with_template(&inventory, site, "held", "{}");
    struct resources wanted = with_template(&inventory, site, "wanted",
                                            "{'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab':1}");
    add_provider(&inventory, "['.*','(']");
    require(inventory.rejects.count == 1);
    assert_contains(inventory.rejects.items[0].cause, "entry 2 of spec.matchIgnore");
    assert_true(match_resources(held, wanted, &inventory.catalog).assumed);
    add_provider(&inventory, "['/(a+)+']");
    assert_true(match_resources(held, wanted, &inventory.catalog).refused);
}

TEST(more_resources_or_another_provider_never_match)
{
    const struct resource items[] = {{.provider = 1}, {.provider = 2}};
    struct resources first = {items, 1};
    struct resources second = {items + 1, 1};
    struct resources both = {items, 2};
    assert_false(match_resources(first, both, NULL).refused);
    assert_true(match_resources(both, first, NULL).refused);
    assert_true(match_resources(second, both, NULL).refused);
}

SITE_TEST(health_comes_from_the_resources_and_a_lifespan_must_have_two_minutes_left)
{
    static const struct {
        const char *patch;
        enum condition healthy;
        bool admitted;
    } cases[] = {
        {"{'status':null}", CONDITION_TRUE, true},
        {"{'status':{'healthy':null,'resources':[{}]}}", CONDITION_TRUE, true},
        {"{'status':{'resources':[{'waitingFor':'x','healthy':true}]}}", CONDITION_TRUE, true},
        {"{'status':{'resources':[{'waitingFor':'x'},{'healthy':true}]}}", CONDITION_UNKNOWN, true},
        {"{'status':{'resources':[{'healthy':true},{'healthy':false}]}}", CONDITION_FALSE, false},
        {"{'status':{'healthy':false,'resources':[{'healthy':true}]}}", CONDITION_TRUE, true},
        {"{'status':{'healthy':false}}", CONDITION_FALSE, false},
        {"{'spec':{'lifespan':{'end':'1970-01-01T01:02:00Z'}}}", CONDITION_TRUE, true},
        {"{'spec':{'lifespan':{'end':'1970-01-01T01:01:59Z'}}}", CONDITION_TRUE, false},
        {"{'spec':{'lifespan':{'end':'9999-01-01T00:00:00Z'}}}", CONDITION_TRUE, true},
    };
    AUTO_INVENTORY struct inventory inventory = {0};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        site_handle(site, "h", NULL);
        site_patch(site, "h", "%s", cases[i].patch);
        const struct handle *handle = add_handle(&inventory, site, "h");
        assert_int_equal(handle->healthy, cases[i].healthy);
        assert_int_equal(line_admits(handle, HOUR), cases[i].admitted);
    }
}

static void add_flaw(struct line_entry *entry, struct handle *handle, enum tier tier)
{
    entry->match.missing_resources += tier == TIER_RESOURCE_COUNT;
    entry->match.different_names += tier == TIER_RESOURCE_NAMES;
    entry->match.different_fields += tier == TIER_TEMPLATES;
    handle->healthy = tier == TIER_HEALTH ? CONDITION_UNKNOWN : handle->healthy;
    handle->ready = tier == TIER_READINESS ? CONDITION_FALSE : handle->ready;
    entry->score -= tier == TIER_SCORE;
    handle->created += tier == TIER_AGE;
}

TEST(each_tier_outweighs_all_later_ones)
{
    for (enum tier tier = TIER_RESOURCE_COUNT; tier <= TIER_AGE; tier++) {
        struct handle better = {.name = "better"};
        struct handle worse = {.name = "a-worse"};
        struct line_entry first = {.handle = &better};
        struct line_entry second = {.handle = &worse};
        add_flaw(&second, &worse, tier);
        for (enum tier later = TIER_AGE; later > tier; later--) {
            add_flaw(&first, &better, later);
        }
        assert_true(line_compare(&first, &second) < 0 && line_compare(&second, &first) > 0);
        assert_int_equal(line_deciding_tier(&second, &first), tier);
        assert_int_equal(line_deciding_tier(&first, &first), TIER_NONE);
    }
}

TEST(not_ready_ties_with_no_word_on_readiness)
{
    struct line_entry unready = {.handle = &(struct handle){.ready = CONDITION_FALSE}};
    struct line_entry silent = {.handle = &(struct handle){.ready = CONDITION_UNKNOWN}};
    assert_int_equal(line_deciding_tier(&unready, &silent), TIER_NONE);
}

int main(void)
{
    json_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(templates_differ_by_field_and_only_where_the_provider_allows),
        cmocka_unit_test(a_bad_or_runaway_pattern_allows_nothing),
        cmocka_unit_test(more_resources_or_another_provider_never_match),
        cmocka_unit_test(health_comes_from_the_resources_and_a_lifespan_must_have_two_minutes_left),
        cmocka_unit_test(each_tier_outweighs_all_later_ones),
        cmocka_unit_test(not_ready_ties_with_no_word_on_readiness),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
