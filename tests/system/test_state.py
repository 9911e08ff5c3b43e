"""Two proxies that share --state, in a file and in ConfigMaps on a real API server."""

import fcntl
import gzip
import os
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from harness import ROOT, holds, rpc, wait_equal, wait_for
from harness.proxy import ADMIN_KEY
from harness.state import (
    NAMESPACE,
    ConfigMapStore,
    FileStore,
    clusters,
    drain,
    drains,
    undrain,
)

PAIR = ["ocpv05", "ocpv06"]
SAMPLES = ROOT / "tests/fuzz/corpus/state"


@pytest.fixture(params=["file", "configmap"])
def store(request, tmp_path):
    if request.param == "file":
        return FileStore(tmp_path)
    return ConfigMapStore(request.getfixturevalue("kube"))


@pytest.fixture
def start_pair(store, start_proxy):
    return lambda **settings: [start_proxy(**store.settings, **settings) for _ in range(2)]


def gauge(proxy, name, document="drains"):
    return proxy.metrics().value(f"scoring_proxy_state_{name}", document=document)


def stored_keys(store, document, kind=None):
    return sorted(record["key"] for record in store.records(document, kind))


@pytest.mark.threads
def test_a_drain_through_either_replica_reaches_both(start_pair, store):
    a, b = start_pair()
    a.evaluate(PAIR)
    wait_equal(lambda: sorted(clusters(b)), PAIR)

    answer = drain(b, "ocpv06", reason="upgrade").json()
    assert stored_keys(store, "drains") == ["ocpv06"]
    assert (answer["persistent"], answer["warning"]) == (True, "")
    wait_equal(lambda: list(a.evaluate(PAIR).scores()), ["ocpv05"])
    assert clusters(a)["ocpv06"]["drain"] == answer["drain"]

    assert undrain(a, "ocpv06").json()["removed"]
    wait_equal(lambda: drains(b), {})

    drain(a, "ocpv05", duration="500ms")
    for proxy in a, b:
        wait_equal(lambda proxy=proxy: drains(proxy), {})


def test_the_oddest_names_survive_the_store(start_pair):
    a, b = start_pair()
    names = ["\x01" * 253, '"\\\n' * 84, "\U0001f600" * 63, "\ufeff \u2028\x85 "]
    for name in names:
        assert drain(a, name, reason=name, force=True).status == 200
    wait_equal(lambda: drains(b), {name: name for name in names})


def test_replicas_that_start_on_nothing_lose_no_concurrent_drain(start_pair):
    pair = start_pair()
    names = [f"c{index}" for index in range(24)]
    with ThreadPoolExecutor(len(names)) as threads:

        def send(index):
            wait_for(lambda: drain(pair[index % 2], names[index], force=True).status == 200)

        list(threads.map(send, range(len(names))))
    for proxy in pair:
        wait_equal(lambda proxy=proxy: drains(proxy).keys(), set(names))


def test_successors_of_killed_proxies_serve_the_rankings_and_know_the_drains(
    start_pair, store, scheduler
):
    a, b = start_pair()
    fetched_at = a.grpc.Evaluate(candidates=rpc.candidates(PAIR)).cache.fetched_at
    assert drain(a, "ocpv06", reason="upgrade").status == 200
    wait_for(lambda: store.records("rankings", "ranking"), "the ranking to be stored")
    scheduler.kill()
    a.kill()
    b.kill()

    for proxy in a.start(), b.start():
        wait_equal(lambda proxy=proxy: drains(proxy), {"ocpv06": "upgrade"})
        wait_for(lambda proxy=proxy: proxy.evaluate(PAIR).status == 200)
        response = proxy.stub().Evaluate(candidates=rpc.candidates(PAIR))
        assert rpc.scores(response) == {"ocpv05": 65.58}
        assert response.cache.state == rpc.pb.CACHE_STATE_STALE
        assert response.cache.fetched_at == fetched_at
    assert undrain(b, "ocpv06").status == 200
    assert b.evaluate(PAIR).scores() == {"ocpv06": 73.69, "ocpv05": 65.58}


def test_a_restored_ranking_only_stands_in_for_a_failing_scheduler(
    start_proxy, scheduler, tmp_path
):
    store = FileStore(tmp_path)
    proxy = start_proxy(**store.settings)
    proxy.evaluate(PAIR)
    proxy.evaluate(["ocpv10"])
    wait_equal(lambda: len(store.records("rankings", "ranking")), 2)
    scheduler.set_scores({"ocpv05": 1, "ocpv06": 2})
    proxy.restart()
    assert proxy.evaluate(PAIR).scores() == {"ocpv06": 2, "ocpv05": 1}

    scheduler.fail()
    wait_equal(lambda: proxy.evaluate(["ocpv10"]).headers["X-Cache"], "STALE")
    proxy.restart(cache_ttl="1ms", stale_while_revalidate=0, stale_if_error="1ms")
    assert proxy.evaluate(["ocpv10"]).status >= 500


def test_an_invalidation_reaches_the_other_replica_and_the_successors(start_pair, store, scheduler):
    a, b = start_pair(cache_ttl="1h")
    b.evaluate(PAIR)
    b.evaluate(["ocpv10"])
    wait_equal(lambda: len(store.records("rankings", "ranking")), 2)
    scheduler.fail()
    a.stub(ADMIN_KEY).Invalidate(cluster="ocpv05")
    wait_for(lambda: b.evaluate(PAIR).status >= 500)
    assert b.evaluate(["ocpv10"]).headers["X-Cache"] == "HIT"

    b.restart()
    wait_for(lambda: b.evaluate(["ocpv10"]).status == 200)
    wait_for(lambda: b.evaluate(PAIR).status >= 500)

    scheduler.recover()
    wait_for(lambda: b.evaluate(PAIR).status == 200)
    wait_for(lambda: b"invalidation" in gzip.decompress(store.read("rankings")))
    scheduler.fail()
    b.restart()
    wait_for(lambda: b.evaluate(PAIR).status == 200)


def test_reservations_are_shared_and_outlive_the_replicas(start_pair, store):
    a, b = start_pair(upstream=None, capacity_file=ROOT / "examples/capacity.yaml")

    def reserved(proxy):
        return sum(row["resources"]["cpu"]["reserved"] for row in clusters(proxy).values())

    kept = a.grpc.Place(resources={"cpu": "3"}, request_id="kept")
    released = a.grpc.Place(resources={"cpu": "4", "memory": "1Gi"})
    wait_equal(lambda: reserved(b), 7)
    assert b.grpc.Place(resources={"cpu": "3"}, request_id="kept").id == kept.id
    b.grpc.Release(id=released.id)
    wait_equal(lambda: reserved(a), 3)

    a.kill()
    b.kill()
    a.start()
    wait_equal(lambda: reserved(a), 3)
    assert len(store.records("reservations")) == 2


def test_a_deleted_or_restored_store_is_repaired(start_pair, store):
    a, b = start_pair()
    drain(a, "old", force=True)
    backup = store.read("drains")
    undrain(a, "old")
    drain(b, "new", reason="upgrade", force=True)
    latest = store.records("drains")

    store.write("drains", backup)
    wait_equal(lambda: store.records("drains"), latest)
    store.delete("drains")
    wait_equal(lambda: store.records("drains"), latest)
    assert "the store has lost records" in a.log + b.log
    for proxy in a, b:
        wait_equal(lambda proxy=proxy: drains(proxy), {"new": "upgrade"})


def test_unreadable_state_is_reported_and_left_alone(start_proxy, store):
    proxy = start_proxy(**store.settings)
    drain(proxy, "ocpv06", reason="upgrade", force=True)
    good = store.read("drains")
    for bad, cause in [
        (good[:-20], "the record on line 2"),
        (good.replace(b'"version":1', b'"version":2'), "a later release"),
    ]:
        store.write("drains", bad)
        proxy.process.wait_log(f"cannot be read, and is left as it is.*{cause}")
        refusal = drain(proxy, "ocpv05", force=True)
        assert refusal.status == 503
        assert cause in refusal.json()["detail"]
        assert gauge(proxy, "damaged") == 1
        assert list(proxy.evaluate(PAIR).scores()) == ["ocpv05"]
        assert store.read("drains") == bad

    store.delete("drains")
    wait_equal(lambda: store.read("drains"), good)
    assert gauge(proxy, "damaged") == 0


def test_a_new_proxy_obeys_the_intact_drains_of_a_damaged_file(start_proxy, tmp_path):
    store = FileStore(tmp_path)
    store.write("drains", (SAMPLES / "drains-v1.jsonl").read_bytes()[:-40])
    proxy = start_proxy(**store.settings)
    wait_equal(lambda: drains(proxy).get("ocpv06"), "upgrade to 4.19")
    assert gauge(proxy, "damaged") == 1
    store.delete("drains")
    wait_for(lambda: "ocpv06" in stored_keys(store, "drains"))


def test_damaged_bulk_data_does_not_stop_a_drain(start_proxy, store):
    store.write("rankings", b"not gzip")
    store.write("reservations", gzip.compress(b"{}"))
    proxy = start_proxy(**store.settings)
    proxy.evaluate(PAIR)
    assert drain(proxy, "ocpv06").status == 200
    wait_equal(lambda: [gauge(proxy, "damaged", d) for d in ("rankings", "reservations")], [1, 1])
    proxy.stop()
    assert store.read("rankings") == b"not gzip"


def test_what_a_later_release_added_survives_our_writes(start_proxy, store):
    sample = (SAMPLES / "additions-v1.jsonl").read_bytes()
    store.write("drains", sample)
    proxy = start_proxy(**store.settings)
    assert drain(proxy, "ocpv05", force=True).status == 200
    assert drains(proxy) == {"ocpv05": "", "ocpv06": "upgrade"}
    header, *records = sample.splitlines()
    assert set(records) < set(store.read("drains").splitlines())
    assert header.replace(b'"records":2', b'"records":3') in store.read("drains")


def test_size_and_write_rate_are_bounded_whatever_callers_ask(start_proxy, scheduler, tmp_path):
    """Every name is ranked, and compresses badly. The one set in steady use must keep its place."""
    store = FileStore(tmp_path)
    sets = [[os.urandom(100).hex() for _ in range(100)] for _ in range(60)]
    scheduler.set_scores(scheduler.scores | {name: 1 for names in sets for name in names})
    began = time.monotonic()
    proxy = start_proxy(**store.settings, cache_ttl="1ms", stale_while_revalidate=0)
    proxy.evaluate(PAIR)
    scheduler.scores["ocpv05"] = 2
    wait_for(lambda: proxy.evaluate(PAIR).scores()["ocpv05"] == 2)
    for names in sets:
        assert proxy.evaluate(names).status == 200
    assert gauge(proxy, "writes_total", "rankings") <= 7 + (time.monotonic() - began) / 5
    assert store.read("drains") is None

    scheduler.fail()
    proxy.stop()
    assert len(store.records("rankings", "cluster")) <= 1000
    assert len(store.read("rankings")) <= 1000 * 1024
    assert len(store.records("rankings", "ranking")) < len(sets)
    proxy.start()
    wait_equal(lambda: proxy.evaluate(PAIR).status, 200)


def test_serving_goes_on_while_the_api_server_is_away(kube, start_proxy, start_relay):
    store, relay = ConfigMapStore(kube), start_relay(kube.port)
    near = start_proxy(**store.settings)
    far = start_proxy(**store.settings | {"kubeconfig": store.kubeconfig(relay.port)})
    drain(far, "ocpv06", reason="upgrade", force=True)

    relay.kill()
    error = rpc.failure(far.stub(ADMIN_KEY).Drain, cluster="ocpv05", force=True)
    assert error.code() == grpc.StatusCode.UNAVAILABLE
    assert list(far.evaluate(PAIR).scores()) == ["ocpv05"]
    assert gauge(far, "up") == 0
    assert far.admin("/readyz").status == 200
    undrain(near, "ocpv06")
    assert far.evaluate(["ocpv10"]).status == 200

    drain(near, "ocpv10", reason="meanwhile", force=True)
    relay.start()
    wait_equal(lambda: drains(far), {"ocpv10": "meanwhile"})
    wait_equal(lambda: gauge(far, "up"), 1)
    wait_for(lambda: "ocpv10" in stored_keys(store, "rankings", "cluster"))


def test_a_stalled_api_server_delays_only_drains(kube, start_proxy, start_relay):
    store, relay = ConfigMapStore(kube), start_relay(kube.port)
    proxy = start_proxy(**store.settings | {"kubeconfig": store.kubeconfig(relay.port)})
    relay.hold()
    pending = proxy.stub(ADMIN_KEY).Drain.future(cluster="ocpv06", force=True)
    assert list(proxy.evaluate(PAIR).scores()) == ["ocpv06", "ocpv05"]
    assert pending.exception().code() == grpc.StatusCode.UNAVAILABLE
    assert drains(proxy) == {}
    relay.release()
    assert drain(proxy, "ocpv06", force=True).status == 200


def test_a_write_that_arrives_late_cannot_undo_an_undrain(kube, start_proxy):
    """A drain that timed out may still be on its way, with the version that it had read."""
    store = ConfigMapStore(kube)
    proxy = start_proxy(**store.settings)
    drain(proxy, "ocpv05", force=True)
    version = store.get("drains")["metadata"]["resourceVersion"]
    assert not undrain(proxy, "ocpv06").json()["removed"]
    assert store.get("drains")["metadata"]["resourceVersion"] != version


def test_a_missing_permission_is_named(kube, start_proxy):
    proxy = start_proxy(state="configmap:scoring/forbidden", kubeconfig=kube.user([]).kubeconfig)
    assert "cannot get resource" in drain(proxy, "ocpv06", force=True).json()["detail"]
    assert gauge(proxy, "up") == 0


def test_a_configmap_keeps_what_others_put_on_it(kube, start_proxy):
    store = ConfigMapStore(kube)
    metadata = {"name": store.name, "namespace": NAMESPACE, "labels": {"team": "platform"}}
    kube.create({"kind": "ConfigMap", "metadata": metadata, "data": {"note": "hello"}})
    proxy = start_proxy(**store.settings)
    proxy.evaluate(PAIR)
    assert drain(proxy, "ocpv06").status == 200
    ours = wait_for(lambda: store.get("rankings"))["metadata"]
    assert ours["labels"] == {"app.kubernetes.io/managed-by": "scoring-proxy"}
    theirs = store.get("drains")
    assert (theirs["metadata"]["labels"], theirs["data"]["note"]) == ({"team": "platform"}, "hello")


def test_a_file_is_written_only_under_its_lock(start_proxy, tmp_path):
    store = FileStore(tmp_path)
    (tmp_path / "state.new").write_text("left by a crash")
    proxy = start_proxy(**store.settings)
    with (tmp_path / "state.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        pending = proxy.stub(ADMIN_KEY).Drain.future(cluster="ocpv06", force=True)
        holds(lambda: store.read("drains") is None, 0.3)
    if pending.exception():  # a busy machine kept the lock from it for too long
        assert drain(proxy, "ocpv06", force=True).status == 200
    assert stored_keys(store, "drains") == ["ocpv06"]


def test_a_file_that_was_emptied_is_repaired_or_reported(start_proxy, tmp_path):
    store = FileStore(tmp_path)
    proxy = start_proxy(**store.settings)
    drain(proxy, "ocpv06", force=True)
    store.write("drains", b"")
    wait_equal(lambda: stored_keys(store, "drains"), ["ocpv06"])
    proxy.process.wait_log("the store has lost records")

    proxy.stop()
    store.write("drains", b"")
    proxy.start().process.wait_log("the state file is empty")


def test_what_another_replica_trims_is_not_reported_as_lost(start_proxy, tmp_path):
    store = FileStore(tmp_path)
    header = b'{"format":"scoring-proxy-state","version":1,"records":1}\n'
    record = b'{"kind":"drain","key":"%s","written":"2020-01-01T00:00:00Z","value":{}}\n'
    store.write("drains", header + record % b"old")
    proxy = start_proxy(**store.settings)
    wait_for(lambda: "old" in drains(proxy))
    store.write("drains", header + record % b"new")
    wait_equal(lambda: stored_keys(store, "drains"), ["new", "old"])
    proxy.stop()
    assert "has lost records" not in proxy.log


def test_a_file_keeps_its_mode_and_the_link_to_it(start_proxy, tmp_path):
    store = FileStore(tmp_path)
    store.path.touch(0o600)
    (tmp_path / "link").symlink_to(store.path)
    assert drain(start_proxy(state="file:link"), "ocpv06", force=True).status == 200
    assert stored_keys(store, "drains") == ["ocpv06"]
    assert store.path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("state.json", "neither file:PATH nor configmap:"),
        ("file:", "neither file:PATH nor configmap:"),
        ("file:missing/state", "cannot find the folder"),
        ("file:.", "not a regular file"),
        ("configmap:a/b/c", "not a Kubernetes name"),
        ("configmap:State", "not a Kubernetes name"),
    ],
)
def test_a_wrong_location_is_a_wrong_setting(programs, location, cause):
    capacity = f"--capacity-file={ROOT}/examples/capacity.yaml"
    done = programs.run("scoring-proxy", capacity, f"--state={location}", status=2)
    assert "--state" in done.stderr
    assert cause in done.stderr
