"""Who may call the proxy, and that no secret leaves it."""

import grpc
import pytest

from harness import SAMPLE_SCORES, Volume, replace_file, wait_equal, wait_for, web
from harness.pki import Authority
from harness.proxy import ADMIN_KEY, KEY, KEYS
from harness.rpc import candidates, failure, scores
from harness.scheduler import Reply

NAMES = list(SAMPLE_SCORES)
Code = grpc.StatusCode


def test_every_route_needs_a_key_even_for_a_remembered_request(start_proxy, scheduler):
    proxy = start_proxy(workers=1)
    for _ in range(3):
        proxy.evaluate(NAMES).scores()
        proxy.grpc.Evaluate(candidates=candidates(NAMES))
    for key in [None, "", KEY[:-1], KEY + "x", KEY.upper(), "tester", scheduler.key]:
        refused = proxy.evaluate(NAMES, key=key)
        assert refused.status == 401 and "key" in refused.json()["detail"]
        assert proxy.http("POST", "/api/v1/evaluate/controllers", {}, key=key).status == 401
        assert proxy.http("GET", "/api/v1/rankings", key=key).status == 401
        stub = proxy.stub(key)
        errors = [
            failure(stub.Evaluate, candidates=candidates(NAMES)),
            failure(next, stub.WatchRankings(candidates=candidates(NAMES))),
            *map(failure, [stub.BatchEvaluate, stub.ListRankings, stub.Invalidate]),
        ]
        assert {error.code() for error in errors} == {Code.UNAUTHENTICATED}
    assert scheduler.count == 1


@pytest.mark.threads
def test_a_revoked_key_stops_working_and_ends_its_streams(start_proxy, scheduler):
    proxy = start_proxy(keys=KEYS + "kept kept-key\n", cache_ttl="1h")
    stubs = (proxy.grpc, proxy.stub())
    revoked = [stub.WatchRankings(candidates=candidates(NAMES)) for stub in stubs]
    for watch in revoked:
        next(watch)
    # Connections go to the two workers in turn, so each worker has one of those.
    kept = proxy.stub("kept-key").WatchRankings(candidates=candidates(NAMES))
    next(kept)
    for _ in range(3):
        proxy.grpc.Evaluate(candidates=candidates(NAMES))

    replace_file(proxy.keys_file, f"kept kept-key admin\ntester new-key\noperator {ADMIN_KEY}")
    assert [failure(next, watch).code() for watch in revoked] == [Code.UNAUTHENTICATED] * 2
    error = failure(proxy.grpc.Evaluate, candidates=candidates(NAMES))
    assert error.code() == Code.UNAUTHENTICATED
    assert proxy.evaluate(NAMES, key="new-key").status == 200

    assert failure(proxy.stub(ADMIN_KEY).Invalidate).code() == Code.PERMISSION_DENIED
    scheduler.set_scores({"ocpv05": 1})
    proxy.stub("kept-key").Invalidate()
    assert scores(next(kept).response) == {"ocpv05": 1}


def test_an_emptied_key_file_neither_opens_nor_closes_the_proxy(proxy):
    replace_file(proxy.keys_file, "")
    wait_for(lambda: "no keys" in proxy.log, "the bad file to be logged")
    assert [proxy.evaluate(NAMES, key=key).status for key in (KEY, None)] == [200, 401]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_key_file_from_windows(start_proxy, encoding):
    proxy = start_proxy(keys=f"{KEY} \r\n# old\r\nops {ADMIN_KEY} admin\r\n".encode(encoding))
    assert proxy.evaluate(NAMES).status == 200
    assert proxy.stub(ADMIN_KEY).Invalidate().removed == 1


def test_without_keys_everyone_may_do_everything(start_proxy):
    proxy = start_proxy(keys=None)
    assert proxy.evaluate(NAMES, key=None).scores() == SAMPLE_SCORES
    assert proxy.stub(None).Invalidate().removed == 1


def test_the_schedulers_key_and_authority_are_reread(
    start_proxy, start_scheduler, authority, tmp_path
):
    identity = authority.issue("scheduler")
    scheduler = start_scheduler(tls=identity)
    stranger = Authority(tmp_path, "stranger").issue()
    volume = Volume(tmp_path / "secret", {"key": "outdated\n", "ca": stranger.ca})
    proxy = start_proxy(
        upstream=scheduler, scheduler_api_key_file=volume / "key", scheduler_ca=volume / "ca"
    )
    untrusted = proxy.evaluate(NAMES)
    assert untrusted.status == 502 and "certificate" in untrusted.json()["detail"]
    assert scheduler.count == 0

    volume.swap({"key": scheduler.key + "\n", "ca": identity.ca})
    wait_equal(lambda: proxy.evaluate(NAMES).status, 200)


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_no_secret_is_in_any_log_metric_page_or_error(start_proxy, scheduler, log_format):
    password, wrong, mistyped = "metrics-pw-31ab", "wrong-key-77e0", "mistyped-key-90cd"
    env = {"METRICS_PASSWORD": password}
    proxy = start_proxy(debug=True, access_log=True, log_format=log_format, env=env)
    said = [proxy.evaluate(NAMES), proxy.evaluate(NAMES, key=wrong)]
    said += [proxy.http("GET", f"/{KEY}?key={KEY}"), failure(proxy.stub(wrong).Evaluate)]
    said.append(failure(proxy.grpc.Invalidate))
    proxy.stub(ADMIN_KEY).Invalidate(cluster="none")
    for status in (422, 401, 500, 200):
        reply = Reply(status, {"detail": f"you sent {scheduler.key}", "ranked": scheduler.key})
        scheduler.respond(lambda _, reply=reply: reply)
        said.append(proxy.evaluate([str(status)]))
        assert said[-1].status in (400, 502)
    replace_file(proxy.keys_file, f"{KEYS}{mistyped} admin\n")
    wait_for(lambda: "line 3" in proxy.log, "the bad file to be logged")

    assert proxy.admin("/metrics", web.basic_auth("metrics", wrong)).status == 401
    said += [proxy.admin(path, web.basic_auth("metrics", password)) for path in ("/metrics", "/")]
    proxy.stop()
    everything = proxy.log + proxy.process.stdout + "".join(map(str, said))
    assert 'caller="tester"' in everything
    for secret in (KEY, ADMIN_KEY, scheduler.key, password, wrong, mistyped):
        assert secret not in everything
