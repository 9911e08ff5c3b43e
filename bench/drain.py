"""How soon a drain is in force on two replicas and on the handles, with and without bulk state.

Ten drains go to the two replicas in turn. The drained cluster has 5 of the 50 handles, which have
moved once they all score below the rest. The times include the polling that observes them.
"""

import itertools
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from bench.support import Bench, Spread, Table, expect
from harness import DEADLINE, fleet, wait_equal
from harness.controller import LONG_LEASE, Controller
from harness.kube import Cluster
from harness.proxy import KEYS, Proxy
from harness.state import ConfigMapStore, clusters, drain
from harness.turmoil import Activity

_CLUSTERS = [f"ocpv{index:02}" for index in range(10)]
_DRAINED = _CLUSTERS[0]
_PLACERS = [f"placer-key-{index}" for index in range(8)]  # one key may hold only so many
_COLUMNS = ["Acknowledged", "On the other replica", "Handles moved", "Ends late by"]


def _when(condition: Callable[[], object]) -> float:
    """The wall-clock time at which it was first seen to hold."""
    deadline = time.monotonic() + DEADLINE
    while not condition():
        expect(time.monotonic() < deadline, "the drain had no effect")
        time.sleep(0.005)
    return time.time()


def _is_ranked(proxy: Proxy) -> bool:
    return _DRAINED in proxy.evaluate(_CLUSTERS).scores()


def _round(kube: Cluster, to: Proxy, other: Proxy, scores: dict[str, float]) -> list[float]:
    def are_moved() -> bool:
        now = fleet.scores(kube)
        mine = [score or 0 for name, score in now.items() if name.endswith("-0")]
        return max(mine) < min(score for name, score in now.items() if not name.endswith("-0"))

    start = time.time()
    expect(drain(to, _DRAINED).status == 200, "the drain was refused")
    moments = [time.time(), _when(lambda: not _is_ranked(other)), _when(are_moved)]
    until = drain(to, _DRAINED, duration="1s").json()["drain"]["until"]
    ended = _when(lambda: _is_ranked(to) and _is_ranked(other))
    late = ended - datetime.fromisoformat(until).timestamp()
    wait_equal(lambda: fleet.scores(kube), scores)
    return [1000 * seconds for seconds in (*(moment - start for moment in moments), late)]


def _place(proxy: Proxy, key: str) -> None:
    size = {"cpu": f"{random.randint(1, 9)}m", "memory": f"{random.randint(1, 9)}Mi"}
    response = proxy.http("POST", "/api/v1/placements", {"resources": size}, key=key)
    expect(response.status == 200, response)


def _reserved(proxy: Proxy) -> int:
    return round(sum(row["resources"]["cpu"]["reserved"] for row in clusters(proxy).values()) * 1e3)


def run(bench: Bench) -> list[Table]:
    kube = bench.kube()
    store = ConfigMapStore(kube)
    scheduler = bench.scheduler()
    scheduler.set_scores({name: 90 - index for index, name in enumerate(_CLUSTERS)})
    settings = store.settings | {
        "keys": KEYS + "".join(f"{key[-1]}-placer {key}\n" for key in _PLACERS),
        "capacity_file": bench.capacity_file(_CLUSTERS),
        "scheduler_url": scheduler.url,
        "env": {"CLUSTER_SCHEDULER_API_KEY": scheduler.key},
    }
    proxies = [bench.proxy(scheduler, **settings) for _ in range(2)]
    kube.create_all([item for pool in "abcde" for item in fleet.pool_on(pool, _CLUSTERS)], 4)
    Controller(bench.programs, kube, proxies[0]).start(**LONG_LEASE)
    _when(lambda: None not in fleet.scores(kube).values())
    scores = fleet.scores(kube)

    def measure() -> list[Spread]:
        orders = itertools.islice(itertools.cycle([proxies, proxies[::-1]]), bench.size(10, 2))
        rounds = [_round(kube, *order, scores) for order in orders]
        return [Spread.of(column) for column in zip(*rounds, strict=True)]

    rows = [["Idle", *measure()]]
    count = bench.size(10_000, 200)
    with ThreadPoolExecutor(64) as threads:
        keys = itertools.islice(itertools.cycle(_PLACERS), count)
        list(threads.map(_place, itertools.cycle(proxies), keys))
    _when(lambda: _reserved(proxies[0]) == _reserved(proxies[1]))

    def churn() -> None:
        proxy = random.choice(proxies)
        _place(proxy, random.choice(_PLACERS))
        proxy.evaluate([*_CLUSTERS[1:], f"cluster-{random.random()}"])

    with Activity(churn, 0.05):
        rows.append([f"{count:,} reservations, and new ones and new sets arriving", *measure()])
    size = len(store.read("reservations")) // 1024
    peak = max(proxy.process.peak_rss() for proxy in proxies) // 2**20
    return [
        Table("Milliseconds from sending a drain", ["", *_COLUMNS], rows),
        Table("With those reservations", ["Stored, KiB", "A proxy's peak, MiB"], [[size, peak]]),
    ]
