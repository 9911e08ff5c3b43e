"""The filter against its authority: a real API server's Eviction API.

SCORING_EVICTION_SEED picks other random cases, and SCORING_EVICTION_CASES how many.
"""

import os
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from harness.budgets import (
    NAMESPACE,
    budget,
    extend,
    filter_flags,
    pod,
    pod_object,
    protected,
    settle,
)
from harness.kube_api import path_of

SEED = int(os.environ.get("SCORING_EVICTION_SEED", "1"))
CASES = int(os.environ.get("SCORING_EVICTION_CASES", "500"))
LABELS = {"app": ["web", "db", ""], "example.com/tier": ["front", "back"]}
PHASES = ["Running"] * 12 + ["Pending", "Succeeded", "Failed", "Unknown"]


@dataclass
class Case:
    namespace: str
    budgets: list
    pods: list  # messages, each once
    order: list  # of eviction; a pod may come twice


def random_labels(rng, chance):
    return {key: rng.choice(values) for key, values in LABELS.items() if rng.random() < chance}


def random_expression(rng):
    key = rng.choice(list(LABELS))
    operator = rng.choice(["In", "NotIn", "Exists", "DoesNotExist"])
    values = rng.sample(LABELS[key], rng.randint(1, 2)) if operator.endswith("In") else []
    return {"key": key, "operator": operator, "values": values}


def random_budget(rng, namespace, name):
    selector = {
        "matchLabels": random_labels(rng, 0.15),
        "matchExpressions": [random_expression(rng) for _ in range(rng.choice([0, 1, 1, 2]))],
    }
    spec = {
        "selector": rng.choice([None, {}, *[selector] * 8]),
        "unhealthyPodEvictionPolicy": rng.choice([None, "IfHealthyBudget", "AlwaysAllow"]),
    }
    return budget(
        name,
        rng.choice([0, 1, 1, 2]),
        namespace=namespace,
        spec=spec,
        observedGeneration=rng.choice([0, *[1] * 6]),
        currentHealthy=rng.randint(0, 2),
        desiredHealthy=rng.randint(0, 2),
    )


def random_case(rng, namespace):
    budgets = [random_budget(rng, namespace, f"b{i}") for i in range(rng.choice([1, 1, 2, 2, 3]))]
    pods = [
        pod(
            f"p{i}",
            namespace=namespace,
            labels=random_labels(rng, 0.7),
            phase=rng.choice(PHASES),
            ready=rng.random() < 0.7,
            deleting=rng.random() < 0.05,
        )
        for i in range(rng.randint(2, 5))
    ]
    order = pods + rng.sample(pods, rng.choice([0, 0, 1]))
    rng.shuffle(order)
    return Case(namespace, budgets, pods, order)


def create_pod(kube, message):
    """Returns it as stored. The finalizer keeps an evicted pod there, as a kubelet would."""
    item = pod_object(message)
    item["metadata"]["finalizers"] = ["example.com/keep"]
    created = kube.create(item)
    if message.get("deleting"):
        return kube.delete("Pod", message["namespace"], message["name"])
    return created


def evict(kube, message):
    """None if the pod went; else the reason, in our words."""
    metadata = {key: message[key] for key in ("namespace", "name")}
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata}
    response = kube.request("POST", path_of("Pod", **metadata) + "/eviction", eviction)
    if response.status == 201:
        return None
    for status, words, reason in [
        (500, "more than one PodDisruptionBudget", "multiple_budgets"),
        (429, "still being processed", "budget_outdated"),
        (429, "would violate", "budget_exhausted"),
        (403, "DisruptedPods map too big", "budget_backlogged"),
    ]:
        if response.status == status and words in response.text:
            return reason
    raise AssertionError(response)


def ask_every_way(proxy, case, objects):
    """The names of the victims in order, and the reasons for the rest."""
    reasons = protected(proxy, case.order)
    messages = [each | {"phase": f"POD_PHASE_{each['phase'].upper()}"} for each in case.order]
    answer = proxy.grpc.FilterVictims(action="ACTION_RECLAIM", pods=messages)
    assert {row.pod.name: row.reason for row in answer.protected} == reasons, case
    victims = [each.name for each in answer.victims]
    tasks = [{"Pod": objects[each["name"]]} for each in case.order]
    echoed = extend(proxy, "/volcano/preemptable", {"evictees": tasks}).json()["victims"]
    assert [task["Pod"]["metadata"]["name"] for task in echoed] == victims, case
    return victims, reasons


def test_the_filter_and_the_eviction_api_agree_on_random_cases(kube, start_proxy):
    rng = random.Random(SEED)
    cases = [random_case(rng, f"case-{number}") for number in range(CASES)]
    proxy = start_proxy(**filter_flags(kube.kubeconfig))

    def build(case):
        kube.create_all(case.budgets)
        return {each["name"]: create_pod(kube, each) for each in case.pods}

    def compare(case, answer):
        outcomes = [(each["name"], evict(kube, each)) for each in case.order]
        victims = [name for name, reason in outcomes if reason is None]
        assert answer == (victims, {name: reason for name, reason in outcomes if reason}), case
        return Counter(reason for _, reason in outcomes)

    with ThreadPoolExecutor(4) as threads:
        objects = list(threads.map(build, cases))
        settle(kube, proxy)
        answers = [ask_every_way(proxy, *each) for each in zip(cases, objects, strict=True)]
        tally = sum(threads.map(compare, cases, answers), Counter())

    print(f"{CASES} cases of seed {SEED} agree: {dict(tally)}")
    for reason in (None, "budget_exhausted", "budget_outdated", "multiple_budgets"):
        assert tally[reason] >= CASES // 10, f"the cases hardly test {reason}"


def test_a_disrupted_pod_is_the_one_exception(kube, start_proxy):
    pods = [pod("web-counted"), pod("web-other")]
    kube.create(budget("web", 1, disruptedPods={"web-counted": "2030-01-01T00:00:00Z"}))
    kube.create_all(map(pod_object, pods))
    proxy = start_proxy(**filter_flags(kube.kubeconfig))
    settle(kube, proxy)
    assert protected(proxy, pods) == {}
    assert [evict(kube, each) for each in pods] == [None, "budget_exhausted"]


def test_both_stop_at_the_same_backlog_of_evictions(kube, start_proxy):
    pods = [pod("web-1"), pod("web-2")]
    unconfirmed = {f"gone-{number}": "2030-01-01T00:00:00Z" for number in range(2000)}
    kube.create(budget("web", 5, disruptedPods=unconfirmed))
    kube.create_all(map(pod_object, pods))
    proxy = start_proxy(**filter_flags(kube.kubeconfig))
    settle(kube, proxy)
    assert protected(proxy, pods) == {"web-2": "budget_backlogged"}
    assert [evict(kube, each) for each in pods] == [None, "budget_backlogged"]
    assert kube.get("Pod", NAMESPACE, "web-2")
