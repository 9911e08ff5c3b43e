"""Bursts of claims through the real programs on a real API server, beside the simulator's."""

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
from harness.process import Process
from harness.simulation import scenario, simulate

# No figures arrive during the burst, as with the scenario's staleness they mostly do not.
_BURST = scenario("burst", duration="15m", staleness="1000h")
_CLUSTERS = {cluster["name"]: cluster["cpu"] for cluster in _BURST["clusters"]}
_CLAIMS = _BURST["claims"][0]
# The simulator's rows, and the controller's flags for each.
_STRATEGIES = {
    "none": None,
    "default": {"policy": "exact"},
    "estimated": {"policy": "balanced"},
    "balanced": {"policy": "balanced", "claim_size": f"cpu={_CLAIMS['cpu']}"},
}


def _waiting(kube: Cluster) -> list[dict]:
    return [item for item in kube.list("ResourceHandle") if "resourceClaim" not in item["spec"]]


def _claim(kube: Cluster) -> str:
    """Binds the handle that Poolboy would, among equal and ready ones. Returns its cluster."""
    handle = min(
        _waiting(kube),
        key=lambda item: (-item["spec"].get("preferenceScore", 0), item["metadata"]["name"]),
    )
    fleet.bind(kube, handle["metadata"]["name"])
    return handle["status"]["placements"][0]["clusterName"]


def _start(controller: Controller, kube: Cluster, flags: dict) -> Process:
    process = controller.start(leader_election=False, write_rate=1000, **flags)
    wait_for(lambda: all("preferenceScore" in item["spec"] for item in _waiting(kube)))
    return process


def _replay(controller: Controller, kube: Cluster, flags: dict | None, seed: int) -> float:
    """The peak load after one burst, in percent."""
    chooser = random.Random(seed)
    handles = [
        fleet.handle(f"guid-{index:03}", "p", placements=[chooser.choice(list(_CLUSTERS))])
        for index in range(_BURST["pools"][0]["size"])
    ]
    kube.reset()
    kube.create_all([*handles, fleet.pool("p", handles)])
    process = flags and _start(controller, kube, flags)
    used = {name: cpu["used"] for name, cpu in _CLUSTERS.items()}
    for _ in range(_CLAIMS["count"]):
        used[_claim(kube)] += _CLAIMS["cpu"]
        time.sleep(0.02)
    if process:
        expect(metric(process, "reconcile_total") > 0, "the controller made no pass")
        process.stop()
    return max(100 * used[name] / cpu["capacity"] for name, cpu in _CLUSTERS.items())


def run(bench: Bench) -> list[Table]:
    kube = bench.kube()
    figures = json.dumps({"clusters": _BURST["clusters"]})
    proxy = bench.proxy(None, capacity_file=replace_file(bench.folder / "fleet.json", figures))
    controller = Controller(bench.programs, kube, proxy)
    bursts = bench.size(6, 1)
    simulated = simulate(bench.programs, _BURST, _STRATEGIES, bench.size(300, 30))
    rows = []
    for name, flags in list(_STRATEGIES.items())[bench.size(0, -1) :]:
        real = statistics.mean(_replay(controller, kube, flags, seed) for seed in range(bursts))
        peak = simulated[name]["peakLoad"]
        error = peak["deviation"] / math.sqrt(bursts)
        expect(abs(real - peak["mean"]) <= 4 * error, f"{name}: {real} against {peak['mean']}")
        rows.append([simulated[name]["about"], real, peak["mean"], error])
    columns = ["", "Real programs", "Simulator", "Standard error"]
    return [Table(f"Peak load in percent, as the mean of {bursts} bursts", columns, rows)]
