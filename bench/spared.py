"""The scheduler's calls in an hour under the real controller, with time run faster.

Each made-up pool is on one to four of ten clusters, and no load changes. The stand-in scheduler
counts its calls once every handle is scored, and the count is scaled to an hour.
"""

import random
import time
from dataclasses import dataclass

from bench.support import Bench, Table
from bench.support.sets import CLUSTERS
from harness import fleet, wait_for
from harness.controller import Controller, metric
from harness.kube import Cluster
from harness.process import Process
from harness.scheduler import Scheduler

_HOUR, _RESYNC, _TTL = 3600, 300, 30
_PATIENCE = 600
Sets = list[frozenset[str]]


@dataclass
class Case:
    """One controller, with a namespace, a proxy and a scheduler of its own."""

    policy: str
    has_tenants: bool
    scheduler: Scheduler
    process: Process
    handles: int


def _pools(count: int) -> Sets:
    """Each pool is on one to four of ten clusters."""
    chooser = random.Random(1)
    return [frozenset(chooser.sample(CLUSTERS[:10], chooser.randint(1, 4))) for _ in range(count)]


def _objects(namespace: str, sets: Sets) -> list[dict]:
    items = []
    for index, clusters in enumerate(sets):
        pool = f"pool-{index}"
        handles = [
            fleet.handle(f"guid-{index}-{name}", pool, placements=[name], namespace=namespace)
            for name in sorted(clusters)
        ]
        items += [*handles, fleet.pool(pool, handles, namespace=namespace)]
    return items


def _start(bench: Bench, kube: Cluster, sets: Sets, speed: int, policy: str, tenants: bool) -> Case:
    namespace = f"{policy}-{int(tenants)}"
    tenant_pool = [frozenset(f"cluster-{index}" for index in range(10))] * tenants
    kube.ensure_namespace(namespace)
    kube.seed(_objects(namespace, sets + tenant_pool))
    scheduler = bench.scheduler()
    scheduler.set_free({name: 10 + index for index, name in enumerate(CLUSTERS[:10])})
    ttl = f"{_TTL / speed}s"
    proxy = bench.proxy(scheduler, cache_ttl=ttl, stale_while_revalidate=ttl)
    process = Controller(bench.programs, kube, proxy).start(
        policy=policy,
        namespace=namespace,
        leader_election=False,
        resync_interval=f"{_RESYNC / speed}s",
        poll_interval=f"{60 / speed}s",
        retry_interval=f"{30 / speed}s",
    )
    return Case(policy, tenants, scheduler, process, sum(map(len, sets)))


def _is_settled(case: Case) -> bool:
    scored = metric(case.process, "handles_scored")
    return scored == case.handles and metric(case.process, "pending_writes") == 0


def run(bench: Bench) -> list[Table]:
    # Any faster, and the 100 ms tick that starts refreshes would stretch the TTL noticeably.
    pools, speed, resyncs = bench.size((120, 15, 3), (5, 150, 1))
    sets, kube = _pools(pools), bench.kube()
    cases = [
        _start(bench, kube, sets, speed, policy, tenants)
        for policy in ("exact", "balanced")
        for tenants in (False, True)
    ]
    wait_for(lambda: all(map(_is_settled, cases)), "every score", _PATIENCE)
    before = [case.scheduler.count for case in cases]
    time.sleep(resyncs * _RESYNC / speed)
    calls = {
        (case.policy, case.has_tenants): round(
            (case.scheduler.count - count) * _HOUR / (resyncs * _RESYNC)
        )
        for case, count in zip(cases, before, strict=True)
    }
    direct = [count * _HOUR // _RESYNC for count in (pools, pools + 1)]
    rows = [["Directly, each pool every 5 minutes (by arithmetic)", *direct]]
    rows += [[f"`--policy {p}`", calls[p, False], calls[p, True]] for p in ("balanced", "exact")]
    title = f"The scheduler's load from {pools} pools with {len(set(sets))} different sets"
    return [Table(title, ["Calls an hour", "These pools", "With a pool on tenant clusters"], rows)]
