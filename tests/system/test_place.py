"""Place and Release."""

import contextlib
import json
import subprocess
from collections import Counter

import grpc
import pytest

from harness import rpc
from harness.files import replace_file
from harness.paths import tool
from harness.prometheus import Front, Prometheus
from harness.proxy import ADMIN_KEY, KEYS
from harness.state import ConfigMapStore, drain
from harness.wait import holds, wait_equal, wait_for

OTHER_KEY = "other-key-91b3"
CAPACITY = """
limits: {cpu: 75}
clusters:
  - name: east
    cpu: {capacity: 1000, used: 300}
    memory: {capacity: 4Ti, used: 100Gi}
  - name: west
    labels: {gpu: "true", zone: b}
    cpu: {capacity: 500, used: 200}
    memory: {capacity: 2Ti, used: 100Gi}
    resources: {vms: {capacity: 10, used: 4}}
  - name: small
    labels: {zone: b}
    cpu: {capacity: 100, used: 20}
    memory: {capacity: 1Ti, used: 100Gi}
  - name: north
    cpu: {capacity: 1000, used: 0}
    memory: {capacity: 4Ti, used: 0}
    maintenance: true
"""


@pytest.fixture
def capacity(tmp_path):
    return replace_file(tmp_path / "capacity.yaml", CAPACITY)


@pytest.fixture
def proxy(start_proxy, capacity):
    return start_proxy(capacity_file=capacity, keys=f"{KEYS}other {OTHER_KEY}\n")


def post(proxy, body, **options):
    return proxy.http("POST", "/api/v1/placements", body, **options)


def place(proxy, cpu=1, **fields):
    response = post(proxy, {"resources": {"cpu": cpu}} | fields)
    assert response.status == 200, response
    return response.json()


def release(proxy, placement, **options):
    return proxy.http("DELETE", f"/api/v1/placements/{placement['id']}", **options)


def reserved(proxy):
    cores = {c.name: c.resources["cpu"].reserved for c in proxy.grpc.ListClusters().clusters}
    return {name: amount for name, amount in cores.items() if amount}


def reasons(answer):
    return {row["name"]: row["reason"] for row in answer["rejected"]}


def test_it_picks_the_least_loaded_afterwards_and_explains_the_rest(proxy):
    before = proxy.evaluate(["east", "west", "small"]).scores()
    assert place(proxy, 1, dry_run=True)["cluster"] == "small"
    answer = place(proxy, "60000m")
    assert (answer["cluster"], answer["alternatives"]) == ("east", ["west"])
    assert reasons(answer) == {
        "north": "in maintenance",
        "small": "cpu would reach 80%, over its limit of 75%",
    }
    assert reserved(proxy) == {"east": 60}
    metrics = proxy.metrics()
    assert metrics.value("scoring_proxy_reservations", caller="tester") == 1
    assert metrics.value("scoring_proxy_cluster_reserved", cluster="east", resource="cpu") == 0.06
    proxy.stub(ADMIN_KEY).Invalidate()
    assert proxy.evaluate(["east", "west", "small"]).scores() == before


def test_candidates_labels_and_resources_narrow_the_choice(proxy):
    def choose(**fields):
        answer = place(proxy, 20, dry_run=True, **fields)
        assert (answer["id"], "expires_at" in answer) == ("", False)
        return [answer["cluster"], *answer["alternatives"]], reasons(answer)

    assert choose()[0] == ["east", "small", "west"]
    assert choose(prefer_labels={"zone": "b"})[0] == ["small", "west", "east"]
    assert choose(preferLabels={"zone": "b", "gpu": "true"})[0] == ["west", "small", "east"]
    order, why = choose(require_labels={"gpu": "true"})
    assert (order, why["east"]) == (["west"], "it lacks the label gpu=true")
    order, why = choose(resources={"vms": 6})
    assert (order, why["east"]) == (["west"], "it has no vms, or no figures for it")
    assert choose(candidates=rpc.candidates(["west", "wset", "west"])) == (
        ["west"],
        {"wset": "the proxy does not know it"},
    )
    assert reserved(proxy) == {}


def test_when_nothing_fits_it_says_why(proxy):
    assert place(proxy, 450)["cluster"] == "east"  # exactly to its limit
    refused = post(proxy, {"resources": {"cpu": 200}})
    assert (refused.status, set(refused.json())) == (409, {"detail", "rejected"})
    assert reasons(refused.json())["east"] == "cpu would reach 95%, over its limit of 75%"
    error = rpc.failure(proxy.grpc.Place, resources={"cpu": "200"})
    assert error.code() == grpc.StatusCode.FAILED_PRECONDITION
    for name, reason in reasons(refused.json()).items():
        assert f"{name}: {reason}" in error.details()
    assert reserved(proxy) == {"east": 450}


def test_a_request_id_reserves_once_for_each_key(proxy):
    first = place(proxy, 10, request_id="guid-x5r6t")
    assert place(proxy, 10, request_id="guid-x5r6t") == first
    assert sum(reserved(proxy).values()) == 10
    other = proxy.stub(OTHER_KEY).Place(resources={"cpu": "10"}, request_id="guid-x5r6t")
    assert other.id != first["id"]
    assert release(proxy, first).json() == {"cluster": first["cluster"]}
    assert sum(reserved(proxy).values()) == 10
    place(proxy, 10, request_id="guid-x5r6t")
    assert sum(reserved(proxy).values()) == 20


def test_only_its_owner_or_an_admin_releases_a_reservation(proxy):
    placement = place(proxy)
    assert release(proxy, placement, key=OTHER_KEY).status == 403
    assert proxy.stub(ADMIN_KEY).Release(id=placement["id"]).cluster == placement["cluster"]
    assert release(proxy, placement).status == 404
    assert rpc.failure(proxy.grpc.Release, id="x").code() == grpc.StatusCode.NOT_FOUND
    assert rpc.failure(proxy.grpc.Release).code() == grpc.StatusCode.INVALID_ARGUMENT
    assert release(proxy, {"id": "%zz"}).status == 400
    assert release(proxy, {"id": ""}).status == 404


def test_a_hold_ends_by_itself_and_a_watcher_hears(proxy):
    def total(fleet):
        return sum(c.resources["cpu"].reserved for c in fleet.clusters)

    stream = proxy.grpc.WatchClusters()
    place(proxy, 2, hold="200ms")
    place(proxy, 1, hold="1h")
    assert any(total(fleet) == 1 for fleet in stream)


BAD = [
    ({}, "resources needs an amount above 0"),
    ({"resources": {"cpu": 0}}, "resources needs an amount above 0"),
    ({"resources": {"cpu": "lots"}}, 'resources.cpu: "lots" is not a quantity'),
    ({"resources": {"cpu": "NaN"}}, 'resources.cpu: "NaN" is not a quantity'),
    ({"resources": {"cpu": -1}}, 'resources.cpu: "-1" is negative'),
    ({"resources": {"cpu": "64Gi"}}, 'resources.cpu: "64Gi" is too large'),
    ({"resources": {"vms": "1e30"}}, 'resources.vms: "1e30" is too large'),
    ({"resources": {"memory": "64m"}}, "mebibytes are Mi"),
    ({"resources": {"cpus": 1}}, "resources.cpus: no cluster has this resource"),
    ({"resources": {str(i): 1 for i in range(17)}}, "resources has more than 16"),
    ({"resources": {"cpu": 1}, "hold": "600"}, 'hold: "600" is not a duration'),
    ({"resources": {"cpu": 1}, "hold": "25h"}, "hold must be from 1ms to 24h"),
    ({"resources": {"cpu": 1}, "dryrun": True}, "did you mean dry_run?"),
    ({"resources": {"cpu": 1}, "request_id": "x" * 254}, "request_id is longer than 253"),
    ({"resources": {"cpu": 1}, "candidates": [{}]}, "candidates[0] needs a name"),
    ({"resources": {"cpu": 1}, "candidates": [{"name": "a"}] * 1001}, "more than 1000 candidates"),
    ({"resources": {"cpu": 1}, "prefer_labels": {"a": "x" * 254}}, "prefer_labels: a value"),
    ("{", "the body is not valid JSON"),
]


def test_a_field_in_the_query_is_refused_and_not_ignored(proxy):
    placed = proxy.http("POST", "/api/v1/placements?dry_run=true", {"resources": {"cpu": 1}})
    drained = proxy.http("PUT", "/api/v1/drains/east?duration=2h", {}, key=ADMIN_KEY)
    assert (placed.status, drained.status) == (400, 400)
    assert "put the fields in the JSON body" in placed.text
    assert reserved(proxy) == {}


def test_a_bad_request_is_refused_by_name(proxy):
    for body, message in BAD:
        response = post(proxy, body)
        assert response.status == 400, json.dumps(body)[:200]
        assert message in response.json()["detail"]
    assert reserved(proxy) == {}


def test_it_needs_a_capacity_file(start_proxy):
    refused = post(start_proxy(), {"resources": {"cpu": 1}})
    assert (refused.status, "--capacity-file" in refused.json()["detail"]) == (501, True)


def test_a_remote_schedulers_exclusions_hold_and_its_outage_is_not_a_full_fleet(
    start_proxy, scheduler, capacity
):
    scheduler.set_scores({"west": 1, "small": 99, "north": 100})
    proxy = start_proxy(
        capacity_file=capacity,
        **scheduler.settings,
        cache_ttl="200ms",
        stale_if_error=0,
    )
    answer = place(proxy, 30, request_id="a")
    assert answer["cluster"] == "west"
    assert reasons(answer) == {"east": "cluster not found", "north": "in maintenance"}
    scheduler.kill()
    wait_equal(lambda: post(proxy, {"resources": {"cpu": 1}, "dry_run": True}).status, 503)
    assert place(proxy, 30, request_id="a")["cluster"] == "west"


def test_a_caller_that_gave_up_waiting_reserves_nothing(start_proxy, scheduler, capacity):
    scheduler.set_scores({"west": 1})
    proxy = start_proxy(capacity_file=capacity, **scheduler.settings)
    scheduler.stall()
    call = proxy.grpc.Place.future(resources={"cpu": "5"})
    scheduler.wait_calls(1)
    call.cancel()
    wait_for(lambda: proxy.metrics().value("scoring_proxy_requests_total", route="Place"))
    scheduler.release()
    place(proxy, 1)
    assert reserved(proxy) == {"west": 1}


@pytest.mark.threads
def test_calls_at_once_level_the_clusters_as_calls_in_turn_do(start_proxy, capacity):
    in_turn, at_once = (start_proxy(capacity_file=capacity) for _ in range(2))
    size = {"cpu": "11"}
    chosen = Counter(in_turn.grpc.Place(resources=size).cluster for _ in range(60))
    assert chosen == {"east": 40, "west": 15, "small": 5}
    stubs = [at_once.stub() for _ in range(4)]
    calls = [stub.Place.future(resources=size) for stub in stubs for _ in range(17)]
    assert Counter(call.result().cluster for call in calls if not call.exception()) == chosen
    assert reserved(at_once) == reserved(in_turn)


def test_reservations_have_a_limit_for_each_key_and_in_all(start_proxy, capacity):
    keys = [f"key-of-caller-{i}" for i in range(7)]
    lines = "".join(f"c{i} {key}\n" for i, key in enumerate(keys))
    proxy = start_proxy(capacity_file=capacity, keys=lines, state="memory")
    body = json.dumps({"resources": {"cpu": "1m"}})

    def refusal(key):
        response = post(proxy, body, key=key)
        assert response.status == 429
        return response.json()["detail"]

    for key in keys[:6]:
        url = f"{proxy.url}/api/v1/placements#[1-2000]"
        options = ["--header", f"X-API-Key: {key}", "--data", body, "--fail", "--fail-early"]
        options += ["--parallel", "--parallel-immediate"]  # so that calls share their writes
        subprocess.run(
            [tool("curl"), "--disable", "--silent", "--noproxy", "*", *options, url],
            stdout=subprocess.DEVNULL,
            check=True,
        )
        assert "holds 2000 reservations, the most for one key" in refusal(key)
    assert "the proxy holds 12000 reservations" in refusal(keys[6])
    assert proxy.metrics().value("scoring_proxy_reservations") == 12000


def test_a_drained_cluster_is_never_offered(proxy):
    assert drain(proxy, "small", reason="upgrade").status == 200
    answer = place(proxy, prefer_labels={"zone": "b"})
    assert (answer["cluster"], answer["alternatives"]) == ("west", ["east"])
    assert "drained" in reasons(answer)["small"]


def test_replicas_that_have_heard_each_other_place_as_one(start_proxy, capacity, kube):
    store = ConfigMapStore(kube)
    pair = [start_proxy(capacity_file=capacity, **store.settings) for _ in range(2)]
    alone = start_proxy(capacity_file=capacity)
    for turn in range(6):
        assert place(pair[turn % 2], 50)["cluster"] == place(alone, 50)["cluster"]
        wait_equal(lambda turn=turn: reserved(pair[1 - turn % 2]), reserved(alone))


def test_missing_figures_are_not_the_callers_mistake(start_proxy, cleanup, tmp_path):
    prometheus = cleanup.enter_context(contextlib.closing(Prometheus(tmp_path)))
    prometheus.show(series=[("size", {"cluster": "a"}, 100)])
    queries = {"cpu": {"capacity": "max by (cluster) (size)", "used": "max by (cluster) (taken)"}}
    content = {"prometheus": {"url": prometheus.url, "queries": queries}}
    proxy = start_proxy(capacity_file=replace_file(tmp_path / "capacity", json.dumps(content)))
    wait_for(lambda: proxy.grpc.ListClusters().clusters)
    response = post(proxy, {"resources": {"cpu": 1}})
    assert response.status == 503
    assert "cpu.used" in response.text


def test_a_hold_outlasts_an_outage_of_prometheus(start_proxy, cleanup, tmp_path):
    prometheus = cleanup.enter_context(contextlib.closing(Prometheus(tmp_path)))
    prometheus.show(series=[("size", {"cluster": "a"}, 100), ("taken", {"cluster": "a"}, 20)])
    front = Front(prometheus).start()
    cleanup.callback(front.kill)
    queries = {"cpu": {"capacity": "max by (cluster) (size)", "used": "max by (cluster) (taken)"}}
    content = {"prometheus": {"url": front.url, "interval": "200ms", "queries": queries}}
    proxy = start_proxy(capacity_file=replace_file(tmp_path / "capacity", json.dumps(content)))
    wait_equal(lambda: post(proxy, {"resources": {"cpu": 80}, "dry_run": True}).status, 200)

    front.edit = lambda _query, _answer: (503, "down")
    wait_for(lambda: proxy.grpc.ListClusters().capacity_error)
    place(proxy, 80, hold="1ms")
    holds(lambda: reserved(proxy) == {"a": 80}, 1, "the reservation")
    assert post(proxy, {"resources": {"cpu": 1}}).status == 409
    front.edit = None
    wait_equal(lambda: reserved(proxy), {})
