"""What one poll of a hub costs Prometheus and the proxy, beside asking only for totals."""

import json
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median

import yaml

from bench.support import Bench, Table, expect
from harness import ROOT, replace_file
from harness.exporters import cluster_series
from harness.process import Process
from harness.prometheus import GI, Node, Pod, StoredPrometheus, sample_line

_NODES_PER_CLUSTER = 25
_POLLS = 3
_CORES = 4  # that node-exporter reports for each node; more would favour the presets
_MODES = ("idle", "iowait", "irq", "nice", "softirq", "steal", "system", "user")
# A node of OpenShift Virtualization has these.
_DEVICES = {"ephemeral-storage": 500 * GI, "hugepages-2Mi": 0, "hugepages-1Gi": 0} | {
    f"devices.kubevirt.io/{name}": 1000 for name in ("kvm", "tun", "vhost-net")
}
_NOT_FOR_OPENSHIFT = ("kube_pod_container", "kube_pod_info", "kube_pod_status", "node_")
_CONTROL_PLANE = 'kube_node_spec_taint{key="node-role.kubernetes.io/control-plane"}'
_WORKER = 'kube_node_role{role="worker"}'

Series = tuple[str, dict[str, object], float]


def _totals(preset: str) -> dict[str, object]:
    """Queries for one figure of each kind for each cluster, which is what release 0.2 sends."""
    is_openshift = preset == "openshift"
    queries = {}
    for name, unit in (("cpu", "cores"), ("memory", "bytes")):
        size = f'kube_node_status_allocatable{{resource="{name}"}}'
        capacity = (
            f"sum by (cluster) (max by (cluster, node) ({size}) and on (cluster, node) "
            'kube_node_status_condition{condition="Ready", status="true"} == 1 '
            "unless on (cluster, node) kube_node_spec_unschedulable == 1 "
            + (
                f"and on (cluster, node) {_WORKER})"
                if is_openshift
                else f"unless on (cluster, node) {_CONTROL_PLANE})"
            )
            + f" or 0 * max by (cluster) ({size})"
        )
        if is_openshift:
            used = (
                "sum by (cluster) (max by (cluster, namespace, pod, node) "
                f'(kube_pod_resource_request{{resource="{name}"}}) unless on (cluster, node) '
                f"(kube_node_role unless on (cluster, node) {_WORKER}))"
            )
            share = (
                f"max by (cluster) (cluster:{name}_usage_{unit}:sum) "
                f"/ sum by (cluster) (cluster:capacity_{name}_{unit}:sum)"
            )
        else:
            used = (
                "sum by (cluster) (max by (cluster, namespace, pod, container, node) "
                f'(kube_pod_container_resource_requests{{resource="{name}"}}) '
                "and on (cluster, namespace, pod) "
                'kube_pod_status_phase{phase=~"Pending|Running|Unknown"} == 1 '
                f"unless on (cluster, node) {_CONTROL_PLANE})"
            )
            share = (
                '1 - sum by (cluster) (rate(node_cpu_seconds_total{mode="idle"}[5m])) '
                "/ sum by (cluster) (rate(node_cpu_seconds_total[5m]))"
                if name == "cpu"
                else "1 - sum by (cluster) "
                "(max by (cluster, instance) (node_memory_MemAvailable_bytes)) "
                "/ sum by (cluster) (max by (cluster, instance) (node_memory_MemTotal_bytes))"
            )
        queries[name] = {"capacity": capacity, "used": used, "utilization": share}
    timestamps = 'max by (cluster) (timestamp(kube_node_status_allocatable{resource="cpu"}))'
    return {"timestampQuery": timestamps, "queries": queries}


def _gauges(pods_per_node: int) -> Iterator[Series]:
    nodes = [Node(f"@-{i}", 64, 256 * GI, devices=_DEVICES) for i in range(_NODES_PER_CLUSTER)]
    pods = [Pod(f"lab-{n.name}-{i}", n.name, 1, GI) for n in nodes for i in range(pods_per_node)]
    pods += [Pod(f"waiting-{i}", "", 2, GI, "Pending") for i in range(5)]
    yield from cluster_series(
        [n.manifest() for n in nodes], [p.manifest() for p in pods], kubelet=True
    )
    for node in nodes:
        host = {"instance": node.name}
        yield "node_memory_MemTotal_bytes", host, node.memory
        yield "node_memory_MemAvailable_bytes", host, node.memory / 2
        yield "instance:node_cpu_utilisation:rate1m", host, 0.5
        yield "instance:node_memory_utilisation:ratio", host, 0.5
    for name, unit in (("cpu", "cores"), ("memory", "bytes")):
        yield f"cluster:{name}_usage_{unit}:sum", {}, 1
        yield f"cluster:capacity_{name}_{unit}:sum", {}, 2


def _samples(pods_per_node: int, now: int) -> Iterator[str]:
    """One cluster's, named @. Counters have five minutes of scrapes."""

    def line(name: str, labels: dict[str, object], value: float, at: int) -> str:
        return sample_line(name, {"cluster": "@"} | labels, value, at)

    for series in _gauges(pods_per_node):
        yield line(*series, now)
    for node in range(_NODES_PER_CLUSTER):
        for cpu in range(_CORES):
            for mode in _MODES:
                labels = {"instance": f"@-{node}", "cpu": cpu, "mode": mode}
                for at in range(now - 240, now + 1, 60):
                    yield line("node_cpu_seconds_total", labels, at / 8, at)


def _start_hub(bench: Bench, clusters: int, lines: Iterator[str]) -> tuple[Process, str]:
    """It scrapes nothing, so all of its CPU time goes on queries."""
    one = "".join(lines)
    every = (one.replace("@", f"cluster-{number}") for number in range(clusters))
    hub = StoredPrometheus(Path(tempfile.mkdtemp(dir=bench.folder)), every)
    bench.callback(hub.close)
    return hub.process, hub.url


def _poll(bench: Bench, hub: Process, section: dict[str, object], clusters: int) -> list[float]:
    """The median CPU seconds of Prometheus and milliseconds of the proxy, and its peak MiB."""

    def answered() -> float:
        expect("poll failed" not in proxy.log, proxy.log)
        return proxy.metrics().value("scoring_proxy_prometheus_queries_total", result="ok")

    text = json.dumps({"prometheus": section})
    path = bench.file(text.encode())
    marks, queries = [(hub.cpu_seconds(), 0.0)], 0.0
    proxy = bench.proxy(None, capacity_file=path)
    for number in range(_POLLS):
        # A new version of the file starts a poll.
        replace_file(path, text + "\n" * number)
        # Asking more often would add to the proxy's time.
        while answered() == queries:
            time.sleep(0.5)
        queries = answered()
        marks.append((hub.cpu_seconds(), proxy.process.cpu_seconds()))
    eligible = proxy.metrics().value("scoring_proxy_clusters", state="eligible")
    expect(eligible == clusters, proxy.log)
    peak = proxy.process.peak_rss() / 2**20
    proxy.stop()
    theirs, ours = (median(b[i] - a[i] for a, b in pairwise(marks)) for i in range(2))
    return [round(theirs, 2), round(1000 * ours), round(peak)]


def _without_scheduler() -> dict[str, object]:
    """kube-prometheus seldom has kube-scheduler's sums, and adding up containers costs more."""
    preset = yaml.safe_load((ROOT / "lib/capacity/presets/kube-prometheus.yaml").read_text())
    del preset["nodes"]["requested"]["kube_pod_resource_request"]
    return preset


def run(bench: Bench) -> list[Table]:
    rows = []
    clusters = bench.size(200, 2)
    nodes = clusters * _NODES_PER_CLUSTER
    presets = {"openshift": {}, "kube-prometheus": _without_scheduler()}
    # The larger hub would take minutes to load with all that kube-prometheus reads.
    for pods_per_node, names, unread in (
        (6, list(presets), ()),
        (30, ["openshift"], _NOT_FOR_OPENSHIFT),
    ):
        now = int(time.time())
        lines = (line for line in _samples(pods_per_node, now) if not line.startswith(unread))
        hub, url = _start_hub(bench, clusters, lines)
        server = {"url": url, "interval": "10m", "params": {"time": now}}
        for preset in names:
            totals, _, _ = _poll(bench, hub, server | _totals(preset), clusters)
            cost = _poll(bench, hub, server | {"preset": preset} | presets[preset], clusters)
            rows.append([preset, clusters, nodes, nodes * pods_per_node, totals, *cost])
        hub.kill()
    columns = ["Preset", "Clusters", "Nodes", "Pods", "Prometheus's CPU s, for totals", "For nodes"]
    return [Table("One poll of a hub", [*columns, "Proxy's CPU ms", "Proxy's peak MiB"], rows)]
