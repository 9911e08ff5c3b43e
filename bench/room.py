"""How well Place fills a fleet of GPU clusters, beside rules that see every node with no lag.

The proxy is real. The nodes are a model that spreads pods as kube-scheduler does, and a stand-in
for Prometheus shows them once in each period of the model's time.
"""

import functools
import heapq
import json
import random
import socket
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

import grpc

from bench.support import Bench, Table, expect
from harness.listener import Listener
from harness.proxy import Proxy

Size = tuple[int, int, int]  # millicores, mebibytes and GPUs
_FACTS = ("allocatable", "requested", "taints")
_RESOURCES = (("cpu", 1e-3), ("memory", 2**20), ("nvidia_com_gpu", 1))


@dataclass(frozen=True)
class Job:
    size: Size
    start: float  # in periods
    lifetime: float


class Cluster:
    def __init__(self, name: str, nodes: list[Size], tainted: int = 0) -> None:
        """The first nodes may be shown as tainted, which the model's own scheduler ignores."""
        self.name, self.nodes, self.tainted = name, nodes, tainted
        self.free = [list(node) for node in nodes]
        self.capacity = [sum(amounts) for amounts in zip(*nodes, strict=True)]
        self.used = [0, 0, 0]

    def _with_room(self, size: Size) -> Iterator[int]:
        cpu, memory, gpus = size
        return (
            i for i, f in enumerate(self.free) if f[2] >= gpus and f[0] >= cpu and f[1] >= memory
        )

    def has_room(self, size: Size) -> bool:
        return next(self._with_room(size), None) is not None

    def copies(self, size: Size) -> int:
        asked = [(r, amount) for r, amount in enumerate(size) if amount]
        return sum(min(self.free[i][r] // a for r, a in asked) for i in self._with_room(size))

    def load(self, size: Size = (0, 0, 0), resources: int = 3) -> float:
        return max((self.used[r] + size[r]) / max(self.capacity[r], 1) for r in range(resources))

    def choose_node(self, size: Size) -> int | None:
        def free_share(i: int) -> float:
            free, node = self.free[i], self.nodes[i]
            return min((free[0] - size[0]) / node[0], (free[1] - size[1]) / node[1])

        return max(self._with_room(size), key=free_share, default=None)

    def add(self, node: int, size: Size, times: int) -> None:
        for r, amount in enumerate(size):
            self.free[node][r] -= times * amount
            self.used[r] += times * amount


class Hub(Listener):
    """Answers each query from `show`, by its name."""

    def __init__(self) -> None:
        super().__init__()
        self.polls = 0
        self._answers: dict[str, bytes] = {}

    def show(self, clusters: Iterable[Cluster]) -> None:
        results: dict[str, list[object]] = {fact: [] for fact in _FACTS}
        for cluster in clusters:
            for i in range(cluster.tainted):
                metric = {"cluster": cluster.name, "node": f"node-{i}", "key": "control-plane"}
                results["taints"].append({"metric": metric, "value": [0, "1"]})
            for i, (node, free) in enumerate(zip(cluster.nodes, cluster.free, strict=True)):
                for r, (name, unit) in enumerate(_RESOURCES[: 3 if node[2] else 2]):
                    metric = {"cluster": cluster.name, "node": f"node-{i}", "resource": name}
                    for query, amount in (
                        ("allocatable", node[r]),
                        ("requested", node[r] - free[r]),
                    ):
                        results[query].append({"metric": metric, "value": [0, str(amount * unit)]})
        self._answers = {
            query: json.dumps(
                {"status": "success", "data": {"resultType": "vector", "result": result}}
            ).encode()
            for query, result in results.items()
        }

    def serve(self, connection: socket.socket) -> None:
        hub = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_GET(self) -> None:
                [query] = parse_qs(urlsplit(self.path).query)["query"]
                hub.polls += query == "allocatable"
                body = hub._answers[query]
                head = f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n"
                self.wfile.write(head.encode() + body)

            def log_message(self, *_: object) -> None:
                pass

        with connection:
            Handler(connection, ("127.0.0.1", 0), None)


def start_fleet(
    bench: Bench, clusters: list[Cluster], interval: str, **settings: object
) -> tuple[Hub, Proxy]:
    hub = Hub()
    hub.show(clusters)
    bench.callback(hub.kill)
    facts = {fact: {fact: fact} for fact in _FACTS}
    section = {"url": f"http://{hub.start().address}", "interval": interval, "maxAge": "2h"}
    file = bench.file(json.dumps({"prometheus": section | {"nodes": facts}}).encode())
    proxy = bench.proxy(None, capacity_file=file, state="memory", **settings)
    proxy.process.wait_until(lambda: len(proxy.grpc.ListClusters().clusters) == len(clusters))
    return hub, proxy


class Rule:
    """It sees the clusters as they are, and chooses the lowest `key` among those with room."""

    def __init__(self, clusters: list[Cluster], key: Callable[[Cluster, Size], float]) -> None:
        self._clusters, self._key = clusters, key

    def choose(self, size: Size) -> Cluster | None:
        fitting = (cluster for cluster in self._clusters if cluster.has_room(size))
        return min(fitting, key=lambda cluster: self._key(cluster, size), default=None)

    def end_period(self) -> None:
        pass


class RoundRobin(Rule):
    def __init__(self, clusters: list[Cluster]) -> None:
        self._clusters, self._turn = clusters, 0

    def choose(self, size: Size) -> Cluster | None:
        self._turn += 1
        suited = [cluster for cluster in self._clusters if cluster.capacity[2] >= size[2]]
        return suited[self._turn % len(suited)]


class Place(Rule):
    """A reservation ends a period after the figures show its work, as the default hold does."""

    def __init__(self, bench: Bench, strategy: str, clusters: list[Cluster]) -> None:
        self._by_name = {cluster.name: cluster for cluster in clusters}
        self._hub, self._proxy = start_fleet(bench, clusters, "100ms")
        self._strategy = strategy
        self._held: list[list[str]] = [[], []]

    def choose(self, size: Size) -> Cluster | None:
        amounts = {"cpu": f"{size[0]}m", "memory": f"{size[1]}Mi", "nvidia.com/gpu": str(size[2])}
        try:
            answer = self._proxy.grpc.Place(resources=amounts, parts=1, strategy=self._strategy)
        except grpc.RpcError as error:
            expect(error.code() == grpc.StatusCode.FAILED_PRECONDITION, error)
            return None
        self._held[-1].append(answer.id)
        return self._by_name[answer.cluster]

    def end_period(self) -> None:
        self._hub.show(self._by_name.values())
        done = self._hub.polls + 2
        self._proxy.process.wait_until(lambda: self._hub.polls >= done)
        for held in self._held.pop(0):
            self._proxy.grpc.Release(id=held)
        self._held.append([])


def replay(
    clusters: list[Cluster], jobs: list[Job], rule: Rule, warm_up: int
) -> tuple[float, float, float]:
    """In percent, after `warm_up` periods: jobs misplaced, the peak load, and the GPUs in use."""
    running: list[tuple[float, int, Cluster, int, Size]] = []
    period = counted = misplaced = 0
    peaks, gpus = [], []
    for number, job in enumerate(jobs):
        if int(job.start) > period:
            period = int(job.start)
            rule.end_period()
            if period >= warm_up:
                peaks.append(max(cluster.load() for cluster in clusters))
                gpus.append(sum(c.used[2] for c in clusters) / sum(c.capacity[2] for c in clusters))
        while running and running[0][0] <= job.start:
            _, _, cluster, node, size = heapq.heappop(running)
            cluster.add(node, size, -1)
        chosen = rule.choose(job.size)
        counted += period >= warm_up
        if chosen and (place := chosen.choose_node(job.size)) is not None:
            chosen.add(place, job.size, 1)
            heapq.heappush(running, (job.start + job.lifetime, number, chosen, place, job.size))
        elif period >= warm_up:
            misplaced += any(cluster.has_room(job.size) for cluster in clusters)
    return 100 * misplaced / counted, 100 * max(peaks), 100 * sum(gpus) / len(gpus)


def compare(bench: Bench, fleet: dict[str, list[Size]], jobs: list[Job], warm_up: int) -> Table:
    rules: dict[str, Callable[[list[Cluster]], Rule]] = {
        "Round-robin": RoundRobin,
        "`level`": functools.partial(Place, bench, "level"),
        "The least loaded, with no lag": functools.partial(
            Rule, key=lambda cluster, size: cluster.load(size, 3 if size[2] else 2)
        ),
        "`most_copies`": functools.partial(Place, bench, "most_copies"),
        "Karmada's rule, with no lag": functools.partial(
            Rule, key=lambda cluster, size: -cluster.copies(size)
        ),
    }
    rows = []
    for name, make_rule in rules.items():
        clusters = [Cluster(name, nodes) for name, nodes in fleet.items()]
        rows.append([name, *replay(clusters, jobs, make_rule(clusters), warm_up)])
    nodes = sum(map(len, fleet.values()))
    title = f"{len(jobs):,} jobs on {nodes:,} nodes in {len(fleet)} clusters, in percent"
    return Table(title, ["", "Misplaced", "Peak load", "GPUs used"], rows)


def run(bench: Bench) -> list[Table]:
    rng = random.Random(1)
    scale, periods, lifetime = bench.size((4, 70, 15), (1, 6, 1))
    eight, two, none = (96_000, 393_216, 8), (64_000, 262_144, 2), (32_000, 131_072, 0)
    fleet = {
        "a": 16 * [eight],
        "b": 6 * [eight] + 4 * [none],
        "c": 18 * [two],
        "d": 4 * [two] + 2 * [eight],
        "e": 8 * [(16_000, 122_880, 2)] + 6 * [none],
    }
    fleet = {name: scale * nodes for name, nodes in fleet.items()}
    kinds = {0: 14, 1: 78, 2: 4, 4: 2, 8: 2}  # of jobs, by their GPUs
    mean = sum(gpus * weight for gpus, weight in kinds.items()) / sum(kinds.values())
    rate = 0.9 * sum(node[2] for nodes in fleet.values() for node in nodes) / mean / lifetime
    jobs, now = [], 0.0
    while (now := now + rng.expovariate(rate)) < periods:
        [gpus] = rng.choices(list(kinds), list(kinds.values()))
        cores = rng.choice((3, 6, 8, 11)) * (gpus or 2)
        size = (1000 * cores, 1024 * cores * rng.choice((2, 3, 4)), gpus)
        jobs.append(Job(size, now, rng.expovariate(1 / lifetime)))
    return [compare(bench, fleet, jobs, warm_up=2 * lifetime)]
