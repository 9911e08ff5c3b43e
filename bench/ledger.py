"""What it costs to store each placement before answering, with two replicas on an API server."""

import contextlib
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from bench.support import Bench, Table, expect
from harness import web
from harness.proxy import KEYS, Proxy
from harness.state import ConfigMapStore, FileStore

_CLUSTERS = [f"cluster-{number:02}" for number in range(20)]
_KEYS = [f"placer-key-{number}" for number in range(6)]  # one key may hold only so many
_PATH = "/api/v1/placements"
_CALLERS = 64


def _call(
    proxies: list[Proxy], callers: int, hold: str, goes_on: Callable[[int], bool]
) -> list[float]:
    """Each caller places, on one replica, until `goes_on` says no to its next call's number."""

    def caller(first: int) -> list[float]:
        body = web.encode({"resources": {"cpu": "10m", "memory": "10Mi"}, "hold": hold})
        times: list[float] = []
        with contextlib.closing(web.connect(proxies[first % len(proxies)].address)) as connection:
            while goes_on(number := first + callers * len(times)):
                key = {"X-API-Key": _KEYS[number % len(_KEYS)]}
                start = time.perf_counter()
                answer = web.exchange(connection, "POST", _PATH, body, key)
                times.append(1000 * (time.perf_counter() - start))
                expect(answer.status == 200, answer)
        return times

    with ThreadPoolExecutor(callers) as threads:
        return [each for times in threads.map(caller, range(callers)) for each in times]


def _measure(bench: Bench, proxies: list[Proxy], live: int) -> list[float]:
    def total(metric: str, **labels: str) -> float:
        return sum(proxy.metrics().value(f"scoring_proxy_{metric}", **labels) for proxy in proxies)

    missing = live - total("reservations") / len(proxies)
    _call(proxies, _CALLERS, "1h", lambda number: number < missing)
    lone = [
        _call([proxies[turn % len(proxies)]], 1, "1ms", lambda number: number < 1)[0]
        for turn in range(bench.size(100, 4))
    ]
    writes = total("state_writes_total", document="reservations")
    start = time.monotonic()
    end = start + bench.size(5, 0.3)
    busy = _call(proxies, _CALLERS, "1ms", lambda _: time.monotonic() < end)
    rate = len(busy) / (time.monotonic() - start)
    writes = total("state_writes_total", document="reservations") - writes
    lone_cuts, busy_cuts = (
        statistics.quantiles(t, n=100, method="inclusive") for t in (lone, busy)
    )
    return [lone_cuts[49], lone_cuts[94], rate, busy_cuts[98], len(busy) / writes]


def run(bench: Bench) -> list[Table]:
    keys = KEYS + "".join(f"placer{key[-1]} {key}\n" for key in _KEYS)
    settings = {"keys": keys, "capacity_file": bench.capacity_file(_CLUSTERS)}
    rows = []
    for name, store, replicas in (
        ("Two replicas, ConfigMaps", ConfigMapStore(bench.kube()), 2),
        ("One proxy, a file", FileStore(bench.folder), 1),
    ):
        proxies = [bench.proxy(None, **settings, **store.settings) for _ in range(replicas)]
        for live in bench.size([0, 2_000, 10_000], [100]):
            figures = _measure(bench, proxies, live)
            rows.append([name, live, *figures, len(store.read("reservations")) // 1024])
        for proxy in proxies:
            proxy.stop()
    columns = ["", "Live reservations", "A lone call, p50 ms", "p95 ms"]
    columns += [f"{_CALLERS} callers, calls a second", "p99 ms", "Calls a write", "Stored, KiB"]
    return [Table("Placements that are stored before they are answered", columns, rows)]
