"""`scoring-controller --once` and `undo`, on a real API server."""

import contextlib
import os
import pty
import subprocess
from datetime import datetime

import pytest

from harness import DEADLINE, fleet, reserve_port, wait_for
from harness.controller import Controller, documented_roles
from harness.paths import BUILD

HANDLE_CRD = "resourcehandles.poolboy.gpte.redhat.com"


def handles(kube):
    return {item["metadata"]["name"]: item for item in kube.list("ResourceHandle")}


def contents(kube):
    return {name: (item["spec"], item["status"]) for name, item in handles(kube).items()}


def test_scores_all_three_tiers_and_leaves_the_rest(kube, controller, scheduler):
    kube.create_all(fleet.sample())
    before = handles(kube)
    assert controller.run("--once").stdout == "scores changed: 3 of 8 handles\n"

    assert fleet.scores(kube) == fleet.SAMPLE_AFTER
    after = handles(kube)
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {"guid-cached", "guid-summary", "guid-subject"}
    assert after["guid-subject"]["status"]["placements"] == [
        {"clusterName": "ocpv06", "name": "sandbox-a1", "namespace": "sandbox-a1-lab"}
    ]
    asked = sorted(sorted(call.names) for call in scheduler.calls)
    assert asked == [["cluster-x7k2p"], ["ocpv05", "ocpv06", "ocpv10"]]

    writes = controller.user.writes(None)
    for name in changed:
        resources = [write.resource for write in writes if write.name == name]
        assert resources == ["resourcehandles/status", "resourcehandles"]
    assert controller.run("--once").stdout == "scores changed: 0 of 8 handles\n"
    assert len(controller.user.writes(None)) == 6


def test_a_score_with_many_digits_is_written_once(kube, controller, scheduler):
    scheduler.set_scores({"east": 65.58000000000001})
    kube.create_all(fleet.pool_on("lab", ["east"]))
    controller.run("--once")
    controller.run("--once")
    assert fleet.score(kube, "guid-lab-0") == 65.58000000000001
    assert len(controller.user.writes()) == 2


@pytest.mark.parametrize("before", ["guid-lab-0/status", "guid-lab-0"])
def test_a_handle_bound_between_read_and_write_is_not_patched(
    kube, controller, scheduler, front, before
):
    scheduler.set_free({"east": 100, "west": 50})
    kube.create_all(fleet.pool_on("lab", ["east", "west"]))
    bound = []

    def bind_first(method, path):
        if method == "PATCH" and path.endswith(before):
            bound.append(fleet.bind(kube, "guid-lab-0"))

    front.intercept = bind_first
    controller.run("--once")
    assert bound == [handles(kube)["guid-lab-0"]]
    # The pool was decided again, and west is now alone in its set.
    assert fleet.scores(kube) == {"guid-lab-0": None, "guid-lab-1": 80}


def test_a_conflict_is_retried_from_fresh_state(kube, controller, front):
    kube.create_all(fleet.pool_on("lab", ["ocpv06"]))
    edits = [5]

    def edit_once(method, _path):
        if method == "PATCH" and edits:
            fleet.set_score(kube, "guid-lab-0", edits.pop())

    front.intercept = edit_once
    controller.run("--once")
    assert fleet.score(kube, "guid-lab-0") == 73.69
    controller.run("undo")
    assert fleet.score(kube, "guid-lab-0") == 5


def test_a_handle_deleted_before_its_patch_is_no_failure(kube, controller, front):
    kube.create_all(fleet.pool_on("lab", ["ocpv06"]))

    def delete(method, _path):
        if method == "PATCH":
            kube.delete("ResourceHandle", fleet.NAMESPACE, "guid-lab-0")

    front.intercept = delete
    assert "changed: 0" in controller.run("--once").stdout


def test_gives_up_on_a_handle_that_never_holds_still(kube, controller, front):
    kube.create_all(fleet.pool_on("lab", ["ocpv06", "ocpv05"]))
    front.intercept = lambda _, path: (409, {}) if path.endswith("lab-0/status") else None
    assert "keeps changing" in controller.run("--once", retry_interval="10ms", status=1).stderr
    assert fleet.scores(kube) == {"guid-lab-0": None, "guid-lab-1": 65.58}


@pytest.mark.parametrize("target", ["guid-a/status", "anarchysubjects/a"])
def test_retry_after_is_honoured(kube, controller, front, target):
    handle = fleet.handle("guid-a", "lab", subjects=["a"])
    kube.create_all([fleet.subject("a", "ocpv06"), handle, fleet.pool("lab")])
    refusals = [(429, {"Retry-After": 2})]
    front.intercept = lambda _, path: refusals.pop() if refusals and path.endswith(target) else None
    controller.run("--once")
    refused, repeated = (when for when, _, path in front.seen if path.endswith(target))
    assert repeated - refused >= 2
    assert fleet.score(kube, "guid-a") == 73.69


def test_writes_keep_to_the_rate_with_unscored_handles_first(kube, controller):
    kube.create_all(fleet.pool_on("a", ["ocpv06"] * 12, score=1))
    kube.create_all(fleet.pool_on("b", ["ocpv05"] * 2))
    started = datetime.now().astimezone()
    controller.run("--once", write_rate=10)
    writes = controller.user.writes()
    begun = [write.name[:6] for write in writes if write.resource.endswith("/status")]
    assert "guid-b" not in begun[8:]  # the eight in flight can overtake each other
    assert len(writes) == 28
    assert (datetime.fromisoformat(writes[-1].received) - started).total_seconds() >= 2.7


FAULTS = {
    "no proxy": lambda s, env: env.update(SCORING_PROXY_URL=f"http://127.0.0.1:{reserve_port()}"),
    "wrong key": lambda s, env: env.update(SCORING_API_KEY="wrong"),
    "no scheduler": lambda s, env: s.kill(),
    "500": lambda s, env: s.fail(500),
    "empty answer": lambda s, env: s.lie("{}"),
    "html": lambda s, env: s.lie("<html>", "text/html"),
    "stall": lambda s, env: (s.stall(), env.update(SCORE_TIMEOUT="300ms")),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_no_handle_changes_when_the_proxy_or_the_scheduler_fails(
    kube, controller, scheduler, fault
):
    kube.create_all(fleet.sample())
    FAULTS[fault](scheduler, controller.env)
    assert "scores stay as they are" in controller.run("--once", status=1).stderr
    assert controller.user.writes(None) == []


def test_one_failing_pool_or_malformed_handle_does_not_stop_the_others(kube, controller, scheduler):
    kube.create_all(fleet.pool_on("a", ["ocpv06", "x" * 300]) + fleet.pool_on("b", ["refused"]))
    scheduler.fail(422, only="refused")
    log = controller.run("--once", status=1).stderr
    assert fleet.scores(kube) == {"guid-a-0": 73.69, "guid-a-1": None, "guid-b-0": None}
    assert log.count("poolboy/guid-a-1") == 1
    assert log.count("poolboy/b") == 1


def test_a_forbidden_write_exits_1_and_sets_no_score(kube, programs, proxy):
    kube.create_all(fleet.pool_on("lab", ["ocpv06"]))
    roles = documented_roles()
    roles["ClusterRole"] = [r for r in roles["ClusterRole"] if "/" not in r["resources"][0]]
    assert "forbidden" in Controller(programs, kube, proxy, roles).run("--once", status=1).stderr
    assert fleet.score(kube, "guid-lab-0") is None


def test_no_score_is_written_if_the_crd_drops_our_record(kube, controller, cleanup):
    crd = kube.get("CustomResourceDefinition", None, HANDLE_CRD)
    versions = crd["spec"]["versions"]
    status = versions[0]["schema"]["openAPIV3Schema"]["properties"]["status"]
    assert status.pop("x-kubernetes-preserve-unknown-fields")
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    status["properties"] = {"placements": {"type": "array", "items": anything}}
    cleanup.callback(kube.delete, "CustomResourceDefinition", None, HANDLE_CRD)
    kube.create_all(fleet.pool_on("lab", ["ocpv06"]))
    kube.patch("CustomResourceDefinition", None, HANDLE_CRD, {"spec": {"versions": versions}})
    wait_for(lambda: "ready" not in handles(kube)["guid-lab-0"]["status"], "the new schema")

    assert "FAIL  field status.scoring" in controller.run("check", status=1).stdout
    assert "dropped status.scoring" in controller.run("--once", status=1).stderr
    assert fleet.score(kube, "guid-lab-0") is None


def test_fleet_scope_puts_a_lone_handle_on_a_full_cluster_last(kube, controller, scheduler):
    scheduler.set_free({"full": 5, "empty": 90, "emptier": 100})
    kube.create_all(fleet.pool_on("lone", ["full"]) + fleet.pool_on("big", ["empty", "emptier"]))
    controller.run("--once")
    assert fleet.scores(kube) == {"guid-lone-0": 80, "guid-big-0": 72, "guid-big-1": 80}
    controller.run("--once", scope="fleet")
    assert fleet.scores(kube) == {"guid-lone-0": 4, "guid-big-0": 72, "guid-big-1": 80}


def test_namespace_limits_the_pass(kube, controller):
    other = fleet.handle("guid-far", "lab", placements=["ocpv05"], namespace="other")
    kube.create_all(
        [*fleet.pool_on("lab", ["ocpv06"]), other, fleet.pool("lab", namespace="other")]
    )
    controller.run("--once", namespace="other")
    assert fleet.scores(kube) == {"guid-lab-0": None, "guid-far": 65.58}


def test_undo_restores_every_unbound_handle(kube, controller, scheduler):
    biased = fleet.handle("guid-biased", "biased", provisioned="ocpv05", score=-7.5)
    kube.create_all([*fleet.sample(), biased, fleet.pool("biased", [biased], score=-7.5)])
    start = contents(kube)
    controller.run("--once")
    scheduler.set_scores({"ocpv06": 10, "ocpv05": 20})
    controller.proxy.restart(state="memory")
    controller.run("--once")
    assert fleet.score(kube, "guid-biased") == 20
    assert fleet.score(kube, "guid-cached") is None
    kube.delete("ResourcePool", fleet.NAMESPACE, "biased")
    bound = fleet.bind(kube, "guid-summary")

    controller.proxy.stop()
    assert controller.run("undo").stdout == "scores put back: 2 of 9 handles\n"
    assert contents(kube) == start | {"guid-summary": (bound["spec"], bound["status"])}
    writes = len(controller.user.writes())
    controller.run("undo")
    assert len(controller.user.writes()) == writes


def test_someone_elses_score_survives_withdrawal_and_undo(kube, controller, scheduler):
    kube.create_all(fleet.pool_on("lab", ["ocpv06", "ocpv06", "ocpv05"], score=3))
    controller.run("--once")
    fleet.set_score(kube, "guid-lab-0", 99)
    fleet.set_score(kube, "guid-lab-2", 98)
    scheduler.excluded["ocpv06"] = "maintenance"
    controller.proxy.restart(state="memory")
    controller.run("--once")
    assert fleet.scores(kube) == {"guid-lab-0": 99, "guid-lab-1": None, "guid-lab-2": 65.58}
    controller.run("undo")
    assert fleet.scores(kube) == {"guid-lab-0": 99, "guid-lab-1": 3, "guid-lab-2": 98}


def test_a_failure_between_the_two_patches_loses_nothing(kube, controller, front):
    kube.create_all(fleet.pool_on("lab", ["ocpv06"], score=3))
    start = contents(kube)
    front.intercept = lambda _, path: (500, {}) if path.endswith("guid-lab-0") else None
    controller.run("--once", status=1)
    assert "scoring" in contents(kube)["guid-lab-0"][1]
    front.intercept = lambda *_: None
    controller.run("--once")
    assert fleet.score(kube, "guid-lab-0") == 73.69
    controller.run("undo")
    assert contents(kube) == start


def test_a_dry_run_logs_and_writes_nothing(kube, controller):
    kube.create_all(fleet.sample())
    result = controller.run("--once", env={"DRY_RUN": "true"})
    assert result.stdout == "scores that would be changed: 3 of 8 handles\n"
    assert result.stderr.count("would change a score") == 3
    assert controller.user.writes(None) == []


def test_progress_shows_on_a_terminal_only(kube, controller):
    kube.create_all(fleet.pool_on("lab", ["ocpv06"] * 3))
    env = {name: str(value) for name, value in controller.env.items() if value}
    ours, theirs = pty.openpty()
    command = [BUILD / "bin/scoring-controller", "--once", "--write-rate=10"]
    subprocess.run(command, env=env, stderr=theirs, timeout=DEADLINE, check=True)
    os.close(theirs)
    shown = ""
    with contextlib.suppress(OSError):  # a terminal ends with EIO
        while True:
            shown += os.read(ours, 65536).decode()
    os.close(ours)
    assert "patching handles: " in shown
    assert shown.endswith("\r\033[K")
    assert "\033" not in controller.run("undo", write_rate=10).stderr


def test_the_default_policy_is_balanced_and_warns_once_of_flags_that_it_ignores(kube, controller):
    kube.create_all(fleet.pool_on("lab", ["ocpv06", "ocpv06"]))
    controller.env["SCORING_POLICY"] = None
    assert "WARN" not in controller.run("--once").stderr
    assert fleet.score(kube, "guid-lab-0") > fleet.score(kube, "guid-lab-1")

    ignored = {"scope": "fleet", "min_change": 1}
    log = controller.run("--once", **ignored).stderr
    [warning] = [line for line in log.splitlines() if "WARN" in line]
    assert "only --policy exact reads" in warning and "--scope, --min-change" in warning
    assert "WARN" not in controller.run("--once", policy="exact", **ignored).stderr
