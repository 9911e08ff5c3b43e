"""Bursts of preemptors take as many pods as a budget allows, and no more."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from harness import wait_equal, wait_for, web
from harness.budgets import (
    NAMESPACE,
    ROLE,
    budget,
    filter_flags,
    pod,
    pod_object,
    protected,
    settle,
)
from harness.chart import Release
from harness.kube_api import path_of
from harness.schedulers import (
    Alternator,
    add_node,
    add_urgent_class,
    start_controller_manager,
    start_kube_scheduler,
    volcano_session,
    volcano_task,
)
from harness.state import ConfigMapStore

PODS = 8
WHOLE_GRID = bool(os.environ.get("SCORING_PREEMPTION_GRID"))
# Each is (preemptors, disruptions allowed).
BURSTS = [*itertools.product(range(1, 9), range(4))] if WHOLE_GRID else [(6, 1), (2, 3), (8, 3)]
# A loaded machine gets longer than the 20 s that the whole grid is held to.
PATIENCE = 20 if WHOLE_GRID else 60


def kube_call(*names):
    """Each pod is the one victim on a node of its own."""
    pods = {name: pod_object(pod(name)) for name in names}
    for name, item in pods.items():
        item["metadata"]["uid"] = name
    return {"NodeNameToVictims": {name: {"Pods": [item]} for name, item in pods.items()}}


def offered(address, *names):
    response = web.request(address, "POST", "/kube-scheduler/preempt", kube_call(*names))
    return list(response.json()["NodeNameToMetaVictims"]) if response.status == 200 else None


def catch_up(kube, addresses):
    """Returns once each has seen every budget so far."""
    kube.create(budget("last", 0))
    for address in addresses:
        wait_equal(lambda address=address: offered(address, "last-1"), [])
    kube.delete("PodDisruptionBudget", NAMESPACE, "last")
    for address in addresses:
        wait_equal(lambda address=address: offered(address, "last-1"), ["last-1"])


@pytest.fixture(params=["one-proxy", "the-charts-two"])
def replicas(request, kube, programs, start_proxy):
    """The address of each one's extender port."""
    if request.param == "one-proxy":
        return [start_proxy(**filter_flags(kube.kubeconfig)).settings["extender_listen"]]
    release = Release(kube, programs)
    release.apply(
        {
            "controller": {"enabled": False},
            "disruption": {"enabled": True, "extender": True},
            "networkPolicy": {"extenderFrom": [{"podSelector": {}}]},
        }
    )
    count = release.get("Deployment", "scoring-proxy")["spec"]["replicas"]
    return [release.run("scoring-proxy").address("extender") for _ in range(count)]


@pytest.fixture
def service(replicas, cleanup):
    alternator = Alternator(replicas)
    cleanup.callback(alternator.close)
    return alternator.address


def run_burst(kube, replicas, scheduler, preemptors, allowed):
    """Returns how many of the budget's pods went."""
    app = f"web{preemptors}x{allowed}"
    quick = {"terminationGracePeriodSeconds": 0}
    kube.create_all(
        [pod_object(pod(f"{app}-{i}"), nodeName=f"node-{i}", **quick) for i in range(PODS)]
    )
    kube.create(budget(app, 0, spec={"minAvailable": PODS - allowed}) | {"status": None})

    def status():
        return kube.get("PodDisruptionBudget", NAMESPACE, app)["status"]

    def pods(label):
        return kube.list("Pod", NAMESPACE, labelSelector=f"app={label}")

    wait_equal(lambda: status()["currentHealthy"], PODS)
    assert status()["disruptionsAllowed"] == allowed
    catch_up(kube, replicas)
    labels = {"app": "urgent"}
    spec = pod_object(pod("urgent"), priorityClassName="urgent", **quick)["spec"]
    template = {"metadata": {"labels": labels}, "spec": spec}
    sets = path_of("ReplicaSet", NAMESPACE, api_version="apps/v1")
    wanted = {"replicas": preemptors, "selector": {"matchLabels": labels}, "template": template}
    kube.call("POST", sets, {"metadata": {"name": app}, "spec": wanted})

    def has_settled():
        """A nomination counts as served: kube-scheduler 1.34 can miss its own victim's deletion."""
        urgent = pods("urgent")
        served = sum(
            "nominatedNodeName" in item["status"] or "nodeName" in item["spec"] for item in urgent
        )
        return (
            sum("conditions" in item["status"] for item in urgent) == preemptors
            and served >= min(preemptors, allowed)
            and len(pods(app)) == status()["currentHealthy"] <= PODS - served
        )

    try:
        scheduler.wait_until(has_settled, f"{app} to settle", PATIENCE)
        return PODS - len(pods(app))
    except AssertionError as error:
        seen = [(item["spec"].get("nodeName"), item["status"]) for item in pods("urgent")]
        raise AssertionError(f"{error}: {status()}, {seen}") from None
    finally:
        kube.call("DELETE", f"{sets}/{app}")
        wait_for(lambda: not kube.call("DELETE", path_of("Pod", NAMESPACE))["items"])


def test_bursts_through_kube_scheduler_take_what_is_allowed_and_needed(
    kube, replicas, service, cleanup, tmp_path
):
    add_urgent_class(kube)
    for i in range(PODS):
        add_node(kube, f"node-{i}")
    cleanup.callback(start_controller_manager(kube, tmp_path).kill)
    scheduler = start_kube_scheduler(kube, service, tmp_path)
    cleanup.callback(scheduler.kill)
    taken = {burst: run_burst(kube, replicas, scheduler, *burst) for burst in BURSTS}
    assert taken == {burst: min(burst) for burst in BURSTS}


@pytest.mark.parametrize("sizes", [[1] * 6, [2, 2, 2], [1, 2, 2, 2]], ids=str)
def test_a_volcano_gang_of_three_stays_within_the_budget(kube, replicas, service, sizes):
    """With [1, 2, 2, 2], each task needs two pods, and so passes over the node that has one."""
    need = 2 if sizes[0] < sizes[1] else 1
    cases = list(itertools.product(range(3 * need + 2), [1, 3]))
    kube.create_all([budget(f"web{allowed}x{least}", allowed) for allowed, least in cases])
    catch_up(kube, replicas)
    for allowed, least in cases:
        app = f"web{allowed}x{least}"
        names = (f"{app}-{i}" for i in itertools.count())
        nodes = [
            [volcano_task(pod_object(pod(next(names))), app) for _ in range(size)] for size in sizes
        ]
        job = f"gang{allowed}x{least}"
        gang = [volcano_task(pod_object(pod(f"{job}-{i}")), job, need) for i in range(3)]
        placed = min(3, allowed // need)
        expected = need * placed if placed >= least else 0
        assert len(volcano_session(service, gang, least, nodes)) == expected, app


@pytest.mark.threads
def test_calls_at_once_get_one_pod_for_each_disruption(kube, replicas):
    kube.create(budget("web", 3))
    catch_up(kube, replicas)
    with ThreadPoolExecutor(12) as threads:
        names = [f"web-{i}" for i in range(12)]
        answers = list(threads.map(offered, itertools.cycle(replicas), names))
    assert sorted(map(len, answers)) == [0] * 9 + [1] * 3


@pytest.mark.threads
@pytest.mark.parametrize("falls_again", [True, False], ids=["a-pod-failed", "the-offer-showed"])
def test_a_call_waits_to_learn_whose_fall_it_was(kube, replicas, falls_again):
    def allow(count):
        path = path_of("PodDisruptionBudget", NAMESPACE, "web") + "/status"
        status = {"disruptionsAllowed": count, "observedGeneration": 1}
        kube.call(
            "PUT", path, kube.get("PodDisruptionBudget", NAMESPACE, "web") | {"status": status}
        )

    kube.create(budget("web", 2))
    catch_up(kube, replicas)
    assert offered(replicas[0], "web-1") == ["web-1"]
    allow(1)
    catch_up(kube, replicas)
    assert offered(replicas[0], "web-1") == ["web-1"]  # so that a slow test has its 2 s again
    with ThreadPoolExecutor(1) as threads:
        answer = threads.submit(offered, replicas[-1], "web-2")
        if falls_again:
            assert not wait([answer], timeout=0.3).done
            allow(0)
        assert answer.result() == ([] if falls_again else ["web-2"])


def test_an_offer_outlives_its_replica_and_none_is_made_that_cannot_be_stored(kube, start_proxy):
    store = ConfigMapStore(kube)
    account = store.user.name.rpartition(":")[2]
    kube.patch("ClusterRole", None, account, {"rules": ROLE})

    def start():
        proxy = start_proxy(**filter_flags(None) | store.settings)
        settle(kube, proxy)
        return proxy, proxy.settings["extender_listen"]

    kube.create_all([budget("web", 1), budget("db", 1)])
    (first, first_address), (second, address) = start(), start()
    assert offered(first_address, "web-1") == ["web-1"]
    first.process.stop()
    assert offered(address, "web-2") == []
    assert protected(second, [pod("web-2")]) == {}

    kube.patch("ConfigMap", "scoring", store.name, {"immutable": True})
    assert offered(address, "db-1") is None
    second.process.wait_log("cannot keep the offers in ConfigMap")
