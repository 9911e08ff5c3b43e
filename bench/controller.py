"""The controller on a large fleet in a real API server: its memory, its rest and its reactions."""

import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bench.support import Bench, Spread, Table, expect
from bench.support.figures import Cell
from bench.support.sets import CLUSTERS
from harness import fleet, wait_for
from harness.controller import Controller, metric
from harness.kube import Cluster
from harness.process import Process
from harness.scheduler import Scheduler

_HANDLES_PER_POOL = 10
_PADDING = {f"value_{index:02}": "x" * 90 for index in range(45)}
_SCORES = {name: 10 + index for index, name in enumerate(CLUSTERS[:10])}
_DEFAULT_RESYNC = 300
_DEFAULT_REPORT_RENEWAL = 30
_PATIENCE = 1800
_PROBE = "a-probe"
Rows = list[list[Cell]]


@dataclass
class Site:
    bench: Bench
    kube: Cluster
    scheduler: Scheduler
    controller: Controller


def _scored_handle(name: str, pool: str, cluster: str, way: str) -> list[dict]:
    """A handle as the controller would have left it, and its subject if it has one."""
    score = _SCORES[cluster]
    placement = {"clusterName": cluster, "name": "sandbox-a1", "namespace": "sandbox-a1-lab"}
    record = {"version": 1, "score": score, "clusters": [cluster], "placementsFrom": way}
    subjects = []
    if way == "subjects":
        subjects.append(fleet.subject(name, cluster, **_PADDING))
        record["subjects"] = [{"namespace": fleet.SUBJECT_NAMESPACE, "name": name}]
    handle = fleet.handle(
        name,
        pool,
        score=score,
        provisioned=cluster if way == "provisionData" else None,
        subjects=[name] if subjects else [],
    )
    handle["status"] |= {"placements": [placement], "scoring": record}
    handle["status"].setdefault("summary", {}).setdefault("provision_data", {}).update(_PADDING)
    return [handle, *subjects]


def _pool(name: str, chooser: random.Random) -> list[dict]:
    """On one to four of ten clusters. Its handles take the three ways of being placed in turn."""
    clusters = chooser.sample(list(_SCORES), chooser.randint(1, 4))
    items = []
    for index in range(_HANDLES_PER_POOL):
        way = ("found", "provisionData", "subjects")[index % 3]
        items += _scored_handle(f"guid-{name}-{index}", name, clusters[index % len(clusters)], way)
    return [*items, fleet.pool(name, [item for item in items if item["kind"] == "ResourceHandle"])]


def _seconds_until(condition: Callable[[], object], start: float) -> float:
    while not condition():
        expect(time.monotonic() - start < _PATIENCE, "the controller did not react")
        time.sleep(0.005)
    return time.monotonic() - start


def _settle(process: Process) -> None:
    """Waits until no pool has had a pass for two seconds."""
    passes = 0.0
    while passes == 0 or passes != metric(process, "reconcile_total"):
        passes = metric(process, "reconcile_total")
        time.sleep(2)


def _cpu_over(process: Process, seconds: float) -> float:
    before = process.cpu_seconds()
    time.sleep(seconds)
    return process.cpu_seconds() - before


def _new_handle(site: Site, name: str) -> float:
    site.kube.create(fleet.subject(name, _PROBE))
    start = time.monotonic()
    site.kube.create(fleet.handle(name, _PROBE, subjects=[name]))
    return _seconds_until(lambda: fleet.score(site.kube, name), start)


def _changed_ranking(site: Site, score: int) -> float:
    """The worst case: the fleet's ranking changes just after the proxy has fetched it."""
    seen = site.scheduler.count
    wait_for(lambda: any({_PROBE} < set(call.names) for call in site.scheduler.calls[seen:]))
    site.scheduler.scores[_PROBE] = score
    return _seconds_until(
        lambda: fleet.score(site.kube, f"guid-{_PROBE}-0") == score, time.monotonic()
    )


def _takeover(site: Site, end: Callable[[], object], **settings: str) -> tuple[Process, float]:
    standby = site.controller.start(**settings)
    standby.wait_log("standing by")
    wait_for(lambda: metric(standby, "api_up"), timeout=_PATIENCE)
    start = time.monotonic()
    end()
    return standby, _seconds_until(lambda: "became the leader" in standby.stderr, start)


def _reactions(site: Site, ttl: float) -> Rows:
    rounds = site.bench.size(3, 1)
    new = Spread.of(1000 * _new_handle(site, f"guid-new-{index}") for index in range(4 * rounds))
    changed = Spread.of(_changed_ranking(site, 10 * index) for index in range(rounds))
    return [
        ["A new handle is scored after, ms", new],
        [f"A changed ranking arrives after, s (`--cache-ttl {ttl}s`)", changed],
    ]


def _peak_with_every_handle_to_patch(site: Site, process: Process, handles: int) -> int:
    site.scheduler.scores |= {name: score + 50 for name, score in _SCORES.items()}

    def seen() -> float:
        return metric(process, "pending_writes") + metric(process, "score_patches_total")

    wait_for(lambda: seen() >= handles, "every handle to be decided", _PATIENCE)
    return process.peak_rss()


def _balanced(site: Site, pools: int) -> Rows:
    """It takes over from the exact policy, and then the clusters' order is reversed."""
    process = site.controller.start(policy="balanced", leader_election=False)
    wait_for(lambda: metric(process, "reconcile_total") > pools, timeout=_PATIENCE)
    passes = metric(process, "reconcile_total")
    site.scheduler.scores |= {name: 100 - 5 * score for name, score in _SCORES.items()}
    wait_for(lambda: metric(process, "reconcile_total") > passes + pools, timeout=_PATIENCE)
    new = Spread.of(
        1000 * _new_handle(site, f"guid-late-{n}") for n in range(site.bench.size(8, 1))
    )
    return [
        [
            "Peak resident memory under `balanced`, rescoring them all, MiB",
            process.peak_rss() / 2**20,
        ],
        ["A new handle is scored meanwhile after, ms", new],
    ]


def _rest_and_takeovers(site: Site, first: Process, handles: int) -> Rows:
    period = site.bench.size(_DEFAULT_REPORT_RENEWAL, 1)
    writes = len(site.controller.user.writes())
    idle = _cpu_over(first, period) / period
    at_rest = first.peak_rss()

    short = {"leader_election_lease_duration": "3s", "leader_election_renew_deadline": "2s"}
    timings = site.bench.size({}, short | {"leader_election_retry_period": "200ms"})
    second, after_term = _takeover(site, first.stop, **timings)
    # A new leader starts with a resync.
    before = second.cpu_seconds()
    _settle(second)
    resync = second.cpu_seconds() - before
    writes = len(site.controller.user.writes()) - writes
    expect(writes == 0, "handles were patched while nothing changed")

    spare = site.controller.start(namespace="empty", **timings)
    spare.wait_log("standing by")
    peak = _peak_with_every_handle_to_patch(site, second, handles)
    second.kill()
    killed = time.monotonic()
    # The dead leader's Lease runs out while the last controller is measured.
    with ThreadPoolExecutor(1) as thread:
        after_kill = thread.submit(
            _seconds_until, lambda: "became the leader" in spare.stderr, killed
        )
        balanced = _balanced(site, handles // _HANDLES_PER_POOL)
    return [
        ["Peak resident memory at rest, MiB", at_rest / 2**20],
        ["Peak resident memory with every handle to patch, MiB", peak / 2**20],
        *balanced,
        ["Idle CPU between resyncs, % of a core", 100 * idle],
        ["Idle CPU with a resync every 5 minutes, %", 100 * (idle + resync / _DEFAULT_RESYNC)],
        ["Patches while nothing changed", writes],
        ["Takeover after SIGTERM, s", after_term],
        ["Takeover after `kill -9`, s", after_kill.result()],
    ]


def run(bench: Bench) -> list[Table]:
    pools, ttl = bench.size((1000, 1), (3, 0.2))
    chooser = random.Random(1)
    kube, scheduler = bench.kube(), bench.scheduler()
    scheduler.set_scores(_SCORES | {_PROBE: 50})
    kube.seed([item for index in range(pools) for item in _pool(f"pool-{index}", chooser)])
    kube.create_all(fleet.pool_on(_PROBE, [_PROBE]))
    controller = Controller(bench.programs, kube, bench.proxy(scheduler, cache_ttl=f"{ttl}s"))
    site = Site(bench, kube, scheduler, controller)

    handles = pools * _HANDLES_PER_POOL
    process = controller.start()
    wait_for(lambda: metric(process, "handles_scored") > handles, timeout=_PATIENCE)
    _settle(process)
    patched = {write.name for write in controller.user.writes()}
    expect(patched == {f"guid-{_PROBE}-0"}, "the fleet was not seeded as it would be scored")
    rows = _reactions(site, ttl)
    _settle(process)
    rows += _rest_and_takeovers(site, process, handles)
    title = f"{pools:,} pools and {handles:,} handles, under `exact` unless a row says otherwise"
    return [Table(title, ["", "Measured"], rows)]
