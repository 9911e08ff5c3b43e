"""What a Place call costs on 200 clusters of 25 nodes, and what it does to hits."""

import dataclasses
import json
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from bench.room import Cluster, start_fleet
from bench.support import Bench, Spread, Table, expect
from bench.support.load import GRPC, HTTP2, Protocol, h2load
from harness import rpc
from harness.proxy import KEYS, Proxy

_CLUSTERS = [f"cluster-{number:03}" for number in range(200)]
_FILLER_KEY = "filler-key-5d1c"
_LAB = {"resources": {"cpu": "20", "memory": "80Gi"}, "parts": 5}
_CLASS = {"resources": {"cpu": "4", "memory": "8Gi"}, "parts": 2, "count": 1000}
# Reservations have levelled the other nodes, and few clusters have a tainted one this empty.
_WIDE = {"resources": {"cpu": "40"}, "parts": 1, "tolerations": ["control-plane"]}
_DRY = {"dry_run": True}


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
    bench: Bench, proxy: Proxy, like: Protocol, calls: int, *options: str, **fields: object
) -> None:
    """One call at a time, so that each pays for its own wake-ups."""
    protocol = _Place(like.name, like.http2, like.grpc, connections=1, streams=1)
    received = h2load(bench, proxy.url, protocol, calls, *options, body=protocol.body(**fields))
    expect(received > calls * len("".join(_CLUSTERS)), "some calls were refused")


def _cpu(bench: Bench, proxy: Proxy, like: Protocol, fields: dict[str, object]) -> Spread:
    rounds, calls = bench.size((3, 200), (1, 5))
    figures = []
    for _ in range(rounds):
        start = proxy.process.cpu_seconds()
        _place(bench, proxy, like, calls, **fields)
        figures.append((proxy.process.cpu_seconds() - start) / calls * 1e6)
    return Spread.of(figures)


def _hit_latency(bench: Bench, proxy: Proxy, rate: int, fields: dict[str, object]) -> list[float]:
    seconds = bench.size(2, 0.2)
    log = bench.file(b"")
    shape = dataclasses.replace(GRPC, connections=10)
    with ThreadPoolExecutor() as thread:
        calls = (bench, proxy, GRPC, int(rate * seconds), f"--rps={rate}")
        beside = rate and thread.submit(_place, *calls, **fields)
        options = ("--rps=100", f"--log-file={log}")
        body = GRPC.request(_CLUSTERS[:3])
        h2load(bench, proxy.url, shape, int(1000 * seconds), *options, body=body)
        if beside:
            beside.result()
    microseconds = [int(line.split("\t")[2]) for line in log.read_text().splitlines()]
    cuts = statistics.quantiles(microseconds, n=100, method="inclusive")
    return [cuts[49], cuts[98]]


def _hits(bench: Bench, proxy: Proxy) -> Table:
    cases = {
        "Alone": (0, {}),
        "Beside 500 dry runs a second": (500, _LAB | _DRY),
        "Beside 20 counts of 1,000 a second": (20, _CLASS | _DRY),
    }
    runs: dict[str, list[list[float]]] = {name: [] for name in cases}
    for _ in range(bench.size(3, 1)):
        for name, case in cases.items():
            runs[name].append(_hit_latency(bench, proxy, *case))
    rows = [[name, *map(Spread.of, zip(*runs[name], strict=True))] for name in runs]
    return Table("Latency of a hit at 1,000 requests a second, in µs", ["", "p50", "p99"], rows)


def _book(proxy: Proxy, hours: float) -> float:
    """Returns the milliseconds that it took."""
    start = {"seconds": int((datetime.now(UTC) + timedelta(hours=hours)).timestamp())}
    began = time.perf_counter()
    proxy.grpc.Place(**_CLASS, start=start, hold="20m")
    return 1000 * (time.perf_counter() - began)


def _report_pools(proxy: Proxy) -> None:
    """The most that a controller can report: 1,000 pools, each waiting on 10 clusters."""
    rng = random.Random(2)
    pools = [
        {
            "name": f"poolboy/pool-{number}",
            "claim": {"cpu": 2, "memory": 2**32},
            "waiting": [{"name": name, "count": 1} for name in rng.sample(_CLUSTERS, 10)],
        }
        for number in range(1000)
    ]
    proxy.grpc.Report(reporter="bench", lifetime="10m", pools=pools)


def _start(bench: Bench) -> Proxy:
    rng = random.Random(1)
    clusters = [Cluster(name, 25 * [(64_000, 262_144, 0)], tainted=3) for name in _CLUSTERS]
    for cluster in clusters:
        least = rng.uniform(0.15, 0.5)
        for node in range(25):
            share = rng.uniform(least, 0.9)
            cluster.add(node, (int(64_000 * share), int(200_000 * share), 0), 1)
    keys = KEYS + f"filler {_FILLER_KEY}\n"
    return start_fleet(bench, clusters, "1h", keys=keys, cache_ttl="1h")[1]


def run(bench: Bench) -> list[Table]:
    proxy = _start(bench)
    filler = proxy.stub(_FILLER_KEY)
    held = bench.size(2000, 50)
    for call in [filler.Place.future(**_LAB, hold="1h") for _ in range(held)]:
        call.result()

    def costs(cases: dict[str, dict[str, object]]) -> list[list[object]]:
        return [
            [name, *(_cpu(bench, proxy, like, fields) for like in (GRPC, HTTP2))]
            for name, fields in cases.items()
        ]

    rows = costs(
        {
            "Choosing for a lab of 5 parts": _LAB | _DRY,
            "The same, with `most_copies`": _LAB | _DRY | {"strategy": "most_copies"},
            "Choosing, when most clusters have no node": _WIDE | _DRY,
            "Choosing for a count of 1,000": _CLASS | _DRY,
            "Choosing and reserving, in memory": _LAB,
        }
    )
    hits = _hits(bench, proxy)
    _report_pools(proxy)
    rows += costs({"Choosing for a refill, among 1,000 pools": {"pool": "poolboy/pool-0"} | _DRY})
    bookings = Spread.of([_book(proxy, 1 + number / 2) for number in range(10)])
    rows += costs({"A lab that outlives 10 bookings of 1,000": _LAB | _DRY})
    title = f"CPU for one call, with 200 clusters, 5,000 nodes and {held:,} reservations, in µs"
    return [
        Table(title, ["", "gRPC", "JSON"], rows),
        Table("Time to book a count of 1,000", ["", "ms"], [["gRPC", bookings]]),
        hits,
    ]
