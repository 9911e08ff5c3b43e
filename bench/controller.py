"""The controller on a large fleet in a real API server: its memory, its rest and its reactions."""

import random
import time
from collections.abc import Callable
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
_DEFAULT_RESYNC = 300
_PATIENCE = 1800
# Its name comes first, so its set is among those that are watched.
_PROBE = "a-probe"
Rows = list[list[Cell]]


@dataclass
class Site:
    bench: Bench
    kube: Cluster
    scheduler: Scheduler
    controller: Controller


def _pool(name: str, chooser: random.Random) -> list[dict]:
    """On one to four of ten clusters. Its handles take the three ways of being placed in turn."""
    clusters = chooser.sample(CLUSTERS[:10], chooser.randint(1, 4))
    handles, subjects = [], []
    for index in range(_HANDLES_PER_POOL):
        guid, cluster = f"guid-{name}-{index}", clusters[index % len(clusters)]
        way = [{"placements": [cluster]}, {"provisioned": cluster}, {"subjects": [guid]}][index % 3]
        handle = fleet.handle(guid, name, **way)
        handle["status"].setdefault("summary", {}).setdefault("provision_data", {}).update(_PADDING)
        handles.append(handle)
        subjects += [fleet.subject(guid, cluster, **_PADDING)] if "subjects" in way else []
    return [*subjects, *handles, fleet.pool(name, handles)]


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


def _new_handle(site: Site, index: int) -> float:
    name = f"guid-new-{index}"
    site.kube.create(fleet.subject(name, _PROBE))
    start = time.monotonic()
    site.kube.create(fleet.handle(name, _PROBE, subjects=[name]))
    return _seconds_until(lambda: fleet.score(site.kube, name) == 50, start)


def _changed_ranking(site: Site, score: int) -> float:
    """The worst case: the ranking changes just after the proxy has fetched it."""
    seen = site.scheduler.count
    wait_for(lambda: any(call.names == [_PROBE] for call in site.scheduler.calls[seen:]))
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


def _rest_and_takeovers(site: Site, first: Process) -> Rows:
    period = site.bench.size(60, 1)
    writes = len(site.controller.user.writes())
    idle = _cpu_over(first, period)
    peak = first.peak_rss()

    short = {"leader_election_lease_duration": "3s", "leader_election_renew_deadline": "2s"}
    timings = site.bench.size({}, short | {"leader_election_retry_period": "200ms"})
    second, after_term = _takeover(site, first.stop, resync_interval=f"{period}s", **timings)
    time.sleep(period * 0.9)
    with_resync = _cpu_over(second, period)
    peak = max(peak, second.peak_rss())
    _, after_kill = _takeover(site, second.kill, **timings)
    share = idle / period + max(with_resync - idle, 0) / _DEFAULT_RESYNC
    return [
        ["Peak resident memory, MiB", peak / 2**20],
        ["Idle CPU between resyncs, % of a core", 100 * idle / period],
        ["Idle CPU with a resync every 5 minutes, % of a core", 100 * share],
        ["Patches while nothing changed", len(site.controller.user.writes()) - writes],
        ["Takeover after SIGTERM, s", after_term],
        ["Takeover after `kill -9`, s", after_kill],
    ]


def run(bench: Bench) -> list[Table]:
    pools, ttl, rounds = bench.size((1000, 5, 5), (3, 0.2, 1))
    chooser = random.Random(1)
    kube, scheduler = bench.kube(), bench.scheduler()
    scheduler.set_scores({name: 10 + index for index, name in enumerate(CLUSTERS[:10])})
    scheduler.scores[_PROBE] = 50
    items = [item for index in range(pools) for item in _pool(f"pool-{index}", chooser)]
    kube.create_all(items + fleet.pool_on(_PROBE, [_PROBE]), parallel=4)
    controller = Controller(bench.programs, kube, bench.proxy(scheduler, cache_ttl=f"{ttl}s"))
    site = Site(bench, kube, scheduler, controller)

    handles = pools * _HANDLES_PER_POOL
    process = controller.start(write_rate=1000)
    wait_for(lambda: metric(process, "score_patches_total") > handles, timeout=_PATIENCE)
    expect(None not in fleet.scores(kube).values(), "a handle has no score")
    new = Spread.of(1000 * _new_handle(site, index) for index in range(4 * rounds))
    changed = Spread.of(_changed_ranking(site, 10 * index) for index in range(rounds))
    _settle(process)
    rows: Rows = [
        ["A new handle is scored after, ms", new],
        [f"A changed ranking arrives after, s (`--cache-ttl {ttl}s`)", changed],
        *_rest_and_takeovers(site, process),
    ]
    return [Table(f"{pools:,} pools and {handles:,} handles", ["", "Measured"], rows)]
