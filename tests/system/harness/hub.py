"""A small fleet for a Prometheus to show, and views of a proxy that polls it."""

from datetime import datetime

from .prometheus import GI

QUERIES = {"cpu": {"capacity": "max by (cluster) (size)", "used": "max by (cluster) (taken)"}}
LOADS = {"a": 20, "b": 50, "c": 80}
SCORES = {"a": 100, "b": 70, "c": 40}


def simple(loads):
    """The series of QUERIES, for clusters of 100 cores."""
    sizes = [("size", {"cluster": name}, 100) for name in loads]
    return sizes + [("taken", {"cluster": name}, used) for name, used in loads.items()]


def listing(proxy):
    return proxy.http("GET", "/api/v1/clusters").json()


def clusters(proxy):
    return {cluster["name"]: cluster for cluster in listing(proxy).get("clusters", [])}


def problem(proxy):
    return listing(proxy).get("capacity_error", "")


def figures(proxy):
    def of(resources):
        cpu, memory = resources["cpu"], resources["memory"]
        amounts = cpu["capacity"], cpu["used"], memory["capacity"] / GI, memory["used"] / GI
        return tuple(round(amount, 3) for amount in amounts)

    return {n: of(c["resources"]) for n, c in clusters(proxy).items() if c.get("eligible")}


def scores(proxy, names=LOADS):
    answer = proxy.evaluate(names)
    return answer.scores() if answer.status == 200 else answer.text


def reasons(proxy, names=LOADS):
    rows = proxy.evaluate(names).json().get("excluded", [])
    return {row["name"]: row["ineligibility_reason"] for row in rows}


def seconds(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()


def place(proxy, resources, **fields):
    body = {"resources": resources, "dry_run": True} | fields
    return proxy.http("POST", "/api/v1/placements", body)
