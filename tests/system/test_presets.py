"""What the presets count, node by node and pod by pod, on real servers."""

import contextlib
import time
from dataclasses import replace
from itertools import product

import pytest

from harness import wait_equal, wait_for
from harness.exporters import cluster_series, in_cluster
from harness.hub import clusters, figures, place, problem, scores
from harness.prometheus import (
    GI,
    Front,
    Monitored,
    Node,
    Pod,
    Prometheus,
    StoredPrometheus,
    VictoriaMetrics,
    host_series,
    sample_line,
)

pytest_plugins = ["harness.hub_fixtures"]

GPU, GPUS = "nvidia.com/gpu", "nvidia_com_gpu"
NO_SCHEDULER = ("kube_pod_resource_request",)


def node(name="a", cpu=16, **more):
    return Node(name, cpu, 64 * GI, **more)


def pod(on="a", cpu=4, name=None, **more):
    return Pod(name or f"on-{on}", on, cpu, GI, **more)


def waiting(cpu, name="waiting", **more):
    return pod("", cpu, name, phase="Pending", **more)


def init(cpu, name="setup", **more):
    return {"name": name, "resources": {"requests": {"cpu": cpu}}} | more


def beside(other, *pods):
    """A node of 16 cores with 4 requested, and another with 8."""
    return Monitored([node(), other], [pod(), pod(other.name, 8), *pods])


def with_pods(*pods):
    return Monitored([node()], [pod(), *pods])


SIDECAR = init(0.45, "mesh", restartPolicy="Always")
INFRA = [node(f"infra-{i}", taints={"infra": "NoSchedule"}) for i in range(3)]
GPU_NODE = node("gpu", taints={GPU: "NoSchedule"}, devices={GPU: 8})

# Each cluster, with its cores and how many are used.
CASES = {
    "infra": (Monitored([node(), node("b"), *INFRA], [pod("a", 15), pod("b", 15)]), 32, 30),
    "no-execute": (beside(node("b", taints={"x": "NoExecute"})), 16, 4),
    "prefer-no-schedule": (beside(node("b", taints={"x": "PreferNoSchedule"})), 32, 12),
    "control-plane": (beside(node("b", role="control-plane")), 16, 4),
    "no-role": (beside(node("b", role="")), 32, 12),
    "not-ready": (beside(node("b", ready=False)), 16, 4),
    "unreachable": (beside(node("b", ready="Unknown")), 16, 4),
    "gpu-pool": (beside(GPU_NODE), 16, 4),
    "cordoned": (
        Monitored(
            [node(f"n{i}", 100, cordoned=i < 4) for i in range(10)],
            [pod(f"n{i}", 81 if i < 4 else 61) for i in range(10)],
        ),
        600,
        366,
    ),
    "never-fits": (with_pods(waiting(500)), 16, 4),
    "fits": (with_pods(waiting(0.5)), 16, 4.5),
    "fits-once-empty": (with_pods(waiting(14)), 16, 18),
    "fits-only-tainted": (beside(node("b", 64, taints={"x": "NoSchedule"}), waiting(32)), 16, 4),
    "wants-absent-device": (with_pods(waiting(2, devices={GPU: 1})), 16, 4),
    "replicas": (with_pods(*(waiting(0.25, f"w{i}") for i in range(7)), waiting(500)), 16, 5.75),
    # Their requests are the same numbers, so they have one shape.
    "one-of-two-devices": (
        Monitored(
            [node(devices={GPU: 8})],
            [
                pod(),
                *(waiting(1, f"w{i}", devices={GPU: 1}) for i in range(2)),
                *(waiting(1, f"x{i}", devices={"amd.com/gpu": 1}) for i in range(3)),
            ],
        ),
        16,
        6,
    ),
    "swapped-amounts": (
        Monitored(
            [node(devices={GPU: 8})],
            [pod(), waiting(1, "w", devices={GPU: 2}), waiting(2, "x", devices={GPU: 1})],
        ),
        16,
        7,
    ),
    "starting": (with_pods(pod(name="pulling", phase="Pending")), 16, 8),
    "unknown": (with_pods(pod(name="lost", phase="Unknown")), 16, 8),
    "finished": (with_pods(*(pod(name=p, phase=p) for p in ("Succeeded", "Failed"))), 16, 4),
    "node-gone": (with_pods(pod("deleted")), 16, 4),
    "sidecars": (
        Monitored(
            [node(cpu=200)],
            [pod("a", 0.5, f"p{i}", spec={"initContainers": [SIDECAR]}) for i in range(100)],
        ),
        200,
        95,
    ),
    "small-init": (with_pods(pod(name="p", spec={"initContainers": [init(1)]})), 16, 8),
    "large-init": (
        with_pods(pod(name="p", spec={"initContainers": [SIDECAR, init(6), init(5, "more")]})),
        16,
        10.45,
    ),
    "waiting-init": (with_pods(waiting(1, spec={"initContainers": [init(3)]})), 16, 7),
    "overhead": (with_pods(pod(name="p", spec={"overhead": {"cpu": 1, "memory": GI}})), 16, 9),
}


def cores(proxy):
    return {name: amounts[:2] for name, amounts in figures(proxy).items()}


@pytest.mark.parametrize("lacks", [(), NO_SCHEDULER], ids=["scheduler", "kube-state-metrics"])
def test_nodes_and_pods_count_as_the_scheduler_counts_them(start, cleanup, tmp_path, lacks):
    """On Prometheus, and on VictoriaMetrics."""
    victoria = cleanup.enter_context(contextlib.closing(VictoriaMetrics(tmp_path)))
    prometheus = Prometheus(tmp_path, interval="2s", write_to=victoria.url)
    cleanup.callback(prometheus.close)
    busy = Monitored([node()], [pod()], cpu_in_use=0.5, memory_in_use=0.25)
    prometheus.show(
        {name: replace(case[0], lacks=lacks) for name, case in CASES.items()} | {"busy": busy}
    )
    expected = {name: (size, used) for name, (_, size, used) in CASES.items()} | {"busy": (16, 8)}
    for url, preset in product((prometheus.url, victoria.url), ("kube-prometheus", "openshift")):
        proxy = start({"url": url, "preset": preset, "interval": "1s"})
        wait_equal(lambda proxy=proxy: cores(proxy), expected)
        assert figures(proxy)["busy"][2:] == (64, 16)
        assert figures(proxy)["overhead"][3] == 3
        missing = clusters(proxy)["fits"].get("missing_series", [])
        assert ("kube_pod_resource_request" in missing) == bool(lacks)
        proxy.stop()
    proxy = start({"url": victoria.url, "preset": "acm", "interval": "1s"})
    wait_equal(lambda: figures(proxy).get("busy"), (16, 8, 64, 16))
    wait_equal(lambda: cores(proxy).get("not-ready"), (16, 12))


@pytest.mark.parametrize(
    "metric", ["kube_pod_resource_request", "kube_pod_container_resource_requests"]
)
def test_a_long_queue_makes_a_short_answer(start, cleanup, tmp_path, metric):
    def queue(name, sizes):
        manifests = [node(cpu=1000).manifest()], [pod().manifest()]
        series = list(cluster_series(*manifests, scheduler="container" not in metric))
        for number, size in enumerate(sizes):
            own = {"namespace": "jobs", "pod": number}
            series.append(("kube_pod_status_phase", own | {"phase": "Pending"}, 1))
            series += [(metric, own | {"resource": r}, size) for r in ("cpu", "memory")]
        return in_cluster(name, series)

    def note_size(_, answer):
        sizes.append(len(answer["data"]["result"]))

    alike, unlike = [0.5, 5000] * 750, [2000 + i for i in range(1500)]
    series, now = queue("alike", alike) + queue("unlike", unlike), int(time.time())
    prometheus = StoredPrometheus(tmp_path, (sample_line(*each, now) for each in series))
    cleanup.callback(prometheus.close)
    front, sizes = Front(prometheus), []
    cleanup.callback(front.kill)
    front.start().edit = note_size
    # One poll is enough, and this interval gives its queries the longest that they can have.
    server = {"url": front.url, "params": {"time": now}, "interval": "1m"}
    proxy = start(server | {"preset": "kube-prometheus"})
    wait_equal(lambda: cores(proxy).get("alike"), (1000, 379))
    assert max(sizes) == (2 + 4) + (2 + 2000), "each cluster's node, and its shapes up to the limit"


def test_on_openshift_ordinary_work_goes_only_to_workers(prometheus, start):
    prometheus.show({"east": beside(node("b", role="infra"))})
    for preset, expected in (("openshift", (16, 4)), ("kube-prometheus", (32, 12))):
        proxy = start({"url": prometheus.url, "preset": preset})
        wait_equal(lambda proxy=proxy: cores(proxy), {"east": expected})


@pytest.mark.parametrize("preset", ["kube-prometheus", "openshift"])
def test_a_node_with_no_free_slot_takes_no_work(prometheus, start, preset):
    def crowd(slots, cpu, kubelet):
        pods = [pod("a", cpu, "one"), pod("a", 0, "two"), pod("a", 1, "old", phase="Succeeded")]
        manifests = [node(slots=slots).manifest()], [each.manifest() for each in pods]
        return cluster_series(*manifests, kubelet=kubelet)

    prometheus.show(
        series=in_cluster("full", crowd(2, 1, kubelet=False))
        + in_cluster("full-too", crowd(2, 1, kubelet=True))
        + in_cluster("roomy", crowd(3, 8, kubelet=True))
    )
    proxy = start({"url": prometheus.url, "preset": preset})
    wait_equal(lambda: place(proxy, {"cpu": 1}, parts=1).json().get("cluster"), "roomy")


def test_real_use_is_of_the_nodes_that_count(prometheus, start):
    tainted = node("infra", taints={"infra": "NoSchedule"}, in_use=0.95)
    by_address = node(cpu=100).manifest()
    by_address["status"]["addresses"] = [{"type": "InternalIP", "address": "10.0.0.7"}]
    state = list(cluster_series([by_address], [pod(cpu=1).manifest()]))

    hosts = [s for db in ("db-1:9100", "db-2:9100") for s in host_series(db, 512 * GI, 0.9, 0.9)]
    own = host_series("10.0.0.7:9100", 64 * GI, 0.25, 0.5)
    others = in_cluster("by-name", hosts) + in_cluster("by-address", [*hosts, *state, *own])
    quiet = Monitored([node(cpu=100), tainted], [pod(cpu=1)], 0.12, 0.125)
    prometheus.show({"by-name": quiet, "autopilot": replace(quiet, lacks=("node_",))}, others)
    proxy = start({"url": prometheus.url, "preset": "kube-prometheus"})
    expected = {
        "by-name": (100, 12, 64, 8),
        "by-address": (100, 25, 64, 32),
        "autopilot": (100, 1, 64, 1),
    }
    wait_equal(lambda: figures(proxy), expected)
    lacks = clusters(proxy)["autopilot"]["missing_series"]
    assert lacks == [
        "kubelet_running_pods",
        "node_cpu_seconds_total",
        "node_memory_MemAvailable_bytes",
    ]


def test_real_cpu_use_is_of_all_cpus_even_on_a_new_or_restarted_node(start, cleanup, tmp_path):
    now = int(time.time())
    uptimes = {
        "old": range(9000, 9300, 30),
        "new": range(9000, 9060, 30),
        "restarted": [*range(9000, 9150, 30), *range(30, 180, 30)],
        "summed": range(9000, 9300, 30),
        "idle-only": range(9000, 9300, 30),
    }
    modes = [
        {"idle": 0.75, "user": 0.125, "irq": 0.125},
        {"idle": 0.25, "user": 0.5, "system": 0.25},
        {"idle": 0, "nice": 0.5, "steal": 0.5},
        {"idle": 0.5, "user": 0.25, "iowait": 0.25},
    ]
    kept = {
        "summed": {"": {"idle": 1.5, "user": 2.5}},
        "idle-only": {cpu: {"idle": shares["idle"]} for cpu, shares in enumerate(modes)},
    }

    def lines(cluster, replica):
        own = {"cluster": cluster, "prometheus_replica": replica}
        for name, labels, value in cluster_series([node().manifest()], [pod().manifest()]):
            yield sample_line(name, labels | own, value, now)
        for cpu, shares in kept.get(cluster, dict(enumerate(modes))).items():
            for mode, share in shares.items():
                labels = own | {"instance": "a:9100", "cpu": cpu, "mode": mode}
                for age, uptime in enumerate(uptimes[cluster], 1 - len(uptimes[cluster])):
                    at = now + 30 * age
                    yield sample_line("node_cpu_seconds_total", labels, uptime * share, at)

    samples = (line for each in product(uptimes, "ab") for line in lines(*each))
    prometheus = StoredPrometheus(tmp_path, samples)
    cleanup.callback(prometheus.close)
    proxy = start({"url": prometheus.url, "params": {"time": now}, "preset": "kube-prometheus"})
    wait_equal(lambda: cores(proxy), dict.fromkeys(uptimes, (16, 10)) | {"idle-only": (16, 4)})
    assert "node_cpu_seconds_total" in clusters(proxy)["idle-only"]["missing_series"]


def test_openshift_takes_real_use_by_node_where_it_is_recorded(prometheus, start):
    recorded = [
        (name, {"cluster": "east", "instance": instance}, share)
        for name in (
            "instance:node_cpu_utilisation:rate1m",
            "instance:node_memory_utilisation:ratio",
        )
        for instance, share in (("a", 0.5), ("b", 1), ("not-a-node", 1))
    ]
    prometheus.show({"east": beside(node("b", role="control-plane"))}, recorded)
    proxy = start({"url": prometheus.url, "preset": "openshift"})
    wait_equal(lambda: figures(proxy), {"east": (16, 8, 64, 32)})


def _with_gpus(lacks):
    training = pod("gpu", 1, devices={GPU: 8})
    queued = waiting(1, devices={GPU: 1})
    return {
        "gpus": Monitored([node(cpu=100), GPU_NODE], [pod(cpu=10), training, queued], lacks=lacks),
        "busy": Monitored([node(cpu=100)], [pod(cpu=80)]),
    }


@pytest.mark.parametrize("lacks", [(), NO_SCHEDULER], ids=["scheduler", "kube-state-metrics"])
def test_a_device_is_listed_but_ranks_only_if_the_file_names_it(prometheus, start, lacks):
    prometheus.show(_with_gpus(lacks))
    names = ["gpus", "busy"]
    section = {"url": prometheus.url, "preset": "kube-prometheus"}
    proxy = start(section)
    wait_equal(lambda: scores(proxy, names), {"gpus": 100, "busy": 30})
    gpus = clusters(proxy)["gpus"]["resources"][GPUS]
    assert (gpus["capacity"], gpus["used"]) == (8, 9)
    assert place(proxy, {"cpu": 1}).json()["cluster"] == "gpus"
    assert place(proxy, {GPU: 1}).status == 409

    proxy = start(section, limits={GPU: 90})
    wait_equal(lambda: scores(proxy, names), {"busy": 100, "gpus": 67.5})
    assert GPU not in clusters(proxy)["busy"]["resources"]


def test_a_pool_may_scale_to_zero_and_the_last_vm_may_stop(prometheus, start):
    queries = {"vms": {"used": 'sum by (cluster) (kubevirt_vmi_phase_count{phase="running"})'}}
    listed = [{"name": "gpus", "resources": {"vms": {"capacity": 10}, GPUS: {}}}]
    vms = [("kubevirt_vmi_phase_count", {"cluster": "gpus", "phase": "running"}, 1)]
    prometheus.show(_with_gpus(()), vms)
    proxy = start({"url": prometheus.url, "preset": "openshift", "queries": queries}, listed)

    def used():
        cluster = clusters(proxy).get("gpus", {})
        amounts = {name: each.get("used", 0) for name, each in cluster.get("resources", {}).items()}
        return cluster.get("eligible"), cluster.get("figures_warning", ""), amounts

    wait_equal(used, (True, "", {"cpu": 10, "memory": GI, GPUS: 9, "vms": 2}))
    prometheus.show({"gpus": Monitored([node(cpu=100)], [pod(), waiting(1, devices={GPU: 1})])})
    wait_equal(used, (True, "", {"cpu": 4, "memory": GI, "vms": 0}))


def test_an_autoscaled_cluster_uses_a_share_of_its_nodes_not_of_the_files_capacity(
    prometheus, start
):
    prometheus.show({"elastic": Monitored([node()], [pod(cpu=12)], cpu_in_use=0.6)})
    listed = [{"name": "elastic", "cpu": {"capacity": 400}}]
    proxy = start({"url": prometheus.url, "preset": "kube-prometheus"}, listed)
    wait_equal(lambda: cores(proxy), {"elastic": (400, 12)})
    assert place(proxy, {"cpu": 8}, parts=1).json()["cluster"] == "elastic"
    assert place(proxy, {"cpu": 17}, parts=1).status == 409


def test_nodes_are_not_known_beside_the_users_own_figures(prometheus, start):
    sums = replace(with_pods(), lacks=("kube_pod_",))
    recorded = [
        (f"namespace_{resource}:kube_pod_container_resource_requests:sum", labels, amount)
        for labels in ({"cluster": "sums", "namespace": space} for space in "ab")
        for resource, amount in (("cpu", 3), ("memory", GI))
    ]
    prometheus.show({"nodes": with_pods(), "written": with_pods(), "sums": sums}, recorded)
    section = {"url": prometheus.url, "preset": "kube-prometheus"}
    proxy = start(section, [{"name": "written", "cpu": {"used": 5}}])
    wait_equal(lambda: cores(proxy), {"nodes": (16, 4), "written": (16, 5), "sums": (16, 6)})
    assert [name for name, cluster in clusters(proxy).items() if "nodes" in cluster] == ["nodes"]

    own = {"cpu": {"used": "max by (cluster) (kube_node_info)"}}
    proxy = start(section | {"queries": own})
    wait_equal(lambda: cores(proxy).get("nodes"), (16, 1))
    assert "nodes" not in clusters(proxy)["nodes"]


# Of the series below, those that multicluster-observability-operator's lists forward: the older
# collector's metrics_allowlist.yaml, and the newer one's platform-mcoa/scrape-config.yaml.
_BOTH_COLLECTORS = (
    "kube_node_status_allocatable",
    "kube_pod_container_resource_requests",
    "kube_pod_info",
    "cluster:kube_pod_container_resource_requests:cpu:sum",
    "cluster:kube_pod_container_resource_requests:memory:sum",
    "cluster:node_cpu:ratio",
    "cluster:memory_utilized:ratio",  # with the older one, the hub records it
)
_ONLY_ON_OPENSHIFT = {
    "cluster:cpu_usage_cores:sum": 24,
    "cluster:capacity_cpu_cores:sum": 48,
    "cluster:memory_usage_bytes:sum": 48 * GI,
    "cluster:capacity_memory_bytes:sum": 192 * GI,
}
COLLECTORS = {
    "newer": _BOTH_COLLECTORS,
    "older": (
        *_BOTH_COLLECTORS,
        *_ONLY_ON_OPENSHIFT,
        "node_cpu_seconds_total",
        "node_memory_MemAvailable_bytes",
        "node_memory_MemTotal_bytes",
        "kube_node_role",
        "kube_node_spec_unschedulable",
        "kube_node_status_capacity",
        "kube_node_status_condition",
    ),
}


def acm_hub(collector):
    def cluster(name, cores_requested, cpu_share, more=()):
        nodes = [node(), node("b", role="control-plane"), node("c", cordoned=True)]
        recorded = dict(more) | {
            "cluster:kube_pod_container_resource_requests:cpu:sum": cores_requested,
            "cluster:kube_pod_container_resource_requests:memory:sum": 8 * GI,
            "cluster:node_cpu:ratio": cpu_share,
            "cluster:memory_utilized:ratio": 0.25,
        }
        series = Monitored(nodes, [pod()]).series() + [(n, {}, v) for n, v in recorded.items()]
        return in_cluster(name, [each for each in series if each[0] in COLLECTORS[collector]])

    return [
        *cluster("openshift", 6, 0.5, _ONLY_ON_OPENSHIFT),
        *cluster("eks", 12, 0.125),
        *cluster("local-cluster", 1, 0, _ONLY_ON_OPENSHIFT),
    ]


@pytest.mark.parametrize(
    ("collector", "expected"),
    [
        ("older", {"openshift": (32, 16, 128, 32), "eks": (32, 12, 128, 32)}),
        # It forwards no cordons.
        ("newer", {"openshift": (48, 24, 192, 48), "eks": (48, 12, 192, 48)}),
    ],
)
def test_acm_ranks_on_what_each_collector_forwards(prometheus, start, collector, expected):
    prometheus.show(series=acm_hub(collector))
    section = {"url": prometheus.url, "preset": "acm"}
    proxy = start(section)
    wait_equal(lambda: figures(proxy), expected)
    found = clusters(proxy)
    assert list(found) == ["eks", "openshift"]
    assert "cluster:cpu_usage_cores:sum" in found["eks"]["missing_series"]
    lacks = found["openshift"].get("missing_series", [])
    assert ("kube_node_status_condition" in lacks) == (collector == "newer")
    assert problem(proxy) == ""

    for more, listed, names in (
        ({"ignoreClusters": ["eks"]}, [], {"openshift", "local-cluster"}),
        ({}, [{"name": "local-cluster"}], {"openshift", "eks", "local-cluster"}),
    ):
        other = start(section | more, listed)
        wait_equal(lambda other=other: set(figures(other)), names)


def test_check_names_the_preset_that_fits(prometheus, programs, tmp_path):
    def check(preset, status):
        path = tmp_path / "capacity.yaml"
        path.write_text(f"prometheus: {{url: '{prometheus.url}', preset: {preset}}}")
        return programs.run(
            "scoring-proxy", "check", f"--capacity-file={path}", status=status
        ).stdout

    prometheus.show(series=acm_hub("newer"))
    report = check("openshift", 1)
    assert "FAIL  cluster eks: no figures: it has no series of kube_pod_resource_request" in report
    assert "fix: use `preset: acm`" in report

    words = " ".join(check("acm", 0).split())
    assert "ok cluster eks is at 25%, by its totals it lacks cluster:cpu_usage_cores:sum" in words
    assert "cluster:cpu_usage_cores:sum found for 0 of 3 clusters" in words
    assert "cluster:node_cpu:ratio found for 3 of 3 clusters" in words
    assert "fix:" not in words

    # This is all that ACM shows to a token with no access to the managed clusters.
    prometheus.show(series=[s for s in acm_hub("newer") if s[1]["cluster"] == "local-cluster"])
    assert "access to each managed cluster" in check("acm", 1)
    prometheus.show()
    assert "access to each managed cluster" in check("acm", 1)


def _ten_pods(count=10, cpu=9, **more):
    pods = [pod("a", cpu, f"p{i}") for i in range(count)]
    return Monitored([node(cpu=100)], pods, **more)


def _state(proxy, name="east"):
    cluster = clusters(proxy).get(name, {})
    return cores(proxy).get(name, (0, 0))[1], cluster.get("figures_warning", "").split(":")[0]


@pytest.mark.parametrize(
    "marks", [{"isPartial": True}, {"warnings": ["a store is down"]}], ids=["partial", "warning"]
)
def test_lost_pods_never_make_a_cluster_look_emptier(prometheus, start, start_front, marks):
    prometheus.show({"east": _ten_pods(), "west": _ten_pods()})
    front = start_front()
    proxy = start({"url": front.url, "preset": "kube-prometheus"})
    wait_equal(lambda: _state(proxy), (90, ""))
    front.edit = lambda _, answer: answer.update(marks)
    wait_for(lambda: problem(proxy))
    prometheus.show({"east": _ten_pods(count=4), "west": _ten_pods(cpu=1)})
    held = (90, "held at its last whole figures")
    # West has as many pods and series as before, which counts unless all clusters lose some.
    wait_equal(lambda: _state(proxy, "west"), (10, "") if "warnings" in marks else held)
    front.wait_for_polls()
    assert _state(proxy) == held
    front.edit = None
    wait_equal(lambda: _state(proxy), (36, ""))


def test_a_lost_exporter_never_makes_a_cluster_look_emptier(prometheus, start):
    def targets(name, *states):
        labels = {"cluster": name, "job": "kube-state-metrics"}
        return [("up", labels | {"instance": f"shard-{i}"}, up) for i, up in enumerate(states)]

    def pods(name, *pod_names):
        both = zip(targets(name, 1, 0), pod_names, strict=True)
        return [(up, labels | {"pod": f"kube-state-metrics-{p}"}, v) for (up, labels, v), p in both]

    def shards(name, total, seen=1):
        ordinals = [{"cluster": name, "shard_ordinal": i} for i in range(seen)]
        return [("kube_state_metrics_total_shards", {"cluster": name}, total)] + [
            ("kube_state_metrics_shard_ordinal", labels, 0) for labels in ordinals
        ]

    names = ("down", "gone", "timed-out", "stateful", "daemons", "deployments", "replica", "pair")
    whole = dict.fromkeys(names, _ten_pods()) | {"idle": _ten_pods(cpu=1, cpu_in_use=0.75)}
    prometheus.show(whole, targets("down", 1, 1))
    proxy = start({"url": prometheus.url, "preset": "kube-prometheus"})
    wait_equal(lambda: [_state(proxy, name)[0] for name in whole], [90] * len(names) + [75])
    prometheus.show(
        dict.fromkeys(names, _ten_pods(count=4))
        | {"idle": _ten_pods(cpu=1, lacks=("node_mem",), cpu_in_use=0.75)},
        targets("down", 1, 0)
        + shards("gone", 2)
        + targets("timed-out", 1, 0)
        + shards("timed-out", 2, seen=2)
        + targets("replica", 1, 0)
        + shards("replica", 1)
        + pods("stateful", "0", "1")
        + pods("daemons", "shard-x7k2p", "shard-9qzvw")
        + pods("deployments", "0-5c8d7f9b64-x7k2p", "1-6b9f4d8c57-9qzvw")
        + pods("pair", "5c8d7f9b64-x7k2p", "5c8d7f9b64-9qzvw"),
    )
    stale = (90, "no current figures")
    expected = [*[stale] * 6, (36, ""), (36, ""), (75, "held at its last whole figures")]
    wait_equal(lambda: [_state(proxy, name) for name in whole], expected)
    assert "kube-state-metrics is down" in clusters(proxy)["down"]["figures_warning"]
