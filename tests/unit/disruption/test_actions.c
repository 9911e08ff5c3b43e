#include "unit.h"

#include "base/buf.h"
#include "disruption/actions.h"

#define EVERY_ACTION "actions: 'enqueue, allocate,reclaim , gangpreempt, preempt, shuffle'\n"
#define PDB(switches)                                                                              \
    "tiers:\n- plugins: [{name: gang, enablePreemptable: false}, {name: cdp}]\n"                   \
    "- plugins: [{name: pdb, " switches "}]\n"
#define CONFIG_MAP(key, actions)                                                                   \
    "{kind: ConfigMap, data: {" key ": '{actions: " actions ", tiers: [plugins: [name: pdb]]}'}}"

TEST(an_action_is_filtered_if_listed_and_switched_on)
{
    static const char *const cases[][2] = {
        {EVERY_ACTION PDB(""), "reclaim preempt shuffle "},
        {EVERY_ACTION PDB("enableReclaimable: false"), "preempt shuffle "},
        {EVERY_ACTION PDB("enablePreemptable: no, enableReclaimable: true"), "reclaim shuffle "},
        {EVERY_ACTION PDB("enabledVictim: off, enablePredicate: false"), "reclaim preempt "},
        {EVERY_ACTION PDB("enabledAllocatable: false, arguments: {a: b}"),
         "reclaim preempt shuffle "},
        {"actions: preempt, backfill, gangreclaim\nmetrics: {}\n" PDB(""), "preempt "},
        {EVERY_ACTION "tiers: [plugins: [name: gang]]", ""},
        {CONFIG_MAP("volcano-scheduler.conf", "shuffle"), "shuffle "},
        {CONFIG_MAP("renamed.conf", "reclaim"), "reclaim "},
        {"{kind: List, items: [" CONFIG_MAP("volcano-scheduler.conf", "preempt") "]}", "preempt "},
        {"kind: Service\n---\n" CONFIG_MAP("old.conf", "reclaim") "\n---\n" CONFIG_MAP(
             "volcano-scheduler.conf", "preempt"),
         "preempt "},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        unsigned filtered = 0;
        struct error error;
        if (!actions_read(slice_of(cases[i][0]), &filtered, &error)) {
            fail_msg("%s: %s", cases[i][0], error.message);
        }
        AUTO_BUF struct buf names = {0};
        for (enum action action = 0; action < ACTION_COUNT; action++) {
            if ((filtered & ACTION_BIT(action)) != 0) {
                buf_printf(&names, "%s ", action_name(action));
            }
        }
        assert_string_equal(buf_text(&names), cases[i][1]);
    }
}

TEST(a_slip_that_would_change_protection_is_named)
{
    static const char *const cases[][2] = {
        {"# nothing\n", "line 1: it is empty"},
        {PDB(""), "actions"},
        {"actions: [reclaim]\n", "line 1: "},
        {"actions: reclaim preempt\n", "separated by commas"},
        {"actions: reclaim, preemt\n", "did you mean \"preempt\""},
        {"actions: Reclaim\n", "did you mean \"reclaim\""},
        {EVERY_ACTION "teirs: []\n", "teirs"},
        {EVERY_ACTION "tiers: [plugin: []]\n", "line 2: "},
        {EVERY_ACTION "tiers: [plugins: [pdb]]\n", "needs a name"},
        {EVERY_ACTION "tiers: [plugins: [name: PDB]]\n", "did you mean \"pdb\""},
        {EVERY_ACTION PDB("enableVictim: false"), "line 4: Volcano does not know \"enableVictim\""},
        {EVERY_ACTION PDB("reclaimable: false"), "unknown field \"reclaimable\""},
        {EVERY_ACTION PDB("enabledVictim: maybe"), "enabledVictim"},
        {"kind: Deployment\n", "or a ConfigMap"},
        {CONFIG_MAP("a", "reclaim") "\n---\n" CONFIG_MAP("b", "reclaim"),
         "line 3: this is a second"},
        {"\n" CONFIG_MAP("a", "shufle"), "line 2: within a, line 1: "},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        unsigned filtered = 0;
        struct error error;
        if (actions_read(slice_of(cases[i][0]), &filtered, &error)) {
            fail_msg("%s was accepted", cases[i][0]);
        }
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_action_is_filtered_if_listed_and_switched_on),
        cmocka_unit_test(a_slip_that_would_change_protection_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
