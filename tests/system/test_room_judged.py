"""The real kube-scheduler judges Place, on random clusters whose series a real Prometheus serves.

The clusters share one API server, and a label that Place cannot see keeps each pod in its own.
SCORING_JUDGE_SEEDS=5-9 tries other seeds, with a burst for each and round-robin beside it.
"""

import itertools
import json
import os
import random
from collections import Counter
from dataclasses import dataclass

import pytest

from harness.exporters import cluster_series, in_cluster, pod_requests, quantity
from harness.files import replace_file
from harness.kube_api import path_of
from harness.paths import tool
from harness.process import Process
from harness.prometheus import Prometheus
from harness.wait import wait_for

CHOSEN = os.environ.get("SCORING_JUDGE_SEEDS")
FIRST, _, LAST = (CHOSEN or "1-2").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)
VERDICTS, JOBS = 500, 180  # for each seed
GPU, MI = "nvidia.com/gpu", 2**20
CORDON = "node.kubernetes.io/unschedulable"
TAINTS = ("node-role.kubernetes.io/infra", "dedicated")


@dataclass
class Work:
    """`each` is one part's millicores, mebibytes and GPUs."""

    each: tuple
    parts: int = 1
    tolerations: tuple = ()

    def amounts(self, times=1):
        cpu, memory, gpus = (times * amount for amount in self.each)
        return {"cpu": f"{cpu}m", "memory": f"{memory}Mi"} | ({GPU: str(gpus)} if gpus else {})

    def request(self):
        size = self.amounts(self.parts)
        return {"resources": size, "parts": self.parts, "tolerations": list(self.tolerations)}

    def tolerated(self):
        """The ExtendedResourceToleration admission plugin adds the device's."""
        return [*self.tolerations, *([GPU] if self.each[2] else [])]

    def pod(self, cluster, name, namespace="work"):
        limits = {GPU: str(self.each[2])} if self.each[2] else {}
        resources = {"requests": self.amounts(), "limits": limits}
        spec = {
            "containers": [{"name": "app", "image": "app", "resources": resources}],
            "nodeSelector": {"cluster": cluster},
            "tolerations": [{"key": key, "operator": "Exists"} for key in self.tolerated()],
        }
        return {"kind": "Pod", "metadata": {"namespace": namespace, "name": name}, "spec": spec}


def random_node(rng, cluster, name, is_sound):
    cores = rng.choice((8, 16, 16, 32, 64))
    size = {
        "cpu": f"{cores * 1000 - 500}m",
        "memory": f"{cores * rng.choice((2, 4, 8))}Gi",
        "pods": str(rng.choice((3, 5, 110, 110, 110))),
    }
    taints, ready, cordoned = {}, "True", False
    flaw = "" if is_sound else rng.choice(("", "", "", "gpu", "gpu", "taint", "cordon", "down"))
    if flaw == "gpu":
        size[GPU] = str(rng.choice((1, 4, 8)))
        taints = rng.choice(({GPU: "NoSchedule"}, {}, {GPU: "NoSchedule", TAINTS[1]: "NoSchedule"}))
    elif flaw == "taint":
        taints = {rng.choice(TAINTS): rng.choice(("NoSchedule", "NoExecute", "PreferNoSchedule"))}
    elif flaw == "cordon":
        cordoned, taints = True, rng.choice(({CORDON: "NoSchedule"}, {}))
    elif flaw == "down":
        ready, key = rng.choice((("False", "not-ready"), ("Unknown", "unreachable")))
        taints = {f"node.kubernetes.io/{key}": "NoSchedule"}
    return {
        "kind": "Node",
        "metadata": {"name": name, "labels": {"cluster": cluster}},
        "spec": {
            "unschedulable": cordoned,
            "taints": [{"key": key, "effect": effect} for key, effect in taints.items()],
        },
        "status": {
            "capacity": size,
            "allocatable": size,
            "conditions": [{"type": "Ready", "status": ready}],
        },
    }


def random_pods(rng, cluster, node, fullness):
    """They are on the node already, and together may ask for more than it has."""
    size, name = node["status"]["allocatable"], node["metadata"]["name"]
    for number in range(rng.randint(1, 3)):
        cpu = int(1000 * quantity(size["cpu"]) * rng.uniform(0.05, fullness))
        memory = int(quantity(size["memory"]) / MI * rng.uniform(0.05, fullness))
        gpus = rng.randint(0, 2) if GPU in size else 0
        pod = Work((cpu, memory, gpus)).pod(cluster, f"{name}-{number}", "tenants")
        pod["spec"]["nodeName"] = name
        extra = rng.choice(("", "", "", "sidecar", "init", "finished"))
        if extra in ("sidecar", "init"):
            requests = Work((rng.randint(1, 2 * cpu), rng.randint(1, memory), 0)).amounts()
            container = {"name": extra, "image": "app", "resources": {"requests": requests}}
            always = {"restartPolicy": "Always"} if extra == "sidecar" else {}
            pod["spec"]["initContainers"] = [container | always]
        if extra == "finished" and number > 0:
            pod["status"] = {"phase": rng.choice(("Succeeded", "Failed"))}
        yield pod


class World:
    def __init__(self, kube, rng, clusters, sizes, fullness):
        self.kube, self.rng = kube, rng
        self.clusters = [f"c{number:02}" for number in range(clusters)]
        self._serial = itertools.count()
        nodes, pods = [], []
        for cluster in self.clusters:
            for number in range(rng.randint(*sizes)):
                nodes.append(random_node(rng, cluster, f"{cluster}-{number}", number == 0))
                pods += random_pods(rng, cluster, nodes[-1], fullness)
        kube.create_all(nodes, parallel=4)
        for node in nodes:  # the API server has tainted each as not ready
            kube.patch("Node", None, node["metadata"]["name"], {"spec": node["spec"]})
        kube.create_all(pods, parallel=4)
        self.nodes = kube.list("Node")

    def start_scheduler(self, cleanup, folder):
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(self.kube.kubeconfig), "qps": 1e4, "burst": 999},
            "leaderElection": {"leaderElect": False},
        }
        file = replace_file(folder / "kube-scheduler.json", json.dumps(config))
        command = [tool("kube-scheduler"), f"--config={file}", "--secure-port=0"]
        cleanup.callback(Process(command, folder).kill)

    def schedule(self, jobs, namespace="work"):
        """Takes (cluster, work) pairs. Gives each one's pods, once the scheduler has tried all."""
        batch = str(next(self._serial))
        pods = []
        for index, (cluster, work) in enumerate(jobs):
            for part in range(work.parts):
                pods.append(work.pod(cluster, f"job-{batch}-{index}-{part}", namespace))
                pods[-1]["metadata"]["labels"] = {"batch": batch, "job": str(index)}
        self.kube.create_all(pods, parallel=4 if len(pods) > 8 else 1)

        def tried():
            found = self.kube.list("Pod", namespace, labelSelector=f"batch={batch}")
            is_done = all(pod["status"].get("conditions") for pod in found)
            return len(found) == len(pods) and is_done and found

        found = wait_for(tried, "the scheduler's verdicts")
        return [
            [pod for pod in found if pod["metadata"]["labels"]["job"] == str(index)]
            for index in range(len(jobs))
        ]

    def clear(self, selector=""):
        path = f"{path_of('Pod', 'work')}?labelSelector={selector}"
        self.kube.call("DELETE", path, {"gracePeriodSeconds": 0})

    def free(self):
        """By node. It only shapes the questions, and says whether a job had anywhere to go."""
        free = {}
        for node in self.nodes:
            size = node["status"]["allocatable"]
            free[node["metadata"]["name"]] = Counter({k: quantity(v) for k, v in size.items()})
        for pod in self.kube.list("Pod"):
            if pod["status"]["phase"] not in ("Succeeded", "Failed"):
                take(free, pod)
        return free

    def start_proxy(self, start_proxy, cleanup, folder):
        """Every other cluster has only kube-state-metrics' series."""
        pods, series = self.kube.list("Pod"), []
        for index, name in enumerate(self.clusters):
            nodes = [node for node in self.nodes if node["metadata"]["labels"]["cluster"] == name]
            own = [pod for pod in pods if pod["spec"]["nodeSelector"]["cluster"] == name]
            series += in_cluster(name, cluster_series(nodes, own, scheduler=index % 2 == 0))
        prometheus = Prometheus(folder, interval="1s", replicas="a", rules=False)
        cleanup.callback(prometheus.close)
        prometheus.show(series=series)
        file = {"prometheus": {"url": prometheus.url, "preset": "kube-prometheus"}}
        capacity = replace_file(folder / "capacity.json", json.dumps(file))
        proxy = start_proxy(upstream=None, capacity_file=capacity)
        wait_for(lambda: len(proxy.grpc.ListClusters().clusters) == len(self.clusters))
        return proxy


def take(free, pod):
    if node := pod["spec"].get("nodeName"):
        free[node].subtract(pod_requests(pod) + Counter(pods=1))


def have_started(pods):
    return all(pod["spec"].get("nodeName") for pod in pods)


def close_call(rng, spare):
    """Work that takes just what some node has free, or the least bit more, or something else."""
    parts = rng.choice((1, 1, 1, 2, 3, 5))
    most = (round(1000 * spare["cpu"]), int(spare["memory"] // MI), int(spare[GPU]))
    share = rng.choice((1, 1, parts))
    each = [int(amount * rng.random() / share) for amount in most]
    tight = rng.randrange(3 if GPU in spare else 2)
    each[tight] = most[tight] // share + rng.choice((0, 0, 1))
    tolerations = rng.choice(((), (), TAINTS[:1], TAINTS, (CORDON,), (GPU,)))
    return Work((max(each[0], 1), max(each[1], 1), max(each[2], 0)), parts, tolerations)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_verdict_is_the_schedulers(seed, kube, start_proxy, cleanup, tmp_path):
    rng = random.Random(seed)
    world = World(kube, rng, clusters=25, sizes=(2, 8), fullness=0.5)
    world.start_scheduler(cleanup, tmp_path)
    # Some of these start, some wait for room, and some could never fit.
    sizes = [(6000, 9000, 0), (15000, 1000, 0), (500_000, 100, 0), (1000, 1000, 4)]
    world.schedule([(name, Work(rng.choice(sizes), 2)) for name in world.clusters], "tenants")
    proxy = world.start_proxy(start_proxy, cleanup, tmp_path)
    free, verdicts, disagreements = world.free(), Counter(), []

    for _ in range(VERDICTS // len(world.clusters)):
        jobs = [
            (name, close_call(rng, free[rng.choice([n for n in free if n.startswith(name)])]))
            for name in world.clusters
        ]
        for (name, work), pods in zip(jobs, world.schedule(jobs), strict=True):
            only = {"candidates": [{"name": name}], "dry_run": True}
            answer = proxy.http("POST", "/api/v1/placements", work.request() | only)
            verdicts[have_started(pods)] += 1
            if answer.status != (200 if have_started(pods) else 409):
                disagreements.append((name, work, answer.text, pods[-1]["status"]["conditions"]))
        world.clear()

    print(f"{verdicts[True]} started, {verdicts[False]} did not, {len(disagreements)} disagree")
    assert disagreements == []
    assert min(verdicts[True], verdicts[False]) > VERDICTS / 4


def take_room(world, free, work):
    """Whether some cluster has room for the work. If so, that room is taken from `free`."""
    need = pod_requests(work.pod("", "")) + Counter(pods=1)
    places = {name: [] for name in world.clusters}
    for node in world.nodes:
        spec, meta = node["spec"], node["metadata"]
        keys = {t["key"] for t in spec.get("taints", []) if t["effect"] != "PreferNoSchedule"}
        if not spec.get("unschedulable") and keys <= set(work.tolerated()):
            fit = min(free[meta["name"]][name] // amount for name, amount in need.items())
            places[meta["labels"]["cluster"]] += int(fit) * [meta["name"]]
    most = max(places.values(), key=len)
    if len(most) < work.parts:
        return False
    for name in most[: work.parts]:
        free[name].subtract(need)
    return True


def count_failures(world, jobs):
    """Runs them in order, and counts those that do not start although some cluster has room.

    Each failure uses up the room that it missed, or one hole would count for every later job.
    """
    free, failures, started = world.free(), 0, 0
    for cluster, work in jobs:
        pods = world.schedule([(cluster, work)])[0] if cluster else []
        if pods and have_started(pods):
            started += 1
            for pod in pods:
                take(free, pod)
            continue
        failures += take_room(world, free, work)
        if pods:
            world.clear(f"batch={pods[0]['metadata']['labels']['batch']}")
    world.clear()
    return failures, started


@pytest.mark.parametrize("seed", SEEDS if CHOSEN else [1])
def test_a_burst_that_no_figures_show_starts(seed, kube, start_proxy, cleanup, tmp_path):
    rng = random.Random(seed)
    world = World(kube, rng, clusters=12, sizes=(6, 16), fullness=0.25)
    world.start_scheduler(cleanup, tmp_path)
    proxy = world.start_proxy(start_proxy, cleanup, tmp_path)
    burst = []
    for _ in range(JOBS):
        cores = rng.choice((1, 1, 2, 2, 4, 8))
        each = (1000 * cores, 1024 * cores * rng.choice((1, 2, 4)), int(rng.random() < 0.05))
        burst.append(Work(each, rng.choice((1, 1, 1, 2, 3))))

    answers = [proxy.http("POST", "/api/v1/placements", work.request()) for work in burst]
    assert {answer.status for answer in answers} <= {200, 409}
    chosen = [answer.json().get("cluster") for answer in answers]
    failures, started = count_failures(world, zip(chosen, burst, strict=True))
    print(f"Place: {started} of {JOBS} started, and {failures} failed while a cluster had room")
    if CHOSEN:
        blind = count_failures(world, zip(itertools.cycle(world.clusters), burst))
        print(f"Round-robin: {blind[1]} started, and {blind[0]} failed")
    assert failures <= 0.02 * JOBS
    assert started > JOBS / 2
