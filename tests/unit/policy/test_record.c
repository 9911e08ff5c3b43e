/* status.scoring: crashes, other people's scores, later versions and undo. */
#include "site.h"

SITE_TEST(the_record_keeps_its_stored_form)
{
    site_subject(site, "s", "{'sandbox_openshift_cluster':'a'}");
    site_handle(site, "h", NULL);
    site_run(site, "h", "s");
    site_patch(site, "h", "{'spec':{'preferenceScore':12}}");
    site_pass(site, "a=80");
    site_pass(site, "a=70");
    site_expect(site, "h", "status.scoring",
                "{'version':1,'score':70,'previous':80,'original':12,'generation':4,"
                "'clusters':['a'],'placementsFrom':'subjects',"
                "'subjects':[{'namespace':'ns','name':'s'}]}");
}

/* Scores "h" 80 over its own 12, and then crashes halfway to 78. */
static void crash_between_writes(struct site *site)
{
    site_handle(site, "h", "a");
    site_patch(site, "h", "{'spec':{'preferenceScore':12}}");
    site_pass(site, "a=80");
    site->crash_after = 1;
    site_pass(site, "a=78");
    site->crash_after = NO_CRASH;
    assert_score(site, "h", 80);
}

SITE_TEST(the_next_pass_finishes_a_crashed_write)
{
    crash_between_writes(site);
    site->between_resyncs = true;
    assert_int_equal(site_pass(site, "a=78"), 1);
    assert_score(site, "h", 78);
    site_undo(site);
    assert_score(site, "h", 12);
}

SITE_TEST(the_score_left_by_a_crash_is_still_ours)
{
    crash_between_writes(site);
    site_patch(site, "h", "{'spec':{'lifespan':{'end':'later'}}}");
    site_pass(site, "");
    assert_score(site, "h", NO_SCORE);
    site_undo(site);
    assert_score(site, "h", 12);
}

SITE_TEST(withdraw_and_undo_leave_a_score_set_after_ours)
{
    site_handle(site, "h", "a");
    site_pass(site, "a=80");
    site_patch(site, "h", "{'spec':{'preferenceScore':99}}");
    assert_int_equal(site_pass(site, ""), 0);
    assert_reason(site, "h", REASON_FOREIGN_SCORE);
    assert_int_equal(site_undo(site), 1);
    assert_score(site, "h", 99);
    site_expect(site, "h", "status.scoring", "null");
}

SITE_TEST(a_score_set_after_ours_and_then_replaced_comes_back)
{
    site_handle(site, "h", "a");
    site_pass(site, "a=80");
    site_patch(site, "h", "{'spec':{'preferenceScore':99}}");
    site_pass(site, "a=80");
    assert_score(site, "h", 80);
    site_pass(site, "");
    site_undo(site);
    assert_score(site, "h", 99);
}

SITE_TEST(setting_our_last_score_back_is_not_taken_for_a_crash)
{
    site_handle(site, "h", "a");
    site_pass(site, "a=100");
    site_pass(site, "a=60");
    site_patch(site, "h", "{'spec':{'preferenceScore':100}}");
    site_undo(site);
    assert_score(site, "h", 100);
}

SITE_TEST(a_score_that_is_already_right_is_adopted)
{
    site_handle(site, "h", "a");
    site_patch(site, "h", "{'spec':{'preferenceScore':80}}");
    assert_int_equal(site_pass(site, "a=80"), 1);
    assert_int_equal(site->spec_writes, 0);
    site_pass(site, "");
    assert_score(site, "h", NO_SCORE);
    site_undo(site);
    assert_score(site, "h", 80);
}

/* Handles hold this text for good, so no release may stop reading it. */
SITE_TEST(a_stored_record_of_version_1_is_read_and_its_unknown_fields_are_kept)
{
    site_subject(site, "s", "{'sandbox_openshift_cluster':'a'}");
    site_handle(site, "h", "a");
    site_run(site, "h", "s");
    site_patch(site, "h",
               "{'spec':{'preferenceScore':68},'status':{'scoring':{'version':1,'score':68,"
               "'previous':78,'original':12,'generation':1,'step':3,'clusters':['a'],"
               "'placementsFrom':'subjects','subjects':[{'namespace':'ns','name':'s'}],"
               "'added':'later'}}}");
    assert_int_equal(site_pass(site, "a=68"), 0);
    site_pass(site, "");
    assert_score(site, "h", NO_SCORE);
    site_expect(site, "h", "status.scoring.added", "'later'");
    site_undo(site);
    assert_score(site, "h", 12);
    site_expect(site, "h", "status.scoring", "null");
    site_expect(site, "h", "status.placements", "null");
}

SITE_TEST(a_restored_handle_counts_its_generations_anew)
{
    site_handle(site, "h", "a");
    site_patch(site, "h",
               "{'spec':{'preferenceScore':80},'status':{'scoring':{'version':1,'score':70,"
               "'previous':80,'original':12,'generation':40,'clusters':['a']}}}");
    assert_int_equal(site_pass(site, ""), 0);
    site_undo(site);
    assert_score(site, "h", 80);
}

SITE_TEST(a_later_version_is_left_alone)
{
    site_handle(site, "h", "a");
    site_patch(site, "h", "{'status':{'scoring':{'version':2,'score':{'new':'form'}}}}");
    assert_int_equal(site_pass(site, "a=80"), 0);
    assert_reason(site, "h", REASON_LATER_RECORD);
    assert_int_equal(site_undo(site), 0);
}

SITE_TEST(undo_covers_every_unbound_handle_and_only_our_placements)
{
    site_handle(site, "bound", "a");
    site_handle(site, "sick", "a");
    site_handle(site, "found", NULL);
    site_patch(site, "found",
               "{'status':{'summary':{'provision_data':{'sandbox_openshift_cluster':'a'}}}}");
    site_pass(site, "a=80");
    site_bind(site, "bound");
    site_patch(site, "sick", "{'status':{'healthy':false},'spec':{'resourcePool':null}}");
    assert_int_equal(site_undo(site), 4);
    assert_score(site, "bound", 80);
    assert_score(site, "sick", NO_SCORE);
    site_expect(site, "sick", "status.placements", "[{'clusterName':'a'}]");
    site_expect(site, "found", "status.placements", "null");
    assert_int_equal(site_undo(site), 0);
}

SITE_TEST(undo_writes_the_spec_before_it_drops_the_record)
{
    site_handle(site, "h", "a");
    site_pass(site, "a=80");
    site->crash_after = 1;
    site_undo(site);
    assert_score(site, "h", NO_SCORE);
    assert_int_equal(site_undo(site), 1);
    site_expect(site, "h", "status.scoring", "null");
}

int main(void)
{
    json_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_record_keeps_its_stored_form),
        cmocka_unit_test(the_next_pass_finishes_a_crashed_write),
        cmocka_unit_test(the_score_left_by_a_crash_is_still_ours),
        cmocka_unit_test(withdraw_and_undo_leave_a_score_set_after_ours),
        cmocka_unit_test(a_score_set_after_ours_and_then_replaced_comes_back),
        cmocka_unit_test(setting_our_last_score_back_is_not_taken_for_a_crash),
        cmocka_unit_test(a_score_that_is_already_right_is_adopted),
        cmocka_unit_test(a_stored_record_of_version_1_is_read_and_its_unknown_fields_are_kept),
        cmocka_unit_test(a_restored_handle_counts_its_generations_anew),
        cmocka_unit_test(a_later_version_is_left_alone),
        cmocka_unit_test(undo_covers_every_unbound_handle_and_only_our_placements),
        cmocka_unit_test(undo_writes_the_spec_before_it_drops_the_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
