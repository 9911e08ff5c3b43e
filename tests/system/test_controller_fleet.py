"""The controller and the proxy's fleet: what it asks, what it believes, drains, and binds."""

import json
import threading

import pytest

from harness import fleet, holds, wait_equal, wait_for
from harness.controller import Controller, documented_roles, metric
from harness.files import replace_file
from harness.proxy import ADMIN_KEY
from harness.rpc import pb
from harness.scheduler import SAMPLE_SCORES, Reply
from harness.state import clusters, drain, undrain

CLUSTERS = list(SAMPLE_SCORES)
POLICIES = pytest.mark.parametrize("policy", ["exact", "balanced"])


def start_settled(kube, controller, **settings):
    """Waits until every handle is scored, and the controller has a ranking of the whole fleet."""
    process = controller.start(**settings)
    wait_for(lambda: None not in fleet.scores(kube).values(), "every score")
    answers = metric(process, "answers_total")
    wait_for(lambda: metric(process, "answers_total") > answers + 3, "the fleet's rankings")
    wait_equal(lambda: metric(process, "oldest_due_change_seconds"), 0)
    return process


def wait_last(kube, name):
    """Waits until the handle scores below every other."""

    def is_last():
        scores = {key: score or 0 for key, score in fleet.scores(kube).items()}
        return scores.pop(name) < min(scores.values())

    wait_for(is_last, f"{name} to go last")


@POLICIES
def test_a_calm_fleet_costs_only_its_own_ranking(kube, controller, scheduler, policy):
    kube.create_all(fleet.pool_on("a", CLUSTERS[:2]) + fleet.pool_on("b", CLUSTERS[2:]))
    start_settled(kube, controller, policy=policy)
    wait_for(lambda: [sorted(c.names) for c in scheduler.calls[-8:]] == [sorted(CLUSTERS)] * 8)


def test_a_fleet_that_repeats_itself_costs_no_pass(kube, controller):
    kube.create_all(fleet.pool_on("a", CLUSTERS[:2]))
    process = start_settled(kube, controller, policy="balanced")

    def rests():
        passes, answers = metric(process, "reconcile_total"), metric(process, "answers_total")
        wait_for(lambda: metric(process, "answers_total") > answers + 10)
        return metric(process, "reconcile_total") == passes

    wait_for(rests, "ten rankings with no pass")


def test_a_move_is_followed_with_a_newer_answer_for_just_the_sets_concerned(
    kube, programs, start_proxy, scheduler
):
    proxy = start_proxy(cache_ttl="1h")
    proxy.evaluate([*CLUSTERS])
    wait_equal(lambda: len(clusters(proxy)), 3)
    kube.create_all(fleet.pool_on("a", ["ocpv06"]) + fleet.pool_on("b", ["ocpv05"]))
    Controller(programs, kube, proxy).start()
    wait_equal(lambda: fleet.scores(kube), {"guid-a-0": 73.69, "guid-b-0": 65.58})

    before = scheduler.count
    scheduler.scores["ocpv05"] = 10
    # Only the fleet's ranking holds this cluster, so the pools' answers stay in the cache.
    proxy.stub(ADMIN_KEY).Invalidate(cluster="ocpv10")
    wait_equal(lambda: fleet.score(kube, "guid-b-0"), 10)
    assert ["ocpv06"] not in [call.names for call in scheduler.calls[before:]]


@POLICIES
def test_notices_the_return_of_a_cluster_that_was_never_ranked(kube, controller, scheduler, policy):
    """With no poll and no resync to come, only the fleet's next ranking can show it."""
    scheduler.excluded["ocpv06"] = "maintenance"
    kube.create_all(fleet.pool_on("a", ["ocpv06"]))
    process = controller.start(policy=policy, poll_interval="1h", resync_interval="1h")
    wait_for(lambda: metric(process, "reconcile_total", result="success"))
    scheduler.excluded.clear()
    score = wait_for(lambda: fleet.score(kube, "guid-a-0"))
    assert score == 73.69 if policy == "exact" else score > 0


def test_a_new_best_cluster_costs_no_call_for_a_tenant(kube, controller, scheduler):
    kube.create_all(fleet.pool_on("lab", ["ocpv06", "ocpv10", "cluster-x7k2p"], score=1))
    process = controller.start(policy="balanced")
    wait_for(lambda: metric(process, "reports_total", result="success"))
    wait_equal(lambda: metric(process, "score_patches_total"), 2)
    wait_equal(lambda: metric(process, "followed_sets", by="watch"), 1)
    calls = metric(process, "scheduler_duration_seconds_count")
    scheduler.scores |= {"ocpv06": 10, "ocpv10": 90}
    wait_for(lambda: fleet.score(kube, "guid-lab-1") > fleet.score(kube, "guid-lab-0"))
    assert metric(process, "scheduler_duration_seconds_count") == calls
    assert fleet.score(kube, "guid-lab-2") == 1


def test_a_cluster_reopens_while_the_scheduler_fails_on_the_whole_fleet(
    kube, programs, start_proxy, scheduler
):
    proxy = start_proxy(cache_ttl="200ms", stale_while_revalidate=0)
    proxy.evaluate([*CLUSTERS])
    kube.create_all(fleet.pool_on("a", ["ocpv06", "ocpv05"]))
    start_settled(kube, Controller(programs, kube, proxy), poll_interval="1s")
    scheduler.excluded["ocpv06"] = "maintenance"
    wait_equal(lambda: fleet.score(kube, "guid-a-0"), None)
    wait_equal(lambda: clusters(proxy)["ocpv06"].get("eligible"), False)

    scheduler.fail(only="ocpv10")
    wait_equal(lambda: proxy.grpc.ListClusters().cache.state, pb.CACHE_STATE_STALE)
    scheduler.excluded.clear()
    wait_equal(lambda: fleet.score(kube, "guid-a-0"), 73.69)


def test_an_outage_brings_back_no_older_order(kube, controller, scheduler):
    # The tenant's cluster makes the controller keep a ranking of its own beside the fleet's.
    kube.create_all(fleet.pool_on("lab", ["ocpv06", "ocpv10", "cluster-x7k2p"], score=1))
    process = controller.start(policy="balanced", poll_interval="1h", env={"SCORE_TIMEOUT": "3s"})
    wait_equal(lambda: metric(process, "score_patches_total"), 2)
    answers = metric(process, "answers_total")
    wait_for(lambda: metric(process, "answers_total") > answers + 5, "the fleet's rankings")
    scheduler.scores |= {"ocpv06": 10, "ocpv10": 90}
    wait_for(lambda: fleet.score(kube, "guid-lab-1") > fleet.score(kube, "guid-lab-0"))

    controller.proxy.kill()
    process.wait_log("no ranking from the proxy")
    assert fleet.score(kube, "guid-lab-1") > fleet.score(kube, "guid-lab-0")


def test_absurd_answers_force_no_calls(kube, programs, start_proxy, scheduler):
    scheduler.respond(lambda call: bad_answer("absurd", call))
    kube.create_all(fleet.pool_on("lab", CLUSTERS))
    controller = Controller(programs, kube, start_proxy(cache_ttl="1h"))
    process = controller.start(retry_interval="50ms")
    wait_for(lambda: metric(process, "answers_total", result="absurd") > 12)
    assert scheduler.count < 6


def bad_answer(kind, call):
    score = {"excluded": 0, "zero": 0, "absurd": 1e300}[kind]
    rows = [{"name": name, "score": score, "eligible": kind != "excluded"} for name in call.names]
    answer = {"ranked": [], "excluded": []} | {"excluded" if kind == "excluded" else "ranked": rows}
    return Reply(200, answer)


@pytest.mark.parametrize(
    ("kind", "policy"),
    [("excluded", "exact"), ("zero", "exact"), ("absurd", "exact"), ("excluded", "balanced")],
)
def test_one_bad_answer_changes_nothing(kube, controller, scheduler, cleanup, kind, policy):
    kube.create_all(fleet.pool_on("lab", CLUSTERS))
    process = start_settled(kube, controller, policy=policy)
    writes = len(controller.user.writes())
    lies, noticed = [kind], threading.Event()
    cleanup.callback(noticed.set)
    scheduler.respond(
        lambda call: bad_answer(lies.pop(), call) if lies else noticed.wait() and None
    )

    process.wait_log("absurd score" if kind == "absurd" else "wipes out several clusters")
    assert metric(process, "answers_total", result="absurd" if kind == "absurd" else "unconfirmed")
    noticed.set()
    trusted = metric(process, "answers_total", result="trusted")
    wait_for(lambda: metric(process, "answers_total", result="trusted") > trusted + 2)
    assert len(controller.user.writes()) == writes


@POLICIES
def test_a_wipe_out_that_lasts_is_believed(kube, controller, scheduler, policy):
    kube.create_all(fleet.pool_on("lab", CLUSTERS))
    process = start_settled(kube, controller, policy=policy, retry_interval="500ms")
    scheduler.excluded |= dict.fromkeys(CLUSTERS[:2], "maintenance")
    wait_equal(lambda: [(s or 0) > 0 for s in fleet.scores(kube).values()], [False, False, True])
    assert metric(process, "answers_total", result="unconfirmed")


def test_a_single_pass_asks_again_after_a_wipe_out(kube, controller, scheduler):
    kube.create_all(fleet.pool_on("lab", CLUSTERS))
    controller.run("--once")
    controller.proxy.restart(state="memory")
    lies = ["excluded"]
    scheduler.respond(lambda call: bad_answer(lies.pop(), call) if lies else None)
    result = controller.run("--once", retry_interval="300ms")
    assert "changed: 0" in result.stdout
    assert "wipes out several clusters" in result.stderr


def test_draining_several_clusters_needs_no_confirmation(kube, controller, scheduler):
    kube.create_all(fleet.pool_on("lab", CLUSTERS))
    start_settled(kube, controller)
    scheduler.stall()
    for cluster in CLUSTERS[:2]:
        assert drain(controller.proxy, cluster).status == 200
    wait_equal(lambda: [(s or 0) > 0 for s in fleet.scores(kube).values()], [False, False, True])


@POLICIES
def test_a_drain_acts_with_no_scheduler_and_an_empty_cache(kube, controller, scheduler, policy):
    kube.create_all(fleet.pool_on("lab", CLUSTERS))
    start_settled(kube, controller, policy=policy, retry_interval="200ms")
    scheduler.kill()
    controller.proxy.restart(state="memory")
    assert drain(controller.proxy, "ocpv06", force=True).status == 200
    wait_last(kube, "guid-lab-0")

    scheduler.start()
    assert undrain(controller.proxy, "ocpv06").status == 200
    wait_last(kube, "guid-lab-2")


def test_a_single_pass_acts_on_a_drain_with_no_scheduler(kube, controller, scheduler):
    kube.create_all(fleet.pool_on("lab", CLUSTERS[:2], score=80))
    scheduler.kill()
    assert drain(controller.proxy, "ocpv06", force=True).status == 200
    controller.run("--once", status=1)
    wait_last(kube, "guid-lab-0")
    controller.run("undo")
    assert set(fleet.scores(kube).values()) == {80}


def bind_lines(process):
    lines = [json.loads(line) for line in process.stderr.splitlines()]
    return [line for line in lines if "a handle was bound" in line.values()]


def test_a_bind_is_logged_and_gets_an_event(kube, programs, proxy):
    kube.create_all(fleet.pool_on("lab", ["ocpv10", "ocpv06", "ocpv05"]))
    controller = Controller(programs, kube, proxy, documented_roles(events=True))
    process = controller.start(log_format="json")
    wait_equal(lambda: metric(process, "score_patches_total"), 3)
    bound = fleet.bind(kube, "guid-lab-1")

    [line] = wait_for(lambda: bind_lines(process))
    assert line["ranking_age"].removesuffix("s").isdigit()
    expected = {
        "handle": "poolboy/guid-lab-1",
        "claim": "student/claim",
        "cluster": "ocpv06",
        "score": "73.69",
        "runner_up": "poolboy/guid-lab-2",
        "runner_up_cluster": "ocpv05",
        "runner_up_score": "65.58",
    }
    assert {name: line[name] for name in expected} == expected
    path = f"/api/v1/events?fieldSelector=involvedObject.uid%3D{bound['metadata']['uid']}"
    [event] = wait_for(lambda: kube.call("GET", path)["items"])
    assert event["reason"] == "Bound"
    assert "student/claim: cluster ocpv06, score 73.69" in event["message"]
    assert kube.get("ResourceHandle", fleet.NAMESPACE, "guid-lab-1") == bound


def test_without_the_right_to_create_events_binds_are_only_logged(kube, controller):
    kube.create_all(fleet.pool_on("lab", ["ocpv06", "ocpv05"]))
    process = controller.start(log_format="json")
    wait_equal(lambda: metric(process, "score_patches_total"), 2)
    fleet.bind(kube, "guid-lab-0")
    process.wait_log("cannot create Events")
    fleet.bind(kube, "guid-lab-1")
    wait_equal(lambda: [line["runner_up"] for line in bind_lines(process)][1:], ["none"])
    holds(lambda: sum(r.resource == "events" for r in controller.user.requests()) <= 1, 0.3)


@pytest.fixture
def capacity_file(tmp_path):
    size = "{capacity: 10, used: 1}"
    text = f"clusters: [{{name: a, cpu: {size}, memory: {size}}}]"
    return replace_file(tmp_path / "capacity", text)


def test_a_bad_claim_size_is_logged_once(kube, programs, start_proxy, capacity_file):
    *handles, pool = fleet.pool_on("lab", ["a"])
    pool["metadata"]["annotations"] = {"scoring-proxy/claim-size": "cpu=lots"}
    kube.create_all([*handles, pool])
    controller = Controller(programs, kube, start_proxy(capacity_file=capacity_file))
    process = controller.start(policy="balanced", resync_interval="200ms")
    wait_for(lambda: metric(process, "reconcile_total") >= 2)
    assert process.stderr.count("ignoring a pool's claim size") == 1


def test_check_says_what_a_capacity_file_would_add(kube, controller):
    assert "--capacity-file" in controller.run("check", policy="balanced").stdout


def test_check_reports_a_rejected_capacity_file(kube, programs, start_proxy, capacity_file):
    controller = Controller(programs, kube, start_proxy(capacity_file=capacity_file))
    lines = controller.run("check", policy="balanced").stdout.splitlines()
    assert lines[-1] == "ok    clusters with current figures: 1"

    replace_file(capacity_file, "clusters: 7")
    wait_for(lambda: controller.proxy.http("GET", "/api/v1/clusters").json().get("capacity_error"))
    assert "FAIL  capacity file" in controller.run("check", status=1).stdout
