"""What a listing of the fleet costs beside a cached ranking, and what stalled watchers hold."""

import contextlib
import re
from functools import partial

from bench.support import Bench, Table, expect, in_turns
from bench.support.load import GRPC, HTTP1, LOAD_CORE, SERVER_CORE, Protocol
from harness.paths import tool
from harness.proxy import ADMIN_KEY, KEY, Proxy
from harness.watchers import STREAMS_A_CONNECTION, StalledWatchers, labelled_fleet

MIB = 1 << 20


def _proxy(bench: Bench, clusters: int, labels: int, **settings: object) -> Proxy:
    capacity = bench.file(labelled_fleet(clusters, labels).encode())
    return bench.proxy(None, capacity_file=capacity, cache_ttl="1h", **settings)


def _cpu(
    bench: Bench, proxy: Proxy, protocol: Protocol, path: str, body: bytes, calls: int, least: int
) -> float:
    """Microseconds for each call, one at a time. Each answer must have `least` bytes."""
    command = [tool("h2load"), f"--requests={calls}", *([] if protocol.http2 else ["--h1"])]
    command += [f"--header={k}: {v}" for k, v in (protocol.headers | {"x-api-key": KEY}).items()]
    command += [f"--data={bench.file(body)}"] if body else []
    start = proxy.process.cpu_seconds()
    process = bench.process(*LOAD_CORE, *command, proxy.url + path, name="h2load")
    process.wait(timeout=600)
    spent = proxy.process.cpu_seconds() - start
    received = int(re.search(r"\((\d+)\) data", process.stdout)[1])
    expect(received >= calls * least, process.stdout)
    return spent / calls * 1e6


def _cost(bench: Bench) -> Table:
    rows = []
    for clusters in bench.size((200, 1000), (20,)):
        rounds, calls = bench.size((5, 600_000 // clusters), (1, 50))
        proxy = _proxy(bench, clusters, 0, prefix=SERVER_CORE)
        names = [cluster.name for cluster in proxy.grpc.ListClusters().clusters]
        expect(len(proxy.evaluate(names).scores()) == clusters, "some clusters were not ranked")
        listings = {
            GRPC: ("/scoring.v1.FleetService/ListClusters", bytes(5)),
            HTTP1: ("/api/v1/clusters", b""),
        }
        for like, listing in listings.items():
            asked = {"listing": listing, "ranking": (like.path, like.request(names))}
            cpu = in_turns(
                rounds,
                {
                    name: partial(_cpu, bench, proxy, like, *request, calls, len("".join(names)))
                    for name, request in asked.items()
                },
            )
            ratio = cpu["listing"].median / cpu["ranking"].median
            rows.append([f"{clusters:,} clusters, {like.name}", *cpu.values(), ratio])
    return Table("CPU for one call, in µs", ["", "Listing", "Cached ranking", "Ratio"], rows)


def _stalled(bench: Bench, clusters: int, labels: int, watchers: int, each: int) -> list[float]:
    """The watchers come `each` to a connection, and the fleet changes after each connection."""
    proxy = _proxy(bench, clusters, labels, workers=2)
    admin = proxy.stub(ADMIN_KEY)
    with contextlib.ExitStack() as connections:
        for first in range(0, watchers, each):
            stalled = StalledWatchers(proxy, min(each, watchers - first))
            connections.callback(stalled.close)
            admin.Drain(cluster="cluster-0000", reason=f"change {first}")
        fleet = next(proxy.grpc.WatchClusters())
        expect(len(fleet.clusters) == clusters, "a watcher that reads was not served")
        kept = proxy.metrics().value("scoring_proxy_cluster_watchers")
        return [proxy.process.peak_rss() / MIB, int(min(kept, watchers))]


def _memory(bench: Bench) -> Table:
    clusters, watchers = bench.size((1000, 999), (20, 30))
    cases = {
        "10 labels": (10, STREAMS_A_CONNECTION),
        "64 labels": (64, STREAMS_A_CONNECTION),
        "64 labels, and the fleet changes after every 10": (64, 10),
    }
    rows = [
        [name, *_stalled(bench, clusters, labels, watchers, each)]
        for name, (labels, each) in cases.items()
    ]
    title = f"{watchers} stalled watchers of {clusters:,} clusters"
    return Table(title, ["", "Peak memory, MiB", "Streams kept open"], rows)


def run(bench: Bench) -> list[Table]:
    return [_cost(bench), _memory(bench)]
