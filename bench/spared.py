"""The scheduler's calls in an hour, with time run faster and the proxy's times cut to match."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

from bench.support import Bench, Table, expect
from bench.support.sets import CLUSTERS
from harness import rpc

_HOUR, _RESYNC = 3600, 300
_POOLS = 120
Sets = list[frozenset[str]]


def _pools() -> Sets:
    """Each pool is on one to four of ten clusters."""
    chooser = random.Random(1)
    return [frozenset(chooser.sample(CLUSTERS[:10], chooser.randint(1, 4))) for _ in range(_POOLS)]


def _calls(quick: bool, sets: Sets, ttl: int, watched: bool) -> int:
    with Bench(quick) as bench:
        # Any faster, and the 100 ms tick that starts refreshes would stretch the TTL noticeably.
        speed, resyncs = bench.size((15, 2), (300, 1))
        scheduler = bench.scheduler()
        scheduler.set_free({name: 10 + index for index, name in enumerate(CLUSTERS[:10])})
        proxy = bench.proxy(
            scheduler,
            cache_ttl=f"{ttl * 1000 // speed}ms",
            stale_while_revalidate=f"{30 * 1000 // speed}ms",
        )
        start = time.monotonic()
        streams = [
            proxy.stub().WatchRankings(candidates=rpc.candidates(names), timeout=600)
            for names in (set(sets) if watched else ())
        ]
        for stream in streams:
            expect(next(stream).response.ranked, "a watch got no ranking")
        for resync in range(1, resyncs + 1):
            requests = [{"candidates": rpc.candidates(names)} for names in sets]
            results = proxy.grpc.BatchEvaluate(requests=requests).results
            expect([rpc.scores(r.response).keys() for r in results] == sets, "wrong rankings")
            time.sleep(max(0, start + resync * _RESYNC / speed - time.monotonic()))
        return round(scheduler.count * _HOUR / ((time.monotonic() - start) * speed))


def run(bench: Bench) -> list[Table]:
    pools = _pools()
    whole_fleet = [frozenset().union(*pools)]
    cases = {
        "Through the proxy, each pool every 5 minutes": (pools, 30, False),
        "Each pool's set also watched, `--cache-ttl 30s`": (pools, 30, True),
        "Each pool's set also watched, `--cache-ttl 5m`": (pools, 300, True),
        "One set for the whole fleet, watched, `--cache-ttl 30s`": (whole_fleet, 30, True),
    }
    with ThreadPoolExecutor(len(cases)) as threads:
        counts = threads.map(lambda case: _calls(bench.quick, *case), cases.values())
    rows = [["Directly, each pool every 5 minutes (by arithmetic)", _POOLS * _HOUR // _RESYNC]]
    rows += [list(row) for row in zip(cases, counts, strict=True)]
    title = f"The scheduler's load from {_POOLS} pools with {len(set(pools))} different sets"
    return [Table(title, ["", "Calls an hour"], rows)]
