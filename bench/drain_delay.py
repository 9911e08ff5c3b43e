"""How long a drain of many large watched sets holds up a hit on another set.

The overrides file starts or ends the drain. Until every watcher has heard, a client asks for
another set about once a millisecond, and keeps its longest wait. The aim is 50 ms.
"""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

from bench.support import Bench, Spread, Table, expect
from bench.support.load import EVALUATE_ROUTE, HTTP1
from harness import replace_file, rpc, web
from harness.proxy import KEY, Proxy

# Short names, so that the sets stay within the limit on watched bytes.
CLUSTERS = [f"c{number:03}" for number in range(999)]
WATCH_METHOD = "/scoring.v1.ScoringService/WatchRankings"


def _slowest_hit(proxy: Proxy, until: list[bool]) -> float:
    """Asks for one small set over and over, until `until` has an item. Gives milliseconds."""
    body = HTTP1.request(CLUSTERS[1:4])
    slowest = 0.0
    with contextlib.closing(web.connect(proxy.address)) as connection:
        while not until:
            start = time.perf_counter()
            answer = web.exchange(connection, "POST", EVALUATE_ROUTE, body, {"X-API-Key": KEY})
            slowest = max(slowest, time.perf_counter() - start)
            expect(answer.headers["X-Cache"] == "HIT", answer.headers)
            time.sleep(0.001)
    return slowest * 1e3


def _measure(bench: Bench, is_remote: bool) -> Spread:
    rounds, sets = bench.size((6, 250), (1, 5))
    overrides = bench.file(b"")
    settings = {"overrides_file": overrides, "cache_ttl": "1h", "cache_size": "256Mi"}
    if is_remote:
        scheduler = bench.scheduler()
        scheduler.set_scores({name: 1 + index % 99 for index, name in enumerate(CLUSTERS)})
        proxy = bench.proxy(scheduler, **settings)
    else:
        proxy = bench.proxy(None, capacity_file=bench.capacity_file(CLUSTERS), **settings)
    proxy.evaluate(CLUSTERS[1:4]).scores()

    # The messages stay encoded, since decoding them would hold up the client that times the hits.
    watch = proxy.grpc.channel.unary_stream(WATCH_METHOD)
    streams = []
    for number in range(sets):
        request = rpc.pb.WatchRankingsRequest(candidates=rpc.candidates([*CLUSTERS, f"s{number}"]))
        streams.append(watch(request.SerializeToString(), 600, [("x-api-key", KEY)]))
        next(streams[-1])

    delays = []
    pool = bench.enter_context(ThreadPoolExecutor(1))
    for turn in range(rounds):
        drains = turn % 2 == 0
        done: list[bool] = []
        slowest = pool.submit(_slowest_hit, proxy, done)
        try:
            replace_file(overrides, f"drain: [{CLUSTERS[0] if drains else ''}]")
            for stream in streams:
                expect((b"drained" in next(stream)) == drains, "a watcher got the wrong ranking")
        finally:
            done.append(True)
        delays.append(slowest.result())
    for stream in streams:
        stream.cancel()
    return Spread.of(delays)


def run(bench: Bench) -> list[Table]:
    rows = [["Built-in", _measure(bench, False)], ["Remote", _measure(bench, True)]]
    return [Table("The slowest hit during a drain", ["Scheduler", "ms"], rows)]
