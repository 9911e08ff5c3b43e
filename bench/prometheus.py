"""What following a hub costs the proxy, at the default interval."""

import contextlib
import json
import tempfile
import time
from pathlib import Path

from bench.support import Bench, Table, expect
from harness import wait_for
from harness.prometheus import Prometheus

_RESOURCES = ("cpu", "memory", "vms", "gpus", "storage")
_QUERIES = "scoring_proxy_prometheus_queries_total"
_PER_POLL = 2 * len(_RESOURCES) + 1


def _measure(bench: Bench, hub: Prometheus, clusters: int) -> list[object]:
    interval, polls = bench.size((30, 2), (1, 1))
    hub.show(
        series=[
            (f"{resource}_{figure}", {"cluster": f"cluster-{number}"}, value)
            for number in range(clusters)
            for resource in _RESOURCES
            for figure, value in (("capacity", 1000), ("used", 100 + number * 37 % 800))
        ]
    )
    section = {
        "url": hub.url,
        "interval": f"{interval}s",
        "timestampQuery": "max by (cluster) (timestamp(cpu_used))",
        "queries": {
            name: {figure: f"max by (cluster) ({name}_{figure})" for figure in ("capacity", "used")}
            for name in _RESOURCES
        },
    }
    path = bench.file(json.dumps({"prometheus": section}).encode())
    proxy = bench.proxy(None, capacity_file=path)
    # As the controller does, so that each poll's figures are also encoded and sent.
    watcher = bench.programs.start("scorectl", "clusters", "--watch", env=proxy.client_env)
    wait_for(lambda: f"cluster-{clusters - 1}" in watcher.stdout, "the first poll")

    # From between two polls to between two others.
    time.sleep(interval / 10)
    queries, cpu = proxy.metrics().value(_QUERIES), proxy.process.cpu_seconds()
    time.sleep(polls * interval)
    cpu = proxy.process.cpu_seconds() - cpu
    metrics = proxy.metrics()
    queries = (metrics.value(_QUERIES) - queries) / polls
    expect(bench.quick or queries == _PER_POLL, f"{queries} queries for each poll")
    expect(
        metrics.value("scoring_proxy_clusters", state="eligible") == clusters, "some are missing"
    )
    watcher.kill()
    proxy.stop()
    return [clusters, queries, round(100 * cpu / (polls * interval), 2)]


def run(bench: Bench) -> list[Table]:
    folder = Path(tempfile.mkdtemp(dir=bench.folder))
    hub = bench.enter_context(contextlib.closing(Prometheus(folder, interval="2s", replicas="a")))
    rows = [_measure(bench, hub, clusters) for clusters in bench.size((10, 200), (20,))]
    return [Table("Following a hub", ["Clusters", "Queries for each poll", "% of a core"], rows)]
