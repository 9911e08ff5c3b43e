"""Pods, PodDisruptionBudgets, and a proxy that filters by them."""

from . import web
from .kube_user import rule
from .paths import ROOT
from .ports import reserve_port
from .wait import wait_equal

CONFIG = ROOT / "examples/volcano-scheduler.yaml"
ROLE = [rule("policy", "poddisruptionbudgets", "list watch")]
NAMESPACE = "shop"


def budget(name, allowed, selector=None, namespace=NAMESPACE, spec=None, **status):
    """With the status that the disruption controller would write. It selects app=`name`."""
    selector = {"matchLabels": {"app": name}} if selector is None else selector
    return {
        "kind": "PodDisruptionBudget",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {"minAvailable": 1, "selector": selector} | (spec or {}),
        "status": {"observedGeneration": 1, "disruptionsAllowed": allowed} | status,
    }


def pod(name, app=None, namespace=NAMESPACE, **fields):
    """The API's Pod message. Its label `app` is its name up to the first dash."""
    labels = {"app": app or name.split("-")[0]}
    return {"namespace": namespace, "name": name, "labels": labels} | fields


def pod_object(message, **spec):
    """The Kubernetes Pod that a message stands for."""
    ready = {"type": "Ready", "status": str(message.get("ready", True))}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {key: message[key] for key in ("namespace", "name", "labels")},
        "spec": {"containers": [{"name": "main", "image": "none"}]} | spec,
        "status": {"phase": message.get("phase", "Running"), "conditions": [ready]},
    }


def filter_flags(kubeconfig):
    """Keywords for start_proxy."""
    return {
        "disruption_config": CONFIG,
        "kubeconfig": kubeconfig,
        "extender_listen": f"127.0.0.1:{reserve_port()}",
    }


def ask(proxy, pods, action="preempt"):
    return proxy.http("POST", "/api/v1/victims", {"action": action, "pods": pods})


def protected(proxy, pods, action="preempt"):
    """{pod's name: reason}, or the HTTP status of a refusal."""
    response = ask(proxy, pods, action)
    if response.status != 200:
        return response.status
    return {row["pod"]["name"]: row["reason"] for row in response.json()["protected"]}


def extend(proxy, path, body, method="POST"):
    return web.request(proxy.settings["extender_listen"], method, path, body)


def settle(kube, proxy):
    """Returns once the proxy has seen every change so far, which reach it in order."""
    probe = [pod("marker", namespace="markers")]
    kube.create(budget("marker", 0, namespace="markers"))
    wait_equal(lambda: protected(proxy, probe), {"marker": "budget_exhausted"})
    kube.delete("PodDisruptionBudget", "markers", "marker")
    wait_equal(lambda: protected(proxy, probe), {})
