#include "unit.h"

#include "base/mem.h"
#include "disruption/pod.h"
#include "fixture.h"

#define POD(name, more) "{'namespace':'n','name':'" name "'" more "}"
#define WEB(name) POD(name, ",'labels':{'app':'web'}")
#define WEB_AND(name, more) POD(name, ",'labels':{'app':'web'}," more)

/* `expected` has a word for each pod: "go", or "budget:reason". */
static void check_with(struct budget_store *store, const char *pods, const char *expected)
{
    AUTO_FREE char *array = mem_format("[%s]", pods);
    AUTO_JSON cJSON *messages = tree_of(array);
    AUTO_ARENA struct arena arena = {0};
    struct pod *list = arena_array(&arena, json_count(messages), sizeof *list);
    size_t count = 0;
    struct error error;
    JSON_EACH (message, messages) {
        require(pod_from_message(message, &arena, &list[count++], &error));
    }
    struct verdict *verdicts = NULL;
    struct filter_query query = {.pods = list, .count = count};
    require(budget_store_filter(store, &query, 0, &arena, &verdicts, &error) == FAILURE_NONE);
    budget_store_count(store, verdicts, count);
    AUTO_BUF struct buf words = {0};
    for (size_t i = 0; i < count; i++) {
        buf_add_text(&words, i > 0 ? " " : "");
        if (verdicts[i].protection == PROTECTION_NONE) {
            buf_add_text(&words, "go");
        } else {
            buf_printf(&words, "%s:%s", verdicts[i].budget,
                       protection_reason(verdicts[i].protection));
        }
    }
    assert_string_equal(buf_text(&words), expected);
}

static void check(const char *budgets, const char *pods, const char *expected)
{
    AUTO_STORE struct budget_store *store = store_of(budgets);
    check_with(store, pods, expected);
    check_with(store, pods, expected); /* asking reserves nothing */
}

TEST(a_budget_is_spent_in_order_and_only_in_its_namespace)
{
    check(
        BUDGET("b", SELECTS("web"), ALLOWS(2)),
        WEB("1") ",{'namespace':'other','name':'2','labels':{'app':'web'}}," WEB("2") "," WEB("3"),
        "go go go b:budget_exhausted");
}

TEST(selectors_in_full)
{
#define EXPRESSION(text) "{'matchExpressions':[{'key':'app','operator':" text "}]}"
    static const char *const cases[][2] = {
        {"null", "...."},
        {"{}", "xxxx"},
        {"{'matchLabels':{},'matchExpressions':[]}", "xxxx"},
        {"{'matchLabels':{'app':'web'}}", ".x.."},
        {"{'matchLabels':{'app':''}}", "...x"},
        {"{'matchLabels':{'app':'web','tier':'back'}}", "...."},
        {EXPRESSION("'In','values':['db','web']"), ".xx."},
        {EXPRESSION("'NotIn','values':['web']"), "x.xx"},
        {EXPRESSION("'Exists'"), ".xxx"},
        {EXPRESSION("'DoesNotExist','values':[]"), "x..."},
        {"{'matchLabels':{'tier':'back'},'matchExpressions':[{'key':'app','operator':'Exists'}]}",
         "..x."},
    };
    static const char *const pods[] = {
        POD("bare", ""),
        WEB("web"),
        POD("db", ",'labels':{'tier':'back','app':'db'}"),
        POD("blank", ",'labels':{'app':''}"),
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *budget = mem_format(BUDGET("b", "'selector':%s", ALLOWS(0)), cases[i][0]);
        for (size_t pod = 0; pod < ARRAY_LEN(pods); pod++) {
            check(budget, pods[pod], cases[i][1][pod] == 'x' ? "b:budget_exhausted" : "go");
        }
    }
}

TEST(an_outdated_status_is_not_trusted)
{
    check(BUDGET("b", SELECTS("web"), "'observedGeneration':1,'disruptionsAllowed':5"), WEB("1"),
          "b:budget_outdated");
}

TEST(a_pod_under_two_budgets_is_refused_and_costs_nothing)
{
    check(BUDGET("web", SELECTS("web"), ALLOWS(9)) "," BUDGET("all", "'selector':{}", ALLOWS(1)),
          WEB("1") "," POD("2", "") "," POD("3", ""),
          "all:multiple_budgets go all:budget_exhausted");
}

TEST(pods_that_are_already_down_go_free)
{
    check(
        BUDGET("b", SELECTS("web"), ALLOWS(1)),
        WEB_AND("1", "'phase':'Pending'") "," WEB_AND("2", "'phase':'Succeeded'") "," WEB_AND(
            "3",
            "'phase':'POD_PHASE_FAILED'") "," WEB_AND("4",
                                                      "'deleting':true") "," WEB_AND("5",
                                                                                     "'phase':"
                                                                                     "'Unknown"
                                                                                     "'") "," WEB("6"),
        "go go go go go b:budget_exhausted");
}

TEST(an_unready_pod_follows_the_policy)
{
    static const char *const cases[][3] = {
        {"null", "'currentHealthy':2,'desiredHealthy':2", "go go"},
        {"'IfHealthyBudget'", "'currentHealthy':1,'desiredHealthy':2", "go b:budget_exhausted"},
        {"null", "'currentHealthy':0,'desiredHealthy':0", "go b:budget_exhausted"},
        {"'AlwaysAllow'", "'currentHealthy':1,'desiredHealthy':2", "go go"},
        {"'Novel'", "'currentHealthy':2,'desiredHealthy':2", "b:budget_invalid go"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *budget = mem_format(
            BUDGET("b", SELECTS("web") ",'unhealthyPodEvictionPolicy':%s", ALLOWS(1) ",%s"),
            cases[i][0], cases[i][1]);
        check(budget, WEB_AND("1", "'ready':false") "," WEB("2"), cases[i][2]);
    }
}

TEST(a_disrupted_pod_is_not_charged_again)
{
    check(BUDGET("b", SELECTS("web"), ALLOWS(1) ",'disruptedPods':{'z':'t','a':'t'}"),
          WEB("a") "," WEB("1") "," WEB("2") "," WEB("z"), "go go b:budget_exhausted go");
}

TEST(too_many_unconfirmed_evictions_stop_a_budget)
{
    AUTO_BUF struct buf names = {0};
    for (int i = 0; i < 2000; i++) {
        buf_printf(&names, "%s'gone-%d':'t'", i > 0 ? "," : "", i);
    }
    AUTO_FREE char *budget = mem_format(
        BUDGET("b", SELECTS("web"), ALLOWS(5) ",'disruptedPods':{%s}"), buf_text(&names));
    check(budget, WEB("1") "," WEB("2"), "go b:budget_backlogged");
}

TEST(a_pod_listed_twice_is_charged_once)
{
    check(BUDGET("b", SELECTS("web"), ALLOWS(2)),
          WEB("1") "," WEB("1") "," WEB("2") "," WEB("3") "," WEB("3") "," WEB("1"),
          "go go go b:budget_exhausted b:budget_exhausted go");
}

TEST(a_malformed_budget_names_its_fault_and_protects_its_namespace)
{
    static const char *const cases[][2] = {
        {BUDGET("b", "'selector':'app=web'", ALLOWS(9)), "selector: expected an object"},
        {BUDGET("b", "'selector':{'matchLabel':{}}", ALLOWS(9)), "unknown field \"matchLabel\""},
        {BUDGET("b", "'selector':{'matchLabels':{'a':1}}", ALLOWS(9)), "not a string"},
        {BUDGET("b", "'selector':{'matchExpressions':[{}]}", ALLOWS(9)), "no key"},
        {BUDGET("b", "'selector':" EXPRESSION("'Gt','values':['1']"), ALLOWS(9)), "must be In,"},
        {BUDGET("b", "'selector':" EXPRESSION("'In'"), ALLOWS(9)), "In for app needs values"},
        {BUDGET("b", "'selector':" EXPRESSION("'Exists','values':['a']"), ALLOWS(9)), "takes no"},
        {BUDGET("b", SELECTS("db"), ALLOWS(1e30)), "must be from 0 to"},
        {BUDGET("b", SELECTS("db"), "'disruptionsAllowed':'9'"), "is not a number"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON cJSON *object = tree_of(cases[i][0]);
        struct budget *budget = budget_new(object);
        require(budget->fault != NULL);
        assert_contains(budget->fault, cases[i][1]);
        budget_free(budget);
        check(cases[i][0], WEB("1") ",{'namespace':'other','name':'2'}", "b:budget_invalid go");
    }
}

TEST(budgets_are_replaced_and_removed)
{
    AUTO_STORE struct budget_store *store = store_of(
        BUDGET("m", SELECTS("web"), ALLOWS(1)) "," BUDGET("z", SELECTS("db"), ALLOWS(0)) "," BUDGET(
            "a", SELECTS("web"), ALLOWS(1)) "," BUDGET("m", SELECTS("web"), ALLOWS(0)));
    check_with(store, WEB("1"), "a:multiple_budgets");
    budget_store_remove(store, "n", "a");
    budget_store_remove(store, "n", "stranger");
    budget_store_remove(store, "other", "m");
    check_with(store, WEB("1"), "m:budget_exhausted");
    budget_store_remove(store, "n", "m");
    budget_store_remove(store, "n", "z");
    check_with(store, WEB("1"), "go");
}

static bool is_available(struct budget_store *store, nanos now, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct verdict *verdicts = NULL;
    struct filter_query query = {0};
    return budget_store_filter(store, &query, now, &arena, &verdicts, error) == FAILURE_NONE;
}

TEST(the_guard_refuses_before_the_first_list_and_after_a_long_break)
{
    AUTO_STORE struct budget_store *store = budget_store_new(MINUTE);
    struct error error;
    assert_false(is_available(store, 0, &error));
    budget_store_set_watch(store, "no route", 0);
    assert_false(is_available(store, 0, &error));
    assert_contains(error.message, "not yet listed the disruption budgets: no route");
    budget_store_set_watch(store, NULL, 0);
    assert_true(is_available(store, HOUR, &error));
    budget_store_set_watch(store, "no route", HOUR);
    assert_true(is_available(store, HOUR + MINUTE - 1, &error));
    assert_false(is_available(store, HOUR + MINUTE, &error));
    assert_contains(error.message, "for 1m: no route");
    budget_store_set_watch(store, NULL, 0);
    assert_true(is_available(store, 2 * HOUR, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_budget_is_spent_in_order_and_only_in_its_namespace),
        cmocka_unit_test(selectors_in_full),
        cmocka_unit_test(an_outdated_status_is_not_trusted),
        cmocka_unit_test(a_pod_under_two_budgets_is_refused_and_costs_nothing),
        cmocka_unit_test(pods_that_are_already_down_go_free),
        cmocka_unit_test(an_unready_pod_follows_the_policy),
        cmocka_unit_test(a_disrupted_pod_is_not_charged_again),
        cmocka_unit_test(too_many_unconfirmed_evictions_stop_a_budget),
        cmocka_unit_test(a_pod_listed_twice_is_charged_once),
        cmocka_unit_test(a_malformed_budget_names_its_fault_and_protects_its_namespace),
        cmocka_unit_test(budgets_are_replaced_and_removed),
        cmocka_unit_test(the_guard_refuses_before_the_first_list_and_after_a_long_break),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
