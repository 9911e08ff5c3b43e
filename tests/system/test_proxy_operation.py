"""Running the proxy: its settings, clients that are not ours, health, metrics and logs."""

import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.protobuf import descriptor_pb2

from harness import ROOT, SAMPLE_SCORES, wait_equal, web
from harness.paths import tool
from harness.proxy import ADMIN_KEY, KEY
from harness.rpc import candidates, failure, health_pb, pb, reflection_pb, scores

NAMES = list(SAMPLE_SCORES)
REQUEST = {"candidates": candidates(NAMES)}
BUILTIN = f"--capacity-file={ROOT}/examples/capacity.yaml"
REMOTE = "--scheduler-url=http://127.0.0.1:1"
Health = health_pb.HealthCheckResponse


@pytest.fixture(params=["cleartext", "tls", "mutual-tls"])
def any_proxy(request, start_proxy, authority):
    tls = authority.issue() if request.param != "cleartext" else None
    client = authority.issue("caller") if request.param == "mutual-tls" else None
    return start_proxy(tls=tls, client=client, cache_ttl="1h")


def test_grpcio_makes_every_call(any_proxy):
    stub = any_proxy.stub(ADMIN_KEY)
    first = stub.Evaluate(**REQUEST)
    assert (scores(first), first.cache.state) == (SAMPLE_SCORES, pb.CACHE_STATE_MISS)
    assert first.cache.fetched_at.seconds > 1_700_000_000
    assert scores(stub.BatchEvaluate(requests=[REQUEST]).results[0].response) == SAMPLE_SCORES
    assert scores(stub.ListRankings().rankings[0].response) == SAMPLE_SCORES
    assert scores(next(stub.WatchRankings(**REQUEST)).response) == SAMPLE_SCORES
    assert stub.Invalidate().removed == 1
    assert stub.Check().status == next(stub.Watch()).status == Health.SERVING


def test_grpcurl_makes_every_call(any_proxy):
    def call(method, data):
        done = any_proxy.grpcurl(f"scoring.v1.ScoringService/{method}", data=data, key=ADMIN_KEY)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    ranked = call("Evaluate", REQUEST)["ranked"]
    assert {row["name"]: row["score"] for row in ranked} == SAMPLE_SCORES
    merged = call("BatchEvaluate", {"requests": [REQUEST], "merge": True})
    assert merged["results"][0]["response"]["ranked"] == ranked
    assert call("ListRankings", {})["rankings"][0]["response"]["ranked"] == ranked
    assert call("Invalidate", {}) == {"removed": 1}
    assert "SERVING" in any_proxy.grpcurl("grpc.health.v1.Health/Check", key=None).stdout

    with ThreadPoolExecutor() as pool:
        watch = pool.submit(
            any_proxy.grpcurl, "scoring.v1.ScoringService/WatchRankings", data=REQUEST
        )
        wait_equal(lambda: any_proxy.metrics().value("scoring_proxy_watchers"), 1)
        any_proxy.stop()
    assert json.loads(watch.result().stdout)["response"]["ranked"] == ranked


def test_curl_takes_every_route(any_proxy):
    for http2 in (False, True):
        clusters = any_proxy.curl("/api/v1/evaluate/clusters", body=REQUEST, http2=http2)
        assert (clusters.scores(), clusters.version) == (SAMPLE_SCORES, "2" if http2 else "1.1")
        controllers = any_proxy.curl("/api/v1/evaluate/controllers", body={"a": 1}, http2=http2)
        assert controllers.json()["request"] == {"a": 1}
        listed = any_proxy.curl("/api/v1/rankings?cluster=ocpv05", http2=http2)
        assert listed.json()["rankings"][0]["response"] == clusters.json()


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_resolves_all_that_it_lists(proxy, version):
    info = proxy.stub(None).channel.stream_stream(
        f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo",
        reflection_pb.ServerReflectionRequest.SerializeToString,
        reflection_pb.ServerReflectionResponse.FromString,
    )

    def ask(**fields):
        request = reflection_pb.ServerReflectionRequest(**fields)
        (response,) = info(iter([request]))
        assert response.original_request == request
        return response

    def files(**fields):
        encoded = ask(**fields).file_descriptor_response.file_descriptor_proto
        found = [descriptor_pb2.FileDescriptorProto.FromString(file) for file in encoded]
        assert {name for file in found for name in file.dependency} <= {f.name for f in found}
        return found

    services = [service.name for service in ask(list_services="").list_services_response.service]
    assert len(services) == len(set(services))
    assert {"scoring.v1.ScoringService", "grpc.health.v1.Health"} < set(services)
    for service in services:
        file = files(file_containing_symbol=service)[0]
        assert files(file_by_filename=file.name)[0] == file
        for method in file.service[0].method:
            for symbol in (f"{service}.{method.name}", method.input_type[1:]):
                assert files(file_containing_symbol=symbol)[0] == file
    for symbol in ("google.protobuf.Timestamp", "scoring.v1.ClusterScore.ScoresEntry"):
        assert files(file_containing_symbol=symbol)
    for symbol in ("", "scoring.v1", "scoring.v1.Candidat", "scoring.v1.Candidate.", "x.Candidate"):
        assert ask(file_containing_symbol=symbol).error_response.error_code == 5

    numbers = ask(all_extension_numbers_of_type="scoring.v1.Error").all_extension_numbers_response
    assert numbers.base_type_name == "scoring.v1.Error"
    assert ask(file_containing_extension={"extension_number": 1}).error_response.error_code == 5
    assert ask().error_response.error_code == 3


@pytest.mark.parametrize(
    ("symbol", "comment"),
    [
        ("ScoringService", "// Ranks one set of candidates"),
        ("EvaluateRequest", "// From 1 to 1,000 of them."),
        ("FleetService.Place", "// Chooses the cluster"),
    ],
)
def test_grpcurl_describes_with_the_comments(proxy, symbol, comment):
    assert comment in proxy.grpcurl("describe", f"scoring.v1.{symbol}", key=None).stdout


def test_each_proto_file_names_its_go_and_java_packages():
    files = list((ROOT / "proto/scoring/v1").glob("*.proto"))
    assert len(files) >= 3
    for text in (file.read_text() for file in files):
        assert 'option go_package = "scoring/v1;scoringv1";' in text
        assert 'option java_package = "com.scoring.v1";' in text


def test_health_needs_no_key_and_turns_with_a_drain(start_proxy, scheduler):
    proxy = start_proxy(scheduler_timeout="5m", shutdown_timeout="5m")
    stub = proxy.stub(None)
    assert stub.Check(service="scoring.v1.ScoringService").status == Health.SERVING
    assert failure(stub.Check, service="other").code() == grpc.StatusCode.NOT_FOUND
    assert next(stub.Watch(service="other")).status == Health.SERVICE_UNKNOWN
    assert [proxy.admin(path).status for path in ("/healthz", "/readyz")] == [200, 200]
    watch = stub.Watch()
    assert next(watch).status == Health.SERVING

    scheduler.stall()
    in_flight = proxy.grpc.Evaluate.future(**REQUEST)
    scheduler.wait_calls(1)
    proxy.process.signal(signal.SIGTERM)
    assert next(watch).status == Health.NOT_SERVING
    assert [proxy.admin(path).status for path in ("/healthz", "/readyz")] == [200, 503]
    scheduler.release()
    assert scores(in_flight.result()) == SAMPLE_SCORES
    proxy.close_channels()
    assert proxy.process.wait() == 0


def test_metrics_count_what_happened_and_pass_promtool(start_proxy, scheduler):
    proxy = start_proxy(keys=f'a"b\\ {KEY}\n{ADMIN_KEY}\n', cache_ttl="1h")
    for _ in range(3):
        proxy.evaluate(NAMES)
    proxy.stub(ADMIN_KEY).Evaluate(**REQUEST)
    scheduler.fail(500)
    proxy.evaluate(["other"])
    for i in range(20):
        proxy.http("GET", f"/path-{i}")
        proxy.evaluate(NAMES, key=f"key-{i}")

    def requests():
        samples = proxy.metrics().samples
        return {
            (labels["route"], labels["status"], labels["caller"]): value
            for name, labels, value in samples
            if name == "scoring_proxy_requests_total"
        }

    expected = {
        ("evaluate_clusters", "200", 'a"b\\'): 3,
        ("evaluate_clusters", "502", 'a"b\\'): 1,
        ("evaluate_clusters", "401", "anonymous"): 20,
        ("Evaluate", "OK", "key-1"): 1,
        ("unknown", "404", "anonymous"): 20,
    }
    wait_equal(requests, expected)
    metrics = proxy.metrics()
    for name, labels, value in [
        ("answers_total", {"cache": "hit"}, 3),
        ("answers_total", {"cache": "miss"}, 1),
        ("scheduler_calls_total", {"result": "ok"}, 1),
        ("scheduler_calls_total", {"result": "error"}, 1),
        ("scheduler_duration_seconds_count", {}, 2),
        ("scheduler_consecutive_failures", {}, 1),
        ("breaker_state", {"state": "closed"}, 1),
        ("request_duration_seconds_count", {"route": "Evaluate"}, 1),
        ("cache_entries", {}, 1),
    ]:
        assert metrics.value(f"scoring_proxy_{name}", **labels) == value, name
    assert metrics.value("scoring_proxy_oldest_answer_age_seconds") > 0
    subprocess.run([tool("promtool"), "check", "metrics"], input=metrics.text.encode(), check=True)


def test_a_password_guards_metrics_but_not_probes(start_proxy):
    proxy = start_proxy(env={"METRICS_PASSWORD": "open sesame"})
    assert [proxy.admin(path).status for path in ("/metrics", "/readyz")] == [401, 200]
    assert proxy.admin("/metrics", web.basic_auth("metrics", "open sesame")).status == 200


def test_the_access_log_is_off_until_asked_for(start_proxy):
    def logged(**settings):
        proxy = start_proxy(log_format="json", **settings)
        proxy.evaluate(NAMES, headers={"X-Request-Id": 'id "7"'})
        proxy.stop()
        return [line for line in map(json.loads, proxy.log.splitlines()) if "route" in line]

    assert logged() == []
    (line,) = logged(access_log=True)
    expected = {"route": "evaluate_clusters", "status": "200", "cache": "MISS", "caller": "tester"}
    assert (expected | {"request_id": 'id "7"', "protocol": "http/1.1"}).items() <= line.items()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "--scheduler-url"),
        (["--scheduler-url=ftp://127.0.0.1"], "--scheduler-url"),
        (["--capacity-file=missing"], "--capacity-file"),
        (["--capacity-file=junk"], "--capacity-file"),
        ([REMOTE, "--scheduler-api-key-file=junk"], "--scheduler-api-key-file"),
        ([REMOTE, "--scheduler-ca=junk"], "--scheduler-ca"),
        ([REMOTE, "--scheduler-timeout=0"], "--scheduler-timeout"),
        ([REMOTE, "--scheduler-concurrency=0"], "--scheduler-concurrency"),
        ([BUILTIN, "--api-keys-file=junk"], "--api-keys-file"),
        ([BUILTIN, "--overrides-file=junk"], "--overrides-file"),
        ([BUILTIN, "--listen=nowhere"], "--listen"),
        ([BUILTIN, "--listen=0"], "--listen"),
        ([BUILTIN, "--listen=:0"], "--allow-anonymous"),
        ([BUILTIN, "--tls-cert=junk"], "--tls-key"),
        ([BUILTIN, "--tls-client-ca=junk"], "--tls-cert"),
        ([BUILTIN, "--cache-ttl=30"], "--cache-ttl"),
        ([BUILTIN, "--cache-size=lots"], "--cache-size"),
        ([BUILTIN, "--cache-size=64"], "--cache-size"),
        ([BUILTIN, "--max-buffered=24"], "--max-buffered"),
        ([BUILTIN, "--rate-limit=-1"], "--rate-limit"),
        ([BUILTIN, "--rate-limit=1e-30"], "--rate-limit"),
        ([BUILTIN, "--workers=0"], "--workers"),
    ],
)
def test_a_bad_setting_exits_2_and_is_named(programs, arguments, named):
    (programs.folder / "junk").write_text("this is not what it should be\n")
    ports = ["--listen=127.0.0.1:0", "--admin-listen=0"]
    assert named in programs.run("scoring-proxy", *ports, *arguments, status=2).stderr


def test_a_port_in_use_exits_1(programs, proxy):
    for flag in ("--listen", "--admin-listen"):
        ports = ["--listen=127.0.0.1:0", "--admin-listen=0", f"{flag}={proxy.address}"]
        assert flag in programs.run("scoring-proxy", BUILTIN, *ports, status=1).stderr
