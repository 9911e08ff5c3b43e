"""The ledger of promised load, through replicas that share it on a real API server."""

import gzip
import hashlib
import json
import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import grpc
import pytest

from harness import holds, replace_file, rpc, wait_equal, wait_for
from harness.proxy import ADMIN_KEY, KEYS
from harness.relay import SlowRelay
from harness.skew import skewed
from harness.state import ConfigMapStore, cores, drain, drains
from harness.turmoil import Activity

OTHER_KEY, READ_KEY = "other-key-91b3", "read-key-5f0a"
PLACEMENTS = "/api/v1/placements"


def figures(**used):
    """Clusters of 128 cores, which may be filled."""
    memory = {"capacity": "1Ti", "used": "1Gi"}
    rows = [
        {"name": name, "cpu": {"capacity": 128, "used": amount}, "memory": memory}
        for name, amount in used.items()
    ]
    return json.dumps({"limits": {"cpu": 100}, "clusters": rows})


@pytest.fixture
def capacity(tmp_path):
    return replace_file(tmp_path / "capacity.yaml", figures(east=8, west=28))


@pytest.fixture
def store(kube):
    return ConfigMapStore(kube)


@pytest.fixture
def start(start_proxy, store, capacity):
    """Starts a replica, which reaches the API server through `relay` if one is given."""
    keys = f"{KEYS}other {OTHER_KEY}\nviewer {READ_KEY} read\n"

    def start_replica(relay=None, **settings):
        shared = store.settings | {"kubeconfig": store.kubeconfig(relay and relay.port)}
        return start_proxy(capacity_file=capacity, keys=keys, **shared, **settings)

    return start_replica


@pytest.fixture
def pair(start):
    return start(), start()


def post(proxy, cpu=1, **fields):
    return proxy.http("POST", PLACEMENTS, {"resources": {"cpu": cpu}} | fields)


def place(proxy, cpu=1, **fields):
    response = post(proxy, cpu, **fields)
    assert response.status == 200, response
    return response.json()


def release(proxy, placement, **options):
    return proxy.http("DELETE", f"{PLACEMENTS}/{placement['id']}", **options)


def set_hold(proxy, placement, hold, **options):
    return proxy.http("PATCH", f"{PLACEMENTS}/{placement['id']}", {"hold": hold}, **options)


def listed(proxy):
    return proxy.http("GET", PLACEMENTS).json()["placements"]


def report(proxy, committed=None, **fields):
    clusters = [
        {"name": name, "committed": {"cpu": cpu}} for name, cpu in (committed or {}).items()
    ]
    return proxy.http("POST", "/api/v1/reports", {"reporter": "r", "clusters": clusters} | fields)


def writes(proxy):
    return proxy.metrics().value("scoring_proxy_state_writes_total", document="reservations")


def moment(**offset):
    return f"{datetime.now(UTC) + timedelta(**offset):%FT%T}.000Z"


def released_record(request_id, cpu, ends):
    """A reservation as release 0.2.0 writes it."""
    digest = hashlib.sha256(f"tester {request_id}".encode()).hexdigest()[:32]
    head = {"kind": "reservation", "key": f"{digest}@east", "written": moment(minutes=-30)}
    return head | {
        "ends": ends,
        "priority": 1,
        "value": {"by": "tester", "resources": {"cpu": cpu}},
    }


def write_records(store, records, header=None):
    header = (header or {"format": "scoring-proxy-state", "version": 1}) | {"records": len(records)}
    text = "".join(json.dumps(line, separators=",:") + "\n" for line in (header, *records))
    store.write("reservations", gzip.compress(text.encode()))


@pytest.mark.threads
def test_a_burst_through_two_replicas_places_exactly_what_fits(pair):
    stubs = [proxy.stub() for proxy in pair]
    calls = [stubs[n % 2].Place.future(resources={"cpu": "10"}) for n in range(60)]
    outcomes = Counter(call.code() if call.exception() else call.result().cluster for call in calls)
    assert outcomes == {"east": 12, "west": 10, grpc.StatusCode.FAILED_PRECONDITION: 38}
    for proxy in pair:
        wait_equal(lambda proxy=proxy: cores(proxy), {"east": 120, "west": 100})


def test_calls_that_wait_together_are_stored_together(start, start_relay, kube):
    relay = start_relay(kube.port, SlowRelay)
    proxy = start(relay)
    relay.delay = 0.1
    calls = [proxy.grpc.Place.future(resources={"cpu": "1"}) for _ in range(60)]
    assert len({call.result().id for call in calls}) == 60
    assert writes(proxy) <= 10


def test_each_replica_acts_at_once_on_what_the_other_answered(start, start_relay, kube):
    relay = start_relay(kube.port, SlowRelay)
    near, far = start(), start(relay)
    relay.delay = 0.05
    assert release(far, place(near, 5)).json() == {"cluster": "east"}
    assert cores(far) == {}

    placed = place(far, 5, request_id="r")
    assert release(near, placed).status == 200
    assert place(far, 5, request_id="r")["id"] == placed["id"]
    wait_equal(lambda: cores(near), {"east": 5})
    holds(lambda: cores(near) == cores(far) == {"east": 5}, 0.5)

    assert drain(near, "east").status == 200
    assert place(far)["cluster"] == "west"


def test_what_was_answered_survives_a_kill(start):
    proxy = start()
    for count in range(1, 4):
        place(proxy)
        proxy.kill()
        proxy.start()
        wait_equal(lambda: cores(proxy), {"east": count})


def test_a_far_replica_gets_its_turn_beside_a_busy_one(start, start_relay, kube):
    relay = start_relay(kube.port, SlowRelay)
    near, far = start(), start(relay)
    relay.delay = 0.15
    answers = {near: [], far: []}

    def send():
        for proxy, calls in answers.items():
            calls.append(proxy.grpc.Place.future(resources={"cpu": "125m"}))

    with Activity(send, 0.2):
        wait_for(lambda: len(answers[far]) >= 25)
    total = sum(bool(call.result().id) for calls in answers.values() for call in calls) / 8
    wait_equal(lambda: cores(near), {"east": total})


def test_the_store_keeps_what_is_live_and_little_else(start, store):
    write_records(store, [released_record(n, 1, moment(minutes=-20)) for n in range(5000)])
    proxy = start()
    place(proxy)
    assert len(store.records("reservations")) <= 257
    for _ in range(3):
        calls = [proxy.grpc.Place.future(resources={"cpu": "1m"}) for _ in range(200)]
        for call in [proxy.grpc.Release.future(id=call.result().id) for call in calls]:
            call.result()
    assert len(store.records("reservations")) <= 257
    assert cores(proxy) == {"east": 1}


def test_a_replica_offers_nothing_until_it_has_read_the_drains(start, start_relay, kube):
    assert drain(start(), "east").status == 200
    relay = start_relay(kube.port)
    relay.kill()
    blind = start(relay)
    assert blind.admin("/readyz").status == 503
    for refusal in (
        post(blind),
        post(blind, dry_run=True),
        blind.evaluate(["east", "west"]),
        blind.http("GET", "/api/v1/clusters"),
    ):
        assert (refusal.status, "drains have not been read" in refusal.text) == (503, True)
    assert rpc.failure(next, blind.grpc.WatchClusters()).code() == grpc.StatusCode.UNAVAILABLE
    relay.start()
    wait_equal(lambda: blind.admin("/readyz").status, 200)
    assert list(blind.evaluate(["east", "west"]).scores()) == ["west"]


def test_while_the_store_is_down_only_changes_are_refused(start, start_relay, kube):
    relay = start_relay(kube.port)
    proxy = start(relay)
    placed = place(proxy, 5)
    relay.kill()
    for refusal in post(proxy), release(proxy, placed), set_hold(proxy, placed, "1h"):
        assert (refusal.status, "could not be stored" in refusal.text) == (503, True)
    assert proxy.admin("/readyz").status == proxy.evaluate(["east"]).status == 200
    assert place(proxy, dry_run=True)["cluster"] == "east"
    assert [row["id"] for row in listed(proxy)] == [placed["id"]]
    relay.start()
    wait_equal(lambda: release(proxy, placed).status, 200)


@pytest.mark.parametrize(
    ("variable", "folder"),
    [
        ("HOME", ".local/state/scoring-proxy"),
        ("XDG_STATE_HOME", "scoring-proxy"),
        ("STATE_DIRECTORY", "."),
    ],
)
def test_with_no_flag_the_state_is_in_a_file(start_proxy, capacity, tmp_path, variable, folder):
    env = {variable: tmp_path / "given"}
    proxy, neighbour = (start_proxy(capacity_file=capacity, env=env) for _ in range(2))
    assert drain(proxy, "east", reason="upgrade").json()["persistent"]
    place(proxy, 5)
    proxy.kill()
    proxy.start()
    wait_equal(lambda: (drains(proxy), cores(proxy)), ({"east": "upgrade"}, {"west": 5}))
    assert (tmp_path / "given" / folder / f"127.0.0.1-{proxy.port}").is_file()
    assert drains(neighbour) == {}


def test_state_in_memory_leaves_no_file(start_proxy, capacity, tmp_path):
    proxy = start_proxy(capacity_file=capacity, state="memory")
    assert "--state memory" in drain(proxy, "east").json()["warning"]
    assert place(proxy)["cluster"] == "west"
    proxy.restart()
    assert drains(proxy) == cores(proxy) == {}
    assert not (tmp_path / ".local").exists()


@pytest.mark.parametrize("home", [None, "/proc/self", "/dev/null"])
def test_with_nowhere_to_write_it_ranks_and_asks_for_a_state(start_proxy, capacity, home):
    proxy = start_proxy(capacity_file=capacity, env={"HOME": home})
    assert proxy.admin("/readyz").status == proxy.evaluate(["east"]).status == 200
    for refusal in post(proxy), drain(proxy, "east"):
        assert (refusal.status, "set --state" in refusal.text) == (503, True)


@pytest.mark.parametrize(("hold", "room"), [({}, 15), ({"hold": "10m"}, 0)])
def test_only_a_named_hold_stays_firm_once_the_work_shows(start, capacity, tmp_path, hold, room):
    replace_file(capacity, figures(east=1))
    os.utime(capacity, (time.time() - 61,) * 2)
    a_minute_ago = start(env=skewed(tmp_path, -60))
    for _ in range(16):
        place(a_minute_ago, 4, **hold)
    a_minute_ago.stop()
    replace_file(capacity, figures(east=65))
    proxy = start()
    assert [post(proxy, 4).status for _ in range(16)] == [200] * room + [409] * (16 - room)


def test_slow_work_with_the_default_hold_is_still_spread(start, capacity, tmp_path):
    os.utime(capacity, (time.time() - 61,) * 2)
    assert place(start(env=skewed(tmp_path, -60)), 60)["cluster"] == "east"
    replace_file(capacity, figures(east=8, west=28))
    assert place(start(), 10)["cluster"] == "west"


def test_what_poolboy_has_promised_counts_until_its_report_lapses(pair):
    a, b = pair
    for _ in range(2):
        assert report(a, {"east": 100}).status == 200
    assert post(b, 101).status == 409
    assert cores(b, "committed") == {"east": 100}
    assert report(b, {"east": 100}, lifetime="300ms").status == 200
    wait_equal(lambda: cores(a, "committed"), {})
    assert place(a, 101)["cluster"] == "east"


@pytest.mark.parametrize("request_id", ["x5r6t", "guid-x5r6t", "x5r6t-1", "", "unrelated"])
def test_work_whose_handle_is_bound_counts_once(pair, request_id):
    a, b = pair
    place(a, 60, request_id=request_id, hold="1h")
    handle = {"name": "guid-x5r6t", "clusters": ["east"], "bound": True, "claim": {"cpu": 60}}
    handles = [handle | {"created_at": moment()}]
    assert report(b, {"east": 60}, handles=handles).status == 200
    assert place(a, 60, exclude=["west"], hold="1h")["cluster"] == "east"
    assert report(a, {"east": 60}, handles=handles).status == 200
    assert (cores(a), cores(a, "committed")) == ({"east": 60}, {"east": 60})

    assert report(a, {"east": 60}, handles=handles, lifetime="1ms").status == 200
    wait_equal(lambda: (cores(b), cores(b, "committed")), ({"east": 120}, {}))


def test_a_bad_report_is_refused_by_name(start):
    proxy = start()
    for refusal, cause in [
        (report(proxy, {"east": -1}), "clusters[0]: committed.cpu is not an amount"),
        (report(proxy, lifetime="11m"), "lifetime must be at most 10m"),
        (report(proxy, handles=[{}] * 2001), "handles has more than 2000 entries"),
        (report(proxy, pools=[{"name": "a/b"}] * 2), "pools[1] has the name of an earlier one"),
        (
            report(proxy, pools=[{"name": "a/b", "waiting": [{"name": "east"}] * 2}]),
            "pools[0]: waiting[1] has the name of an earlier one",
        ),
    ]:
        assert (refusal.status, refusal.json()["detail"]) == (400, cause)
    statuses = [report(proxy, reporter=f"r{n}").status for n in range(17)]
    assert statuses == [200] * 16 + [429]


def test_a_request_id_stands_for_one_piece_of_work(pair):
    a, b = pair
    first = place(a, 1, request_id="r")
    for cpu, fields, difference in [
        (800, {}, "resources.cpu was 1, and is now 800"),
        (1, {"count": 2}, "count differs"),
        (1, {"parts": 2}, "parts differs"),
        (1, {"exclude": ["east"]}, "it is on east"),
    ]:
        refusal = post(b, cpu, request_id="r", **fields)
        assert (refusal.status, difference in refusal.text) == (400, True), refusal
    assert place(b, "1000m", request_id="r") == first
    assert cores(b) == {"east": 1}


def test_a_hold_can_be_changed_by_its_owner(start, tmp_path):
    ahead, behind = start(env=skewed(tmp_path, 30)), start()
    placed = place(ahead, 5, request_id="r", hold="1m")
    until = set_hold(behind, placed, "2h").json()["expires_at"]
    assert moment(minutes=119) < until < moment(minutes=121)
    assert place(ahead, 5, request_id="r")["expires_at"] == until
    assert set_hold(behind, placed, "1h", key=OTHER_KEY).status == 403
    assert [set_hold(behind, placed, hold).status for hold in ("", "2", "25h")] == [400] * 3
    assert ahead.stub(ADMIN_KEY).SetHold(id=placed["id"], hold="0s").cluster == "east"
    assert set_hold(behind, placed, "1h").status == 404
    assert cores(behind) == {}


def test_the_listing_and_the_log_say_who_placed_what(pair):
    a, b = pair
    placed = place(a, 5, request_id="lab-7", hold="1h")
    other = a.stub(OTHER_KEY).Place(resources={"cpu": "30"})
    wait_equal(lambda: [row["id"] for row in listed(b)], [other.id, placed["id"]])
    expected = {"cluster": "east", "owner": "tester", "request_id": "lab-7"}
    expected |= {"resources": {"cpu": 5}, "expires_at": placed["expires_at"]}
    assert expected.items() <= listed(b)[1].items()
    line = a.process.wait_log(".*work placed.*")[0].split()
    assert {"caller=tester", "request_id=lab-7", "cluster=east", "second=west"} <= set(line)
    assert any("cpu=5" in field for field in line)


def test_a_read_key_changes_nothing(start):
    proxy = start()
    placed, work = place(proxy), {"resources": {"cpu": 1}}
    for status, method, path, body in [
        (200, "POST", "/api/v1/evaluate/clusters", {"candidates": [{"name": "east"}]}),
        (200, "GET", "/api/v1/clusters", None),
        (200, "GET", PLACEMENTS, None),
        (200, "POST", PLACEMENTS, work | {"dry_run": True}),
        (403, "POST", PLACEMENTS, work),
        (403, "DELETE", f"{PLACEMENTS}/{placed['id']}", None),
        (403, "PATCH", f"{PLACEMENTS}/{placed['id']}", {"hold": "0s"}),
        (403, "POST", "/api/v1/reports", {}),
        (403, "PUT", "/api/v1/drains/east", {}),
    ]:
        assert proxy.http(method, path, body, key=READ_KEY).status == status, (method, path)
    assert rpc.failure(proxy.stub(READ_KEY).Invalidate).code() == grpc.StatusCode.PERMISSION_DENIED
    assert cores(proxy) == {"east": 1}


def test_reservations_that_a_released_replica_merges_in_count(start, store):
    """It adds its own records, and keeps the header and the records that it found."""
    write_records(store, [released_record("before", 1, moment(hours=1))])
    proxy = start()
    place(proxy, 2)
    header, *records = map(json.loads, gzip.decompress(store.read("reservations")).splitlines())
    write_records(store, [*records, released_record("during", 4, moment(hours=1))], header)
    assert release(proxy, place(proxy, 4, request_id="during")).status == 200
    proxy.restart()
    wait_equal(lambda: cores(proxy), {"east": 3})


def test_a_deleted_or_restored_ledger_is_repaired(start, store):
    proxy = start()
    first = place(proxy, 1)
    backup = store.read("reservations")
    release(proxy, first)
    place(proxy, 2)
    latest = store.records("reservations")
    store.write("reservations", backup)
    wait_equal(lambda: store.records("reservations"), latest)
    store.delete("reservations")
    wait_equal(lambda: store.records("reservations"), latest)
    assert cores(proxy) == {"east": 2}


def test_a_lost_document_of_drains_does_not_stop_placing(start, store):
    proxy = start()
    drain(proxy, "east")
    place(proxy)
    proxy.stop()
    store.delete("drains")
    assert place(proxy.start())["cluster"] == "east"


def test_each_seat_of_a_booking_is_taken_once(pair):
    booking = place(pair[0], 10, count=20, hold="1h")

    def take(number):
        body = {"booking": booking["id"], "request_id": f"seat-{number // 2}"}
        return pair[number % 2].http("POST", PLACEMENTS, body)

    with ThreadPoolExecutor(16) as threads:
        answers = list(threads.map(take, range(50)))
    seats = {seat["id"]: seat for seat in (a.json() for a in answers if a.status == 200)}
    booked = {row["name"]: row["count"] for row in booking["clusters"]}
    assert Counter(seat["cluster"] for seat in seats.values()) == booked
    assert ["used up" in a.text for a in answers if a.status != 200] == [True] * 10
    wait_equal(lambda: cores(pair[0]), {name: 10 * count for name, count in booked.items()})

    assert release(pair[0], seats.popitem()[1]).status == 200
    assert [take(number).status for number in (101, 102)] == [200, 409]
