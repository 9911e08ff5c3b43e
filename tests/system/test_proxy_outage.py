"""The proxy in front of a scheduler that fails."""

import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from harness import SAMPLE_SCORES, holds, wait_equal, wait_for, web
from harness.proxy import ADMIN_KEY, KEY
from harness.rpc import candidates, failure, pb, scores
from harness.scheduler import Reply

NAMES = list(SAMPLE_SCORES)
CONTROLLERS = "/api/v1/evaluate/controllers"
Code = grpc.StatusCode

FAULTS = {
    "killed": lambda scheduler: scheduler.kill(),
    "stalled": lambda scheduler: scheduler.stall(),
    "dropping": lambda scheduler: scheduler.respond(lambda _: Reply(None)),
    "500": lambda scheduler: scheduler.fail(500),
    "401": lambda scheduler: scheduler.fail(401),
    "html": lambda scheduler: scheduler.lie("<h1>Welcome</h1>", "text/html"),
    "empty": lambda scheduler: scheduler.lie("{}"),
}


def cache_state(proxy, names):
    return proxy.evaluate(names).headers["X-Cache"]


def warm(proxy, names):
    """With a short --scheduler-timeout, a first call can fail on a busy machine."""
    wait_equal(lambda: proxy.evaluate(names).status, 200)


@pytest.mark.parametrize("fault", FAULTS)
def test_cached_sets_outlast_a_fault(start_proxy, scheduler, fault):
    timeout = "300ms" if fault == "stalled" else "1m"
    proxy = start_proxy(cache_ttl="0", stale_while_revalidate="0", scheduler_timeout=timeout)
    warm(proxy, NAMES)
    warm(proxy, NAMES[:1])
    FAULTS[fault](scheduler)

    # Once the breaker has opened, a call is refused without being made.
    status, code = (504, Code.DEADLINE_EXCEEDED) if fault == "stalled" else (502, Code.UNAVAILABLE)
    uncached = proxy.evaluate(["new"])
    assert uncached.status == status and "scheduler" in uncached.json()["detail"]
    assert failure(proxy.grpc.Evaluate, candidates=candidates(["new"])).code() == code

    for _ in range(4):
        stale = proxy.evaluate(NAMES)
        assert (stale.scores(), stale.headers["X-Cache"]) == (SAMPLE_SCORES, "STALE")
    stale = proxy.grpc.Evaluate(candidates=candidates(NAMES[:1]))
    assert (scores(stale), stale.cache.state) == ({"ocpv06": 73.69}, pb.CACHE_STATE_STALE)
    assert proxy.admin("/readyz").status == 200

    scheduler.set_scores({"ocpv06": 1})
    if fault == "killed":
        scheduler.start()
    scheduler.recover()
    wait_equal(lambda: proxy.evaluate(NAMES).scores(), {"ocpv06": 1})
    warm(proxy, ["new"])


def test_stale_answers_end_with_stale_if_error(start_proxy, scheduler):
    proxy = start_proxy(cache_ttl="100ms", stale_if_error="2s")
    start = time.monotonic()
    proxy.evaluate(NAMES).scores()
    fetched = time.monotonic()
    scheduler.fail(500)

    def has_ended():
        asked = time.monotonic()
        response = proxy.evaluate(NAMES)
        if response.status == 200:
            assert int(asked - fetched) <= int(response.headers["Age"]) <= time.monotonic() - start
        return response.status in (502, 503)

    wait_for(has_ended, "the stale answer to end", timeout=25)
    assert time.monotonic() - start >= 2.1


def test_past_the_ttl_a_caller_does_not_wait_for_the_refresh(start_proxy, scheduler):
    proxy = start_proxy(cache_ttl="200ms", stale_while_revalidate="1h", scheduler_timeout="5m")
    proxy.evaluate(NAMES).scores()
    scheduler.set_scores({"ocpv06": 1})
    scheduler.stall()
    wait_equal(lambda: cache_state(proxy, NAMES), "STALE")
    scheduler.wait_calls(2)
    assert [proxy.evaluate(NAMES).scores() for _ in range(5)] == [SAMPLE_SCORES] * 5
    assert scheduler.count == 2
    scheduler.release()
    wait_equal(lambda: proxy.evaluate(NAMES).scores(), {"ocpv06": 1})


def test_nonsense_is_never_cached(proxy, scheduler):
    padded = b'{"ranked": [{"name": "a", "score": 1}]}' + b" " * 2**22
    for i, reply in enumerate(
        [
            Reply(200, {"ranked": [{"name": "a"}]}),
            Reply(200, {"ranked": [{"score": 1}]}),
            Reply(200, '{"ranked": [{"name": "a", "score": NaN}]}'),
            Reply(200, padded),
            Reply(204),
            Reply(307, b"", {"Location": scheduler.url + "/elsewhere"}),
        ]
    ):
        scheduler.respond(lambda _, reply=reply: reply)
        assert proxy.evaluate([f"set-{i}"]).status == 502
        scheduler.recover()
        assert cache_state(proxy, [f"set-{i}"]) == "MISS"
    assert {call.path for call in scheduler.calls} == {"/api/v1/evaluate/clusters"}


def flood(proxy, request_of):
    """Sends 1,000 requests a second for 10 s, whether or not the earlier ones are answered."""
    calls = []
    start = time.monotonic()
    for tick in range(100):
        time.sleep(max(0, start + tick / 10 - time.monotonic()))
        if time.monotonic() - start > 10:
            break
        requests = [request_of(tick * 100 + i) for i in range(100)]
        calls.append(proxy.grpc.BatchEvaluate.future(requests=requests))
    return calls


@pytest.mark.threads
def test_a_dead_scheduler_gets_a_trickle_and_its_return_is_noticed(start_proxy, start_scheduler):
    """Each way of being dead, under one set, a few, and ever new ones, side by side."""

    def run(case):
        fault, sets, scheduler, proxy = case
        FAULTS[fault](scheduler)
        calls = flood(proxy, lambda i: {"candidates": candidates([str(i % sets)])})
        reached = scheduler.count
        codes = {result.error.code for call in calls for result in call.result().results}
        assert codes <= {Code.UNAVAILABLE.value[0], Code.DEADLINE_EXCEEDED.value[0]}
        assert 0 < reached < 50, (fault, sets)
        scheduler.recover()
        warm(proxy, ["0"])
        assert proxy.metrics().value("scoring_proxy_breaker_state", state="closed") == 1

    cases = []
    for fault in ("500", "dropping", "stalled"):
        for sets in (1, 4, 10_000):
            scheduler = start_scheduler()
            proxy = start_proxy(upstream=scheduler, scheduler_timeout=None)
            cases.append((fault, sets, scheduler, proxy))
    with ThreadPoolExecutor(len(cases)) as pool:
        list(pool.map(run, cases))


def test_a_stall_behind_a_long_queue_opens_the_breaker(start_proxy, scheduler):
    """Every call after the first has spent most of its time in the queue."""
    proxy = start_proxy(scheduler_concurrency=1, scheduler_timeout="1s")
    scheduler.stall()
    calls = []

    def has_opened():
        calls.append(proxy.grpc.Evaluate.future(candidates=candidates([str(len(calls))])))
        return proxy.metrics().value("scoring_proxy_breaker_state", state="closed") == 0

    wait_for(has_opened, "the breaker to open")


@pytest.mark.parametrize("status", [422, 500, 403, None])
def test_one_bad_set_shuts_out_no_other(proxy, scheduler, status):
    scheduler.fail(status, only="poison")
    for i in range(3):
        statuses = {proxy.evaluate(["poison"]).status for _ in range(20)}
        assert statuses == {400} if status == 422 else statuses <= {502, 503}
        assert proxy.evaluate([f"good-{i}"]).status == 200


def test_many_bad_sets_shut_out_none_that_has_worked(start_proxy, scheduler):
    proxy = start_proxy(cache_ttl="0", stale_while_revalidate="0")
    scheduler.fail(500, only="poison")
    for i in range(3):
        assert cache_state(proxy, NAMES) == "MISS"
        assert {proxy.evaluate(["poison", f"{i}-{j}"]).status for j in range(20)} <= {502, 503}
        assert proxy.metrics().value("scoring_proxy_breaker_state", state="open") == 1


@pytest.mark.parametrize("reply", [Reply(500), Reply(429, b"", {"Retry-After": 600})])
def test_a_broken_controllers_route_shuts_out_no_ranking(proxy, scheduler, reply):
    scheduler.respond(lambda call: reply if call.path == CONTROLLERS else None)
    for i in range(10):
        assert proxy.http("POST", CONTROLLERS, {"n": i}).status in (502, 503)
    assert scheduler.count == 1 or not reply.headers
    assert proxy.evaluate(NAMES).scores() == SAMPLE_SCORES


def test_the_controllers_route_passes_on_a_404_as_no_failure(proxy, scheduler):
    scheduler.respond(lambda _: Reply(404, {"detail": "no controller has these labels"}))
    for _ in range(10):
        response = proxy.http("POST", CONTROLLERS, {})
        assert response.status == 404 and "has these labels" in response.json()["detail"]


def test_a_missing_key_and_a_wrong_url_are_named(start_proxy, scheduler):
    keyless = start_proxy(upstream=None, scheduler_url=scheduler.url)
    assert "--scheduler-api-key-file" in keyless.evaluate(NAMES).json()["detail"]
    lost = start_proxy(scheduler_url=scheduler.url + "/api/v1/evaluate/clusters")
    assert "must be its base URL" in lost.evaluate(NAMES).json()["detail"]


def test_retry_after_with_a_500_holds_back_only_its_set(proxy, scheduler):
    scheduler.fail(500, retry_after=300, only="poison")
    assert "pause of 300 s" in proxy.evaluate(["poison"]).json()["detail"]
    assert proxy.evaluate(NAMES).scores() == SAMPLE_SCORES
    assert 200 < int(proxy.evaluate(["poison"]).headers["Retry-After"]) <= 300
    assert scheduler.count == 2


def test_retry_after_is_honoured(proxy, scheduler):
    scheduler.fail(429, retry_after=300)
    assert proxy.evaluate(["a"]).status == 502
    scheduler.recover()
    holds(lambda: proxy.evaluate(["b"]).status == 503, 1, "holding back")
    assert 200 < int(proxy.evaluate(["b"]).headers["Retry-After"]) <= 300
    assert failure(proxy.grpc.Evaluate, candidates=candidates("b")).code() == Code.UNAVAILABLE
    assert scheduler.count == 1


def test_calls_past_the_cap_queue_and_hits_do_not(start_proxy, scheduler):
    proxy = start_proxy(scheduler_concurrency=3, scheduler_timeout="5m")
    proxy.evaluate(NAMES).scores()
    scheduler.stall()
    calls = [proxy.grpc.Evaluate.future(candidates=candidates([str(i)])) for i in range(10)]
    wait_equal(lambda: proxy.metrics().value("scoring_proxy_scheduler_queued_calls"), 7)
    scheduler.wait_calls(4)
    assert proxy.evaluate(NAMES).scores() == SAMPLE_SCORES
    scheduler.release()
    assert [call.result().excluded[0].name for call in calls] == [str(i) for i in range(10)]
    assert scheduler.peak_in_flight == 3


def test_callers_go_ahead_of_refreshes_and_leave_them_a_share(start_proxy, scheduler):
    proxy = start_proxy(scheduler_concurrency=1, scheduler_timeout="5m", cache_ttl="1h")
    watched = [f"w{i}" for i in range(10)]
    watches = [proxy.grpc.WatchRankings(candidates=candidates([name])) for name in watched]
    assert all(next(watch).response.excluded for watch in watches)
    scheduler.stall()
    proxy.stub(ADMIN_KEY).Invalidate()
    scheduler.wait_calls(11)
    joined = watched[0] if scheduler.calls[10].names != watched[:1] else watched[1]
    requests = [{"candidates": candidates([name])} for name in (joined, *"abcde")]
    batch = proxy.grpc.BatchEvaluate.future(requests=requests)
    wait_equal(lambda: proxy.metrics().value("scoring_proxy_scheduler_queued_calls"), 9 + 5)
    scheduler.release()
    batch.result()
    scheduler.wait_calls(25)
    order = [call.names[0] for call in scheduler.calls[11:]]
    assert "".join("!" if name == joined else name[0] for name in order) == "!abwcdewwwwwww"


def test_a_queued_call_waits_only_within_its_timeout(start_proxy, scheduler):
    proxy = start_proxy(scheduler_concurrency=1, scheduler_timeout="300ms")
    scheduler.stall()
    requests = [{"candidates": candidates([str(i)])} for i in range(300)]
    results = proxy.grpc.BatchEvaluate(requests=requests).results
    codes = [result.error.code for result in results]
    assert codes[0] == Code.DEADLINE_EXCEEDED.value[0]
    assert set(codes) <= {Code.DEADLINE_EXCEEDED.value[0], Code.UNAVAILABLE.value[0]}
    assert scheduler.count < 50


def test_the_rate_limit_is_per_key_and_spares_hits(start_proxy, scheduler):
    proxy = start_proxy(rate_limit=0.001, cache_ttl="1h")
    proxy.evaluate(NAMES).scores()
    refused = proxy.evaluate(["more"])
    assert refused.status == 429 and int(refused.headers["Retry-After"]) > 0
    assert proxy.http("POST", CONTROLLERS, {}).status == 429
    error = failure(proxy.grpc.Evaluate, candidates=candidates(["more"]))
    assert error.code() == Code.RESOURCE_EXHAUSTED

    assert cache_state(proxy, NAMES) == "HIT"
    assert proxy.evaluate(["more"], key=ADMIN_KEY).status == 200
    assert scheduler.count == 2


def test_it_stops_cleanly_with_everything_under_way(start_proxy, scheduler):
    proxy = start_proxy(scheduler_timeout="5m", scheduler_concurrency=2, shutdown_timeout="100ms")
    scheduler.stall()
    connection = web.connect(proxy.address)
    connection.request("POST", CONTROLLERS, b"{}", {"X-API-Key": KEY})
    watch = proxy.grpc.WatchRankings(candidates=candidates("a"))
    batch = proxy.grpc.BatchEvaluate.future(requests=[{"candidates": candidates(n)} for n in "bc"])
    wait_equal(lambda: proxy.metrics().value("scoring_proxy_scheduler_queued_calls"), 2)
    assert proxy.process.stop() == 0
    assert failure(next, watch).code() == failure(batch.result).code() == Code.UNAVAILABLE
    connection.close()
