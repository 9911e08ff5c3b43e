"""The keyless port: Volcano's requests, and a real kube-scheduler."""

import itertools
import json
import socket

import pytest
import yaml

from harness import ROOT, SAMPLE_SCORES, wait_equal, wait_for
from harness.budgets import NAMESPACE, budget, extend, filter_flags, pod, pod_object, settle
from harness.schedulers import add_node, add_urgent_class, start_kube_scheduler

MIB = 1 << 20


@pytest.fixture
def proxy(kube, start_proxy):
    # On a busy machine, a sanitizer build can spend longer than the default on 16 MiB.
    started = start_proxy(**filter_flags(kube.kubeconfig), request_timeout="5m")
    settle(kube, started)
    return started


def task(stored):
    """A pod in Volcano's TaskInfo, which has no JSON tags and so keeps Go's names."""
    resources = {
        "MilliCPU": 1000,
        "Memory": 1e21,
        "ScalarResources": {"nvidia.com/gpu": 0.1},
        "MaxTaskNum": 2**53 + 1,
    }
    stored["spec"]["activeDeadlineSeconds"] = 2**63 - 1
    stored["spec"]["tolerations"] = [{"operator": "Exists", "tolerationSeconds": -(2**63)}]
    stored["metadata"]["annotations"] = {"note": '<a href="]}">\0 \u2028 \U0001f30b'}
    return {
        "UID": stored["metadata"]["uid"],
        "Job": f"{NAMESPACE}/job",
        "Name": stored["metadata"]["name"],
        "Namespace": NAMESPACE,
        "Resreq": resources,
        "InitResreq": resources,
        "NodeName": "node-a",
        "Status": 32,
        "LastTransaction": None,
        "Priority": 1,
        "VolumeReady": False,
        "Preemptable": True,
        "BestEffort": False,
        "RevocableZone": "",
        "NumaInfo": {"Policy": "", "ResMap": {"0": {"cpu": "1"}}},
        "PodVolumes": None,
        "Pod": stored,
    }


@pytest.mark.parametrize("verb", ["preemptable", "reclaimable"])
def test_volcano_gets_each_task_back_intact(kube, proxy, verb):
    kube.create(budget("web", 1))
    names = ["urgent", "web-1", "web-2", "db-1"]
    evictor, *evictees = (task(kube.create(pod_object(pod(name)))) for name in names)
    settle(kube, proxy)

    response = extend(proxy, f"/volcano/{verb}", {"evictor": evictor, "evictees": evictees})
    assert response.json() == {"status": 1, "victims": [evictees[0], evictees[2]]}
    assert json.dumps(evictees[0]) in response.text

    empty = extend(proxy, f"/volcano/{verb}", {"evictor": evictor, "evictees": None})
    assert empty.json() == {"status": 1, "victims": []}


@pytest.mark.parametrize("verb", ["preemptable", "reclaimable"])
def test_volcano_is_never_offered_a_system_pod_and_none_spends_a_budget(kube, proxy, verb):
    kube.create(budget("web", 1))
    settle(kube, proxy)
    pods = [
        pod_object(pod("dns-1", namespace="kube-system")),
        pod_object(pod("dns-2", namespace="kube-system", phase="Pending")),
        pod_object(pod("web-1"), priorityClassName="system-cluster-critical"),
        pod_object(pod("web-2"), priorityClassName="system-node-critical"),
        pod_object(pod("web-3"), priorityClassName="high"),
    ]
    tasks = [{"Pod": each} for each in pods]
    assert extend(proxy, f"/volcano/{verb}", {"evictees": tasks}).json()["victims"] == tasks[-1:]
    kept = proxy.metrics().value("scoring_proxy_disruption_protected_total", reason="system_pod")
    assert kept == 4


def volcano_victims(tiers):
    """How Volcano 1.11 and later combine the plugins' votes, each a set of pods."""
    for votes in tiers:
        victims = set()
        for vote in votes:
            victims = victims & vote if victims else vote
            if not vote:
                break
        if victims:
            return victims
    return set()


def overrules_a_vote(tiers):
    """Whether some votes by these plugins evict a pod that one of them wanted to keep."""
    names = [name for tier in tiers for name in tier]
    for choice in itertools.product([set(), {1}, {2}, {1, 2}], repeat=len(names)):
        votes = dict(zip(names, choice, strict=True))
        victims = volcano_victims([[votes[name] for name in tier] for tier in tiers])
        if any(victims - vote for vote in choice):
            return True
    return False


@pytest.mark.parametrize("switch", ["enablePreemptable", "enableReclaimable"])
def test_no_vote_is_overruled_in_the_documented_volcano_configuration(switch):
    text = (ROOT / "examples/volcano-extender.yaml").read_text()
    assert text[text.index("actions:") :] in (ROOT / "docs/disruption.md").read_text()
    voters = [
        [
            plugin["name"]
            for plugin in tier["plugins"]
            if plugin.get(switch, True) and plugin["name"] not in ("predicates", "nodeorder")
        ]
        for tier in yaml.safe_load(text)["tiers"]
    ]
    assert voters[0][1:] == ["extender"]
    assert not overrules_a_vote(voters)
    assert overrules_a_vote([["gang", *voters[0]]])
    assert overrules_a_vote([voters[0], ["gang"]])


def test_the_port_serves_only_its_routes_and_logs_why_it_refuses(proxy):
    assert extend(proxy, "/api/v1/victims", {}).status == 404
    assert extend(proxy, "/volcano/preemptable", None, "GET").headers["Allow"] == "POST"
    assert proxy.http("POST", "/volcano/preemptable", {"evictees": None}).status == 404

    by_uid = {"NodeNameToVictims": None, "NodeNameToMetaVictims": {"a": {"Pods": [{"UID": "u"}]}}}
    assert extend(proxy, "/kube-scheduler/preempt", by_uid).status == 400
    proxy.process.wait_log("nodeCacheCapable: false")
    counter = "scoring_proxy_extender_requests_total"
    wait_equal(lambda: proxy.metrics().value(counter, result="failed"), 1)


def start_upload(proxy, cleanup, declared):
    host, port = proxy.settings["extender_listen"].split(":")
    connection = cleanup.enter_context(socket.create_connection((host, int(port)), timeout=60))
    head = f"POST /volcano/preemptable HTTP/1.1\r\nHost: x\r\nContent-Length: {declared}\r\n\r\n"
    connection.sendall(head.encode())
    return connection


def test_bodies_of_up_to_16_mib_are_read(proxy, cleanup):
    tasks = [{"Pod": pod_object(pod(f"db-{i}")), "Padding": "x" * 16000} for i in range(1000)]
    assert extend(proxy, "/volcano/preemptable", {"evictees": tasks}).json()["victims"] == tasks
    assert start_upload(proxy, cleanup, 16 * MIB + 1).recv(12) == b"HTTP/1.1 413"


def test_unfinished_uploads_are_bounded_and_spare_the_main_port(proxy, cleanup):
    for _ in range(6):
        try:
            start_upload(proxy, cleanup, 16 * MIB).sendall(b" " * (15 * MIB))
        except ConnectionError:
            continue
    metrics = proxy.metrics
    wait_for(lambda: metrics().value("scoring_proxy_limit_hits_total", listener="extender"))
    wait_for(
        lambda: metrics().value("scoring_proxy_buffered_bytes", listener="extender") <= 34 * MIB
    )
    assert proxy.evaluate(SAMPLE_SCORES).status == 200


def test_kube_scheduler_preempts_an_unprotected_pod_and_leaves_a_protected_one(
    kube, proxy, cleanup, tmp_path
):
    """Alone, kube-scheduler only prefers to keep a budget: it breaks one when it sees no choice."""
    add_urgent_class(kube)
    for node, name in [("node-a", "web-1"), ("node-b", "batch-1")]:
        add_node(kube, node)
        kube.create(pod_object(pod(name), nodeName=node, terminationGracePeriodSeconds=0))
    kube.create(budget("web", 0))
    settle(kube, proxy)
    scheduler = start_kube_scheduler(kube, proxy.settings["extender_listen"], tmp_path)
    cleanup.callback(scheduler.kill)

    def submit(name):
        item = pod_object(pod(name), priorityClassName="urgent") | {"status": None}
        kube.create(item)

    def node_of(name):
        return kube.get("Pod", NAMESPACE, name)["spec"].get("nodeName")

    def refusals():
        return proxy.metrics().value("scoring_proxy_disruption_protected_total")

    submit("urgent-1")
    assert scheduler.wait_until(lambda: node_of("urgent-1"), "a binding") == "node-b"
    assert kube.get("Pod", NAMESPACE, "batch-1") is None

    # Now only the protected pod could make room.
    before = refusals()
    submit("urgent-2")
    scheduler.wait_until(lambda: kube.get("Pod", NAMESPACE, "urgent-2")["status"].get("conditions"))
    assert refusals() > before
    assert "nominatedNodeName" not in kube.get("Pod", NAMESPACE, "urgent-2")["status"]
    assert node_of("web-1") == "node-a"

    kube.delete("Pod", NAMESPACE, "urgent-2")
    kube.patch_status("PodDisruptionBudget", NAMESPACE, "web", {"disruptionsAllowed": 1})
    settle(kube, proxy)
    submit("urgent-3")
    assert scheduler.wait_until(lambda: node_of("urgent-3"), "a binding") == "node-a"
    assert kube.get("Pod", NAMESPACE, "web-1") is None
