"""A real Prometheus, the exporters that it scrapes, and a front that can be told to misbehave."""

import json
import subprocess
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlencode, urlsplit

from . import web
from .exporters import cluster_series, in_cluster
from .listener import Listener
from .paths import tool
from .ports import accepts, reserve_port
from .process import Process
from .wait import wait_for

GI = 2**30
_BY = "cluster, prometheus_replica"
_UNFINISHED = f'on ({_BY}, namespace, pod) kube_pod_status_phase{{phase=~"Pending|Running"}} == 1'


def _rules():
    """What OpenShift, ACM's collector and kubernetes-mixin record, with the same labels."""
    busy = f'sum by ({_BY}, instance) (irate(node_cpu_seconds_total{{mode!="idle"}}[1m]))'
    total = f"sum by ({_BY}, instance) (irate(node_cpu_seconds_total[1m]))"
    cores = 'kube_node_status_capacity{resource="cpu"}'
    cores = f'label_replace({cores}, "instance", "$1", "node", "(.*)")'
    in_use = "node_memory_MemTotal_bytes - node_memory_MemAvailable_bytes"
    rules = {
        "cluster:cpu_usage_cores:sum": (
            f"sum by ({_BY}) ({busy} / {total} * on ({_BY}, instance) {cores})"
        ),
        "cluster:memory_usage_bytes:sum": f"sum by ({_BY}) ({in_use})",
    }
    for resource, unit in (("cpu", "cores"), ("memory", "bytes")):
        requests = (
            f'kube_pod_container_resource_requests{{resource="{resource}"}} and {_UNFINISHED}'
        )
        rules |= {
            f"cluster:capacity_{resource}_{unit}:sum": (
                f"sum by ({_BY}, label_node_role_kubernetes_io) "
                f'(kube_node_status_capacity{{resource="{resource}"}} * on ({_BY}, node) '
                "group_left (label_node_role_kubernetes_io) kube_node_labels)"
            ),
            f"cluster:kube_pod_container_resource_requests:{resource}:sum": (
                f"sum by ({_BY}) ({requests})"
            ),
            f"namespace_{resource}:kube_pod_container_resource_requests:sum": (
                f"sum by ({_BY}, namespace) ({requests})"
            ),
        }
    return [{"record": name, "expr": expression} for name, expression in rules.items()]


@dataclass
class Node:
    name: str
    cpu: float
    memory: float
    role: str = "worker"
    ready: bool = True
    cordoned: bool = False
    taints: dict = field(default_factory=dict)  # each key's effect
    devices: dict = field(default_factory=dict)
    slots: int = 250
    in_use: float | None = None  # its share in real use, if that is not the cluster's

    def manifest(self):
        taints = dict(self.taints)
        if self.role == "control-plane":
            taints["node-role.kubernetes.io/control-plane"] = "NoSchedule"
        size = {"cpu": self.cpu, "memory": self.memory, "pods": self.slots} | self.devices
        roles = {f"node-role.kubernetes.io/{self.role}": ""} if self.role else {}
        return {
            "metadata": {"name": self.name, "labels": roles},
            "spec": {
                "unschedulable": self.cordoned,
                "taints": [{"key": key, "effect": effect} for key, effect in taints.items()],
            },
            "status": {
                "capacity": size,
                "allocatable": size,
                "conditions": [{"type": "Ready", "status": str(self.ready)}],
            },
        }


@dataclass
class Pod:
    name: str
    node: str  # empty while it waits for one
    cpu: float
    memory: float
    phase: str = "Running"
    devices: dict = field(default_factory=dict)
    spec: dict = field(default_factory=dict)  # more of it, such as initContainers

    def manifest(self):
        half = {"cpu": self.cpu / 2, "memory": self.memory / 2}
        containers = [
            {"name": "app", "resources": {"requests": half | self.devices}},
            {"name": "logs", "resources": {"requests": half}},
        ]
        return {
            "metadata": {"namespace": "labs", "name": self.name},
            "spec": {"nodeName": self.node, "containers": containers} | self.spec,
            "status": {"phase": self.phase},
        }


@dataclass
class Monitored:
    """A cluster as its exporters see it. It has no series whose name starts with one of `lacks`."""

    nodes: list
    pods: list = field(default_factory=list)
    cpu_in_use: float = 0  # the share of each node
    memory_in_use: float = 0
    lacks: tuple = ()

    def series(self):
        """Gives (name, labels, value)."""
        manifests = ([each.manifest() for each in objects] for objects in (self.nodes, self.pods))
        series = list(cluster_series(*manifests))
        for node in self.nodes:
            kind = "master" if node.role == "control-plane" else ""
            labels = {"node": node.name, "label_node_role_kubernetes_io": kind}
            series.append(("kube_node_labels", labels, 1))
            shares = (self.cpu_in_use, self.memory_in_use)
            shares = shares if node.in_use is None else (node.in_use, node.in_use)
            series += host_series(node.name, node.memory, *shares)
        return [each for each in series if not each[0].startswith(self.lacks)]


def host_series(instance, memory, cpu_in_use, memory_in_use):
    """What node-exporter gives. A counter's value is a function of the uptime."""
    host = {"instance": instance}
    yield "node_memory_MemTotal_bytes", host, memory
    yield "node_memory_MemAvailable_bytes", host, memory * (1 - memory_in_use)
    for mode, share in (("user", cpu_in_use), ("idle", 1 - cpu_in_use)):
        labels = host | {"cpu": 0, "mode": mode}
        yield "node_cpu_seconds_total", labels, lambda uptime, share=share: uptime * share


class _Server(Listener):
    """Answers each GET with `self.get(path, headers)`, which gives (status, body[, headers])."""

    tls = None

    def serve(self, connection):
        owner = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_GET(self):
                status, body, *more = owner.get(self.path, self.headers)
                body = web.encode(body)
                self.send_response(status)
                self.send_header("Content-Type", "text/plain; version=0.0.4")
                self.send_header("Content-Length", str(len(body)))
                for name, value in dict(*more).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        if self.tls:
            connection = self.tls.server_context().wrap_socket(connection, server_side=True)
        with connection:
            Handler(connection, ("127.0.0.1", 0), None)


class _Exporter(_Server):
    """A scrape times out at the interval, so all but the counters is written beforehand."""

    _shown = ("", [])

    def show(self, series):
        gauges, counters = [], []
        for name, labels, value in series:
            pairs = ",".join(f"{k}={json.dumps(str(v))}" for k, v in labels.items())
            (counters if callable(value) else gauges).append((f"{name}{{{pairs}}}", value))
        self._shown = "".join(f"{name} {float(value)}\n" for name, value in gauges), counters

    def get(self, _path, _headers):
        (gauges, counters), uptime = self._shown, time.monotonic() + 1e6
        return 200, gauges + "".join(f"{name} {value(uptime)}\n" for name, value in counters)


def _start_prometheus(folder, address):
    """On the `prometheus.yaml` and `data` in the folder."""
    command = [tool("prometheus"), "--config.file=prometheus.yaml", "--storage.tsdb.path=data"]
    process = Process([*command, f"--web.listen-address={address}"], folder)
    port = int(address.rpartition(":")[2])
    process.wait_until(
        lambda: accepts(port) and web.request(address, "GET", "/-/ready").status == 200
    )
    return process


class Prometheus:
    """It holds each series once for each of `replicas`, as a hub of HA pairs does.

    With `rules=False` it records nothing from them. It copies all that it holds to `write_to`.
    """

    def __init__(self, folder, interval="200ms", replicas="ab", rules=True, write_to=None):
        tool("prometheus")  # so that a skip leaves no exporter running
        self._has_rules = rules
        self._version = 0
        self._exporter = _Exporter().start()
        self._replicas = len(replicas)
        self.port = reserve_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"
        # The last rule tells when the others have seen a new version.
        last = {"record": "exporter_version:recorded", "expr": "exporter_version"}
        rules = [*(_rules() if rules else []), last]
        (folder / "rules").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
        targets = [
            {"targets": [self._exporter.address], "labels": {"prometheus_replica": replica}}
            for replica in replicas
        ]
        config = {
            "global": {"scrape_interval": interval, "evaluation_interval": interval},
            "rule_files": ["rules"],
            "scrape_configs": [
                {"job_name": "all", "honor_labels": True, "static_configs": targets}
            ],
        }
        if write_to:
            config["remote_write"] = [
                {
                    "url": f"{write_to}/api/v1/write",
                    "queue_config": {"batch_send_deadline": "100ms"},
                }
            ]
        (folder / "prometheus.yaml").write_text(json.dumps(config))
        self._process = _start_prometheus(folder, self.address)

    def query(self, expression):
        path = "/api/v1/query?" + urlencode({"query": expression})
        return web.request(self.address, "GET", path).json()["data"]["result"]

    def show(self, clusters=None, series=()):
        """Replaces all that is exported, and returns once queries and rules see it.

        `clusters` maps a value of the cluster label ("" for none) to a Monitored. `series` is more,
        each (name, labels, value).
        """
        self._version += 1
        series = [("exporter_version", {}, self._version), *series]
        for cluster, monitored in (clusters or {}).items():
            series += in_cluster(cluster, monitored.series())
        self._exporter.show(series)
        ready = [f"exporter_version:recorded == {self._version}"]
        if self._has_rules and any(not each.lacks for each in (clusters or {}).values()):
            ready.append("cluster:cpu_usage_cores:sum")
        self._process.wait_until(
            lambda: all(len(self.query(query)) >= self._replicas for query in ready)
        )

    def close(self):
        self._process.kill()
        self._exporter.kill()


def sample_line(name, labels, value, at):
    """In OpenMetrics, at a Unix time."""
    pairs = ",".join(f'{key}="{text}"' for key, text in labels.items() if text != "")
    return f"{name}{{{pairs}}} {float(value)} {at}\n"


class StoredPrometheus:
    """It holds the sample lines from its start, and scrapes nothing.

    A scrape that outlasts its interval loses all of its series, so a large one is at the mercy of
    the machine's load. Ask this one about the samples' time, with the parameter `time`.
    """

    def __init__(self, folder, lines):
        with (folder / "samples").open("w") as file:
            file.writelines(lines)
            file.write("# EOF\n")
        command = [tool("promtool"), "tsdb", "create-blocks-from", "openmetrics", "samples", "data"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        (folder / "prometheus.yaml").touch()
        self.address = f"127.0.0.1:{reserve_port()}"
        self.url = f"http://{self.address}"
        self.process = _start_prometheus(folder, self.address)

    def close(self):
        self.process.kill()


class VictoriaMetrics:
    """Empty until a Prometheus writes to it."""

    def __init__(self, folder):
        port = reserve_port()
        self.url = f"http://127.0.0.1:{port}"
        self._process = Process(
            [
                tool("victoria-metrics"),
                f"-storageDataPath={folder}/victoria",
                f"-httpListenAddr=127.0.0.1:{port}",
                "-search.latencyOffset=1s",
            ],
            folder,
        )
        self._process.wait_until(lambda: accepts(port))

    def close(self):
        self._process.kill()


class Front(_Server):
    """Passes queries on to Prometheus, as a gateway does.

    With `token` set it refuses any other. `edit(query, answer)` may change the parsed answer in
    place, or return a (status, body[, headers]) to send instead.
    """

    def __init__(self, prometheus, tls=None):
        super().__init__()
        self.tls = tls
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        self.token = None
        self.edit = None
        self.queries = []
        self.authorizations = set()
        self.last = None  # the last request's parameters and headers
        self.flowing = threading.Event()  # while it is clear, answers are held back
        self.flowing.set()
        self._prometheus = prometheus

    def kill(self):
        super().kill()
        self.flowing.set()

    def wait_for_polls(self, count=2):
        """Returns once that many more have begun and ended."""
        first = wait_for(lambda: self.queries)[0]
        goal = self.queries.count(first) + count + 1
        wait_for(lambda: self.queries.count(first) >= goal, "more polls")

    def get(self, path, headers):
        parameters = parse_qs(urlsplit(path).query)
        self.last = parameters, headers
        [query] = parameters["query"]
        self.queries.append(query)
        self.authorizations.add(headers["Authorization"])
        self.flowing.wait()
        if self.token and headers["Authorization"] != f"Bearer {self.token}":
            return 403, "Forbidden (user=nobody, verb=get, resource=prometheuses)\n"
        reply = web.request(self._prometheus.address, "GET", path)
        answer, edit = reply.json(), self.edit
        return (edit and edit(query, answer)) or (reply.status, answer)
