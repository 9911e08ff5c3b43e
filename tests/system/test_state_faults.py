"""Drains through two replicas at once, while they and the API server are killed in a seeded order.

SCORING_FAULT_SEEDS names the seeds, as for test_faults.py.
"""

import contextlib
import itertools
import os
from random import Random

import pytest

from harness import ROOT, wait_for
from harness.proxy import ADMIN_KEY
from harness.state import ConfigMapStore, FileStore, drains, undrain
from harness.turmoil import UNREACHABLE, Activity

FIRST, _, LAST = (os.environ.get("SCORING_FAULT_SEEDS") or "1").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)


class Operator:
    """Drains and undrains clusters of its own, each time through either replica.

    `allowed` has the reasons that each cluster's drain may have now, with None for no drain. An
    acknowledged command leaves only its own outcome. Any other may or may not have been stored,
    even after a later one was, so its cluster is not used again.
    """

    def __init__(self, name, proxies, random):
        self.allowed = {}
        self.acknowledged = 0
        self._names = (f"{name}-{index}" for index in itertools.count())
        self._settled = []
        self._proxies = proxies
        self._random = random

    def step(self):
        random = self._random
        if self._settled and (len(self._settled) > 40 or random.random() < 0.6):
            cluster = self._settled.pop(random.randrange(len(self._settled)))
        else:
            cluster = next(self._names)
        reason = f"reason {random.random()}" if random.random() < 0.7 else None
        self.allowed.setdefault(cluster, {None}).add(reason)
        proxy = random.choice(self._proxies)
        path = f"/api/v1/drains/{cluster}"
        with contextlib.suppress(*UNREACHABLE):
            if reason:
                response = proxy.http("PUT", path, {"reason": reason, "force": True}, key=ADMIN_KEY)
            else:
                response = proxy.http("DELETE", path, key=ADMIN_KEY)
            assert response.status in (200, 503), response
            if response.status == 200:
                self.allowed[cluster] = {reason}
                self.acknowledged += 1
                self._settled.append(cluster)


def place(proxies, random):
    """Keeps the bulk documents busy too."""
    with contextlib.suppress(*UNREACHABLE):
        random.choice(proxies).http("POST", "/api/v1/placements", {"resources": {"cpu": "1m"}})


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["file", "configmap"])
def test_no_acknowledged_drain_is_lost(kind, seed, request, start_proxy, tmp_path):
    random = Random(f"faults {seed}")
    kube = request.getfixturevalue("kube") if kind == "configmap" else None
    store = ConfigMapStore(kube) if kube else FileStore(tmp_path)
    capacity = ROOT / "examples/capacity.yaml"
    proxies = [start_proxy(upstream=None, capacity_file=capacity, **store.settings) for _ in "ab"]
    operators = [Operator(name, proxies, Random(f"{name} {seed}")) for name in "wxyz"]

    def kill(*victims):
        for proxy in victims:
            proxy.kill()
        for proxy in victims:
            proxy.start()

    def progress():
        counts = [operator.acknowledged for operator in operators]
        wait_for(
            lambda: all(o.acknowledged >= c + 2 for o, c in zip(operators, counts, strict=True)),
            "every operator to be acknowledged",
        )

    faults = [lambda: kill(proxies[0]), lambda: kill(proxies[1]), lambda: kill(*proxies)] * 2
    faults += [lambda: random.choice(proxies).restart()]
    faults += [kube.restart] if kube else []
    random.shuffle(faults)
    with contextlib.ExitStack() as activities:
        for operator in operators:
            activities.enter_context(Activity(operator.step, 0.05))
        activities.enter_context(Activity(lambda: place(proxies, Random()), 0.05))
        progress()
        for fault in faults:
            fault()
            progress()

    kill(*proxies)
    allowed = {name: reasons for o in operators for name, reasons in o.allowed.items()}
    assert any(None not in reasons for reasons in allowed.values())
    for proxy in proxies:
        # Its answer proves that the proxy has read the store.
        wait_for(lambda proxy=proxy: undrain(proxy, "none").status == 200)
        found = drains(proxy)
        assert found.keys() <= allowed.keys()
        assert {
            name: found.get(name) for name in allowed if found.get(name) not in allowed[name]
        } == {}
