"""scoring-controller with no command: it follows the cluster and the rankings, through faults."""

import random
import re
import subprocess

import pytest

from harness import ROOT, fleet, holds, wait_equal, wait_for, web
from harness.controller import LONG_LEASE, metric
from harness.paths import tool
from harness.state import clusters


def wait_score(kube, name, expected):
    wait_equal(lambda: fleet.score(kube, name), expected)


def start_scored(kube, controller, **settings):
    """Starts the controller on one pool, and waits until that is scored."""
    kube.create_all(fleet.pool_on("lab", ["ocpv06", "ocpv05"]))
    process = controller.start(**settings)
    wait_equal(lambda: metric(process, "score_patches_total"), 2)
    return process


def add_handle(kube, name="guid-new", cluster="ocpv10"):
    kube.create(fleet.handle(name, "lab", provisioned=cluster))


@pytest.mark.threads
def test_scores_a_new_handle_before_its_pool_lists_it_and_then_rests(kube, controller):
    process = start_scored(kube, controller)
    add_handle(kube)
    wait_score(kube, "guid-new", 34.44)
    writes = len(controller.user.writes())
    kube.patch_status("ResourcePool", fleet.NAMESPACE, "lab", {"resourceHandles": []})
    holds(lambda: len(controller.user.writes()) == writes, 1)
    assert metric(process, "handles_scored", pool="lab") == 3


def test_scores_a_handle_that_only_its_pools_status_names(kube, controller):
    def create(name):
        handle = fleet.handle(name, "lab", provisioned="ocpv10")
        del handle["spec"]["resourcePool"]
        kube.create(handle)

    start_scored(kube, controller)
    create("guid-early")
    entries = [{"name": "guid-early"}, {"name": "guid-late"}]
    kube.patch_status("ResourcePool", fleet.NAMESPACE, "lab", {"resourceHandles": entries})
    wait_score(kube, "guid-early", 34.44)
    create("guid-late")
    wait_score(kube, "guid-late", 34.44)


def test_its_own_writes_do_not_wake_it(kube, controller):
    process = start_scored(kube, controller)
    holds(lambda: metric(process, "reconcile_total") == 1, 1)
    assert len(controller.user.writes()) == 4


def test_a_resync_that_changes_nothing_writes_nothing(kube, controller):
    kube.create_all(fleet.sample())
    process = controller.start(resync_interval="200ms")
    wait_equal(lambda: fleet.scores(kube), fleet.SAMPLE_AFTER)
    passes = metric(process, "reconcile_total", result="success")
    wait_for(lambda: metric(process, "reconcile_total", result="success") > passes + 8)
    assert len(controller.user.writes()) == 6


@pytest.mark.parametrize("scope", ["pool", "fleet"])
def test_scores_follow_the_ranking_within_min_change(kube, controller, scheduler, scope):
    start_scored(kube, controller, scope=scope)
    scheduler.set_scores({"ocpv06": 10, "ocpv05": 66})
    wait_score(kube, "guid-lab-0", 10)
    scheduler.excluded["ocpv06"] = "maintenance"
    wait_score(kube, "guid-lab-0", None)
    scheduler.excluded.clear()
    wait_score(kube, "guid-lab-0", 10)
    assert fleet.score(kube, "guid-lab-1") == 65.58


def test_the_resync_makes_the_small_moves(kube, controller, scheduler):
    start_scored(kube, controller, resync_interval="500ms")
    scheduler.set_scores({"ocpv06": 73.69, "ocpv05": 66})
    wait_score(kube, "guid-lab-1", 66)


def test_pools_share_a_set_and_it_goes_with_the_last_of_them(kube, controller, scheduler):
    sets = {"a": "ocpv06", "b": "ocpv06", "c": "ocpv05", "d": "ocpv10"}
    for name, cluster in sets.items():
        kube.create_all(fleet.pool_on(name, [cluster]))
    # A cluster that joins the fleet has its sets asked about again.
    controller.proxy.evaluate(sorted(set(sets.values())))
    wait_equal(lambda: len(clusters(controller.proxy)), 3)
    process = controller.start()
    wait_equal(lambda: metric(process, "followed_sets", by="watch"), 3)
    assert metric(process, "followed_sets", by="poll") == 0
    wait_equal(lambda: metric(process, "handles_scored"), 4)
    assert metric(process, "scheduler_duration_seconds_count") < metric(process, "reconcile_total")

    scheduler.set_scores({"ocpv06": 1, "ocpv05": 1, "ocpv10": 1})
    wait_equal(lambda: set(fleet.scores(kube).values()), {1})
    for name in "bcd":
        kube.delete("ResourcePool", fleet.NAMESPACE, name)
    wait_equal(lambda: metric(process, "followed_sets"), 1)


def test_a_handle_being_provisioned_is_looked_at_again(kube, controller):
    start_scored(kube, controller, retry_interval="200ms")
    kube.create(fleet.handle("guid-new", "lab", subjects=["late"], ready=False))

    def looks():
        return sum(request.name == "late" for request in controller.user.requests())

    wait_for(lambda: looks() >= 2, "a second look for the subject")
    kube.create(fleet.subject("late"))
    before = looks()
    wait_for(lambda: looks() >= before + 2, "a second look at the subject")
    assert fleet.score(kube, "guid-new") is None
    cluster = {"spec": {"vars": {"job_vars": {"sandbox_openshift_cluster": "ocpv10"}}}}
    kube.patch("AnarchySubject", fleet.SUBJECT_NAMESPACE, "late", cluster)
    wait_score(kube, "guid-new", 34.44)


@pytest.mark.parametrize("successor", ["second", "first"])
def test_a_placement_is_dropped_when_its_subject_is_replaced(kube, controller, successor):
    handle = fleet.handle("guid-a", "lab", subjects=["first"])
    kube.create_all([fleet.subject("first", "ocpv06"), handle, fleet.pool("lab")])
    # Under the same name the handle does not change, so only a resync can notice.
    controller.start(resync_interval="300ms" if successor == "first" else "1h")
    wait_score(kube, "guid-a", 73.69)
    kube.delete("AnarchySubject", fleet.SUBJECT_NAMESPACE, "first")
    kube.create(fleet.subject(successor, "ocpv10"))
    status = fleet.handle("guid-a", "lab", subjects=[successor])["status"]
    kube.patch_status("ResourceHandle", fleet.NAMESPACE, "guid-a", status)
    wait_score(kube, "guid-a", 34.44)
    status = kube.get("ResourceHandle", fleet.NAMESPACE, "guid-a")["status"]
    assert [placement["clusterName"] for placement in status["placements"]] == ["ocpv10"]


def test_a_malformed_handle_and_a_failing_pool_are_logged_once(kube, controller, scheduler):
    scheduler.fail(422, only="refused")
    kube.create_all(fleet.pool_on("bad", ["refused", "x" * 300]))
    process = start_scored(kube, controller, retry_interval="50ms")
    kube.patch_status("ResourceHandle", fleet.NAMESPACE, "guid-bad-1", {"ready": False})
    add_handle(kube)
    wait_score(kube, "guid-new", 34.44)
    wait_for(lambda: metric(process, "reconcile_total", result="error") >= 3)
    assert process.stderr.count("poolboy/guid-bad-1") == 1
    assert process.stderr.count("poolboy/bad") == 1
    assert metric(process, "malformed_objects") == 1
    kube.delete("ResourceHandle", fleet.NAMESPACE, "guid-bad-1")
    wait_equal(lambda: metric(process, "malformed_objects"), 0)


def test_converges_when_the_proxy_was_down_at_the_start_or_restarts(kube, controller, scheduler):
    controller.proxy.stop()
    kube.create_all(fleet.pool_on("lab", ["ocpv06"]))
    process = controller.start(retry_interval="200ms")
    wait_for(lambda: metric(process, "scheduler_consecutive_failures") >= 2)
    assert web.request(process.address("probes"), "GET", "/readyz").status == 200
    assert controller.user.writes() == []
    controller.proxy.start()
    wait_score(kube, "guid-lab-0", 73.69)
    assert metric(process, "scheduler_consecutive_failures") == 0

    controller.proxy.kill()
    scheduler.set_scores({"ocpv06": 10})
    controller.proxy.start()
    wait_score(kube, "guid-lab-0", 10)


@pytest.mark.parametrize("scope", ["pool", "fleet"])
def test_pools_that_fail_together_are_retried_in_one_call(kube, controller, scope):
    controller.proxy.stop()
    for index in range(10):
        kube.create_all(fleet.pool_on(f"p{index}", ["ocpv06"]))
    process = controller.start(scope=scope)
    wait_for(lambda: metric(process, "scheduler_consecutive_failures") >= 4)
    value = web.Metrics.scrape(process.address("metrics")).value
    calls = value("poolboy_scoring_scheduler_consecutive_failures")
    assert value("poolboy_scoring_reconcile_total", result="error") == 10 * calls
    assert process.stderr.count("scores stay as they are") == 1


def test_converges_after_a_restart_of_the_api_server_and_a_compacted_watch(
    kube, controller, scheduler, start_relay
):
    relay = start_relay(kube.port)
    env = {"KUBECONFIG": kube.write_kubeconfig(controller.user.token, relay.port)}
    process = start_scored(kube, controller, env=env, retry_interval="200ms", **LONG_LEASE)

    relay.kill()
    wait_equal(lambda: metric(process, "api_up"), 0)
    scheduler.set_free({"ocpv06": 100, "ocpv05": 50, "ocpv10": 25})
    wait_for(lambda: metric(process, "api_writes_total", result="error") > 0)
    kube.delete("ResourceHandle", fleet.NAMESPACE, "guid-lab-0")
    add_handle(kube)
    kube.compact()
    kube.restart()
    relay.start()

    # With the vanished handle still in the set, these would be 40 and 20.
    wait_equal(lambda: fleet.scores(kube), {"guid-lab-1": 80, "guid-new": 40})
    requests = controller.user.requests()
    assert sum((r.verb, r.resource) == ("list", "resourcehandles") for r in requests) >= 2
    wait_equal(lambda: metric(process, "api_up"), 1)


def test_converges_after_a_watch_goes_silent(kube, controller, start_relay):
    relay = start_relay(kube.port)
    env = {"KUBECONFIG": kube.write_kubeconfig(controller.user.token, relay.port)}
    start_scored(kube, controller, env=env, watch_timeout="1s", leader_election=False)
    relay.silence()
    add_handle(kube)
    wait_score(kube, "guid-new", 34.44)


@pytest.mark.threads
def test_no_bound_handle_is_patched_while_claims_bind(kube, controller, scheduler):
    clusters = ["ocpv06", "ocpv05", "ocpv10"]
    kube.create_all(fleet.pool_on("lab", clusters * 12), parallel=4)
    process = controller.start(write_rate=1000, min_change=0)
    chance = random.Random(1)
    waiting = list(fleet.scores(kube))
    bound = {}
    while waiting:
        # Each bind comes just after a patch, while more are on their way.
        before = metric(process, "api_writes_total")
        scheduler.set_scores({name: chance.uniform(1, 99) for name in clusters})
        wait_for(lambda before=before: metric(process, "api_writes_total") > before)
        for _ in range(3):
            name = waiting.pop(0)
            bound[name] = fleet.bind(kube, name)
    wait_equal(lambda: metric(process, "binds_total"), len(bound))
    assert process.stop() == 0
    assert {item["metadata"]["name"]: item for item in kube.list("ResourceHandle")} == bound
    bodies = [write.body for write in controller.user.writes() if write.body]
    assert bodies
    assert all(body["metadata"]["resourceVersion"] for body in bodies)


def test_a_bind_that_a_conflict_shows_first_is_counted_once(kube, controller, front):
    kube.create_all(fleet.pool_on("lab", ["ocpv06"]))
    bound = []

    def edit_and_bind(method, _path):
        if method == "PATCH" and not bound:
            fleet.set_score(kube, "guid-lab-0", 5)
            bound.append(fleet.bind(kube, "guid-lab-0"))

    front.intercept = edit_and_bind
    process = controller.start(watch_timeout="1s", leader_election=False)
    wait_for(lambda: bound)
    add_handle(kube)
    wait_score(kube, "guid-new", 34.44)
    assert metric(process, "binds_total") == 1


def test_metrics_count_binds_with_no_label_for_a_tenant_cluster(kube, controller):
    kube.create_all(fleet.sample())
    env = {"CLUSTER_DOMAIN": 'a"b.example', "METRICS_USERNAME": "u", "METRICS_PASSWORD": "p"}
    address = controller.start(env=env).address("metrics")
    assert web.request(address, "GET", "/metrics").status == 401

    def value(name, **labels):
        scraped = web.Metrics.scrape(address, web.basic_auth("u", "p"))
        return scraped.value(f"poolboy_scoring_{name}", **labels)

    wait_equal(lambda: value("score_patches_total"), 3)
    wait_equal(lambda: value("reconcile_total", result="skipped") > 0, True)
    wait_equal(lambda: value("followed_sets"), 2)
    for name in ("guid-subject", "guid-tenant", "guid-cloud"):
        fleet.bind(kube, name)
    wait_equal(lambda: value("binds_total"), 3)
    assert value("binds_total", cluster="ocpv06", scored="true") == 1
    assert value("binds_total", cluster="_other", scored="true") == 1
    assert value("binds_total", cluster="_none", scored="false") == 1
    assert value("bound_score_sum") == 73.69 + 12
    assert value("score_patches_total", cluster="ocpv10") == 1

    scraped = web.Metrics.scrape(address, web.basic_auth("u", "p"))
    assert "cluster-x7k2p" not in scraped.text
    assert {labels["cluster_domain"] for _, labels, _ in scraped.samples} == {'a"b.example'}
    documented = re.findall(r"\| `(poolboy_\w+)`", (ROOT / "docs/metrics.md").read_text())
    assert sorted(re.findall(r"# TYPE (\w+)", scraped.text)) == sorted(documented)
    subprocess.run(
        [tool("promtool"), "check", "metrics"], input=scraped.text, text=True, check=True
    )


def test_is_alive_but_unready_until_it_has_listed(kube, controller, start_relay):
    relay = start_relay(kube.port)
    relay.hold()
    env = {"KUBECONFIG": kube.write_kubeconfig(controller.user.token, relay.port)}
    process = controller.start(env=env | {"METRICS_BIND_ADDRESS": "0"})
    probes = process.address("probes")
    assert web.request(probes, "GET", "/healthz").status == 200
    assert web.request(probes, "GET", "/readyz").status == 503
    assert process.stderr.count("listening") == 1
    relay.release()
    wait_equal(lambda: web.request(probes, "GET", "/readyz").status, 200)

    taken = controller.run(health_probe_bind_address=probes, metrics_bind_address=0, status=1)
    assert "--health-probe-bind-address" in taken.stderr


def test_no_secret_shows_anywhere_with_debug_on(kube, controller):
    password = "metrics-password-77e1"
    broken = fleet.subject("broken", sandbox_openshift_cluster={"token": fleet.SECRET})
    kube.create_all([*fleet.sample(), broken, fleet.handle("guid-x", "cloud", subjects=["broken"])])
    controller.env |= {"DEBUG": "true", "METRICS_PASSWORD": password}
    runs = [
        controller.run(*command.split())
        for command in ("plan", "plan --output=json", "explain guid-summary", "explain guid-x")
    ]
    runs += [controller.run(command) for command in ("check", "--once", "undo")]
    runs.append(controller.run("--once", env={"SCORING_API_KEY": fleet.SECRET}, status=1))
    runs.append(controller.start(log_format="json"))
    wait_equal(lambda: fleet.scores(kube), fleet.SAMPLE_AFTER | {"guid-x": None})
    shown = web.Metrics.scrape(
        runs[-1].address("metrics"), web.basic_auth("metrics", password)
    ).text
    assert runs[-1].stop() == 0
    shown += "".join(run.stdout + run.stderr + " ".join(run.command) for run in runs)
    shown += "".join(str(write.body) for write in controller.user.writes(None))
    assert "resync" in shown
    for secret in (fleet.SECRET, password, controller.user.token, controller.proxy.key):
        assert secret not in shown
