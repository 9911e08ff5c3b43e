"""How soon every pool is scored by a slow scheduler, with both programs at their defaults.

Each pool has three unscored handles, on its own three of ten clusters. The scheduler gets eight
calls at once, so `exact` cannot take under 45 s. The maintenance begins as the last handle is
scored.
"""

import itertools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from bench.support import Bench, Table
from bench.support.sets import CLUSTERS
from harness import fleet, wait_for
from harness.controller import Controller, metric
from harness.kube import Cluster
from harness.process import Process
from harness.scheduler import Scheduler

_PATIENCE = 600
_POLICIES = ("balanced", "exact")
Sets = list[tuple[str, ...]]


def _seconds_until(condition: Callable[[], bool]) -> float:
    start = time.monotonic()
    wait_for(lambda: condition() or time.sleep(0.5), "the scores", _PATIENCE)
    return time.monotonic() - start


def _measure(
    kube: Cluster, namespace: str, sets: Sets, scheduler: Scheduler, process: Process
) -> tuple[float, float]:
    scored = _seconds_until(
        lambda: (
            metric(process, "score_patches_total") >= 3 * len(sets)
            and None not in fleet.scores(kube, namespace).values()
        )
    )
    scheduler.excluded[CLUSTERS[0]] = "in maintenance"
    leaving = [f"guid-p{n}-0" for n, names in enumerate(sets) if names[0] == CLUSTERS[0]]

    def is_withdrawn() -> bool:
        scores = fleet.scores(kube, namespace)
        return all((scores[name] or 0) <= 0 for name in leaving)

    return scored, _seconds_until(is_withdrawn)


def _objects(namespace: str, sets: Sets) -> list[dict]:
    items = []
    for n, names in enumerate(sets):
        *handles, _ = fleet.pool_on(f"p{n}", names, namespace=namespace)
        items += [*handles, fleet.pool(f"p{n}", handles, namespace=namespace)]
    return items


def run(bench: Bench) -> list[Table]:
    """Each policy has a namespace, a proxy and a scheduler of its own, so both run at once."""
    pools, delay, ttl = bench.size((120, 3, None), (10, 0.1, "500ms"))
    sets = list(itertools.combinations(CLUSTERS[:10], 3))[:pools]
    kube = bench.kube()
    with ThreadPoolExecutor() as threads:
        results = []
        for policy in _POLICIES:
            scheduler = bench.scheduler()
            scheduler.set_free({name: 10 + index for index, name in enumerate(CLUSTERS[:10])})
            scheduler.delay = delay
            kube.seed(_objects(policy, sets))
            proxy = bench.proxy(scheduler, scheduler_timeout=None, cache_ttl=ttl)
            process = Controller(bench.programs, kube, proxy, policy=policy).start(
                namespace=policy, leader_election=False, env={"SCORE_TIMEOUT": None}
            )
            results.append(threads.submit(_measure, kube, policy, sets, scheduler, process))
    scored, withdrawn = zip(*(result.result() for result in results), strict=True)
    rows = [
        ["Every handle is scored after, s", *scored],
        ["A cluster in maintenance loses its scores after, s", *withdrawn],
    ]
    title = f"{pools} pools with different sets, and a scheduler that takes {delay} s"
    return [Table(title, ["", *(f"`{policy}`" for policy in _POLICIES)], rows)]
