"""--policy balanced, through the real programs on a real API server."""

import json
import os
import time

import pytest

from harness import fleet, wait_equal, wait_for
from harness.controller import Controller, metric
from harness.files import replace_file
from harness.state import ConfigMapStore

# A claim of 10 cores is 1% of large, and 4% of small.
CLAIM = {"policy": "balanced", "claim_size": "cpu=10"}


def capacity(large=400, small=75):
    memory = {"capacity": "1Ti", "used": 0}
    clusters = [
        {"name": "large", "cpu": {"capacity": 1000, "used": large}, "memory": memory},
        {"name": "small", "cpu": {"capacity": 250, "used": small}, "memory": memory},
    ]
    return json.dumps({"clusters": clusters})


@pytest.fixture
def capacity_file(tmp_path):
    return replace_file(tmp_path / "capacity.json", capacity())


@pytest.fixture
def sized(programs, kube, start_proxy, capacity_file):
    return Controller(programs, kube, start_proxy(capacity_file=capacity_file))


def line(kube):
    """The unbound handles as (name, cluster), highest score first; None until all are scored."""
    waiting = [h for h in kube.list("ResourceHandle") if "resourceClaim" not in h["spec"]]
    if any("preferenceScore" not in h["spec"] for h in waiting):
        return None
    waiting.sort(key=lambda h: (-h["spec"]["preferenceScore"], h["metadata"]["name"]))
    return [(h["metadata"]["name"], h["status"]["placements"][0]["clusterName"]) for h in waiting]


def projected(controller, name, **settings):
    plan = json.loads(controller.run("plan", output="json", **settings).stdout)
    return next(row["projectedLoad"] for row in plan["handles"] if row["name"] == name)


def test_a_burst_levels_the_clusters_with_no_further_write(sized, kube):
    kube.create_all(fleet.pool_on("lab", ["large"] * 8 + ["small"] * 8))
    process = sized.start(leader_election=False, resync_interval="300ms", **CLAIM)
    wait_for(lambda: line(kube))
    scores = fleet.scores(kube)

    taken = []
    for _ in range(11):
        name, cluster = line(kube)[0]
        fleet.bind(kube, name)
        taken.append(cluster)
    process.wait_log("a handle was bound", count=11)
    passes = metric(process, "reconcile_total")
    wait_for(lambda: metric(process, "reconcile_total") >= passes + 3)

    # 47% and 46%. With exact scores, small would have taken eight, and reached 62%.
    assert (taken.count("large"), taken.count("small")) == (7, 4)
    assert fleet.scores(kube) == scores


def test_binds_count_across_pools_and_across_a_restart(sized, kube, capacity_file):
    kube.create_all(fleet.pool_on("lab", ["large", "small"]))
    kube.create_all(fleet.pool_on("class", ["small"] * 4))
    process = sized.start(leader_election=False, **CLAIM)
    wait_for(lambda: line(kube))
    assert fleet.score(kube, "guid-lab-1") > fleet.score(kube, "guid-lab-0")
    process.stop()

    for index in range(4):
        fleet.bind(kube, f"guid-class-{index}")
    sized.start(leader_election=False, **CLAIM)
    wait_equal(lambda: line(kube), [("guid-lab-0", "large"), ("guid-lab-1", "small")])
    assert projected(sized, "guid-lab-1", **CLAIM) == pytest.approx(30 + 4 * 4 + 4, abs=0.2)

    replace_file(capacity_file, capacity(large=900))
    wait_equal(lambda: line(kube), [("guid-lab-1", "small"), ("guid-lab-0", "large")])


def test_explain_shows_the_arithmetic_and_a_bind(sized, kube):
    items = fleet.pool_on("lab", ["small", "small", "small", "large"])
    items[-1]["metadata"]["annotations"] = {"scoring-proxy/claim-size": "cpu=5,memory=24Gi"}
    kube.create_all(items)
    sized.run(once=True, **CLAIM)
    fleet.bind(kube, "guid-lab-0")

    text = " ".join(sized.run("explain", "guid-lab-2", **CLAIM).stdout.split())
    assert "Claim size cpu=5, memory=24Gi, from the pool's annotation" in text
    assert "Load 30.00 percent of small is in use + 2.00 for binds that do not show yet: 1" in text
    assert "+ 4.00 for this handle, and 1 ahead of it on small = 36.00" in text
    text = " ".join(sized.run("explain", "guid-lab-0", **CLAIM).stdout.split())
    assert "Claim student/claim Clusters small Score 68 when it was bound" in text


def test_a_bad_claim_size_is_named(sized, kube):
    items = fleet.pool_on("lab", ["small"])
    items[-1]["metadata"]["annotations"] = {"scoring-proxy/claim-size": "cpu=lots"}
    kube.create_all(items)
    assert "scoring-proxy/claim-size is not used: cpu" in sized.run("plan", **CLAIM).stdout
    assert "--claim-size: expected" in sized.run("plan", claim_size="6", status=2).stderr


def test_with_only_a_scheduler_it_scores_and_undo_restores(controller, scheduler, kube):
    scheduler.set_scores({"east": 80, "west": 40})
    kube.create_all(fleet.pool_on("lab", ["west", "east", "east", "cluster-x7k2p"], score=12))
    controller.run(once=True, policy="balanced")
    scores = fleet.scores(kube)
    assert scores["guid-lab-1"] > scores["guid-lab-2"] > scores["guid-lab-0"] > 0
    assert scores["guid-lab-3"] == 12

    scheduler.set_scores({"east": 79.5, "west": 40.5})
    controller.run(once=True, policy="balanced")
    assert fleet.scores(kube) == scores
    controller.run("undo")
    assert set(fleet.scores(kube).values()) == {12}


def start_on(programs, kube, start_proxy, path, clusters):
    replace_file(path, json.dumps({"clusters": clusters}))
    return Controller(programs, kube, start_proxy(capacity_file=path))


def cluster(name, used, **more):
    memory = {"capacity": "1Ti", "used": 0}
    return {"name": name, "cpu": {"capacity": 1000, "used": used}, "memory": memory, **more}


def test_a_cluster_past_its_limit_goes_after_a_fuller_one(programs, kube, start_proxy, tmp_path):
    clusters = [cluster("capped", 550, limits={"cpu": 50}), cluster("free", 600)]
    controller = start_on(programs, kube, start_proxy, tmp_path / "capacity.json", clusters)
    kube.create_all(fleet.pool_on("lab", ["capped", "free"] * 3))
    controller.run(once=True, **CLAIM)
    assert [name for _, name in line(kube)] == ["free"] * 3 + ["capped"] * 3


def test_gpus_that_no_claim_uses_change_nothing(programs, kube, start_proxy, tmp_path):
    def gpus(count):
        return {"resources": {"nvidia.com/gpu": {"capacity": count, "used": 0}}}

    clusters = [cluster("empty", 100, **gpus(2)), cluster("busy", 600, **gpus(100))]
    controller = start_on(programs, kube, start_proxy, tmp_path / "capacity.json", clusters)
    kube.create_all(fleet.pool_on("lab", ["busy", "empty"] * 5))
    controller.run(once=True, policy="balanced")
    assert [name for _, name in line(kube)] == ["empty"] * 5 + ["busy"] * 5


def test_a_new_pod_with_the_same_file_forgets_no_bind(programs, kube, start_proxy, capacity_file):
    store = ConfigMapStore(kube)

    def new_pod():
        shared = store.settings | {"kubeconfig": store.kubeconfig(None)}
        return Controller(programs, kube, start_proxy(capacity_file=capacity_file, **shared))

    os.utime(capacity_file, (time.time() - 3600,) * 2)
    first = new_pod()
    kube.create_all(fleet.pool_on("lab", ["large"] + ["small"] * 5))
    for index in range(2, 6):
        fleet.bind(kube, f"guid-lab-{index}")
    first.run(once=True, **CLAIM)
    assert line(kube) == [("guid-lab-0", "large"), ("guid-lab-1", "small")]
    scores = fleet.scores(kube)
    first.proxy.stop()

    # Figures of that time would show the binds in part, unless they are known for the old ones.
    later = time.time() + 2
    wait_for(lambda: time.time() > later)
    capacity_file.touch()
    second = new_pod()
    assert projected(second, "guid-lab-1", **CLAIM) == pytest.approx(30 + 4 * 4 + 4, abs=1e-3)
    second.run(once=True, **CLAIM)
    assert fleet.scores(kube) == scores
