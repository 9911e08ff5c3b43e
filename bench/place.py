"""What a Place call costs on a large fleet, what it does to hits, and how two replicas level."""

import dataclasses
import json
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from bench.support import Bench, Spread, Table, expect
from bench.support.load import GRPC, HTTP2, Protocol, h2load
from harness import rpc
from harness.proxy import KEY, KEYS, Proxy

_CLUSTERS = [f"cluster-{number:03}" for number in range(200)]
_PER_KEY = 2_000
_SMALL = {"cpu": "100m", "memory": "100Mi"}
_LARGE = {"cpu": "500", "memory": "100Mi"}  # half of the clusters have no room for it
_UNEQUAL = {"a": (900, 378), "b": (700, 210), "c": (700, 385), "d": (450, 157), "e": (300, 84)}


class _Place(Protocol):
    @property
    def path(self) -> str:
        return "/scoring.v1.FleetService/Place" if self.grpc else "/api/v1/placements"

    def body(self, **fields: object) -> bytes:
        if not self.grpc:
            return json.dumps(fields).encode()
        message = rpc.pb.PlaceRequest(**fields).SerializeToString()
        return b"\0" + len(message).to_bytes(4, "big") + message


def _place(
    bench: Bench,
    proxy: Proxy,
    like: Protocol,
    calls: int,
    *options: str,
    key: str = KEY,
    **fields: object,
) -> None:
    """One call at a time, so that each pays for its own wake-ups."""
    protocol = _Place(like.name, like.http2, like.grpc, connections=1, streams=1)
    body = protocol.body(**fields)
    received = h2load(bench, proxy.url, protocol, calls, *options, body=body, key=key)
    expect(received > calls * len("".join(_CLUSTERS)), "some calls were refused")


def _cpu(bench: Bench, proxy: Proxy, like: Protocol, **fields: object) -> Spread:
    rounds, calls = bench.size((5, 1_500), (1, 50))
    figures = []
    for _ in range(rounds):
        start = proxy.process.cpu_seconds()
        _place(bench, proxy, like, calls, **fields)
        figures.append((proxy.process.cpu_seconds() - start) / calls * 1e6)
    return Spread.of(figures)


def _hit_latency(bench: Bench, proxy: Proxy, placing: bool) -> tuple[float, float]:
    seconds = bench.size(2, 0.2)
    log = bench.file(b"")
    shape = dataclasses.replace(GRPC, connections=10)
    with ThreadPoolExecutor() as thread:
        calls = (bench, proxy, GRPC, int(500 * seconds), "--rps=500")
        beside = placing and thread.submit(_place, *calls, resources=_SMALL, hold="1ms")
        options = ("--rps=100", f"--log-file={log}")
        body = GRPC.request(_CLUSTERS[:3])
        h2load(bench, proxy.url, shape, int(1000 * seconds), *options, body=body)
        if beside:
            beside.result()
    microseconds = [int(line.split("\t")[2]) for line in log.read_text().splitlines()]
    cuts = statistics.quantiles(microseconds, n=100, method="inclusive")
    return cuts[49], cuts[98]


def _cost(bench: Bench) -> list[Table]:
    fillers = [f"filler-key-{number}" for number in range(bench.size(5, 1))]
    keys = KEYS + "".join(f"filler{number} {key}\n" for number, key in enumerate(fillers))
    proxy = bench.proxy(
        None, capacity_file=bench.capacity_file(_CLUSTERS), keys=keys, cache_ttl="1h"
    )
    for key in fillers:
        _place(bench, proxy, GRPC, _PER_KEY, key=key, resources=_SMALL, hold="1h")
    held = int(proxy.metrics().value("scoring_proxy_reservations"))
    expect(held == _PER_KEY * len(fillers), f"{held} reservations are held")

    cases = {
        "Every cluster fits": {"resources": _SMALL, "hold": "1ms"},
        "Half are rejected": {"resources": _LARGE, "dry_run": True},
    }
    costs = [
        [name, *(_cpu(bench, proxy, like, **fields) for like in (GRPC, HTTP2))]
        for name, fields in cases.items()
    ]
    runs: dict[str, list[tuple[float, float]]] = {"Alone": [], "Beside 500 placements a second": []}
    for _ in range(bench.size(5, 1)):
        for name, figures in runs.items():
            figures.append(_hit_latency(bench, proxy, placing=name != "Alone"))
    hits = [[name, *map(Spread.of, zip(*runs[name], strict=True))] for name in runs]
    title = f"CPU for one call, with 200 clusters and {held:,} reservations, in µs"
    return [
        Table(title, ["", "gRPC", "JSON"], costs),
        Table("Latency of a hit at 1,000 requests a second, in µs", ["", "p50", "p99"], hits),
    ]


def _peak(chosen: list[str]) -> float:
    counts = Counter(chosen)
    return max(100 * (used + 9 * counts[name]) / size for name, (size, used) in _UNEQUAL.items())


def _levelling(bench: Bench) -> Table:
    calls = bench.size(60, 6)
    memory = {"capacity": "9Ti", "used": "1Gi"}
    clusters = [
        {"name": name, "cpu": {"capacity": size, "used": used}, "memory": memory}
        for name, (size, used) in _UNEQUAL.items()
    ]
    capacity = bench.file(json.dumps({"clusters": clusters}).encode())
    kubeconfig = bench.kube().kubeconfig

    def place(proxies: list[Proxy], interval: float | None) -> float:
        """With no interval, all the calls are sent before any answer is read."""
        for proxy in proxies:
            proxy.grpc.ListClusters()
        answers = []
        for number in range(calls):
            answers.append(proxies[number % len(proxies)].grpc.Place.future(resources={"cpu": "9"}))
            if interval is not None:
                answers[-1].result()
                time.sleep(interval)
        return _peak([answer.result().cluster for answer in answers])

    def replicas(count: int, name: str) -> list[Proxy]:
        shared = {"state": f"configmap:default/{name}", "kubeconfig": kubeconfig}
        return [bench.proxy(None, capacity_file=capacity, **shared) for _ in range(count)]

    rows = [
        ["One proxy, in turn", place(replicas(1, "in-turn"), 0)],
        ["One proxy, at once", place(replicas(1, "at-once"), None)],
        ["Two replicas, 3 calls a second", place(replicas(2, "paced"), 1 / 3)],
        ["Two replicas, at once", place(replicas(2, "burst"), None)],
    ]
    return Table(f"The fullest cluster after {calls} placements", ["", "Load, %"], rows)


def run(bench: Bench) -> list[Table]:
    return [*_cost(bench), _levelling(bench)]
