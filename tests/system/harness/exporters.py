"""The series that kube-state-metrics, kube-scheduler and the kubelet give for Nodes and Pods.

Names, labels and conditions follow kube-state-metrics' internal/store/{node,pod}.go and
Kubernetes' pkg/scheduler/metrics/resources. Each series is (name, labels, value).
"""

import re
from collections import Counter

_SUFFIXES = {"": 1, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_SUFFIXES |= {f"{letter}i": 1024**power for power, letter in enumerate("KMGT", 1)}
_PHASES = ("Pending", "Running", "Succeeded", "Failed", "Unknown")
_ROLE = "node-role.kubernetes.io/"


def quantity(text):
    if not isinstance(text, str):
        return text
    number, suffix = re.fullmatch(r"([\d.]+(?:e[-+]?\d+)?)([a-zA-Z]*)", text).groups()
    return float(number) / 1000 if suffix == "m" else float(number) * _SUFFIXES[suffix]


def _is_bytes(resource):
    return resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")


def _amounts(name, labels, amounts):
    for resource, amount in amounts.items():
        unit = "core" if resource == "cpu" else "byte" if _is_bytes(resource) else "integer"
        own = {"resource": re.sub(r"\W", "_", resource), "unit": unit}
        yield name, labels | own, quantity(amount)


def _requests(container):
    return container.get("resources", {}).get("requests", {})


def _node_series(node):
    own, spec, status = {"node": node["metadata"]["name"]}, node.get("spec", {}), node["status"]
    addresses = {each["type"]: each["address"] for each in status.get("addresses", [])}
    yield "kube_node_info", own | {"internal_ip": addresses.get("InternalIP", "")}, 1
    yield from _amounts("kube_node_status_capacity", own, status.get("capacity", {}))
    yield from _amounts("kube_node_status_allocatable", own, status.get("allocatable", {}))
    for condition in status.get("conditions", []):
        for state in ("true", "false", "unknown"):
            labels = own | {"condition": condition["type"], "status": state}
            yield "kube_node_status_condition", labels, condition["status"].lower() == state
    yield "kube_node_spec_unschedulable", own, spec.get("unschedulable", False)
    for label in node["metadata"].get("labels", {}):
        if label.startswith(_ROLE):
            yield "kube_node_role", own | {"role": label.removeprefix(_ROLE)}, 1
    for taint in spec.get("taints", []):
        labels = {key: taint.get(key, "") for key in ("key", "value", "effect")}
        yield "kube_node_spec_taint", own | labels, 1


def _phase(pod):
    return pod.get("status", {}).get("phase", "Pending")


def _pod_series(pod):
    meta, spec = pod["metadata"], pod["spec"]
    own = {"namespace": meta["namespace"], "pod": meta["name"], "uid": meta.get("uid", "")}
    node = {"node": spec.get("nodeName", "")}
    yield "kube_pod_info", own | node, 1
    for phase in _PHASES:
        yield "kube_pod_status_phase", own | {"phase": phase}, phase == _phase(pod)
    for field, kind in (("containers", "container"), ("initContainers", "init_container")):
        for container in spec.get(field, []):
            labels = own | node | {"container": container["name"]}
            yield from _amounts(f"kube_pod_{kind}_resource_requests", labels, _requests(container))
    # It has a series only once the container has a status, which the node's kubelet gives it.
    for container in spec.get("initContainers", []) if node["node"] else []:
        policy = container.get("restartPolicy", "")
        labels = {"container": container["name"], "restart_policy": policy}
        yield "kube_pod_init_container_info", own | labels, 1
    for resource, name in (("cpu", "cpu_cores"), ("memory", "memory_bytes")):
        if resource in spec.get("overhead", {}):
            yield f"kube_pod_overhead_{name}", own, quantity(spec["overhead"][resource])


def pod_requests(pod):
    """What the scheduler counts. An init container runs beside the sidecars that come before it."""

    def of(amounts):
        return Counter({name: quantity(amount) for name, amount in amounts.items()})

    spec, sidecars, starting = pod["spec"], Counter(), Counter()
    for container in spec.get("initContainers", []):
        starting |= sidecars + of(_requests(container))
        if container.get("restartPolicy") == "Always":
            sidecars += of(_requests(container))
    running = sum((of(_requests(each)) for each in spec["containers"]), sidecars)
    return (running | starting) + of(spec.get("overhead", {}))


def _scheduler_series(pod):
    meta, node = pod["metadata"], pod["spec"].get("nodeName", "")
    if node and _phase(pod) in ("Succeeded", "Failed"):
        return
    own = {"namespace": meta["namespace"], "pod": meta["name"], "node": node}
    for resource, amount in pod_requests(pod).items():
        unit = "cores" if resource == "cpu" else "bytes" if _is_bytes(resource) else ""
        labels = {"scheduler": "default-scheduler", "resource": resource, "unit": unit}
        yield "kube_pod_resource_request", own | labels, amount


def cluster_series(nodes, pods, scheduler=True, kubelet=False):
    """For objects as the API server gives them. The flags add those exporters' series."""
    for node in nodes:
        yield from _node_series(node)
    for pod in pods:
        yield from _pod_series(pod)
        if scheduler:
            yield from _scheduler_series(pod)
    running = Counter(pod["spec"].get("nodeName") for pod in pods if _phase(pod) == "Running")
    for name in [node["metadata"]["name"] for node in nodes] if kubelet else []:
        yield "kubelet_running_pods", {"node": name}, running[name]


def in_cluster(name, series):
    """The series with a hub's label."""
    return [(metric, labels | {"cluster": name}, value) for metric, labels, value in series]
