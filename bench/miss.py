"""What a miss adds to the scheduler's own time.

A Python client asks over HTTP/1.1. "Added" is the difference between the two medians.
"""

import contextlib
import statistics
import time
from http.client import HTTPConnection

from bench.support import Bench, Spread, Table, expect
from bench.support.load import EVALUATE_ROUTE, HTTP1
from harness import SAMPLE_SCORES, web
from harness.proxy import KEY


def _microseconds(connection: HTTPConnection, key: str, body: bytes) -> float:
    start = time.perf_counter()
    answer = web.exchange(connection, "POST", EVALUATE_ROUTE, body, {"X-API-Key": key})
    elapsed = time.perf_counter() - start
    expect(answer.scores() == SAMPLE_SCORES, answer)
    return elapsed * 1e6


def run(bench: Bench) -> list[Table]:
    rounds, requests = bench.size((5, 1_000), (1, 50))
    scheduler = bench.scheduler()
    proxy = bench.proxy(scheduler)
    to_scheduler = bench.enter_context(contextlib.closing(web.connect(scheduler.address)))
    to_proxy = bench.enter_context(contextlib.closing(web.connect(proxy.address)))

    runs = []
    for turn in range(rounds):
        direct, proxied = [], []
        start = proxy.process.cpu_seconds()
        for number in range(requests):
            body = HTTP1.request([*SAMPLE_SCORES, f"new-{turn}-{number}"])
            direct.append(_microseconds(to_scheduler, scheduler.key, body))
            proxied.append(_microseconds(to_proxy, KEY, body))
        cpu = (proxy.process.cpu_seconds() - start) / requests * 1e6
        medians = statistics.median(direct), statistics.median(proxied)
        runs.append((*medians, medians[1] - medians[0], cpu))
    expect(scheduler.count == 2 * rounds * requests, "not every request was a miss")

    labels = ["Asking the scheduler", "Asking through the proxy", "Added", "The proxy's CPU"]
    figures = map(Spread.of, zip(*runs, strict=True))
    return [Table("A miss", ["", "µs"], [list(row) for row in zip(labels, figures, strict=True)])]
