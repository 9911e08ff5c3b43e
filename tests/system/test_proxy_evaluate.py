"""Ranking one set through the proxy, as JSON and as gRPC, and what the scheduler sees of it."""

import json
import random
import time

import grpc
import pytest

from harness import ROOT, SAMPLE_SCORES, replace_file, wait_equal, wait_for, web
from harness.proxy import KEY
from harness.relay import Tunnel
from harness.rpc import candidates, failure, pb, scores
from harness.scheduler import Reply

CLUSTERS = "/api/v1/evaluate/clusters"
CONTROLLERS = "/api/v1/evaluate/controllers"
NAMES = list(SAMPLE_SCORES)
Code = grpc.StatusCode


def test_curl_and_grpcurl_share_one_answer_whatever_the_order(proxy, scheduler):
    start = time.monotonic()
    first = proxy.curl(CLUSTERS, body={"candidates": candidates(NAMES)})
    assert (first.scores(), first.headers["X-Cache"]) == (SAMPLE_SCORES, "MISS")
    assert 0 <= int(first.headers["Age"]) <= time.monotonic() - start

    second = proxy.curl(CLUSTERS, body={"candidates": candidates(NAMES[::-1] * 2)}, http2=True)
    assert (second.body, second.headers["X-Cache"]) == (first.body, "HIT")

    data = {"candidates": candidates(sorted(NAMES))}
    third = json.loads(proxy.grpcurl("scoring.v1.ScoringService/Evaluate", data=data).stdout)
    assert [row["score"] for row in third["ranked"]] == [73.69, 65.58, 34.44]
    assert third["cache"]["state"] == "CACHE_STATE_HIT"
    assert scheduler.count == 1


@pytest.mark.threads
def test_200_callers_on_a_cold_set_cost_one_call(start_proxy, scheduler, cleanup):
    proxy = start_proxy(scheduler_timeout="5m", cache_ttl="1h")
    scheduler.stall()
    stubs = [proxy.stub() for _ in range(4)]
    calls = [stubs[i % 4].Evaluate.future(candidates=candidates(NAMES)) for i in range(100)]
    connections = [web.connect(proxy.address) for _ in range(100)]
    for connection in connections:
        cleanup.callback(connection.close)
        body = web.encode({"candidates": candidates(NAMES[::-1])})
        connection.request("POST", CLUSTERS, body, {"X-API-Key": KEY})
    scheduler.wait_calls(1)
    scheduler.release()

    assert [scores(call.result()) for call in calls] == [SAMPLE_SCORES] * 100
    for connection in connections:
        assert json.load(connection.getresponse())["ranked"][0]["score"] == 73.69
    assert scheduler.count == 1


def test_json_and_grpc_give_the_same_answer(proxy, scheduler):
    rng = random.Random(7)
    names = [f'c{i} "é\\' for i in range(30)]
    scheduler.set_scores({name: rng.random() * 100 for name in names[:20]})
    for _ in range(25):
        asked = candidates(rng.choices(names, k=rng.randint(1, 12)))
        asked[0]["handle_name"] = "guid-1"
        as_grpc = proxy.grpc.Evaluate(candidates=asked)
        as_json = proxy.http("POST", CLUSTERS, {"candidates": rng.sample(asked, len(asked))})
        assert as_json.headers["X-Cache"] == "HIT"
        as_grpc.ClearField("cache")
        assert as_grpc == pb.EvaluateResponse(**as_json.json())


def test_a_set_is_never_answered_from_another(proxy, scheduler):
    scheduler.set_free({"full": 1, "empty": 10})
    assert proxy.evaluate(["full", "empty"]).scores() == {"empty": 80, "full": 8}
    assert proxy.evaluate(["full"]).scores() == {"full": 80}

    with_handle = [{"name": "full", "handle_name": "h", "handle_namespace": "n"}]
    row = proxy.grpc.Evaluate(candidates=with_handle).ranked[0]
    assert (row.handle_name, row.handle_namespace) == ("h", "n")
    assert scheduler.calls[-1].json() == {"candidates": with_handle}


def test_the_answer_is_passed_on_byte_for_byte(proxy, scheduler):
    answer = b'{"ranked": [{"name": "a", "score": 65.58000000000001, "x": 9007199254740993}]}'
    scheduler.lie(answer)
    assert [proxy.evaluate(["a"]).body for _ in range(3)] == [answer] * 3
    assert scores(proxy.grpc.Evaluate(candidates=candidates("a"))) == {"a": 65.58000000000001}


def test_unknown_request_fields_and_controllers_are_forwarded_uncached(proxy, scheduler):
    for path, body in [
        (CLUSTERS, b'{"candidates": [{"name": "ocpv05"}],  "strategy": "other"}'),
        (CLUSTERS, b'{"candidates": [{"name": "ocpv05", "weight": 9007199254740993}]}'),
        (CONTROLLERS, b'{"labels": {"cloud": "cnv"}}'),
    ] * 2:
        before = scheduler.count
        response = proxy.http("POST", path, body)
        assert (response.scores()["ocpv05"], response.headers["X-Cache"]) == (65.58, "MISS")
        assert [(call.path, call.body) for call in scheduler.calls[before:]] == [(path, body)]
    assert proxy.http("GET", "/api/v1/rankings").json() == {"rankings": []}
    assert proxy.http("POST", CONTROLLERS, b"{").status == 400


def test_the_scheduler_gets_our_key_and_the_callers_trace(start_proxy, start_scheduler):
    scheduler = start_scheduler(prefix="/under/here")
    proxy = start_proxy(upstream=scheduler, scheduler_url=scheduler.url + "/")
    trace = {"x-request-id": "req 42", "traceparent": f"00-{'a' * 32}-{'b' * 16}-01"}
    proxy.evaluate(["a"], headers=trace | {"Authorization": "Bearer mine"}).scores()
    proxy.grpc.Evaluate(candidates=candidates("b"), metadata=trace.items())
    proxy.grpc.BatchEvaluate(requests=[{"candidates": candidates("c")}], metadata=trace.items())
    proxy.http("POST", CONTROLLERS, {}, headers=trace).scores()

    assert scheduler.count == 4
    for call in scheduler.calls:
        assert call.headers.get_all("X-API-Key") == [scheduler.key]
        assert {name: call.headers[name] for name in trace} == trace
        assert KEY not in str(call.headers) and "Authorization" not in call.headers


def test_bad_requests_get_400_and_never_reach_the_scheduler(proxy, scheduler):
    for asked, cause in [
        ([], "no candidates"),
        (candidates(["a", ""]), "candidates[1] has no name"),
        (candidates(["a\0b"]), ""),
        (candidates(["x" * 254]), "253 bytes"),
        ([{"name": "a", "handle_name": "é" * 127}], "253 bytes"),
        (candidates(["a"] * 1001), "limit is 1000"),
    ]:
        response = proxy.http("POST", CLUSTERS, {"candidates": asked})
        assert response.status == 400 and cause in response.json()["detail"]
        error = failure(proxy.grpc.Evaluate, candidates=asked)
        assert error.code() == Code.INVALID_ARGUMENT and cause in error.details()
        error = failure(next, proxy.grpc.WatchRankings(candidates=asked))
        assert error.code() == Code.INVALID_ARGUMENT

    for body in [b"", b"{", b"[]", b'{"candidates":[{"name":"\xff"}]}', b"[" * 100_000]:
        assert proxy.http("POST", CLUSTERS, body).status == 400
    for method in ["Evaluate", "BatchEvaluate", "ListRankings"]:
        raw = proxy.grpc.channel.unary_unary(f"/scoring.v1.ScoringService/{method}")
        error = failure(raw, b"\x0a\x7fshort", metadata=[("x-api-key", KEY)])
        assert error.code() == Code.INVALID_ARGUMENT
    assert scheduler.count == 0

    largest = [f"{i:0253}" for i in range(1000)]
    assert len(proxy.evaluate(largest).json()["excluded"]) == 1000
    assert len(proxy.grpc.Evaluate(candidates=candidates(largest)).excluded) == 1000


def test_the_other_statuses(proxy, scheduler):
    assert proxy.curl(CLUSTERS, body=b" " * (2**20 + 1)).status == 413
    error = failure(proxy.grpc.Evaluate, candidates=candidates(["x" * 2**20]))
    assert error.code() == Code.RESOURCE_EXHAUSTED

    assert proxy.http("GET", "/nowhere").status == 404
    wrong = proxy.http("GET", CLUSTERS)
    assert (wrong.status, wrong.headers["Allow"]) == (405, "POST")
    raw = proxy.grpc.channel.unary_unary("/scoring.v1.ScoringService/Nothing")
    assert failure(raw, b"").code() == Code.UNIMPLEMENTED

    for status, detail in [(400, "no such zone"), (422, [{"msg": "no such zone"}])]:
        reply = Reply(status, {"detail": detail})
        scheduler.respond(lambda _, reply=reply: reply)
        response = proxy.evaluate([str(status)])
        assert response.status == 400 and "no such zone" in response.json()["detail"]
        error = failure(proxy.grpc.Evaluate, candidates=candidates([str(status)]))
        assert error.code() == Code.INVALID_ARGUMENT


def test_a_caller_that_gives_up_does_not_end_the_flight(proxy, scheduler):
    scheduler.stall()
    first = proxy.grpc.Evaluate.future(candidates=candidates(NAMES))
    scheduler.wait_calls(1)
    first.cancel()
    late = failure(proxy.grpc.Evaluate, candidates=candidates(NAMES), timeout=0.1)
    assert late.code() == Code.DEADLINE_EXCEEDED
    patient = proxy.grpc.Evaluate.future(candidates=candidates(NAMES))
    scheduler.release()
    assert scores(patient.result()) == SAMPLE_SCORES
    assert scheduler.count == 1


def test_the_cache_keeps_to_its_size_and_keeps_what_is_used(start_proxy):
    proxy = start_proxy(cache_size="16Ki", cache_ttl="1h", workers=1)
    proxy.evaluate(["hot"])
    for i in range(60):
        proxy.evaluate([f"cold-{i}"])
        assert proxy.evaluate(["hot"]).headers["X-Cache"] == "HIT"
    assert proxy.evaluate(["cold-59"]).headers["X-Cache"] == "HIT"
    assert proxy.evaluate(["cold-0"]).headers["X-Cache"] == "MISS"
    assert 8192 < proxy.metrics().value("scoring_proxy_cache_bytes") <= 16384


def test_the_builtin_scheduler_follows_its_file(start_proxy, tmp_path):
    example = (ROOT / "examples/capacity.yaml").read_text()
    path = replace_file(tmp_path / "capacity.yaml", example)
    proxy = start_proxy(capacity_file=path, cache_ttl="1h")
    names = [*NAMES, "ocpv09", "stranger"]
    answer = proxy.evaluate(names)
    assert answer.scores() == {"ocpv06": 100, "ocpv05": 78.84, "ocpv10": 36.85}
    assert [row["name"] for row in answer.json()["excluded"]] == ["ocpv09", "stranger"]
    assert proxy.evaluate(["ocpv10"]).scores() == {"ocpv10": 100}
    assert proxy.http("POST", CONTROLLERS, {}).status == 501

    replace_file(path, example.replace("cpu:", "cpus:"))
    wait_for(lambda: "cpus" in proxy.log, "the bad file to be logged")
    assert proxy.evaluate(names[1:]).scores().keys() == {"ocpv05", "ocpv10"}

    replace_file(path, example.replace("maintenance: true", "maintenance: false"))
    wait_equal(lambda: proxy.evaluate(names).scores().keys(), {*NAMES, "ocpv09"})


def test_a_maximum_age_over_grpc(start_proxy, scheduler):
    proxy = start_proxy(cache_ttl="1h", workers=1)

    def ask(max_age_ms):
        response = proxy.grpc.Evaluate(candidates=candidates(NAMES), max_age_ms=max_age_ms)
        return response.cache.state, scores(response)

    assert ask(0) == (pb.CACHE_STATE_MISS, SAMPLE_SCORES)
    scheduler.set_scores({"ocpv06": 1})
    assert ask(3_600_000) == (pb.CACHE_STATE_HIT, SAMPLE_SCORES)
    # The same bytes each time, so the first hits put them in the worker's request cache.
    wait_equal(lambda: ask(500), (pb.CACHE_STATE_MISS, {"ocpv06": 1}))
    assert ask(0) == (pb.CACHE_STATE_HIT, {"ocpv06": 1})
    scheduler.fail(500)
    wait_equal(lambda: ask(1), (pb.CACHE_STATE_STALE, {"ocpv06": 1}))


def test_a_maximum_age_over_http(start_proxy, scheduler):
    proxy = start_proxy(cache_ttl="1h", workers=1)

    def state(directives):
        return proxy.evaluate(NAMES, headers={"Cache-Control": directives}).headers["X-Cache"]

    assert state("max-age=3600") == "MISS"
    for harmless in ("max-age=3600", "max-age=soon", "max-age", "s-maxage=0", "no-transform"):
        assert state(harmless) == "HIT"
    for strict in ("max-age=0", "no-transform, MAX-AGE=0"):
        assert state(strict) == "MISS"
    assert state("") == "HIT"
    wait_equal(lambda: state("max-age=1"), "MISS")


@pytest.mark.parametrize("merge", [False, True])
def test_a_maximum_age_in_a_batch(start_proxy, scheduler, merge):
    """An equal set with no maximum comes first, and must not stand in for the strict one."""
    proxy = start_proxy(cache_ttl="1h")
    requests = [{"candidates": candidates(NAMES), "max_age_ms": age} for age in (0, 1, 3_600_000)]
    proxy.evaluate(NAMES).scores()
    scheduler.set_scores({"ocpv06": 1})

    def strict_result():
        return scores(proxy.grpc.BatchEvaluate(requests=requests, merge=merge).results[1].response)

    wait_equal(strict_result, {"ocpv06": 1})


def test_the_scheduler_is_reached_through_an_egress_proxy(
    start_proxy, start_scheduler, authority, cleanup
):
    scheduler = start_scheduler(tls=authority.issue())
    tunnel = Tunnel(scheduler.port).start()
    cleanup.callback(tunnel.kill)
    direct = start_proxy(upstream=scheduler, env={"HTTPS_PROXY": f"http://{tunnel.address}"})
    assert direct.evaluate(NAMES).scores() == SAMPLE_SCORES
    assert tunnel.accepted == 0

    for count, url in enumerate([f"http://me:s3cret@{tunnel.address}", tunnel.address], 1):
        proxy = start_proxy(upstream=scheduler, env={"SCORING_SCHEDULER_PROXY_URL": url})
        assert proxy.evaluate(NAMES).scores() == SAMPLE_SCORES
        assert tunnel.accepted == count


def test_a_bad_egress_proxy_is_named_without_its_password(programs, scheduler):
    for url in ("ftp://me:s3cret@127.0.0.1", "http://me:s3cret@"):
        arguments = (f"--scheduler-url={scheduler.url}", f"--scheduler-proxy-url={url}")
        done = programs.run("scoring-proxy", *arguments, status=2)
        assert "--scheduler-proxy-url" in done.stderr and "s3cret" not in done.stderr
