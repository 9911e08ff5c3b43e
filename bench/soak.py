"""Resident memory after one million requests of mixed kinds, and after ten million.

Of each million, 87.9% are hits; 10% have a wrong key, broken JSON or an empty name; 2% are new
sets, each of which evicts another; and 0.1% are watches, lists, invalidations, probes and scrapes.
"""

import itertools
from collections.abc import Iterator

from bench.support import Bench, Table, expect
from bench.support.load import GRPC, HTTP1, HTTP2, Server, h2load
from bench.support.sets import CLUSTERS, ask_for, distinct_sets
from harness import SAMPLE_SCORES, rpc
from harness.proxy import ADMIN_KEY, Proxy

MIB = 1 << 20


def _rarer_calls(proxy: Proxy, fresh: Iterator[tuple[str, ...]], times: int) -> None:
    """Ten requests each time: five on new connections, and one stream that is cancelled."""
    admin = proxy.stub(ADMIN_KEY)
    for names in itertools.islice(fresh, times):
        watch = admin.WatchRankings(candidates=rpc.candidates(names))
        expect(rpc.scores(next(watch).response).keys() == set(names), "wrong ranking")
        watch.cancel()
        expect(admin.ListRankings(page_size=10).rankings, "nothing was listed")
        expect(admin.Check().status == rpc.health_pb.HealthCheckResponse.SERVING, "unhealthy")
        expect(admin.Evaluate(candidates=rpc.candidates(["passing"])).excluded, "not excluded")
        expect(admin.Invalidate(cluster="passing").removed == 1, "nothing was removed")
        expect(proxy.evaluate(next(fresh)).headers["X-Cache"] == "MISS", "not a miss")
        expect(proxy.http("GET", "/api/v1/rankings").status == 200, "no list")
        expect(proxy.http("GET", "/nowhere").status == 404, "found")
        expect(proxy.admin("/readyz").status == 200, "unready")
        expect(proxy.metrics().samples, "no metrics")
    admin.channel.close()


def _round(bench: Bench, proxy: Proxy, fresh: Iterator[tuple[str, ...]], requests: int) -> None:
    def share(per_mille: int) -> int:
        return requests * per_mille // 1000

    _rarer_calls(proxy, fresh, share(1) // 10)
    ask_for(proxy, itertools.islice(fresh, share(20)), rpc.pb.CACHE_STATE_MISS)
    server = Server.of(proxy)
    server.hits(bench, GRPC, share(429))
    server.hits(bench, HTTP2, share(300))
    server.hits(bench, HTTP1, share(150))
    h2load(bench, proxy.url, HTTP2, share(40), key="wrong", status="4xx")
    h2load(bench, proxy.url, HTTP2, share(30), body=b'{"candidates": [{"name"', status="4xx")
    received = h2load(bench, proxy.url, GRPC, share(30), body=GRPC.request([""]))
    expect(received == 0, "an empty name was ranked")


def run(bench: Bench) -> list[Table]:
    rounds, requests, cache_size = bench.size((10, 1_000_000, "8Mi"), (2, 10_000, "1Mi"))
    scheduler = bench.scheduler()
    scheduler.set_scores(SAMPLE_SCORES | dict.fromkeys(CLUSTERS, 50.0))
    proxy = bench.proxy(scheduler, workers=2, cache_size=cache_size, cache_ttl="1h")
    fresh = distinct_sets()
    resident = []
    for _ in range(rounds):
        _round(bench, proxy, fresh, requests)
        resident.append(proxy.process.rss() / MIB)
        scheduler.calls.clear()
    rows = [
        [f"After {requests:,} requests, MiB", resident[0]],
        [f"After {requests * rounds:,} requests, MiB", resident[-1]],
        ["Change, %", (resident[-1] / resident[0] - 1) * 100],
    ]
    return [Table("The proxy's memory over a long run", ["", "Resident"], rows)]
