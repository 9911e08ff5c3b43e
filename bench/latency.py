"""The latency of hits at a fixed rate, alone and beside trouble.

The connections send at nearly the same moment, so a figure includes waiting behind the other nine,
and h2load's own time. In the stalled case, 100 calls wait for a scheduler that does not answer. In
the last, another caller sends 1,000 candidates in changing orders. Both share the one worker.
"""

import contextlib
import dataclasses
import itertools
import random
import statistics
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from bench.support import Bench, Spread, Table, expect
from bench.support.load import EVALUATE_ROUTE, GRPC, HTTP1, SERVER_CORE, Protocol, Server
from bench.support.sets import CLUSTERS
from harness import rpc, web
from harness.pki import Authority
from harness.proxy import KEY, Proxy
from harness.scheduler import Scheduler

_CONNECTIONS, _RATE_EACH = 10, 100
_LARGE_PAUSE = 0.02


def _percentiles(bench: Bench, server: Server, protocol: Protocol) -> tuple[float, float]:
    log = bench.file(b"")
    requests = int(_CONNECTIONS * _RATE_EACH * bench.size(2, 0.2))
    shape = dataclasses.replace(protocol, connections=_CONNECTIONS)
    server.hits(bench, shape, requests, f"--rps={_RATE_EACH}", f"--log-file={log}")
    microseconds = [int(line.split("\t")[2]) for line in log.read_text().splitlines()]
    cuts = statistics.quantiles(microseconds, n=100, method="inclusive")
    return cuts[49], cuts[98]


@contextlib.contextmanager
def _stalled(proxy: Proxy, scheduler: Scheduler, serial: Iterator[int]) -> Iterator[None]:
    """Keeps 100 callers waiting for a scheduler that does not answer."""
    calls = scheduler.count
    scheduler.stall()
    waiting = [
        proxy.grpc.Evaluate.future(candidates=rpc.candidates([f"cold-{number}"]))
        for number in itertools.islice(serial, 100)
    ]
    scheduler.wait_calls(calls + 1)
    yield
    expect(not any(call.done() for call in waiting), "the scheduler was not stalled throughout")
    scheduler.release()
    for call in waiting:
        call.result()


@contextlib.contextmanager
def _large_caller(proxy: Proxy) -> Iterator[None]:
    """Asks for 1,000 candidates again and again, in orders that each need parsing."""
    shuffler = random.Random(1)
    bodies = [HTTP1.request(shuffler.sample(CLUSTERS, len(CLUSTERS))) for _ in range(100)]
    expect(proxy.evaluate(CLUSTERS).status == 200, "the large set was refused")
    stop = threading.Event()

    def ask() -> None:
        with contextlib.closing(web.connect(proxy.address)) as connection:
            for body in itertools.cycle(bodies):
                answer = web.exchange(connection, "POST", EVALUATE_ROUTE, body, {"X-API-Key": KEY})
                expect(answer.status == 200, answer.status)
                if stop.wait(_LARGE_PAUSE):
                    return

    with ThreadPoolExecutor() as thread:
        caller = thread.submit(ask)
        try:
            yield
        finally:
            stop.set()
        caller.result()


def run(bench: Bench) -> list[Table]:
    scheduler = bench.scheduler()
    proxy = bench.proxy(scheduler, SERVER_CORE, cache_ttl="1h")
    identity = Authority(bench.folder).issue()
    secure = Server.of(bench.proxy(scheduler, SERVER_CORE, cache_ttl="1h", tls=identity))
    plain = Server.of(proxy)
    serial = itertools.count()
    alone = contextlib.nullcontext
    cases = {
        "gRPC": (plain, GRPC, alone),
        "gRPC with TLS": (secure, GRPC, alone),
        "HTTP/1.1": (plain, HTTP1, alone),
        "HTTP/1.1 with TLS": (secure, HTTP1, alone),
        "gRPC, scheduler stalled": (plain, GRPC, lambda: _stalled(proxy, scheduler, serial)),
        "gRPC, beside 1,000-candidate requests": (plain, GRPC, lambda: _large_caller(proxy)),
    }

    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in cases}
    for _ in range(bench.size(5, 1)):
        for name, (server, protocol, beside) in cases.items():
            with beside():
                runs[name].append(_percentiles(bench, server, protocol))
    rows = [[name, *map(Spread.of, zip(*runs[name], strict=True))] for name in cases]
    title = f"Latency of a hit at {_CONNECTIONS * _RATE_EACH:,} requests a second, in µs"
    return [Table(title, ["Case", "p50", "p99"], rows)]
