/* Finding a handle's clusters, and keeping status.placements true. */
#include "base/mem.h"
#include "model/objects.h"
#include "site.h"

#define ON(cluster) "{'sandbox_openshift_cluster':'" cluster "'}"
#define SCORES "a=80 b=60 c=40"

static enum subject_need need(struct site *site)
{
    struct error error;
    AUTO_FREE struct handle *handle = handle_read(json_get(site->objects, "h"), &error);
    require(handle != NULL);
    return location_need(handle, &(struct pool){0});
}

static void score_by_subject(struct site *site)
{
    site_subject(site, "s", ON("a"));
    site_handle(site, "h", NULL);
    site_run(site, "h", "s");
    assert_int_equal(need(site), SUBJECTS_NEEDED);
    site_pass(site, SCORES);
    assert_score(site, "h", 80);
}

SITE_TEST(the_three_sources_are_tried_in_order)
{
    site_subject(site, "s", ON("c"));
    site_handle(site, "h", "a");
    site_run(site, "h", "s");
    site_patch(site, "h", "{'status':{'summary':{'provision_data':" ON("b") "}}}");
    site_pass(site, SCORES);
    assert_int_equal(site_pass(site, SCORES), 0);
    assert_score(site, "h", 80);
    assert_int_equal(need(site), SUBJECTS_UNUSED);

    site_patch(site, "h", "{'status':{'placements':[]}}");
    assert_int_equal(need(site), SUBJECTS_UNUSED);
    site_pass(site, SCORES);
    assert_score(site, "h", 60);

    site_patch(site, "h", "{'status':{'placements':null,'summary':null}}");
    site_pass(site, SCORES);
    assert_score(site, "h", 40);
}

SITE_TEST(placements_that_the_go_controller_wrote_are_not_rewritten)
{
    site_handle(site, "h", NULL);
    const char *theirs = "[{'clusterName':'a','name':'n','namespace':'x','more':1}]";
    site_patch(site, "h", "{'status':{'placements':%s}}", theirs);
    site_pass(site, SCORES);
    assert_score(site, "h", 80);
    site_expect(site, "h", "status.placements", theirs);
}

SITE_TEST(nested_sandboxes_and_further_subjects_all_count)
{
    site_subject(site, "s",
                 "{'sandbox_openshift_cluster':'a','sandbox_openshift_name':'n',"
                 "'sandbox_openshift_namespace':'x','second':" ON("b") ",'list':[" ON(
                     "z") "],"
                          "'too':{'deep':" ON("z") "}}");
    site_subject(site, "t", "{'one':" ON("c") ",'again':" ON("b") "}");
    site_handle(site, "h", NULL);
    site_run(site, "h", "s,t");
    site_pass(site, SCORES);
    assert_score(site, "h", 40);
    site_expect(site, "h", "status.placements",
                "[{'clusterName':'a','name':'n','namespace':'x'},{'clusterName':'b'},"
                "{'clusterName':'c'}]");
}

SITE_TEST(a_part_is_scored_by_but_never_cached)
{
    site_subject(site, "s", ON("a"));
    site_handle(site, "h", NULL);
    site_run(site, "h", "s,late");
    site_pass(site, SCORES);
    assert_score(site, "h", 80);
    assert_true(site_decision(site, "h")->retry);
    site_expect(site, "h", "status.placements", "null");
    site_subject(site, "late", ON("c"));
    site_pass(site, SCORES);
    assert_score(site, "h", 40);
    assert_false(site_decision(site, "h")->retry);
}

SITE_TEST(an_unreadable_subject_leaves_the_handle_alone)
{
    site_subject(site, "s", ON("a"));
    site_subject(site, "bad", "7");
    site_handle(site, "h", NULL);
    site_run(site, "h", "s,bad");
    assert_int_equal(site_pass(site, SCORES), 0);
    assert_reason(site, "h", REASON_UNREADABLE_SUBJECT);
    assert_true(site_decision(site, "h")->retry);
}

SITE_TEST(the_cache_serves_when_the_subject_is_not_at_hand)
{
    score_by_subject(site);
    assert_int_equal(need(site), SUBJECTS_TO_VERIFY);
    cJSON_DeleteItemFromObjectCaseSensitive(site->objects, "s");
    site_pass(site, "a=20");
    assert_score(site, "h", 20);
    assert_false(site_decision(site, "h")->retry);
    site_bind(site, "h");
    assert_int_equal(need(site), SUBJECTS_UNUSED);
}

SITE_TEST(a_new_subject_drops_the_cache)
{
    score_by_subject(site);
    site_run(site, "h", "next");
    assert_int_equal(need(site), SUBJECTS_NEEDED);
    assert_int_equal(site_pass(site, SCORES), 1);
    site_expect(site, "h", "status.placements", "null");
    assert_score(site, "h", 80);
    site_subject(site, "next", ON("c"));
    site_pass(site, SCORES);
    assert_score(site, "h", 40);
    site_expect(site, "h", "status.placements", "[{'clusterName':'c'}]");
}

SITE_TEST(a_new_subject_drops_a_cache_that_we_found_there)
{
    site_handle(site, "h", "a");
    site_run(site, "h", "s");
    site_pass(site, SCORES);
    site_subject(site, "next", ON("c"));
    site_run(site, "h", "next");
    site_pass(site, SCORES);
    assert_score(site, "h", 40);
}

SITE_TEST(a_subject_replaced_under_its_name_is_followed)
{
    score_by_subject(site);
    site_subject(site, "s", ON("b"));
    site_pass(site, "b=60");
    assert_score(site, "h", 60);
    site_subject(site, "s", ON("tenant"));
    site_pass(site, SCORES);
    assert_score(site, "h", NO_SCORE);
    site_subject(site, "s", "{}");
    site_pass(site, SCORES);
    site_expect(site, "h", "status.placements", "null");
}

SITE_TEST(an_added_subject_is_fetched)
{
    score_by_subject(site);
    site_subject(site, "t", ON("c"));
    site_run(site, "h", "s,t");
    assert_int_equal(need(site), SUBJECTS_NEEDED);
    site_pass(site, SCORES);
    assert_score(site, "h", 40);
}

SITE_TEST(changed_provision_data_is_followed)
{
    site_handle(site, "h", NULL);
    site_patch(site, "h", "{'status':{'summary':{'provision_data':" ON("a") "}}}");
    site_pass(site, SCORES);
    site_patch(site, "h", "{'status':{'summary':{'provision_data':" ON("b") "}}}");
    site_pass(site, SCORES);
    assert_score(site, "h", 60);
    site_expect(site, "h", "status.placements", "[{'clusterName':'b'}]");
}

static void run_on_a_and_c(struct site *site, const char *cached)
{
    site_subject(site, "s", ON("a"));
    site_subject(site, "t", ON("c"));
    site_handle(site, "h", cached);
    site_run(site, "h", "s,t");
}

SITE_TEST(several_subjects_are_read_whatever_the_handle_says)
{
    for (int from_summary = 0; from_summary <= 1; from_summary++) {
        run_on_a_and_c(site, from_summary ? NULL : "a");
        if (from_summary) {
            site_patch(site, "h", "{'status':{'summary':{'provision_data':" ON("a") "}}}");
        }
        assert_int_equal(need(site), SUBJECTS_NEEDED);
        site_pass(site, SCORES);
        assert_score(site, "h", 40);
        site_expect(site, "h", "status.placements", "[{'clusterName':'a'},{'clusterName':'c'}]");
        assert_int_equal(need(site), SUBJECTS_TO_VERIFY);
        assert_int_equal(site_pass(site, SCORES), 0);
    }
}

SITE_TEST(with_a_subject_missing_every_cluster_that_is_named_counts)
{
    run_on_a_and_c(site, "b");
    cJSON_DeleteItemFromObjectCaseSensitive(site->objects, "t");
    site_pass(site, SCORES);
    assert_score(site, "h", 60);
    assert_true(site_decision(site, "h")->retry);
    assert_int_equal(site_pass(site, SCORES), 0);
    site_subject(site, "t", "7");
    assert_int_equal(site_pass(site, "*=1"), 0);
    site_subject(site, "t", ON("c"));
    site_pass(site, SCORES);
    assert_score(site, "h", 40);
}

SITE_TEST(a_tenant_with_several_subjects_is_never_written)
{
    run_on_a_and_c(site, "a");
    assert_int_equal(site_pass(site, "b=1"), 0);
}

int main(void)
{
    json_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_three_sources_are_tried_in_order),
        cmocka_unit_test(placements_that_the_go_controller_wrote_are_not_rewritten),
        cmocka_unit_test(nested_sandboxes_and_further_subjects_all_count),
        cmocka_unit_test(a_part_is_scored_by_but_never_cached),
        cmocka_unit_test(an_unreadable_subject_leaves_the_handle_alone),
        cmocka_unit_test(the_cache_serves_when_the_subject_is_not_at_hand),
        cmocka_unit_test(a_new_subject_drops_the_cache),
        cmocka_unit_test(a_new_subject_drops_a_cache_that_we_found_there),
        cmocka_unit_test(a_subject_replaced_under_its_name_is_followed),
        cmocka_unit_test(an_added_subject_is_fetched),
        cmocka_unit_test(changed_provision_data_is_followed),
        cmocka_unit_test(several_subjects_are_read_whatever_the_handle_says),
        cmocka_unit_test(with_a_subject_missing_every_cluster_that_is_named_counts),
        cmocka_unit_test(a_tenant_with_several_subjects_is_never_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
