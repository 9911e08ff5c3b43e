"""What callers get from a scheduler that takes 3 s, at the proxy's default settings.

The proxy can then rank 8 sets in 3 s. In the overload, each caller asks once. In the burst, one
caller asks again, 5 s after each answer, for the sets that it lacks.
"""

import time

from bench.support import Bench, Table, expect
from harness import rpc
from harness.proxy import Proxy

CONCURRENCY = 8
OVERLOAD = 1.25


def _start(bench: Bench, duration: float) -> Proxy:
    scheduler = bench.scheduler()
    scheduler.delay = duration
    return bench.proxy(scheduler, scheduler_timeout=None)


def _failures(proxy: Proxy) -> float:
    return proxy.metrics().value("scoring_proxy_scheduler_calls_total", result="timeout")


def _steady_overload(bench: Bench, duration: float, seconds: float) -> tuple[float, float]:
    """The percentage of the scheduler's capacity that reaches callers, and the failed calls."""
    proxy = _start(bench, duration)
    gap = duration / CONCURRENCY / OVERLOAD
    start = time.monotonic()
    calls = []
    for number in range(round(seconds / gap)):
        time.sleep(max(0, start + number * gap - time.monotonic()))
        calls.append(proxy.grpc.Evaluate.future(candidates=rpc.candidates([f"set-{number}"])))
    answered = sum(call.exception() is None for call in calls)
    return 100 * answered / (seconds / duration * CONCURRENCY), _failures(proxy)


def _burst(bench: Bench, duration: float, sets: int) -> tuple[float, float]:
    """Seconds until one caller, who asks again for what it lacks, has every set; and failures."""
    proxy = _start(bench, duration)
    lacking = [{"candidates": rpc.candidates([f"set-{number}"])} for number in range(sets)]
    start = time.monotonic()
    while lacking := [
        request
        for request, result in zip(
            lacking, proxy.grpc.BatchEvaluate(requests=lacking).results, strict=True
        )
        if result.HasField("error")
    ]:
        expect(time.monotonic() - start < 150, f"{len(lacking)} sets were never ranked")
        time.sleep(5)
    return time.monotonic() - start, _failures(proxy)


def run(bench: Bench) -> list[Table]:
    duration, seconds, sets = bench.size((3, 60, 120), (0.1, 0.5, 16))
    rows = [
        ["Steady overload: % of capacity answered", *_steady_overload(bench, duration, seconds)],
        [f"{sets} sets at once: seconds to get all", *_burst(bench, duration, sets)],
    ]
    return [Table("A scheduler that takes 3 s", ["", "Result", "Calls that timed out"], rows)]
