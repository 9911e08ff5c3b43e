#include "unit.h"

#include "base/mem.h"
#include "disruption/outline.h"
#include "fixture.h"

#define ONE_WEB_POD BUDGET("b", SELECTS("web"), ALLOWS(1))
#define MESSAGE(name) "{'namespace':'n','name':'" name "','labels':{'app':'web'}}"
#define OBJECT_WITH(name, metadata, status)                                                        \
    "{'metadata':{'namespace':'n','name':'" name "','uid':'u-" name                                \
    "','labels':{'app':'web'}" metadata "},'status':{" status "}}"
#define OBJECT(name) OBJECT_WITH(name, "", "")
#define TASK(name) "{ 'Big':9223372036854775807,'Odd':'\\u003c\\u0000]}','Pod':" OBJECT(name) "}"

TEST(json_gives_each_pod_back_as_it_came)
{
    AUTO_STORE struct budget_store *store = store_of(ONE_WEB_POD);
    const char *request = "{'action':'ACTION_SHUFFLE','pods':[" MESSAGE("1") "," MESSAGE("2") "]}";
    check_answer(answer_victims_json, store, request, FAILURE_NONE,
                 "{'victims':[" MESSAGE("1") "],'protected':[{'pod':" MESSAGE(
                     "2") ",'budget':'b','reason':'budget_exhausted'}],'filtered':true}");
    check_answer(answer_victims_json, store, "{'action':'preempt'}", FAILURE_NONE,
                 "{'victims':[],'protected':[],'filtered':true}");
    budget_store_set_actions(store, ACTION_BIT(ACTION_RECLAIM));
    check_answer(answer_victims_json, store, request, FAILURE_NONE,
                 "{'victims':[" MESSAGE("1") "," MESSAGE("2") "],'protected':[],'filtered':false}");
}

TEST(json_takes_enums_by_number)
{
#define PHASED(name, phase) "{'namespace':'n','name':'" name "','phase':" phase "}"
    AUTO_STORE struct budget_store *store = store_of(BUDGET("b", "'selector':{}", ALLOWS(0)));
    budget_store_set_actions(store, ACTION_BIT(ACTION_PREEMPT));
    check_answer(
        answer_victims_json, store,
        "{'action':2,'pods':[" PHASED("pending", "1") "," PHASED("running", "2") "]}", FAILURE_NONE,
        "{'victims':[" PHASED("pending", "1") "],'protected':[{'pod':" PHASED(
            "running", "2") ",'budget':'b','reason':'budget_exhausted'}],'filtered':true}");
    check_answer(answer_victims_json, store, "{'action':0}", FAILURE_INVALID, "action must be");
    check_answer(answer_victims_json, store, "{'action':1.5}", FAILURE_INVALID, "action must be");
    check_answer(answer_victims_json, store, "{'action':2,'pods':[" PHASED("p", "1.5") "]}",
                 FAILURE_INVALID, "phase is not a whole number");
}

TEST(a_malformed_pod_fails_the_whole_request)
{
    static const char *const cases[][2] = {
        {"7", "pods[1]: expected an object"},
        {"{'namespace':'n'}", "no name"},
        {"{'name':'p'}", "pod p has no namespace"},
        {"{'namespace':'N','name':'p'}", "not a valid namespace"},
        {"{'namespace':'n ','name':'p'}", "not a valid namespace"},
        {"{'namespace':'n','name':7}", "name is not a string"},
        {"{'namespace':'n','name':'p','label':{}}", "unknown field 'label'"},
        {"{'namespace':'n','name':'p','labels':['app']}", "labels is not an object"},
        {"{'namespace':'n','name':'p','labels':{'app':null}}", "label 'app' must be a string"},
        {"{'namespace':'n','name':'p','labels':{'app':'web '}}", "does not allow"},
        {"{'namespace':'n','name':'p','labels':{'app=web':''}}", "not a valid label key"},
        {"{'namespace':'n','name':'p','labels':{'a/b/c':''}}", "not a valid label key"},
        {"{'namespace':'n','name':'p','labels':{'/a':''}}", "not a valid label key"},
        {"{'namespace':'n','name':'p','phase':'Done'}", "phase must be"},
        {"{'namespace':'n','name':'p','ready':'false'}", "ready is not true or false"},
        {"{'namespace':'n','name':'p','deleting':1}", "deleting is not true or false"},
        {"{'namespace':'n','name':'1'}", "pod n/1 is listed twice"},
    };
    AUTO_STORE struct budget_store *store = store_of(ONE_WEB_POD);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *request =
            mem_format("{'action':'reclaim','pods':[" MESSAGE("1") ",%s]}", cases[i][0]);
        check_answer(answer_victims_json, store, request, FAILURE_INVALID, cases[i][1]);
    }
    check_answer(answer_victims_json, store, "{'pods':[]}", FAILURE_INVALID, "action must be");
}

TEST(volcano_gets_its_own_bytes_back)
{
    AUTO_STORE struct budget_store *store = store_of(ONE_WEB_POD);
    budget_store_set_actions(store, 0);
    check_answer(answer_volcano, store,
                 "{'evictor':" TASK("0") ",'evictees':[" TASK("1") " , " TASK("2") "]}",
                 FAILURE_NONE, "{'status':1,'victims':[" TASK("1") "]}");
    check_answer(answer_volcano, store, "{'evictor':null,'evictees':null}", FAILURE_NONE,
                 "{'status':1,'victims':[]}");
}

TEST(a_kubernetes_pod_has_the_state_that_the_eviction_api_sees)
{
#define READY(value) "'conditions':[{'type':'Initialized'},{'type':'Ready','status':'" value "'}]"
    static const struct {
        const char *pod;
        bool goes;
    } cases[] = {
        {OBJECT("p"), false},
        {OBJECT_WITH("p", "", "'phase':'Running'," READY("True")), false},
        {OBJECT_WITH("p", ",'deletionTimestamp':null", READY("True")), false},
        {OBJECT_WITH("p", "", "'phase':'Running'," READY("False")), true},
        {OBJECT_WITH("p", "", "'phase':'Running'"), true},
        {OBJECT_WITH("p", "", "'phase':'Failed'," READY("True")), true},
        {OBJECT_WITH("p", ",'deletionTimestamp':'2025-01-01T00:00:00Z'", READY("True")), true},
    };
    AUTO_STORE struct budget_store *store = store_of(
        BUDGET("b", SELECTS("web") ",'unhealthyPodEvictionPolicy':'AlwaysAllow'", ALLOWS(0)));
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *task = mem_format("{'Pod':%s}", cases[i].pod);
        AUTO_FREE char *request = mem_format("{'evictees':[%s]}", task);
        AUTO_FREE char *answer =
            mem_format("{'status':1,'victims':[%s]}", cases[i].goes ? task : "");
        check_answer(answer_volcano, store, request, FAILURE_NONE, answer);
    }
}

TEST(a_malformed_task_fails_the_whole_request)
{
#define EVICTEES(task) "{'evictees':[" TASK("1") "," task "]}"
#define EVICTEE(pod) EVICTEES("{'Pod':" pod "}")
    static const char *const cases[][2] = {
        {"[]", "must be a JSON object"},
        {"{'Evictees':[]}", "expected an object with evictees"},
        {"{'evictees':{}}", "evictees is not a list"},
        {"{'evictees':[{", "cannot read the request"},
        {EVICTEES("0"), "evictees[1]: expected an object"},
        {EVICTEES("[0]"), "expected a pod"},
        {EVICTEES("{'Pod'}"), "evictees[1]"},
        {EVICTEE("null"), "evictees[1]: Pod: expected a pod"},
        {EVICTEE("{'metadata':{'name':'p'}}"), "no namespace"},
        {EVICTEE(OBJECT_WITH("p", ",'deletionTimestamp':''", "")), "not a time"},
        {EVICTEE(OBJECT_WITH("p", "", "'conditions':{}")), "conditions must be an array"},
        {EVICTEE("{'metadata':{'namespace':'n','name':'p'},'spec':{'priorityClassName':7}}"),
         "priorityClassName is not a string"},
        {EVICTEE(OBJECT_WITH("p", "", "'conditions':[7]")), "no type"},
        {EVICTEE(OBJECT_WITH("p", "", READY("true"))), "the Ready condition"},
    };
    AUTO_STORE struct budget_store *store = store_of(ONE_WEB_POD);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        check_answer(answer_volcano, store, cases[i][0], FAILURE_INVALID, cases[i][1]);
    }
}

TEST(kube_scheduler_loses_whole_nodes_and_gets_one_that_spends_a_budget)
{
    AUTO_STORE struct budget_store *store = store_of(ONE_WEB_POD);
    check_answer(answer_kube_scheduler, store,
                 "{'Pod':" OBJECT("0") ",'NodeNameToMetaVictims':null,'NodeNameToVictims':{"
                                       "'a':{'Pods':[" OBJECT("1") "," OBJECT(
                                           "2") "],'NumPDBViolations':1},"
                                                "'b':{'Pods':[" OBJECT(
                                                    "3") "]},'c':{'Pods':[" OBJECT("4") "]}}}",
                 FAILURE_NONE,
                 "{'NodeNameToMetaVictims':{'b':{'Pods':[{'UID':'u-3'}],'NumPDBViolations':0}}}");
    check_answer(answer_kube_scheduler, store,
                 "{'NodeNameToVictims':null,'NodeNameToMetaVictims':{'a':{}}}", FAILURE_INVALID,
                 "nodeCacheCapable: false");
    check_answer(answer_kube_scheduler, store,
                 "{'NodeNameToVictims':{'a':{'Pods':[{'metadata':{'namespace':'n','name':'p'}}]}}}",
                 FAILURE_INVALID, "node a: Pods[0]: pod p has no valid uid");
    check_answer(answer_kube_scheduler, store, "{'NodeNameToVictims':{'a':null}}", FAILURE_INVALID,
                 "node a: expected an object with Pods");
}

TEST(a_call_that_is_decided_again_and_again_takes_no_more_memory)
{
    AUTO_STORE struct budget_store *store = store_of(ONE_WEB_POD);
    AUTO_FREE char *request = quoted("{'NodeNameToVictims':{'a':{'Pods':[" OBJECT("1") "]}}}");
    CLEANUP(offers_free) struct offers offers = {0};
    CLEANUP(preemption_free) struct preemption call = {.protocol = PREEMPTION_KUBE_SCHEDULER};
    struct error error;
    require(preemption_read(&call, slice_of(request), &error) == FAILURE_NONE);
    size_t sizes[100];
    for (size_t i = 0; i < ARRAY_LEN(sizes); i++) {
        require(preemption_decide(&call, store, &offers, 0, 0, &error) == FAILURE_NONE);
        sizes[i] = call.arena.size + call.verdicts.size;
        assert_int_equal(sizes[i], sizes[0]);
    }
}

TEST(nothing_is_answered_from_an_empty_cache)
{
    AUTO_STORE struct budget_store *store = budget_store_new(MINUTE);
    budget_store_set_actions(store, ACTION_BIT(ACTION_RECLAIM));
    check_answer(answer_victims_json, store, "{'action':'reclaim'}", FAILURE_HELD_BACK, "not yet");
    check_answer(answer_volcano, store, "{'evictees':[]}", FAILURE_HELD_BACK, "not yet");
    check_answer(answer_kube_scheduler, store, "{'NodeNameToVictims':{}}", FAILURE_HELD_BACK,
                 "not yet");
}

static char *repeated(const char *before, const char *part, size_t count, const char *after)
{
    struct buf text = {0};
    buf_add_text(&text, before);
    for (size_t i = 0; i < count; i++) {
        buf_add_text(&text, part);
    }
    buf_add_text(&text, after);
    return buf_release(&text);
}

TEST(what_is_never_read_may_fill_the_body)
{
    AUTO_STORE struct budget_store *store = store_of(ONE_WEB_POD);
    const char *answer = "{'status':1,'victims':[" TASK("1") "]}";
    AUTO_FREE char *text =
        repeated("{'evictor':{'Name':'", "x\\'{", MIB, "'},'evictees':[" TASK("1") "]}");
    check_answer(answer_volcano, store, text, FAILURE_NONE, answer);
    AUTO_FREE char *spaces = repeated("{'evictees':[" TASK("1") "]", " \r\n", MIB, "}");
    check_answer(answer_volcano, store, spaces, FAILURE_NONE, answer);

    AUTO_FREE char *open = repeated("{'evictees':[],'x':'", "x", MIB, "");
    check_answer(answer_volcano, store, open, FAILURE_INVALID, "cannot read the request");
    check_answer(answer_volcano, store, "{'evictees':[],'x':1\n2}", FAILURE_INVALID, "cannot read");
}

TEST(a_request_cannot_take_much_more_memory_than_its_size)
{
    AUTO_STORE struct budget_store *store = store_of("");
    AUTO_FREE char *many = repeated("{'evictees':[", "{},", FILTER_PODS_MAX, "{}]}");
    check_answer(answer_volcano, store, many, FAILURE_INVALID, "more than 50000 pods");
    AUTO_FREE char *wide = repeated("{'evictees':[{'x':[", "0,", OUTLINE_VALUES_MAX, "0]}]}");
    check_answer(answer_volcano, store, wide, FAILURE_INVALID, "values");
    AUTO_FREE char *flat = repeated("{'x':[", "[],", MIB, "0]}");
    check_answer(answer_volcano, store, flat, FAILURE_INVALID, "2 MiB besides its pods");

    AUTO_BUF struct buf task = {0};
    buf_add_text(&task, "{'Pod':{'metadata':{'namespace':'n','name':'p','labels':{'l':''");
    for (int i = 0; i < 1000; i++) {
        buf_printf(&task, ",'l%d':''", i);
    }
    buf_add_text(&task, "}}}},");
    AUTO_FREE char *labels = repeated("{'evictees':[", buf_text(&task), 500, "{}]}");
    check_answer(answer_volcano, store, labels, FAILURE_TOO_LARGE, "more than 8 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_gives_each_pod_back_as_it_came),
        cmocka_unit_test(json_takes_enums_by_number),
        cmocka_unit_test(a_malformed_pod_fails_the_whole_request),
        cmocka_unit_test(volcano_gets_its_own_bytes_back),
        cmocka_unit_test(a_kubernetes_pod_has_the_state_that_the_eviction_api_sees),
        cmocka_unit_test(a_malformed_task_fails_the_whole_request),
        cmocka_unit_test(kube_scheduler_loses_whole_nodes_and_gets_one_that_spends_a_budget),
        cmocka_unit_test(a_call_that_is_decided_again_and_again_takes_no_more_memory),
        cmocka_unit_test(nothing_is_answered_from_an_empty_cache),
        cmocka_unit_test(what_is_never_read_may_fill_the_body),
        cmocka_unit_test(a_request_cannot_take_much_more_memory_than_its_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
