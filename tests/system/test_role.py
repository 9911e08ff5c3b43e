"""The Ansible role, and a workshop played through it."""

import json
import re
from collections import Counter
from datetime import UTC, datetime, timedelta

import yaml

from harness import ROOT, replace_file, reserve_port, wait_equal
from harness.governor import PLACE, RELEASE, play, steered_to, subject
from harness.proxy import ADMIN_KEY, KEY
from harness.state import ConfigMapStore

CAPACITY = """
limits: {cpu: 80}
clusters:
  - {name: east, cpu: {capacity: 100, used: 20}, memory: {capacity: 1Ti, used: 1Gi}}
  - {name: west, cpu: {capacity: 100, used: 40}, memory: {capacity: 1Ti, used: 1Gi}}
  - {name: north, cpu: {capacity: 100, used: 50}, memory: {capacity: 1Ti, used: 1Gi}}
"""
LAB = {"place_resources": {"cpu": 10}}


def placements(proxy):
    listed = proxy.http("GET", "/api/v1/placements").json()["placements"]
    return {each["request_id"]: each for each in listed}


def provision(folder, labs, task=PLACE, **common):
    sent, _ = play(folder, task, labs, **common)
    return {guid: steered_to(request) for guid, request in sent.items()}


def test_the_guides_task_steers_a_lab_and_never_blocks_one(start_proxy, tmp_path):
    proxy = start_proxy(capacity_file=ROOT / "examples/capacity.yaml")
    manual = "".join(page.read_text() for page in sorted(ROOT.glob("docs/*.md")))
    blocks = re.findall(r"(?s)```yaml\n(- name.*?)```", manual)
    task = yaml.safe_load(next(block for block in blocks if "name: place" in block))[0]
    shown = task.pop("vars")
    labs = {
        "placed": {},
        "too-large": {"place_resources": {"cpu": 100000}},
        "down": {"scoring_proxy_url": f"http://127.0.0.1:{reserve_port()}"},
        "wrong-port": {"scoring_proxy_url": f"http://{proxy.admin_address}"},
        "no-cluster": {"sandbox_api_resources": [{"kind": "AwsSandbox"}]},
    }
    common = shown | {"scoring_proxy_url": proxy.url, "vault_scoring_api_key": KEY}
    sent, log = play(tmp_path, task, labs, **common)
    assert sent.pop("no-cluster") == [{"kind": "AwsSandbox"}]
    chosen = {guid: steered_to(request) for guid, request in sent.items()}
    assert chosen == {"placed": "ocpv06", "too-large": None, "down": None, "wrong-port": None}
    assert list(placements(proxy)) == ["placed"] and "no cluster fits" in log


def test_it_passes_the_subjects_pool_and_the_labs_parts_and_hold(start_proxy, tmp_path):
    proxy = start_proxy(capacity_file=replace_file(tmp_path / "capacity.yaml", CAPACITY))
    waiting = [{"name": "east", "count": 4}]
    proxy.grpc.Report(pools=[{"name": "poolboy/lab", "claim": {"cpu": 10}, "waiting": waiting}])
    labs = {
        "refill": subject(("poolboy", "lab")),
        "new-pool": subject(("poolboy", "unreported")) | {"place_resources": {"cpu": 1}},
        "digits": {"place_request_id": 12345, "place_resources": {"cpu": 1}},
        "no-parts": LAB | {"place_parts": 1 << 30},
    }
    chosen = provision(tmp_path, labs, scoring_proxy_url=proxy.url, place_hold="3h")
    assert chosen == {"refill": "west", "new-pool": "east", "digits": "east", "no-parts": None}
    held = placements(proxy)
    assert (held["refill"]["pool"], held["new-pool"]["pool"]) == ("poolboy/lab", "")
    left = datetime.fromisoformat(held["refill"]["expires_at"]) - datetime.now(UTC)
    assert timedelta(hours=2) < left <= timedelta(hours=3)


def test_a_workshop_from_its_booking_to_its_last_seat(programs, kube, start_proxy, tmp_path):
    capacity = replace_file(tmp_path / "capacity.yaml", CAPACITY)
    store = ConfigMapStore(kube)
    replicas = [start_proxy(**store.settings, capacity_file=capacity) for _ in "ab"]
    one, other = replicas

    def scorectl(proxy, *words, status=0):
        done = programs.run(
            "scorectl", *words, "--output=json", env=proxy.client_env, status=status
        )
        return json.loads(done.stdout)

    def seats(*guids):
        """They come at the same moment, and through both replicas."""
        labs = {guid: {"scoring_proxy_url": replicas[n % 2].url} for n, guid in enumerate(guids)}
        return provision(tmp_path, labs, **LAB, **subject(scoring_booking=booking["id"]))

    def seats_left(proxy):
        return {each["name"]: each["count"] for each in placements(proxy)["class"]["clusters"]}

    # Book it. 13 seats would fit, so 14 are refused whole.
    start = (datetime.now(UTC) + timedelta(hours=2)).isoformat(timespec="seconds")
    book = ["place", "--cpu=10", f"--start={start}", "--hold=4h", "--request-id=class"]
    assert "13" in scorectl(one, *book, "--count=14", status=3)["detail"]
    booking = scorectl(one, *book, "--count=6")
    planned = {each["name"]: each["count"] for each in booking["clusters"]}
    assert sum(planned.values()) == 6 and planned["east"] >= 3

    # Work that would still run then must leave it room. Work that ends first need not.
    large = ["place", "east", "--cpu=50", "--dry-run"]
    wait_equal(lambda: list(placements(other)), ["class"])
    scorectl(other, *large, status=3)
    scorectl(other, *large, "--lifetime=1h")

    # The first seats come from the plan, and a run that is repeated takes no more.
    first = seats("seat1", "seat2", "seat3")
    assert seats("seat3", "seat2") == {guid: first[guid] for guid in ("seat3", "seat2")}
    wait_equal(lambda: Counter(seats_left(one)) + Counter(first.values()), Counter(planned))

    # A replica dies, and loses nothing. A seat fails in a later run, and its room is given back.
    one.kill()
    one.start()
    wait_equal(lambda: len(placements(one)), 4)
    provision(tmp_path, {"seat1": {}}, RELEASE, scoring_proxy_url=one.url)
    wait_equal(lambda: sorted(placements(other)), ["class", "seat2", "seat3"])

    # A cluster is drained, so the seats that were planned there go elsewhere.
    left = seats_left(other)
    drained = max(left, key=left.get)
    other.stub(ADMIN_KEY).Drain(cluster=drained)
    wait_equal(
        lambda: (
            drained in [c.name for c in one.grpc.ListClusters().clusters if c.HasField("drain")]
        ),
        True,
    )
    rest = seats(*(f"late{number}" for number in range(sum(left.values()))))
    assert set(rest.values()) <= {"east", "west", "north"} - {drained}

    # The booking is used up, so one more attendee is placed as ordinary work.
    assert "seat" in scorectl(one, "place", f"--booking={booking['id']}", status=None)["detail"]
    assert seats("extra")["extra"] not in (None, drained)

    # Each lab is counted once, on both replicas.
    labs = {"seat2", "seat3", "extra", *rest}
    for proxy in replicas:
        wait_equal(lambda at=proxy: placements(at).keys() - {"class"}, labs)
        held = placements(proxy)
        assert {guid for guid in labs if held[guid]["booking"] == booking["id"]} == labs - {"extra"}
        fleet = proxy.grpc.ListClusters().clusters
        reserved = {c.name: c.resources["cpu"].reserved for c in fleet}
        assert +Counter(reserved) == {
            name: 10 * n for name, n in Counter(held[guid]["cluster"] for guid in labs).items()
        }
        assert all(c.resources["cpu"].used + reserved[c.name] <= 80 for c in fleet)
