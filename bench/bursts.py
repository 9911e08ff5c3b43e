"""Bursts of claims through the real programs on a real API server, beside the simulator's."""

import itertools
import json
import math
import random
import statistics
import time

from bench.support import Bench, Table, expect
from harness import fleet, wait_for
from harness.controller import Controller, metric
from harness.files import replace_file
from harness.kube import Cluster
from harness.simulation import scenario, simulate, used_pool

# No figures arrive during the burst, as with the scenario's staleness they mostly do not.
_FRESH = scenario("burst", duration="15m", staleness="1000h")
_CLUSTERS = {cluster["name"]: cluster["cpu"] for cluster in _FRESH["clusters"]}
_CORES = _FRESH["claims"][0]["cpu"]
_ONE_CLAIM = 100 * _CORES / min(cpu["capacity"] for cpu in _CLUSTERS.values())
# A pool of 20 serves 60 short claims, one at a time, and then a class of 15.
_EVERYDAY = 60
_USED = used_pool(20, 15, 1, "0", staleness="1000h", provisioning="5m")
_USED["claims"][0]["lifetime"] = "1m"
# The simulator's rows, and the controller's flags for each.
_STRATEGIES = {
    "none": None,
    "exact": {"policy": "exact"},
    "estimated": {"policy": "balanced"},
    "balanced": {"policy": "balanced", "claim_size": f"cpu={_CORES}"},
}


def _waiting(kube: Cluster) -> list[dict]:
    return [item for item in kube.list("ResourceHandle") if "resourceClaim" not in item["spec"]]


def _claim(kube: Cluster) -> dict:
    """Binds the handle that Poolboy would, among equal and ready ones. Names go by age."""
    handle = min(
        _waiting(kube),
        key=lambda item: (-item["spec"].get("preferenceScore", 0), item["metadata"]["name"]),
    )
    fleet.bind(kube, handle["metadata"]["name"])
    return handle


def _wait_for_scores(kube: Cluster) -> None:
    wait_for(lambda: all("preferenceScore" in item["spec"] for item in _waiting(kube)))


def _replay(
    controller: Controller, kube: Cluster, content: dict, flags: dict | None, seed: int
) -> float:
    """The peak load after one burst, in percent."""
    chooser = random.Random(seed)
    stock = (
        fleet.handle(f"guid-{index:03}", "p", placements=[chooser.choice(list(_CLUSTERS))])
        for index in itertools.count()
    )
    handles = list(itertools.islice(stock, content["pools"][0]["size"]))
    kube.reset()
    kube.create_all([*handles, fleet.pool("p", handles)])
    process = flags is not None and controller.start(
        leader_election=False, write_rate=1000, **flags
    )
    for _ in range(_EVERYDAY if content is _USED else 0):
        if process:
            _wait_for_scores(kube)
        claimed = _claim(kube)
        kube.create_all([next(stock)])
        kube.delete("ResourceHandle", fleet.NAMESPACE, claimed["metadata"]["name"])
    if process:
        _wait_for_scores(kube)
    used = {name: cpu["used"] for name, cpu in _CLUSTERS.items()}
    for _ in range(content["claims"][-1]["count"]):
        time.sleep(0.02)
        used[_claim(kube)["status"]["placements"][0]["clusterName"]] += _CORES
    if process:
        expect(metric(process, "reconcile_total") > 0, "the controller made no pass")
        process.stop()
    return max(100 * used[name] / cpu["capacity"] for name, cpu in _CLUSTERS.items())


def run(bench: Bench) -> list[Table]:
    kube = bench.kube()
    figures = json.dumps({"clusters": _FRESH["clusters"]})
    proxy = bench.proxy(None, capacity_file=replace_file(bench.folder / "fleet.json", figures))
    controller = Controller(bench.programs, kube, proxy)
    bursts = bench.size(3, 1)
    rows = []
    for pool, content in {"fresh": _FRESH, "used": _USED}.items():
        simulated = simulate(bench.programs, content, _STRATEGIES, bench.size(300, 30))
        for name, flags in list(_STRATEGIES.items())[bench.size(0, -1) :]:
            real = statistics.mean(
                _replay(controller, kube, content, flags, seed) for seed in range(bursts)
            )
            peak = simulated[name]["peakLoad"]
            error = peak["deviation"] / math.sqrt(bursts)
            gap = abs(real - peak["mean"])
            expect(gap <= 4 * error + _ONE_CLAIM, f"{name}: {real} against {peak['mean']}")
            rows.append([pool, simulated[name]["about"], real, peak["mean"], error])
    columns = ["Pool", "", "Real programs", "Simulator", "Standard error"]
    return [Table(f"Peak load in percent, as the mean of {bursts} bursts", columns, rows)]
