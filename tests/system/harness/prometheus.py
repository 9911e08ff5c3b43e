"""A real Prometheus, the exporters that it scrapes, and a front that can be told to misbehave."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlencode, urlsplit

from . import web
from .listener import Listener
from .paths import tool
from .ports import accepts, reserve_port
from .process import Process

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


@dataclass
class Pod:
    name: str
    node: str  # empty while it waits for one
    cpu: float
    memory: float
    phase: str = "Running"


@dataclass
class Monitored:
    """A cluster as its exporters see it. The last two are the shares of each node in real use."""

    nodes: list
    pods: list = field(default_factory=list)
    cpu_in_use: float = 0
    memory_in_use: float = 0

    def series(self):
        """Gives (name, labels, value)."""
        uptime = time.monotonic() + 1e6
        for node in self.nodes:
            yield from self._state_of_node(node)
            host = {"instance": node.name}
            yield "node_memory_MemTotal_bytes", host, node.memory
            yield "node_memory_MemAvailable_bytes", host, node.memory * (1 - self.memory_in_use)
            for mode, share in (("user", self.cpu_in_use), ("idle", 1 - self.cpu_in_use)):
                yield "node_cpu_seconds_total", host | {"cpu": 0, "mode": mode}, uptime * share
        for pod in self.pods:
            yield from self._state_of_pod(pod)

    @staticmethod
    def _state_of_node(node):
        own = {"node": node.name}
        for resource, unit in (("cpu", "core"), ("memory", "byte")):
            labels = own | {"resource": resource, "unit": unit}
            yield "kube_node_status_capacity", labels, getattr(node, resource)
            yield "kube_node_status_allocatable", labels, getattr(node, resource)
        for status, holds in (("true", node.ready), ("false", not node.ready), ("unknown", False)):
            yield (
                "kube_node_status_condition",
                own | {"condition": "Ready", "status": status},
                holds,
            )
        yield "kube_node_spec_unschedulable", own, node.cordoned
        yield "kube_node_role", own | {"role": node.role}, 1
        kind = "master" if node.role == "control-plane" else ""
        yield "kube_node_labels", own | {"label_node_role_kubernetes_io": kind}, 1
        if node.role == "control-plane":
            taint = {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}
            yield "kube_node_spec_taint", own | taint, 1

    @staticmethod
    def _state_of_pod(pod):
        own = {"namespace": "labs", "pod": pod.name}
        for phase in ("Pending", "Running", "Succeeded", "Failed", "Unknown"):
            yield "kube_pod_status_phase", own | {"phase": phase}, phase == pod.phase
        for resource in ("cpu", "memory"):
            labels, amount = own | {"node": pod.node, "resource": resource}, getattr(pod, resource)
            for container in ("app", "sidecar"):
                yield (
                    "kube_pod_container_resource_requests",
                    labels | {"container": container},
                    amount / 2,
                )
            # kube-scheduler leaves finished pods out; kube-state-metrics does not.
            if pod.phase not in ("Succeeded", "Failed"):
                yield "kube_pod_resource_request", labels, amount


class _Server(Listener):
    """Answers each GET with `self.get(path, headers)`, which gives (status, body)."""

    tls = None

    def serve(self, connection):
        owner = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_GET(self):
                status, body = owner.get(self.path, self.headers)
                body = web.encode(body)
                self.send_response(status)
                self.send_header("Content-Type", "text/plain; version=0.0.4")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        if self.tls:
            connection = self.tls.server_context().wrap_socket(connection, server_side=True)
        with connection:
            Handler(connection, ("127.0.0.1", 0), None)


class _Exporter(_Server):
    def __init__(self):
        super().__init__()
        self.shown = (0, {}, [])

    def get(self, _path, _headers):
        version, clusters, others = self.shown
        series = [("exporter_version", {}, version), *others]
        for cluster, monitored in clusters.items():
            series += [(n, has | {"cluster": cluster}, v) for n, has, v in monitored.series()]
        lines = []
        for name, labels, value in series:
            pairs = ",".join(f"{k}={json.dumps(str(v))}" for k, v in labels.items())
            lines.append(f"{name}{{{pairs}}} {float(value)}\n")
        return 200, "".join(lines)


class Prometheus:
    """It holds each series once for each of `replicas`, as a hub of HA pairs does."""

    def __init__(self, folder, interval="200ms", replicas="ab"):
        program = tool("prometheus")
        self._exporter = _Exporter().start()
        self._replicas = len(replicas)
        self.port = reserve_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"
        # The last rule tells when the others have seen a new version.
        rules = [*_rules(), {"record": "exporter_version:recorded", "expr": "exporter_version"}]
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
        (folder / "prometheus.yaml").write_text(json.dumps(config))
        self._process = Process(
            [
                program,
                f"--config.file={folder}/prometheus.yaml",
                f"--storage.tsdb.path={folder}/data",
                f"--web.listen-address={self.address}",
            ],
            folder,
        )
        self._process.wait_until(
            lambda: (
                accepts(self.port) and web.request(self.address, "GET", "/-/ready").status == 200
            )
        )

    def query(self, expression):
        path = "/api/v1/query?" + urlencode({"query": expression})
        return web.request(self.address, "GET", path).json()["data"]["result"]

    def show(self, clusters=None, series=()):
        """Replaces all that is exported, and returns once queries and rules see it.

        `clusters` maps a value of the cluster label ("" for none) to a Monitored. `series` is more,
        each (name, labels, value).
        """
        version = self._exporter.shown[0] + 1
        self._exporter.shown = (version, clusters or {}, list(series))
        ready = [f"exporter_version:recorded == {version}"]
        if clusters:
            ready.append("cluster:cpu_usage_cores:sum")
        self._process.wait_until(
            lambda: all(len(self.query(query)) >= self._replicas for query in ready)
        )

    def close(self):
        self._process.kill()
        self._exporter.kill()


class Front(_Server):
    """Passes queries on to Prometheus, as a gateway does.

    With `token` set it refuses any other. `edit(query, answer)` may change the parsed answer in
    place, or return a (status, body) to send instead.
    """

    def __init__(self, prometheus, tls=None):
        super().__init__()
        self.tls = tls
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        self.token = None
        self.edit = None
        self.queries = []
        self.authorizations = set()
        self.flowing = threading.Event()  # while it is clear, answers are held back
        self.flowing.set()
        self._prometheus = prometheus

    def kill(self):
        super().kill()
        self.flowing.set()

    def get(self, path, headers):
        [query] = parse_qs(urlsplit(path).query)["query"]
        self.queries.append(query)
        self.authorizations.add(headers["Authorization"])
        self.flowing.wait()
        if self.token and headers["Authorization"] != f"Bearer {self.token}":
            return 403, "Forbidden (user=nobody, verb=get, resource=prometheuses)\n"
        reply = web.request(self._prometheus.address, "GET", path)
        answer, edit = reply.json(), self.edit
        return (edit and edit(query, answer)) or (reply.status, answer)
