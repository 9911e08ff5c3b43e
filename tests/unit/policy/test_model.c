/* Reading pools, handles and subjects. */
#include <malloc.h>

#include "base/mem.h"
#include "model/objects.h"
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
        {"{'status':{'healthy':'SECRET'}}", "status.healthy is not true or false"},
        {"{'status':{'placements':'SECRET'}}", "status.placements is not a list"},
        {"{'status':{'placements':['SECRET']}}", "status.placements is not an object"},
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
        require(site->inventory.rejects.count == 1);
        assert_contains(site->inventory.rejects.items[0].cause, cases[i][1]);
        assert_null(strstr(site->inventory.rejects.items[0].cause, "SECRET"));
    }
}

SITE_TEST(names_and_lists_have_limits)
{
    site_handle(site, "h", NULL);
    site_patch(site, "h", "{'status':{'placements':[{'clusterName':'%0253d'}]}}", 0);
    assert_int_equal(site_pass(site, "*=1"), 2);
    site_patch(site, "h", "{'status':{'placements':[{'clusterName':'%0254d'}]}}", 0);
    site_pass(site, "*=1");
    require(site->inventory.rejects.count == 1);
    assert_contains(site->inventory.rejects.items[0].cause, "longer than 253 bytes");

    AUTO_BUF struct buf clusters = {0};
    for (int i = 0; i <= MODEL_LIST_MAX; i++) {
        buf_add_text(&clusters, i > 0 ? ",a" : "a");
    }
    site_handle(site, "h", buf_text(&clusters));
    site_pass(site, "*=1");
    require(site->inventory.rejects.count == 1);
    assert_contains(site->inventory.rejects.items[0].cause, "more than 100 entries");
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

SITE_TEST(an_entry_with_no_usable_name_or_cluster_is_skipped)
{
    site_subject(site, "s",
                 "{'sandbox_openshift_cluster':7,'x':{'sandbox_openshift_cluster':'a'}}");
    site_handle(site, "h", NULL);
    site_patch(site, "h",
               "{'status':{'placements':[{'clusterName':1},{'clusterName':''}],"
               "'summary':{'provision_data':{'sandbox_openshift_cluster':['b']}},"
               "'resources':[{'reference':{'kind':'AnarchySubject','name':''}},"
               "{'reference':{'kind':'AnarchySubject'}},"
               "{'reference':{'kind':'AnarchySubject','name':'s'}}]}}");
    site_patch(site, "lab", "{'status':{'resourceHandles':[{'name':7}]}}");
    site_pass(site, "a=80 b=1");
    assert_int_equal(site->inventory.rejects.count, 0);
    assert_score(site, "h", 80);
}

SITE_TEST(what_poolboy_ignores_is_left_alone_but_can_be_undone)
{
    static const char *const labelled[] = {"h", "lab"};
    const char *label = "{'metadata':{'labels':{'poolboy.gpte.redhat.com/ignore':''}}}";
    for (size_t i = 0; i < ARRAY_LEN(labelled); i++) {
        site_handle(site, "h", "a");
        site_pass(site, "a=80");
        site_patch(site, labelled[i], "%s", label);
        assert_int_equal(site_pass(site, "a=20"), 0);
        assert_reason(site, "h", REASON_IGNORED);
        assert_score(site, "h", 80);
        site_undo(site);
        assert_score(site, "h", NO_SCORE);
    }
}

SITE_TEST(a_bound_handle_gives_its_claim_and_the_time_of_the_bind)
{
    site_handle(site, "h", "a");
    site_patch(site, "h",
               "{'spec':{'resourceClaim':{'namespace':'user','name':'c'}},"
               "'metadata':{'managedFields':["
               "{'time':'1970-01-01T00:01:00Z','fieldsV1':{'f:spec':{'f:preferenceScore':{}}}},"
               "{'time':'1970-01-01T00:02:00Z','fieldsV1':{'f:spec':{'f:resourceClaim':{}}}}]}}");
    site_pass(site, "a=1");
    const struct handle *handle = site_decision(site, "h")->handle;
    assert_string_equal(handle->claim.namespace, "user");
    assert_string_equal(handle->claim.name, "c");
    assert_int_equal(handle->started_at, 2 * MINUTE);
}

int main(void)
{
    json_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_malformed_handle_is_refused_alone_and_its_values_are_not_quoted),
        cmocka_unit_test(names_and_lists_have_limits),
        cmocka_unit_test(a_handle_is_small_and_holds_no_credential),
        cmocka_unit_test(only_anarchy_subjects_are_looked_into),
        cmocka_unit_test(an_entry_with_no_usable_name_or_cluster_is_skipped),
        cmocka_unit_test(what_poolboy_ignores_is_left_alone_but_can_be_undone),
        cmocka_unit_test(a_bound_handle_gives_its_claim_and_the_time_of_the_bind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
