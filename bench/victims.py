"""The budget filter's CPU for one call, as the list of pods grows.

The budgets are on a real API server, ten to a namespace. Each selects by one label and one
expression, and allows three disruptions. A figure covers reading, parsing, filtering and answering.
With offers in a ConfigMap, an extender's call also waits for a read and a write.
"""

import functools
import json
import random
from collections.abc import Callable

from bench.support import Bench, Table, expect, in_turns
from harness import budgets, rpc
from harness.proxy import Proxy

BUDGETS_EACH = 10
ALLOWED = 3


def _budget(namespace: int, app: int) -> dict[str, object]:
    selector = {
        "matchLabels": {"app": f"app-{app}"},
        "matchExpressions": [{"key": "tier", "operator": "In", "values": ["front", "back"]}],
    }
    return budgets.budget(f"app-{app}", ALLOWED, selector, f"team-{namespace}")


def _pods(count: int, namespaces: int) -> list[dict[str, object]]:
    """A pod for each budget in a random order, then a second for each, and so on.

    So a short list is the start of a long one, and asks for pods that are on offer already.
    """
    total = namespaces * BUDGETS_EACH
    order = random.Random(1)
    return [
        budgets.pod(
            f"pod-{number}",
            namespace=f"team-{number % namespaces}",
            labels={"app": f"app-{number // namespaces % BUDGETS_EACH}", "tier": "back"},
        )
        for start in range(0, count, total)
        for number in order.sample(range(start, start + total), total)
    ]


def _ways_in(proxy: Proxy, pods: list[dict[str, object]]) -> dict[str, Callable[[], int]]:
    """Each makes one call, and returns the number of victims."""
    message = rpc.pb.FilterVictimsRequest(action="ACTION_PREEMPT", pods=pods)
    body = json.dumps({"action": "preempt", "pods": pods}, separators=(",", ":"))
    tasks = json.dumps({"evictees": [{"Pod": budgets.pod_object(pod)} for pod in pods]})
    return {
        "gRPC": lambda: len(proxy.grpc.FilterVictims(message).victims),
        "JSON": lambda: len(proxy.http("POST", "/api/v1/victims", body).json()["victims"]),
        "Volcano's extender": lambda: len(
            budgets.extend(proxy, "/volcano/preemptable", tasks).json()["victims"]
        ),
    }


def _milliseconds(proxy: Proxy, call: Callable[[], int], victims: int) -> float:
    start = proxy.process.cpu_seconds()
    expect(call() == victims, "the wrong number of victims")
    return (proxy.process.cpu_seconds() - start) * 1e3


def run(bench: Bench) -> list[Table]:
    namespaces = bench.size(100, 3)
    total = namespaces * BUDGETS_EACH
    kube = bench.kube()
    kube.create_all(
        [_budget(namespace, app) for app in range(BUDGETS_EACH) for namespace in range(namespaces)],
        parallel=4,
    )
    proxy = bench.proxy(None, **budgets.filter_flags(kube.kubeconfig))
    budgets.settle(kube, proxy)

    sizes = (total, 10 * total)
    contestants = {
        (way, size): functools.partial(_milliseconds, proxy, call, min(size, total * ALLOWED))
        for size in sizes
        for way, call in _ways_in(proxy, _pods(size, namespaces)).items()
    }
    figures = in_turns(bench.size(15, 1), contestants)
    rows = []
    for way in dict.fromkeys(way for way, _ in figures):
        few, many = (figures[way, size] for size in sizes)
        rows.append([way, few, many, many.median / few.median])
    columns = ["CPU for one call, ms", *(f"{size:,} pods" for size in sizes), "Ratio"]
    return [Table(f"{total:,} budgets in {namespaces} namespaces", columns, rows)]
