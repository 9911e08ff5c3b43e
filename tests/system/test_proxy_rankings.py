"""Batches, listing, watching, invalidation and overrides."""

import random
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from harness import ROOT, SAMPLE_SCORES, Volume, replace_file, rpc, wait_equal, wait_for, wire
from harness.proxy import ADMIN_KEY
from harness.rpc import candidates, failure, pb, scores
from harness.scheduler import Reply

NAMES = list(SAMPLE_SCORES)
CAPACITY = ROOT / "examples/capacity.yaml"
Code = grpc.StatusCode


def batch(stub, sets, **options):
    requests = [{"candidates": candidates(names)} for names in sets]
    return stub.BatchEvaluate(requests=requests, **options).results


def names(rows):
    return [row.name for row in rows]


def test_a_batch_keeps_its_order_and_each_set_fails_alone(start_proxy, scheduler):
    proxy = start_proxy(cache_ttl="0", stale_while_revalidate="0")
    scheduler.fail(500, only="poison")
    results = batch(proxy.grpc, [NAMES, [], ["poison"], ["ocpv10"], *[NAMES[::-1]] * 996])
    assert [result.error.code for result in results[:5]] == [0, 3, 14, 0, 0]
    assert "no candidates" in results[1].error.message
    assert scores(results[3].response) == {"ocpv10": 34.44}
    assert scores(results[0].response) == scores(results[-1].response) == SAMPLE_SCORES
    assert (len(results), scheduler.count) == (1000, 3)

    assert len(batch(proxy.grpc, [])) == 0
    assert failure(batch, proxy.grpc, [NAMES] * 1001).code() == Code.INVALID_ARGUMENT


def test_a_merged_batch_ranks_the_union_once(proxy, scheduler):
    scheduler.set_free({"a": 2, "b": 10, "c": 5})
    results = batch(proxy.grpc, [["a"], [""], ["a", "x", "b", "c"]], merge=True)
    assert scores(results[0].response) == {"a": 16}
    assert names(results[0].response.excluded) == []
    assert results[1].error.code == 3
    assert names(results[2].response.ranked) == ["b", "c", "a"]
    assert names(results[2].response.excluded) == ["x"]
    assert results[2].response.strategy == "most_capacity"
    assert [call.names for call in scheduler.calls] == [["a", "b", "c", "x"]]

    assert batch(proxy.grpc, [[]], merge=True)[0].error.code == 3
    halves = [map(str, range(600)), map(str, range(500, 1001))]
    assert failure(batch, proxy.grpc, halves, merge=True).code() == Code.INVALID_ARGUMENT


def test_merged_rows_go_to_their_own_handles(proxy, scheduler):
    def handles(cluster):
        requests = [{"candidates": [{"name": cluster, "handle_name": h}]} for h in ("h1", "h2")]
        results = proxy.grpc.BatchEvaluate(requests=requests, merge=True).results
        return [[row.handle_name for row in result.response.ranked] for result in results]

    assert handles("ocpv05") == [["h1"], ["h2"]]
    scheduler.lie({"ranked": [{"name": "no-echo", "score": 1}]})
    assert handles("no-echo") == [[""], [""]]


def test_a_batch_cannot_multiply_a_large_answer_without_limit(proxy, scheduler):
    scheduler.lie({"excluded": [{"name": "a", "ineligibility_reason": "x" * 2**20}]})
    codes = [result.error.code for result in batch(proxy.grpc, [["a"]] * 100)]
    assert codes == sorted(codes) and (codes[0], codes[10]) == (0, 8)


def test_listing_pages_through_the_cache_alike_in_both_protocols(start_proxy):
    proxy = start_proxy(capacity_file=CAPACITY, cache_ttl="1h")
    sets = [[f"{i:04}", "ocpv05" if i % 500 == 0 else "ocpv06"] for i in range(1500)]
    batch(proxy.grpc, sets[:1000])
    batch(proxy.grpc, sets[1000:])

    def pages(**fields):
        token = ""
        while True:
            page = proxy.grpc.ListRankings(page_token=token, **fields)
            query = "&".join(f"{k}={v}" for k, v in (fields | {"page_token": token}).items())
            as_json = proxy.http("GET", f"/api/v1/rankings?{query}").json()
            assert as_json.get("next_page_token", "") == page.next_page_token
            for ranking, item in zip(page.rankings, as_json["rankings"], strict=True):
                assert item["cache"]["state"] == "HIT"
                ranking.response.ClearField("cache")
                assert ranking == pb.Ranking(
                    candidates=item["candidates"], response=item["response"]
                )
            yield [names(ranking.candidates) for ranking in page.rankings]
            if not (token := page.next_page_token):
                return

    everything = list(pages(page_size=5000))
    assert [len(page) for page in everything] == [1000, 500]
    assert sorted(everything[0] + everything[1]) == sets
    assert len(next(pages())) == 100
    assert [len(page) for page in pages(cluster="ocpv05", page_size=1)] == [1, 1, 1]
    assert list(pages(cluster="ocpv")) == [[]]
    assert len(proxy.http("GET", "/api/v1/rankings?cluster=ocpv%305").json()["rankings"]) == 3

    for query in ["page_size=-1", "page_size=x", "page_token=x", "cluster=%zz", "cluster=%00"]:
        assert proxy.http("GET", f"/api/v1/rankings?{query}").status == 400
    for fields in [{"page_size": -1}, {"page_token": "x"}]:
        assert failure(proxy.grpc.ListRankings, **fields).code() == Code.INVALID_ARGUMENT


def test_a_watcher_hears_of_changes_and_only_those(start_proxy, scheduler):
    proxy = start_proxy(cache_ttl="100ms")
    watch = proxy.grpc.WatchRankings(candidates=candidates(NAMES))
    assert scores(next(watch).response) == SAMPLE_SCORES
    scheduler.extra = {"generated_at": "later"}
    scheduler.wait_calls(scheduler.count + 2)
    scheduler.fail(500)
    scheduler.wait_calls(scheduler.count + 1)
    scheduler.set_scores(SAMPLE_SCORES | {"ocpv10": 1})
    scheduler.recover()
    assert scores(next(watch).response)["ocpv10"] == 1
    scheduler.excluded = {"ocpv05": "cooling down"}
    assert names(next(watch).response.excluded) == ["ocpv05"]

    watch.cancel()
    wait_equal(lambda: proxy.metrics().value("scoring_proxy_watched_sets"), 0)


def test_a_slow_watcher_skips_to_the_latest(start_proxy, scheduler, cleanup):
    proxy = start_proxy(cache_ttl="1h", request_timeout="5m")
    version = 0

    def reply(_):
        return Reply(200, {"ranked": [{"name": "a", "score": version}], "strategy": "x" * 2**19})

    scheduler.respond(reply)
    options = [("grpc.http2.bdp_probe", 0), ("grpc.enable_http_proxy", 0)]
    channel = cleanup.enter_context(grpc.insecure_channel(proxy.address, options))
    watch = rpc.stub(channel, proxy.key).WatchRankings(candidates=candidates("a"))
    seen = [scores(next(watch).response)["a"]]
    admin = proxy.stub(ADMIN_KEY)
    while version < 40:
        version += 1
        admin.Invalidate()
        assert scores(admin.Evaluate(candidates=candidates("a"))) == {"a": version}
    while seen[-1] != version:
        seen.append(scores(next(watch).response)["a"])
    assert seen == sorted(seen) and len(seen) < 20


def test_invalidation_reaches_the_fastest_path_and_watchers(start_proxy, scheduler):
    proxy = start_proxy(cache_ttl="1h", workers=1)
    admin = proxy.stub(ADMIN_KEY)
    watch = proxy.grpc.WatchRankings(candidates=candidates(NAMES))
    next(watch)
    for _ in range(3):
        for asked in (["ocpv05"], ["ocpv06"]):
            proxy.evaluate(asked)
            proxy.grpc.Evaluate(candidates=candidates(asked))
    scheduler.set_scores({"ocpv05": 1, "ocpv06": 2})

    assert failure(proxy.grpc.Invalidate).code() == Code.PERMISSION_DENIED
    assert admin.Invalidate(cluster="ocpv05").removed == 2
    assert proxy.evaluate(["ocpv05"]).scores() == {"ocpv05": 1}
    assert scores(proxy.grpc.Evaluate(candidates=candidates(["ocpv05"]))) == {"ocpv05": 1}
    assert proxy.evaluate(["ocpv06"]).scores() == {"ocpv06": 73.69}
    assert scores(next(watch).response) == {"ocpv05": 1, "ocpv06": 2}
    assert admin.Invalidate().removed == 3


def test_a_large_cache_is_invalidated_whole(start_proxy):
    proxy = start_proxy(capacity_file=ROOT / "examples/capacity.yaml", cache_ttl="1h")
    requests = [{"candidates": candidates([str(i), f"kind-{i % 2}"])} for i in range(1000)]
    proxy.grpc.BatchEvaluate(requests=requests)
    admin = proxy.stub(ADMIN_KEY)
    assert [admin.Invalidate(cluster=name).removed for name in ("kind-1", "")] == [500, 500]
    assert proxy.metrics().value("scoring_proxy_cache_entries") == 0


def test_a_flight_under_way_cannot_undo_an_invalidation(start_proxy, scheduler):
    proxy = start_proxy(scheduler_timeout="5m")
    scheduler.stall()
    before = proxy.grpc.Evaluate.future(candidates=candidates(NAMES))
    scheduler.wait_calls(1)
    proxy.stub(ADMIN_KEY).Invalidate()
    scheduler.set_scores({"ocpv05": 1})
    scheduler.release()
    assert scores(before.result()) == SAMPLE_SCORES
    assert proxy.evaluate(NAMES).scores() == {"ocpv05": 1}


def test_an_override_drains_cached_answers_and_watchers(start_proxy, scheduler, tmp_path):
    volume = Volume(tmp_path / "config", {"overrides": "drain: []"})
    proxy = start_proxy(overrides_file=volume / "overrides", cache_ttl="1h", workers=1)
    scheduler.extra = {"region": "east"}
    watch = proxy.grpc.WatchRankings(candidates=candidates(NAMES))
    next(watch)
    original = [proxy.evaluate(NAMES).body for _ in range(3)][-1]
    rest = {"ocpv05": 65.58, "ocpv10": 34.44}

    volume.swap({"overrides": "drain: [ocpv06]"})
    (row,) = next(watch).response.excluded
    assert (row.name, row.eligible) == ("ocpv06", False) and "drained" in row.ineligibility_reason
    drained = proxy.evaluate(NAMES)
    assert (drained.scores(), drained.json()["region"]) == (rest, "east")
    assert scores(proxy.grpc.ListRankings().rankings[0].response) == rest
    assert scheduler.count == 1

    assert proxy.evaluate(["ocpv06"]).scores() == {}
    extended = {"candidates": candidates(NAMES), "zone": 1}
    assert proxy.http("POST", "/api/v1/evaluate/clusters", extended).scores() == rest

    volume.swap({"overrides": "drian: []"})
    wait_for(lambda: "drian" in proxy.log, "the bad file to be logged")
    assert proxy.evaluate(NAMES).scores() == rest

    volume.swap({"overrides": "# nothing is drained\n"})
    assert scores(next(watch).response) == SAMPLE_SCORES
    assert proxy.evaluate(NAMES).body == original
    assert proxy.evaluate(["ocpv06"]).scores() == {"ocpv06": 73.69}


@pytest.mark.threads
def test_every_call_at_once_on_several_workers(start_proxy, tmp_path, cleanup):
    overrides = replace_file(tmp_path / "overrides", "")
    proxy = start_proxy(
        capacity_file=CAPACITY,
        overrides_file=overrides,
        workers=4,
        cache_ttl="20ms",
        cache_size="8Ki",
    )

    def work(seed):
        rng = random.Random(seed)
        stub = proxy.stub(ADMIN_KEY)
        quitter = wire.Http2(wire.dial(proxy))
        cleanup.callback(quitter.close)
        rounds = 0
        while rounds < 30 or "drained=1" not in proxy.log:
            rounds += 1
            asked = sorted(["ocpv05", f"other-{rng.randrange(12)}"])
            watch = stub.WatchRankings(candidates=candidates(asked))
            responses = [stub.Evaluate(candidates=candidates(asked)) for _ in range(3)]
            responses += [r.response for r in batch(stub, [asked] * 2, merge=rng.random() < 0.5)]
            responses.append(next(watch).response)
            for response in responses:
                assert sorted(names([*response.ranked, *response.excluded])) == asked
            stream, call = quitter.call([str(rounds)])
            quitter.sock.sendall(call + wire.cancel(stream))
            rng.choice([stub.Invalidate, stub.ListRankings, proxy.metrics])()
            watch.cancel()

    with ThreadPoolExecutor() as pool:
        workers = pool.map(work, range(4))
        replace_file(overrides, "drain: [ocpv05]")
        list(workers)
    wait_equal(lambda: proxy.metrics().value("scoring_proxy_watchers"), 0)


def test_the_listing_takes_camel_case_names(proxy):
    for name in "abc":
        proxy.evaluate([name])
    first = proxy.http("GET", "/api/v1/rankings?pageSize=2").json()
    rest = proxy.http("GET", f"/api/v1/rankings?pageToken={first['next_page_token']}").json()
    assert (len(first["rankings"]), len(rest["rankings"])) == (2, 1)


@pytest.mark.threads
def test_a_drain_reaches_many_large_watched_sets(start_proxy, scheduler, tmp_path):
    """They take the main loop several steps, during which a caller lists the same answers."""
    clusters = [f"c{i}" for i in range(500)]
    scheduler.set_scores(dict.fromkeys(clusters, 50))
    overrides = replace_file(tmp_path / "overrides", "")
    proxy = start_proxy(overrides_file=overrides, cache_ttl="1h")
    sets = [candidates([*clusters, f"own-{i}"]) for i in range(20)]
    watches = [proxy.grpc.WatchRankings(candidates=each, timeout=600) for each in sets]
    assert {len(next(watch).response.ranked) for watch in watches} == {500}
    scheduler.kill()

    def listed():
        return {len(item.response.ranked) for item in proxy.grpc.ListRankings().rankings}

    for text, ranked in (("drain: [c7]", 499), ("", 500)):
        replace_file(overrides, text)
        wait_equal(listed, {ranked})
        assert {len(next(watch).response.ranked) for watch in watches} == {ranked}
