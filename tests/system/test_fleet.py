"""ListClusters, WatchClusters and GET /api/v1/clusters."""

import json
import time

import grpc
import pytest

from harness import rpc
from harness.files import replace_file
from harness.proxy import ADMIN_KEY
from harness.rpc import health_pb, pb
from harness.wait import holds, wait_equal, wait_for
from harness.watchers import StalledWatchers, labelled_fleet

CAPACITY = """
limits: {cpu: 75}
clusters:
  - name: ocpv05
    cpu: {capacity: 100, used: 50}
    memory: {capacity: 1Ti, used: 100Gi}
  - name: ocpv06
    labels: {gpu: "true"}
    cpu: {capacity: 512, used: 128}
    memory: {capacity: 2Ti, used: 256Gi}
  - name: ocpv09
    cpu: {capacity: 100, used: 0}
    memory: {capacity: 1Ti, used: 0}
    maintenance: true
    reason: upgrade
"""
KNOWN = ["ocpv05", "ocpv06", "ocpv10"]


@pytest.fixture
def capacity(tmp_path):
    return replace_file(tmp_path / "capacity.yaml", CAPACITY)


def listing(proxy):
    response = proxy.http("GET", "/api/v1/clusters")
    assert response.status == 200, response
    return response.json()


def scores(fleet):
    return {c.name: c.score for c in fleet.clusters if c.HasField("score")}


def next_where(stream, condition):
    return next(fleet for fleet in stream if condition(fleet))


def test_the_fleet_comes_best_first_with_its_figures(start_proxy, capacity):
    proxy = start_proxy(capacity_file=capacity)
    answer = listing(proxy)
    best, second, closed = answer["clusters"]
    assert best.pop("observed_at").endswith("Z")
    nothing = {"reserved": 0, "committed": 0}
    assert best == {
        "name": "ocpv06",
        "score": 100,
        "eligible": True,
        "ineligibility_reason": "",
        "figures_error": "",
        "labels": {"gpu": "true"},
        "largest_work": {"cpu": 256, "memory": 1792 << 30},
        "resources": {
            "cpu": {"capacity": 512, "used": 128, "limit": 75} | nothing,
            "memory": {"capacity": 2 << 40, "used": 256 << 30, "limit": 100} | nothing,
        },
    }
    assert (second["name"], second["score"]) == ("ocpv05", 75)
    assert (closed["eligible"], "score" in closed) == (False, False)
    assert "upgrade" in closed["ineligibility_reason"]
    assert (answer["cache"]["state"], answer["ranking_error"]) == ("HIT", "")
    assert scores(proxy.grpc.ListClusters()) == proxy.evaluate(["ocpv05", "ocpv06"]).scores()


def test_it_needs_a_key_and_is_known_to_health_and_reflection(start_proxy, capacity):
    proxy = start_proxy(capacity_file=capacity)
    assert proxy.http("GET", "/api/v1/clusters", key=None).status == 401
    refused = proxy.http("POST", "/api/v1/clusters")
    assert (refused.status, refused.headers["Allow"]) == (405, "GET, HEAD")
    stream = proxy.stub(key=None).WatchClusters()
    assert rpc.failure(next, stream).code() == grpc.StatusCode.UNAUTHENTICATED
    health = proxy.grpc.Check(service="scoring.v1.FleetService")
    assert health.status == health_pb.HealthCheckResponse.SERVING
    assert proxy.grpcurl("list").stdout.split().count("scoring.v1.FleetService") == 1
    called = proxy.grpcurl("scoring.v1.FleetService/ListClusters")
    assert json.loads(called.stdout)["clusters"][0]["name"] == "ocpv06"


def test_a_remote_fleet_is_what_was_ranked_and_never_a_tenant(proxy, scheduler):
    empty = listing(proxy)
    assert (empty["clusters"], scheduler.count) == ([], 0)
    assert "no cluster is known" in empty["ranking_error"]
    scheduler.set_free({"ocpv05": 50, "ocpv06": 100})
    proxy.evaluate(["ocpv05", "cluster-nm66z"])
    proxy.evaluate(["ocpv06"])
    plain = {"eligible": True, "ineligibility_reason": "", "figures_error": ""}
    assert listing(proxy)["clusters"] == [
        {"name": "ocpv06", "score": 80} | plain,
        {"name": "ocpv05", "score": 40} | plain,
    ]
    assert scheduler.calls[-1].names == ["ocpv05", "ocpv06"]
    listing(proxy)
    assert scheduler.count == 3


def test_with_both_the_scheduler_ranks_and_the_file_gives_sizes(start_proxy, scheduler, capacity):
    proxy = start_proxy(capacity_file=capacity, **scheduler.settings)
    proxy.evaluate(["ocpv10"])
    fleet = proxy.grpc.ListClusters()
    assert scores(fleet) == scheduler.scores
    assert [c.name for c in fleet.clusters if not c.resources] == ["ocpv10"]
    assert fleet.clusters[-1].ineligibility_reason == "cluster not found"


@pytest.mark.threads
def test_watchers_share_one_call_in_each_ttl_and_the_calls_end_with_them(start_proxy, scheduler):
    proxy = start_proxy(cache_ttl="200ms")
    proxy.evaluate(KNOWN)
    streams = [proxy.stub().WatchClusters() for _ in range(4)]
    for stream in streams:
        next_where(stream, lambda fleet: scores(fleet) == scheduler.scores)
    scheduler.excluded["ocpv06"] = "in maintenance"
    for stream in streams:
        closed = next_where(stream, lambda fleet: "ocpv06" not in scores(fleet))
        assert closed.clusters[-1].ineligibility_reason == "in maintenance"
    later = next_where(streams[-1], lambda fleet: fleet.cache.fetched_at != closed.cache.fetched_at)
    assert later.clusters == closed.clusters
    assert later.cache.fetched_at.ToNanoseconds() >= closed.cache.fetched_at.ToNanoseconds() + 2e8

    for stream in streams:
        stream.cancel()
    wait_equal(lambda: proxy.metrics().value("scoring_proxy_cluster_watchers"), 0)
    count = scheduler.count
    holds(lambda: proxy.metrics() and scheduler.count <= count + 1, 1, "the end of the calls")


def test_an_invalidation_and_a_new_cluster_reach_a_watcher_before_the_ttl(start_proxy, scheduler):
    proxy = start_proxy(cache_ttl="1h")
    proxy.evaluate(["ocpv05"])
    stream = proxy.grpc.WatchClusters()
    next_where(stream, lambda fleet: scores(fleet) == {"ocpv05": 65.58})
    proxy.evaluate(["ocpv06"])
    next_where(stream, lambda fleet: len(scores(fleet)) == 2)
    scheduler.set_scores({"ocpv05": 1, "ocpv06": 2})
    proxy.stub(ADMIN_KEY).Invalidate(cluster="ocpv05")
    next_where(stream, lambda fleet: scores(fleet) == scheduler.scores)
    assert scheduler.count == 4


def test_a_watcher_has_a_ranking_through_each_refresh_with_no_stale_answers(start_proxy, scheduler):
    proxy = start_proxy(cache_ttl="200ms", stale_while_revalidate=0, stale_if_error=0)
    proxy.evaluate(KNOWN)
    stream = proxy.grpc.WatchClusters()
    next_where(stream, lambda fleet: scores(fleet) == scheduler.scores)
    for _ in range(15):
        assert scores(next(stream)) == scheduler.scores


def test_an_outage_makes_the_ranking_stale_and_then_absent(start_proxy, scheduler):
    proxy = start_proxy(cache_ttl="200ms", stale_if_error="1h")
    proxy.evaluate(KNOWN)
    stream = proxy.grpc.WatchClusters()
    scheduler.fail()
    stale = next_where(stream, lambda fleet: fleet.cache.state == pb.CACHE_STATE_STALE)
    assert scores(stale) == scheduler.scores
    scheduler.recover()
    next_where(stream, lambda fleet: fleet.cache.state == pb.CACHE_STATE_HIT)

    proxy = start_proxy(cache_ttl="200ms", stale_if_error=0)
    proxy.evaluate(KNOWN)
    scheduler.fail()
    answer = wait_for(lambda: (now := listing(proxy))["ranking_error"] and now)
    assert "cache" not in answer
    assert [c["name"] for c in answer["clusters"]] == KNOWN
    assert not any("eligible" in c or "score" in c for c in answer["clusters"])


def test_the_first_listing_after_an_outage_waits_for_the_scheduler(start_proxy, scheduler):
    proxy = start_proxy(cache_ttl="100ms")
    proxy.evaluate(["ocpv05"])
    proxy.evaluate(["ocpv06"])
    scheduler.fail()
    assert listing(proxy)["ranking_error"]
    scheduler.recover()
    scheduler.delay = 0.2
    calls = scheduler.count
    answer = wait_for(lambda: (now := listing(proxy)) and scheduler.count > calls and now)
    assert answer["ranking_error"] == ""


def test_a_drain_reaches_a_new_watcher_while_the_scheduler_hangs(start_proxy, scheduler, tmp_path):
    overrides = replace_file(tmp_path / "overrides.yaml", "drain: [ocpv06]")
    proxy = start_proxy(overrides_file=overrides)
    proxy.evaluate(["ocpv05"])
    proxy.evaluate(["ocpv10"])
    scheduler.stall()
    first = next(proxy.grpc.WatchClusters())
    assert [c.name for c in first.clusters if c.HasField("eligible")] == ["ocpv06"]
    assert [c.name for c in first.clusters if c.HasField("drain")] == ["ocpv06"]
    assert first.ranking_error == "the scheduler has not answered yet"


def test_a_watcher_hears_of_new_figures_and_of_a_rejected_file(start_proxy, capacity):
    proxy = start_proxy(capacity_file=capacity)
    stream = proxy.grpc.WatchClusters()
    assert scores(next(stream)) == {"ocpv06": 100, "ocpv05": 75}
    replace_file(capacity, CAPACITY.replace("used: 50", "used: 5"))
    next_where(stream, lambda fleet: fleet.clusters[0].name == "ocpv05")
    replace_file(capacity, "clusters: [{nmae: x}]")
    rejected = next_where(stream, lambda fleet: fleet.capacity_error)
    assert "nmae" in rejected.capacity_error
    assert len(scores(rejected)) == 2


@pytest.mark.threads
def test_a_shutdown_ends_watchers_and_calls_that_wait(start_proxy, scheduler):
    proxy = start_proxy(shutdown_timeout="100ms")
    proxy.evaluate(["ocpv05"])
    proxy.evaluate(["ocpv06"])
    scheduler.stall()
    waiting = proxy.grpc.ListClusters.future()
    scheduler.wait_calls(3)
    stream = proxy.grpc.WatchClusters()
    next(stream)
    assert proxy.process.stop() == 0
    assert rpc.failure(list, stream).code() == grpc.StatusCode.UNAVAILABLE
    assert waiting.exception().code() == grpc.StatusCode.UNAVAILABLE


def test_watchers_have_a_limit(start_proxy, capacity):
    proxy = start_proxy(capacity_file=capacity)
    stubs = [proxy.stub() for _ in range(20)]
    streams = [stub.WatchClusters() for stub in stubs for _ in range(50)]
    assert all(next(stream).clusters for stream in streams)
    refused = rpc.failure(next, proxy.grpc.WatchClusters())
    assert refused.code() == grpc.StatusCode.RESOURCE_EXHAUSTED


@pytest.mark.threads
def test_stalled_watchers_share_one_copy_and_go_on_where_they_stopped(
    start_proxy, tmp_path, cleanup
):
    capacity = replace_file(tmp_path / "capacity.yaml", labelled_fleet(100, 64))
    proxy = start_proxy(capacity_file=capacity, max_buffered="2Mi")
    before = proxy.grpc.ListClusters()
    assert 100 * before.ByteSize() > 10 * (2 << 20)
    stalled = StalledWatchers(proxy, 100)
    cleanup.callback(stalled.close)
    proxy.stub(ADMIN_KEY).Drain(cluster="cluster-0000")
    assert "drain" in listing(proxy)["clusters"][-1]
    assert stalled.resume_one().clusters == before.clusters


def test_old_fleets_that_only_stalled_watchers_need_count_as_buffered(
    start_proxy, tmp_path, cleanup
):
    capacity = replace_file(tmp_path / "capacity.yaml", labelled_fleet(100, 64))
    proxy = start_proxy(capacity_file=capacity, max_buffered="1Mi")
    admin, reader = proxy.stub(ADMIN_KEY), proxy.grpc.WatchClusters()
    for change in map(str, range(10)):
        cleanup.callback(StalledWatchers(proxy, 1).close)
        admin.Drain(cluster="cluster-0000", reason=change)
        latest = next_where(reader, lambda fleet, to=change: fleet.clusters[-1].drain.reason == to)
    room = (1 << 20) // latest.ByteSize()
    wait_for(lambda: proxy.metrics().value("scoring_proxy_cluster_watchers") <= 1 + room < 10)


def test_a_watcher_that_reads_slowly_outlasts_those_that_have_stopped(
    start_proxy, tmp_path, cleanup
):
    capacity = replace_file(tmp_path / "capacity.yaml", labelled_fleet(100, 64))
    proxy = start_proxy(capacity_file=capacity, max_buffered="1536Ki", workers=1)
    admin, first = proxy.stub(ADMIN_KEY), proxy.grpc.ListClusters()
    reader = StalledWatchers(proxy, 1)
    cleanup.callback(reader.close)
    for change in map(str, range(9)):
        admin.Drain(cluster="cluster-0000", reason=change)
        for _ in range(4):  # each then holds less than the reader does
            cleanup.callback(StalledWatchers(proxy, 1).close)
        assert len(listing(proxy)["clusters"]) == 100
        holds(lambda: reader.read_a_byte() is None, 0.2)
    assert proxy.metrics().value("scoring_proxy_cluster_watchers") < 1 + 9 * 4
    assert reader.resume_one().clusters == first.clusters


def test_a_listing_follows_each_change_to_one_cluster(start_proxy, tmp_path):
    """Each step leaves the figures as they are, so only the cluster concerned is encoded again."""
    proxy = start_proxy(capacity_file=replace_file(tmp_path / "capacity.yaml", CAPACITY))

    def promised():
        listed = {c["name"]: c for c in listing(proxy)["clusters"]}
        packed = {c.name: c for c in proxy.grpc.ListClusters().clusters}
        cpu, same = listed["ocpv05"]["resources"]["cpu"], packed["ocpv05"].resources["cpu"]
        assert (cpu["reserved"], cpu.get("committed", 0)) == (same.reserved, same.committed)
        assert listed["ocpv06"]["largest_work"]["cpu"] == 256
        return same.reserved, same.committed, listed["ocpv05"]["largest_work"]["cpu"]

    def place(**terms):
        return proxy.grpc.Place(resources={"cpu": "4"}, exclude=["ocpv06"], hold="1h", **terms)

    assert promised() == (0, 0, 25)
    held = place()
    assert promised() == (4, 0, 21)
    for cores in (1, 2):
        proxy.grpc.Report(clusters=[{"name": "ocpv05", "committed": {"cpu": cores}}])
        assert promised() == (4, cores, 21 - cores)
    proxy.grpc.Release(id=held.id)
    assert promised() == (0, 2, 23)
    place(start={"seconds": int(time.time()) + 4})
    assert promised() == (0, 2, 23)
    wait_equal(lambda: listing(proxy)["clusters"][1]["resources"]["cpu"]["reserved"], 4)
    assert promised() == (4, 2, 19)


def test_each_protocol_gets_the_same_large_listing(start_proxy, tmp_path):
    proxy = start_proxy(capacity_file=replace_file(tmp_path / "c.yaml", labelled_fleet(100, 64)))
    clusters = listing(proxy)["clusters"]
    assert proxy.curl("/api/v1/clusters", http2=True).json()["clusters"] == clusters
    assert [dict(c.labels) for c in proxy.grpc.ListClusters().clusters] == [
        c["labels"] for c in clusters
    ]
    head = proxy.http("HEAD", "/api/v1/clusters")
    assert head.body == b"" and int(head.headers["Content-Length"]) > 100 * 64 * 30
