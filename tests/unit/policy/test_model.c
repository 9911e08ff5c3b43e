/* Reading objects, and Poolboy's order. */
#include <malloc.h>

#include "base/mem.h"
#include "policy/line.h"
#include "site.h"

SITE_TEST(a_malformed_handle_is_refused_alone_and_its_values_are_not_quoted)
{
    static const char *const cases[][2] = {
        {"{'metadata':{'name':null}}", "metadata: name is missing"},
        {"{'metadata':{'namespace':['SECRET']}}", "namespace is not a string"},
        {"{'metadata':{'creationTimestamp':'SECRET'}}", "creationTimestamp is not a time"},
        {"{'metadata':{'generation':1.5}}", "generation is not a whole number"},
        {"{'spec':'SECRET'}", "spec is not an object"},
        {"{'spec':{'preferenceScore':'SECRET'}}", "spec.preferenceScore is not a number"},
        {"{'spec':{'resourcePool':{'name':'a/SECRET'}}}", "spec.resourcePool: not a valid name"},
        {"{'status':{'healthy':'SECRET'}}", "status.healthy is not a boolean"},
        {"{'status':{'placements':'SECRET'}}", "status.placements is not a list"},
        {"{'status':{'placements':['SECRET']}}", "status.placements is not an object"},
        {"{'status':{'placements':[{'clusterName':1}]}}", "clusterName is not a string"},
        {"{'status':{'resources':[{'reference':{'kind':'AnarchySubject','name':'..'}}]}}",
         "not a valid name"},
        {"{'status':{'scoring':{'score':1}}}", "status.scoring has no version"},
        {"{'status':{'scoring':{'version':1,'original':'SECRET'}}}", "original is not a number"},
    };
    site_handle(site, "good", "a");
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        site_handle(site, "bad", "a");
        site_patch(site, "bad", "%s", cases[i][0]);
        site_pass(site, i % 2 == 0 ? "a=1" : "a=2");
        assert_int_equal(site->writes, 2);
        require(site->fleet.rejects.count == 1);
        assert_contains(site->fleet.rejects.items[0].cause, cases[i][1]);
        assert_null(strstr(site->fleet.rejects.items[0].cause, "SECRET"));
    }
}

SITE_TEST(names_and_lists_have_limits)
{
    site_handle(site, "h", NULL);
    site_patch(site, "h", "{'status':{'placements':[{'clusterName':'%0253d'}]}}", 0);
    assert_int_equal(site_pass(site, "*=1"), 2);
    site_patch(site, "h", "{'status':{'placements':[{'clusterName':'%0254d'}]}}", 0);
    site_pass(site, "*=1");
    require(site->fleet.rejects.count == 1);
    assert_contains(site->fleet.rejects.items[0].cause, "longer than 253 bytes");

    AUTO_BUF struct buf clusters = {0};
    for (int i = 0; i <= MODEL_LIST_MAX; i++) {
        buf_add_text(&clusters, i > 0 ? ",a" : "a");
    }
    site_handle(site, "h", buf_text(&clusters));
    site_pass(site, "*=1");
    require(site->fleet.rejects.count == 1);
    assert_contains(site->fleet.rejects.items[0].cause, "more than 100 entries");
}

SITE_TEST(a_handle_is_small_and_holds_no_credential)
{
    const char *variables = "{'sandbox_openshift_cluster':'ocpv05','token':'SECRET',"
                            "'sandbox_openshift_name':{'odd':'SECRET'}}";
    site_handle(site, "h", NULL);
    site_subject(site, "s", variables);
    site_run(site, "h", "s");
    site_patch(site, "h",
               "{'status':{'summary':{'provision_data':%s}},"
               "'spec':{'resources':[{'template':{'key':'SECRET%06000d'}}]}}",
               variables, 0);
    assert_int_equal(site_pass(site, "*=1"), 2);

    struct error error;
    void *blocks[] = {handle_read(json_get(site->objects, "h"), &error),
                      subject_read(json_get(site->objects, "s"), &error)};
    for (size_t i = 0; i < ARRAY_LEN(blocks); i++) {
        require(blocks[i] != NULL);
        size_t size = malloc_usable_size(blocks[i]);
        assert_in_range(size, 1, 600);
        assert_null(memmem(blocks[i], size, "SECRET", 6));
        free(blocks[i]);
    }
}

SITE_TEST(only_anarchy_subjects_are_looked_into)
{
    site_subject(site, "s", "{'sandbox_openshift_cluster':'a'}");
    site_handle(site, "h", NULL);
    site_patch(
        site, "h",
        "{'status':{'resources':[{'waitingFor':'x'},{'reference':{'kind':'Secret','name':'s'}},"
        "{'reference':{'apiVersion':'other/v1','kind':'AnarchySubject','name':'s'}}]}}");
    assert_int_equal(site_pass(site, "a=1"), 0);
    assert_reason(site, "h", REASON_NO_CLUSTER);
}

static struct handle *read_named(const struct site *site, const char *name)
{
    struct error error;
    struct handle *handle = handle_read(json_get(site->objects, name), &error);
    require(handle != NULL);
    return handle;
}

SITE_TEST(each_tier_outweighs_all_later_ones)
{
    const char *wanted = "{'spec':{'resources':[{'name':'n','template':{'a':1,'b':[true,'x']}}]}}";
    static const char *const flaws[] = {
        [TIER_RESOURCE_COUNT] = "{'spec':{'resources':[]}}",
        [TIER_RESOURCE_NAMES] = "{'spec':{'resources':[{'template':{'b':[true,'x'],'a':1}}]}}",
        [TIER_TEMPLATES] =
            "{'spec':{'resources':[{'name':'n','template':{'a':1,'b':['x',true]}}]}}",
        [TIER_HEALTH] = "{'status':{'healthy':null}}",
        [TIER_READINESS] = "{'status':{'ready':false}}",
        [TIER_SCORE] = "{'spec':{'preferenceScore':-1}}",
        [TIER_AGE] = "{'metadata':{'creationTimestamp':'2026-01-01T00:00:00Z'}}",
    };
    site_handle(site, "model", NULL);
    site_patch(site, "model", "%s", wanted);
    AUTO_FREE struct handle *model = read_named(site, "model");
    for (int tier = TIER_RESOURCE_COUNT; tier <= TIER_AGE; tier++) {
        site_handle(site, "a-worse", NULL);
        site_handle(site, "better", NULL);
        site_patch(site, "a-worse", "%s", wanted);
        site_patch(site, "better", "%s", wanted);
        site_patch(site, "a-worse", "%s", flaws[tier]);
        for (int later = TIER_AGE; later > tier; later--) {
            site_patch(site, "better", "%s", flaws[later]);
        }
        AUTO_FREE struct handle *worse = read_named(site, "a-worse");
        AUTO_FREE struct handle *better = read_named(site, "better");
        struct line_entry first = line_entry(better, better->score, model->resources);
        struct line_entry second = line_entry(worse, worse->score, model->resources);
        assert_true(line_compare(&first, &second) < 0 && line_compare(&second, &first) > 0);
        assert_int_equal(line_deciding_tier(&second, &first), tier);
        assert_int_equal(line_deciding_tier(&first, &first), TIER_NONE);
    }
}

int main(void)
{
    json_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_malformed_handle_is_refused_alone_and_its_values_are_not_quoted),
        cmocka_unit_test(names_and_lists_have_limits),
        cmocka_unit_test(a_handle_is_small_and_holds_no_credential),
        cmocka_unit_test(only_anarchy_subjects_are_looked_into),
        cmocka_unit_test(each_tier_outweighs_all_later_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
