"""Every RPC, route and command, one call at a time, on a small and a large fleet."""

import contextlib
import json
import resource
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from google.protobuf import json_format

from bench.support import Bench, Table, expect
from harness import budgets, rpc, wait_for, web
from harness.proxy import ADMIN_KEY, Proxy
from harness.watchers import labelled_fleet

_SIZE = {"cpu": "100m", "memory": "100Mi"}
_PLACE = "place --cpu=100m --memory=100Mi"
_PLACEMENTS = "/api/v1/placements"


@dataclass
class _Call:
    """ID, anywhere in it, stands for a reservation that is made before each call."""

    rpc: str | None
    http: str | None
    command: str | None
    fields: dict[str, object] = field(default_factory=dict)
    before: Callable[[], object] = lambda: None


def _calls(bench: Bench, proxy: Proxy, names: list[str]) -> dict[str, _Call]:
    admin = proxy.stub(ADMIN_KEY)
    everyone = {"candidates": rpc.candidates(names)}
    pods = [budgets.pod(f"web-{number}") for number in range(len(names))]
    report = {"clusters": [{"name": name, "committed": {"cpu": 1}} for name in names]}
    drained = {"cluster": names[0]}
    ranking = ("Evaluate", "POST /api/v1/evaluate/clusters", f"rank {' '.join(names)}", everyone)
    listing = ("ListClusters", "GET /api/v1/clusters", "clusters", {})
    held = ("ListPlacements", f"GET {_PLACEMENTS}", "placements", {})
    objects = [budgets.pod_object(pod) for pod in pods]
    for number, each in enumerate(objects):
        each["metadata"]["uid"] = str(number)
    pods_file = bench.file(json.dumps({"items": objects}).encode())
    tasks = {"evictees": [{"Pod": each} for each in objects]}
    nodes = {name: {"Pods": [each]} for name, each in zip(names, objects, strict=True)}
    place = ("Place", f"POST {_PLACEMENTS}")

    def change() -> None:
        admin.Place(resources=_SIZE, hold="1s")

    def rank() -> None:
        admin.Evaluate(**everyone)

    return {
        "Health, the least that a call costs": _Call("Check", "GET /healthz", "health"),
        "Watch health, or ask for readiness": _Call("Watch", "GET /readyz", None),
        "Reflection": _Call(
            "ServerReflectionInfo",
            None,
            None,
            {"file_containing_symbol": "scoring.v1.FleetService"},
        ),
        "Rank all, cached": _Call(*ranking, before=rank),
        "Rank all, not cached": _Call(*ranking, before=admin.Invalidate),
        "Rank all in a batch, cached": _Call("BatchEvaluate", None, None, {"requests": [everyone]}),
        "Watch that ranking, to its first message": _Call(
            "WatchRankings", None, f"watch {' '.join(names)}", everyone
        ),
        "List the cache": _Call("ListRankings", "GET /api/v1/rankings", "list", before=rank),
        "Invalidate": _Call("Invalidate", None, "invalidate", before=rank),
        # Before any row whose holds would lapse meanwhile.
        "List the placements": _Call(*held, before=lambda: proxy.http("GET", _PLACEMENTS)),
        "List the fleet": _Call(*listing, before=lambda: proxy.http("GET", "/api/v1/clusters")),
        "List the fleet, just changed": _Call(*listing, before=change),
        "Watch the fleet, to its first message": _Call("WatchClusters", None, "clusters --watch"),
        "Drain": _Call(
            "Drain", f"PUT /api/v1/drains/{names[0]}", f"drain {names[0]} --reason=x", drained
        ),
        "Undrain": _Call(
            "Undrain",
            f"DELETE /api/v1/drains/{names[0]}",
            f"undrain {names[0]}",
            drained,
            before=lambda: admin.Drain(**drained),
        ),
        "Place, as a dry run": _Call(
            *place, f"{_PLACE} --dry-run", {"resources": _SIZE, "dry_run": True}
        ),
        "Place": _Call(*place, f"{_PLACE} --hold=1s", {"resources": _SIZE, "hold": "1s"}),
        "Place a count of 60": _Call(
            *place,
            f"{_PLACE} --hold=1s --count=60",
            {"resources": _SIZE, "hold": "1s", "count": 60},
        ),
        "Set a hold": _Call(
            "SetHold", f"PATCH {_PLACEMENTS}/ID", "hold ID 1s", {"id": "ID", "hold": "1s"}
        ),
        "Release": _Call("Release", f"DELETE {_PLACEMENTS}/ID", "release ID", {"id": "ID"}),
        "List the placements, just changed": _Call(*held, before=change),
        "Report": _Call("Report", "POST /api/v1/reports", None, report),
        "Filter victims": _Call(
            "FilterVictims",
            "POST /api/v1/victims",
            f"victims {pods_file}",
            {"action": "ACTION_PREEMPT", "pods": pods},
        ),
        "Volcano's preempt": _Call(None, "POST /volcano/preemptable", None, tasks),
        "Volcano's reclaim": _Call(None, "POST /volcano/reclaimable", None, tasks),
        "kube-scheduler's preempt": _Call(
            None, "POST /kube-scheduler/preempt", None, {"NodeNameToVictims": nodes}
        ),
        "Metrics": _Call(None, "GET /metrics", None),
        "The status page": _Call(None, "GET /", None),
    }


class _Timer:
    """Each way makes one call, and returns CPU microseconds: the proxy's, or scorectl's own."""

    def __init__(self, bench: Bench, proxy: Proxy) -> None:
        self.bench, self.proxy, self.admin = bench, proxy, proxy.stub(ADMIN_KEY)
        extender = proxy.settings.get("extender_listen", proxy.address)
        self.api, self.probes, self.extender = (
            bench.enter_context(contextlib.closing(web.connect(address)))
            for address in (proxy.address, proxy.admin_address, extender)
        )

    def _cpu_once_idle(self) -> float:
        """Some work, such as storing a ranking, comes after the answer."""
        last = None
        while last != (seconds := self.proxy.process.cpu_seconds()):
            last = seconds
            time.sleep(0.005)
        return seconds

    def _proxy_cpu(self, call: Callable[[], object]) -> float:
        start = self._cpu_once_idle()
        call()
        return (self._cpu_once_idle() - start) * 1e6

    def grpc(self, name: str, body: str) -> float:
        method = getattr(self.admin, name)
        request = json_format.Parse(body, method.request_type())
        if name.startswith("Watch"):
            return self._proxy_cpu(lambda: next(method(request)))
        if name == "ServerReflectionInfo":
            return self._proxy_cpu(lambda: list(method(iter([request]))))
        return self._proxy_cpu(lambda: method(request))

    def http(self, route: str, body: str) -> float:
        method, path = route.split()
        other = self.probes if method == "GET" else self.extender
        connection = self.api if path.startswith("/api/") else other
        sent = None if method in ("GET", "DELETE") else body

        def call() -> None:
            answer = web.exchange(connection, method, path, sent, {"X-API-Key": ADMIN_KEY})
            expect(answer.status == 200, f"{route}: {answer}")

        return self._proxy_cpu(call)

    def command(self, words: str, _: str) -> float:
        env = self.proxy.client_env | {"SCORING_API_KEY": ADMIN_KEY}
        start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        process = self.bench.programs.start("scorectl", *words.split(), env=env)
        if "watch" in words:
            process.wait_until(lambda: process.stdout)
        status = process.stop() if "watch" in words else process.wait()
        expect(status == 0, process.stderr)
        return (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start) * 1e6

    def median(self, way: Callable[[str, str], float], target: str, call: _Call) -> float:
        body, figures = json.dumps(call.fields), []
        for _ in range(self.bench.size(5 if way == self.command else 21, 1)):
            call.before()
            held = self.admin.Place(resources=_SIZE, hold="1m").id if "ID" in body else "ID"
            figures.append(way(target.replace("ID", held), body.replace("ID", held)))
        return statistics.median(figures)


def _time_all(bench: Bench, kubeconfig: object, size: int) -> dict[str, list[float | None]]:
    capacity = bench.file(labelled_fleet(size, 0).encode())
    proxy = bench.proxy(
        None, capacity_file=capacity, cache_ttl="1h", **budgets.filter_flags(kubeconfig)
    )
    wait_for(lambda: budgets.ask(proxy, []).status == 200)
    names = sorted(cluster.name for cluster in proxy.grpc.ListClusters().clusters)
    for held in [proxy.grpc.Place.future(resources=_SIZE, hold="1h") for _ in names]:
        held.result()
    timer = _Timer(bench, proxy)
    rows = {
        name: [
            target and timer.median(way, target, call)
            for way, target in (
                (timer.grpc, call.rpc),
                (timer.http, call.http),
                (timer.command, call.command),
            )
        ]
        for name, call in _calls(bench, proxy, names).items()
    }
    relay = _Timer(bench, bench.proxy(bench.scheduler()))
    passed = _Call(None, "POST /api/v1/evaluate/controllers", None, {"names": names})
    cost = relay.median(relay.http, passed.http, passed)
    return rows | {"Pass a request to a remote scheduler": [None, cost, None]}


def run(bench: Bench) -> list[Table]:
    sizes = bench.size((5, 1000), (2, 10))
    kube = bench.kube()
    kube.create(budgets.budget("web", 3))
    small, large = (_time_all(bench, kube.kubeconfig, size) for size in sizes)
    columns = [f"{way}, {size:,}" for way in ("gRPC", "HTTP", "scorectl") for size in sizes]
    rows = [
        [name, *(cell for pair in zip(small[name], large[name], strict=True) for cell in pair)]
        for name in small
    ]
    title = "CPU for one call in µs, by the number of clusters, reservations and pods"
    return [Table(title, ["", *columns], rows)]
