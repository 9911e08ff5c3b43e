"""Three replicas answer as one proxy would, under kills, a slow store and skewed clocks.

SCORING_FAULT_SEEDS names the seeds, as for test_faults.py.
"""

import contextlib
import hashlib
import json
import os
import time
from collections import Counter
from datetime import datetime
from random import Random

import pytest

from harness import replace_file, wait_for
from harness.proxy import ADMIN_KEY
from harness.relay import SlowRelay
from harness.serial import Call, first_unexplained
from harness.skew import skewed
from harness.state import ConfigMapStore
from harness.turmoil import UNREACHABLE, Activity

FIRST, _, LAST = (os.environ.get("SCORING_FAULT_SEEDS") or "1").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)
# Primes, so that no two clusters are ever equally loaded unless both are full.
CORES = {"east": 11, "west": 7, "north": 5}
JOBS = [f"job-{number}" for number in range(12)]
# The drained clusters, and the (job, cluster, cores, hours) of each reservation.
EMPTY = (frozenset(), frozenset())


def model(state, request):
    """Gives each (answer, next state) of one proxy that takes one call at a time."""
    drained, held = state
    verb, name, cores, hours = request
    if verb == "drain":
        return [((200,), (drained | {name}, held))]
    if verb == "undrain":
        return [((200, name in drained), (drained - {name}, held))]
    old = next((work for work in held if work[0] == name), None)
    if verb == "place" and old:
        return [((200, old[1], old[3]) if cores == old[2] else (400,), state)]
    if verb == "place":
        loads = {
            cluster: (cores + sum(work[2] for work in held if work[1] == cluster)) / CORES[cluster]
            for cluster in CORES.keys() - drained
        }
        return [
            ((200, cluster, hours), (drained, held | {(name, cluster, cores, hours)}))
            for cluster, load in loads.items()
            if load == min(*loads.values(), 1)
        ] or [((409,), state)]
    if not old:
        return [((404,), state)]
    kept = {(*old[:3], hours)} if hours else set()
    return [((200, old[1], hours), (drained, held - {old} | kept))]


def send(proxy, request):
    """Gives the answer in the model's terms, or None if the outcome is unknown."""
    verb, name, cores, hours = request
    one = "/api/v1/placements/" + hashlib.sha256(f"operator {name}".encode()).hexdigest()[:32]
    hold = {"hold": f"{hours}h"}
    work = {"resources": {"cpu": cores}, "request_id": name}
    call = {
        "place": ("POST", "/api/v1/placements", work | hold),
        "release": ("DELETE", one),
        "hold": ("PATCH", one, hold),
        "drain": ("PUT", f"/api/v1/drains/{name}", {}),
        "undrain": ("DELETE", f"/api/v1/drains/{name}"),
    }[verb]
    response = proxy.http(*call, key=ADMIN_KEY)
    if response.status != 200:
        return None if response.status == 503 else (response.status,)
    body = response.json()
    if verb in ("drain", "undrain"):
        return (200, body["removed"]) if verb == "undrain" else (200,)
    ends = datetime.fromisoformat(body["expires_at"]).timestamp() if hours else time.time()
    return 200, body["cluster"], round((ends - time.time()) / 3600)


def choose(random):
    verb = random.choices(["place", "release", "hold", "drain", "undrain"], [12, 5, 3, 1, 2])[0]
    if verb in ("drain", "undrain"):
        return verb, random.choice(list(CORES)), 0, 0
    number = random.randrange(len(JOBS))
    cores = 2 + number % 3 if random.random() < 0.95 else 1
    hours = {"place": random.randint(1, 20), "release": 0, "hold": random.randint(0, 5)}[verb]
    return verb, JOBS[number], cores, hours


@pytest.mark.parametrize("seed", SEEDS)
def test_some_serial_order_explains_every_answer(seed, kube, start_proxy, start_relay, tmp_path):
    random, store = Random(f"faults {seed}"), ConfigMapStore(kube)
    memory = {"capacity": "1Ti", "used": 0}
    rows = [
        {"name": name, "cpu": {"capacity": cores, "used": 0}, "memory": memory}
        for name, cores in CORES.items()
    ]
    capacity = tmp_path / "capacity.yaml"
    replace_file(capacity, json.dumps({"limits": {"cpu": 100}, "clusters": rows}))
    relays = [start_relay(kube.port, SlowRelay) for _ in range(3)]
    proxies = [
        start_proxy(
            capacity_file=capacity,
            env=skewed(tmp_path, random.randint(-90, 90)),
            **store.settings | {"kubeconfig": store.kubeconfig(relay.port)},
        )
        for relay in relays
    ]
    calls = []

    def call(proxy, request):
        sent, answer = time.monotonic(), None
        try:
            answer = send(proxy, request)
        except ConnectionRefusedError:
            return None
        except UNREACHABLE:
            pass
        calls.append(Call(request, answer, sent, time.monotonic()))
        return answer

    def caller(name):
        random = Random(f"{name} {seed}")

        def step():
            request = choose(random)
            for _ in range(2 if request[0] == "place" and random.random() < 0.2 else 1):
                if not call(random.choice(proxies), request):
                    time.sleep(0.2)  # each unknown outcome widens the search

        return Activity(step, 0.005)

    def kill():
        victim = random.choice(proxies)
        victim.kill()
        victim.start()

    def slow_down():
        for relay in relays:
            relay.delay = random.choice([0, 0, 0.005, 0.03])

    def progress():
        goal = len(calls) + 40
        wait_for(lambda: len(calls) >= goal, "more calls")

    faults = [kill, slow_down] * 3 + [random.choice(relays).cut]
    random.shuffle(faults)
    with contextlib.ExitStack() as activities:
        for name in "abcde":
            activities.enter_context(caller(name))
        for fault in faults:
            progress()
            fault()
        progress()
    for proxy in proxies:
        proxy.kill()
    proxies[0].start()
    for job in JOBS:
        wait_for(lambda job=job: call(proxies[0], ("release", job, 0, 0)))

    assert first_unexplained(calls, EMPTY, model) is None
    statuses = Counter(call.answer[0] for call in calls if call.answer)
    assert statuses[200] > 100
    assert statuses.keys() >= {404, 409}


def test_the_search_tells_good_histories_from_bad():
    big = [("place", job, 8, 1) for job in JOBS]
    first, refused = Call(big[0], (200, "east", 1), 0, 2), Call(big[1], (409,), 1, 3)
    assert first_unexplained([first, refused], EMPTY, model) is None
    assert first_unexplained([Call(big[0], None, 0), refused], EMPTY, model) is None
    assert first_unexplained([Call(big[0], None, 4), refused], EMPTY, model) == refused
    overshoot = Call(big[1], (200, "east", 1), 1, 3)
    assert first_unexplained([first, overshoot], EMPTY, model) is not None
    lost = Call(("release", JOBS[0], 0, 0), (404,), 3, 4)
    assert first_unexplained([first, lost], EMPTY, model) == lost
