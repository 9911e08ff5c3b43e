"""The controller's commands that only read, and its settings."""

import json
import re

import pytest

from harness import fleet, reserve_port, wait_for
from harness.controller import LEASE_NAME, LEASE_NAMESPACE, Controller, documented_roles
from harness.kube_user import ANARCHY_GROUP, rule


def planned(process):
    return {row["name"]: row for row in json.loads(process.stdout)["handles"]}


def failures(process):
    """{what failed: its fix}, from the output of `check`."""
    return dict(re.findall(r"(?m)^FAIL  (.*?): .*\n +fix: (.+)$", process.stdout))


def test_plan_foretells_the_pass_from_the_cluster_or_a_dump(kube, controller):
    kube.create_all(fleet.sample())
    live = planned(controller.run("plan", output="json"))
    assert {name: row["score"] for name, row in live.items()} == fleet.SAMPLE_AFTER
    for form in ("json", "yaml"):
        dump = kube.kubectl(
            "get", "resourcepools,resourcehandles,anarchysubjects", "-A", "-o", form
        )
        offline = {"stdin": dump, "env": {"KUBECONFIG": None}}
        assert planned(controller.run("plan", "--from=-", output="json", **offline)) == live
    assert "guid-subject" in controller.run("plan").stdout
    assert controller.user.writes(None) == []

    controller.run("--once")
    actions = {row["action"] for row in planned(controller.run("plan", output="json")).values()}
    assert actions == {"keep", "skip"}


def test_plan_exits_1_and_changes_no_score_without_a_ranking(programs, proxy, scheduler):
    scheduler.fail()
    dump = json.dumps(fleet.dump(fleet.sample()))
    arguments = ["scoring-controller", "plan", "--from=-", "--output=json"]
    result = programs.run(*arguments, stdin=dump, env=proxy.client_env, status=1)
    assert {row["action"] for row in planned(result).values()} == {"skip"}


@pytest.mark.parametrize(("scope", "expected"), [("pool", 80), ("fleet", 40)])
def test_plan_ranks_more_sets_than_one_batch_holds(programs, proxy, scheduler, scope, expected):
    scheduler.set_free({"east": 100, "west": 50})
    items = fleet.pool_on("first", ["east"])
    for index in range(150):
        tenants = [f"tenant-{index}-{n}" for n in range(7)]
        items += fleet.pool_on(f"p{index}", ["west", *tenants])
    arguments = ["scoring-controller", "plan", "--from=-", "--output=json", f"--scope={scope}"]
    env = proxy.client_env | {"SCORE_TIMEOUT": "1m", "SCORING_POLICY": "exact"}
    result = programs.run(*arguments, stdin=json.dumps(fleet.dump(items)), env=env, status=0)
    scores = [row["score"] for row in planned(result).values() if row["clusters"] == ["west"]]
    assert scores == [expected] * 150


def test_explain_tells_of_one_handle(kube, controller):
    kube.create_all(fleet.sample())
    text = controller.run("explain", "guid-subject").stdout
    for fact in ("ocpv06", "73.69", "Subject", "higher score"):
        assert fact in text
    assert "guid-nobody" in controller.run("explain", "guid-nobody", status=1).stderr
    assert controller.user.writes(None) == []


def test_check_passes_under_the_documented_roles(kube, controller):
    kube.create_all(fleet.sample())
    handles = kube.list("ResourceHandle")
    lines = controller.run("check").stdout.splitlines()
    verbs = sum(len(rule["verbs"]) for rules in documented_roles().values() for rule in rules)
    assert [line.split()[0] for line in lines] == ["ok"] * (verbs + 10)
    assert kube.list("ResourceHandle") == handles
    assert kube.list("Lease", LEASE_NAMESPACE) == []
    controller.start().wait_log("became the leader")
    controller.run("check")


def test_check_logs_a_malformed_handle_once(kube, controller):
    kube.create_all(fleet.pool_on("lab", ["ocpv06", "x" * 300]))
    assert controller.run("check").stderr.count("poolboy/guid-lab-1") == 1


@pytest.mark.parametrize(
    ("setting", "lease"),
    [
        ("--leader-election-namespace=absent", f"absent/{LEASE_NAME}"),
        ("--leader-election-id=Not_A_Name", f"{LEASE_NAMESPACE}/Not_A_Name"),
    ],
)
def test_check_names_a_lease_that_cannot_be_made(kube, controller, setting, lease):
    result = controller.run("check", setting, env={"KUBECONFIG": kube.kubeconfig}, status=1)
    assert failures(result).keys() == {f"Lease {lease}"}


def test_check_names_each_missing_verb_with_its_fix(programs, kube, proxy):
    for kind, rules in documented_roles().items():
        for index, whole in enumerate(rules):
            for verb in whole["verbs"]:
                roles = documented_roles()
                rest = [other for other in whole["verbs"] if other != verb]
                roles[kind][index : index + 1] = [whole | {"verbs": rest}] if rest else []
                result = Controller(programs, kube, proxy, roles).run("check", status=1)
                [(what, fix)] = failures(result).items()
                [group], [resource] = whole["apiGroups"], whole["resources"]
                assert what.startswith(f"{verb} {resource} in ")
                assert f"apiGroups: [{group}], resources: [{resource}], verbs: [{verb}]" in fix


def test_check_accepts_roles_in_just_the_namespaces_in_use(kube, controller):
    kube.create_all(fleet.sample())
    roles = documented_roles()
    local = {
        "default": roles["Role"],
        fleet.NAMESPACE: roles["ClusterRole"],
        fleet.SUBJECT_NAMESPACE: [rule(ANARCHY_GROUP, "anarchysubjects", "get")],
    }
    controller.env["KUBECONFIG"] = kube.user([], local).kubeconfig
    result = controller.run("check", namespace=fleet.NAMESPACE)
    assert "get anarchysubjects in namespace anarchy" in result.stdout
    controller.run("--once", namespace=fleet.NAMESPACE)
    assert fleet.scores(kube) == fleet.SAMPLE_AFTER


def test_check_names_a_missing_crd_and_a_wrong_key(kube, controller):
    crd = "resourcepools.poolboy.gpte.redhat.com"
    kube.delete("CustomResourceDefinition", None, crd)
    wait_for(
        lambda: "resourcepools" not in kube.request("GET", "/apis/poolboy.gpte.redhat.com/v1").text
    )
    found = failures(controller.run("check", env={"SCORING_API_KEY": "wrong"}, status=1))
    assert found.keys() == {f"CRD {crd}", "key"}
    assert "install the CRDs of Poolboy" in found[f"CRD {crd}"]
    assert "--api-keys-file" in found["key"]
    assert "cannot list resourcepools" in controller.run("--once", status=1).stderr


def test_check_names_an_empty_namespace_and_a_failing_scheduler(controller, scheduler):
    scheduler.fail(422)
    controller.run("check")
    scheduler.fail(401)
    found = failures(controller.run("check", namespace="poolbyo", status=1))
    assert found.keys() == {"namespace poolbyo", "scheduler"}


def test_check_names_servers_that_are_down(kube, controller):
    port = reserve_port()
    env = {
        "KUBECONFIG": kube.write_kubeconfig("token", port),
        "SCORING_PROXY_URL": f"http://127.0.0.1:{port}",
    }
    found = failures(controller.run("check", env=env, status=1))
    assert found.keys() == {
        f"API server https://127.0.0.1:{port}",
        f"proxy http://127.0.0.1:{port}",
    }


@pytest.mark.parametrize(
    ("arguments", "env", "named"),
    [
        ("--write-rate=0", {}, "--write-rate"),
        ("--scope=world", {}, "--scope"),
        ("--once", {"RESYNC_INTERVAL": "5"}, "RESYNC_INTERVAL"),
        ("--once --from=dump.json", {}, "--from"),
        ("undo --output=json", {}, "--output"),
        ("--leader-election-renew-deadline=15s", {}, "--leader-election-renew-deadline"),
        ("--leader-election-retry-period=10s", {}, "--leader-election-retry-period"),
        ("--once --kubeconfig=absent", {}, "absent"),
        ("explain", {}, "explain"),
        ("--once", {"CLUSTER_SCHEDULER_URL": "http://127.0.0.1:1"}, "SCORING_PROXY_URL"),
    ],
)
def test_a_wrong_setting_exits_2_and_is_named(programs, arguments, env, named):
    result = programs.run("scoring-controller", *arguments.split(), env=env, status=2)
    assert named in result.stderr
