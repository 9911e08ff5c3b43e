"""How the cost grows at ten times the size.

A miss includes the built-in scheduler's work. Watchers are all on one set, ten to a connection. A
dump has ten handles of 6 KB to a pool; half of YAML's time is in libyaml.
"""

import contextlib
import functools
import itertools
import json
import random
import resource
from collections.abc import Callable, Iterator

import yaml

from bench.support import Bench, Spread, Table, expect
from bench.support.load import EVALUATE_ROUTE, HTTP1
from bench.support.sets import CLUSTERS, ask_for, distinct_sets
from harness import SAMPLE_SCORES, fleet, rpc, web
from harness.proxy import ADMIN_KEY, KEY, Proxy

# Each measurement sets up one size, then gives the figures of one more round whenever it is asked.
Rounds = Iterator[dict[str, float]]


def _cpu(proxy: Proxy, work: Callable[..., object], *args: object) -> float:
    start = proxy.process.cpu_seconds()
    work(*args)
    return proxy.process.cpu_seconds() - start


def _built_in(bench: Bench) -> Proxy:
    capacity = bench.capacity_file(CLUSTERS)
    return bench.proxy(None, capacity_file=capacity, cache_size="1Gi", cache_ttl="1h")


def _candidates(bench: Bench, count: int) -> Rounds:
    proxy = _built_in(bench)
    connection = bench.enter_context(contextlib.closing(web.connect(proxy.address)))
    shuffler = random.Random(1)
    requests = bench.size(100, 5)

    def ask(sets: list[list[str]], state: str) -> None:
        for names in sets:
            body = HTTP1.request(shuffler.sample(names, count))
            answer = web.exchange(connection, "POST", EVALUATE_ROUTE, body, {"X-API-Key": KEY})
            expect(len(answer.scores()) == count - 1, "some candidates were not ranked")
            expect(answer.headers["X-Cache"] == state, answer.headers)

    for turn in itertools.count():
        sets = [[*CLUSTERS[: count - 1], f"new-{turn}-{number}"] for number in range(requests)]
        yield {
            "CPU for a miss, µs": _cpu(proxy, ask, sets, "MISS") / requests * 1e6,
            "CPU for a hit in a new order, µs": _cpu(proxy, ask, sets, "HIT") / requests * 1e6,
        }


def _cached_sets(bench: Bench, count: int) -> Rounds:
    proxy = _built_in(bench)
    sets = list(itertools.islice(distinct_sets(), count))
    chooser = random.Random(1)
    requests = bench.size(10_000, 200)
    admin = proxy.stub(ADMIN_KEY)
    while True:
        fill = _cpu(proxy, ask_for, proxy, sets, rpc.pb.CACHE_STATE_MISS)
        chosen = chooser.choices(sets, k=requests)
        hits = _cpu(proxy, ask_for, proxy, chosen, rpc.pb.CACHE_STATE_HIT)
        expect(admin.Invalidate().removed == count, "the cache did not hold every set")
        yield {"CPU to fill the cache, ms": fill * 1e3, "CPU for a hit, µs": hits / requests * 1e6}


def _watchers(bench: Bench, count: int) -> Rounds:
    scheduler = bench.scheduler()
    proxy = bench.proxy(scheduler, cache_ttl="100ms")
    stubs = [proxy.stub() for _ in range(count // 10)]
    request = rpc.pb.WatchRankingsRequest(candidates=rpc.candidates(SAMPLE_SCORES))
    streams = [stub.WatchRankings(request, timeout=600) for stub in stubs for _ in range(10)]
    changes = bench.size(5, 1)

    def tell_all(scores: dict[str, float]) -> None:
        scheduler.set_scores(scores)
        for stream in streams:
            expect(rpc.scores(next(stream).response) == scores, "a watcher got wrong scores")

    tell_all(SAMPLE_SCORES)
    rankings = (SAMPLE_SCORES | {"ocpv10": step / 100} for step in itertools.count())
    while True:
        spent = sum(_cpu(proxy, tell_all, next(rankings)) for _ in range(changes))
        yield {"CPU to tell all of a change, ms": spent / changes * 1e3}


def _fleet(count: int) -> bytes:
    """Pools of ten handles on three clusters, each handle padded to the 6 KB of a real one."""
    padding = {f"variable_{number}": "x" * 40 for number in range(90)}
    items = []
    for pool in range(count // 10):
        handles = [
            fleet.handle(
                f"guid-{pool}-{number}",
                f"pool-{pool}",
                provisioned=CLUSTERS[(pool + number % 3) % 10],
            )
            for number in range(10)
        ]
        for handle in handles:
            handle["spec"]["vars"] = padding
        items += [fleet.pool(f"pool-{pool}", handles), *handles]
    return json.dumps(fleet.dump(items)).encode()


def _plan(bench: Bench, count: int, as_yaml: bool = False) -> Rounds:
    proxy = _built_in(bench)
    dump = _fleet(count)
    if as_yaml:
        dump = yaml.dump(json.loads(dump), Dumper=yaml.CSafeDumper).encode()
    command = ["scoring-controller", "plan", "--from", bench.file(dump), "--output=json"]
    while True:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = bench.programs.run(*command, env=proxy.client_env, status=0)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        actions = [handle["action"] for handle in json.loads(done.stdout)["handles"]]
        expect(actions == ["patch"] * count, "some handles were not planned")
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        yield {"`plan --from`, CPU ms": cpu * 1e3}


def run(bench: Bench) -> list[Table]:
    rows = []
    for unit, measure, small in (
        ("candidates", _candidates, 100),
        ("cached sets", _cached_sets, bench.size(10_000, 100)),
        ("watchers", _watchers, bench.size(100, 10)),
        ("handles as JSON", _plan, bench.size(1_000, 20)),
        ("handles as YAML", functools.partial(_plan, as_yaml=True), bench.size(1_000, 20)),
    ):
        with Bench(bench.quick) as own:
            turns = zip(measure(own, small), measure(own, small * 10), strict=True)
            rounds = list(itertools.islice(turns, bench.size(3, 1)))
        for figure in rounds[0][0]:
            few, many = (Spread.of(turn[size][figure] for turn in rounds) for size in (0, 1))
            rows.append([f"{small:,} {unit}: {figure}", few, many, many.median / few.median])
    return [Table("Growth", ["", "At that size", "At ten times", "Ratio"], rows)]
