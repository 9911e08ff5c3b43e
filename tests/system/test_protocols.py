"""HTTP/1.1, HTTP/2 and gRPC on one port, as real clients speak them."""

import gzip
import resource
import socket
import struct
import subprocess

import grpc
import pytest

from harness import DEADLINE, SAMPLE_SCORES, wait_equal, wait_for, web, wire
from harness.paths import sanitizers, tool
from harness.proxy import KEY
from harness.rpc import candidates, failure, pb, scores

NAMES = list(SAMPLE_SCORES)
BODY = wire.body_for(NAMES)
MIB = 1 << 20


def test_one_port_speaks_all_three(proxy):
    for http2, version in ((False, "1.1"), (True, "2")):
        response = proxy.curl(wire.EVALUATE, body=BODY, http2=http2)
        assert (response.version, response.scores()) == (version, SAMPLE_SCORES)
        assert response.headers["Date"].endswith(" GMT")
    assert scores(proxy.grpc.Evaluate(candidates=candidates(NAMES))) == SAMPLE_SCORES


def test_curl_may_chunk_expect_or_ask_for_an_upgrade(proxy):
    for options in (["-H", "Transfer-Encoding: chunked"], ["--http2"], ["--http1.0"]):
        assert proxy.curl(wire.EVALUATE, *options, body=BODY).scores() == SAMPLE_SCORES
    expect = ["-H", "Expect: 100-continue", "--expect100-timeout", 2 * DEADLINE]
    for http2 in (False, True):
        assert proxy.curl(wire.EVALUATE, *expect, body=BODY, http2=http2).scores() == SAMPLE_SCORES


def test_pipelined_answers_keep_their_order_after_the_caller_closes_its_side(proxy):
    sets = [NAMES[:1], NAMES, NAMES[:1], NAMES[1:], NAMES] * 40
    with wire.dial(proxy) as sock, sock.makefile("rb") as reader:
        sock.sendall(b"".join(map(wire.request, sets)))
        sock.shutdown(socket.SHUT_WR)
        answers = list(iter(lambda: wire.read_response(reader), None))
    assert [set(answer.scores()) for answer in answers] == [set(names) for names in sets]


def test_a_body_may_be_one_mebibyte(proxy):
    for http2 in (False, True):
        assert proxy.curl(wire.EVALUATE, body=BODY.ljust(MIB), http2=http2).status == 200
        response = proxy.curl(wire.EVALUATE, body=BODY.ljust(MIB + 1), http2=http2)
        assert response.status == 413
        assert "1048576 bytes" in response.json()["detail"]


def test_a_refusal_reaches_a_caller_that_is_still_sending(proxy):
    large = BODY.ljust(8 * MIB)
    for key, status in ((KEY, 413), (None, 401)):
        assert proxy.http("POST", wire.EVALUATE, large, key=key).status == status
        for options in ([], ["-H", "Expect:"], ["-H", "Transfer-Encoding: chunked"]):
            for http2 in (False, True):
                response = proxy.curl(wire.EVALUATE, *options, body=large, key=key, http2=http2)
                assert (response.status, list(response.json())) == (status, ["detail"])
    error = failure(proxy.grpc.Evaluate, candidates=candidates(["x" * 2 * MIB]))
    assert error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED


def test_large_headers_are_refused(proxy):
    large = "x" * 17000
    for http2 in (False, True):
        assert proxy.curl("/", "-H", f"Large: {large}", http2=http2).status == 431
    error = failure(proxy.grpc.Evaluate, metadata=[("large", large)])
    assert error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED


@pytest.mark.parametrize("names", [NAMES[:1], [f"{'long-' * 20}{n}" for n in range(50)] + NAMES])
def test_gzip_requests_are_served(proxy, names):
    """grpcio sends a message plain, under the same header, if gzip would make it longer."""
    call = proxy.grpc.channel.unary_unary(wire.GRPC_EVALUATE)
    request = pb.EvaluateRequest(candidates=candidates(names)).SerializeToString()
    options = {"metadata": [("x-api-key", KEY)], "timeout": DEADLINE}
    answer = call(request, compression=grpc.Compression.Gzip, **options)
    assert scores(pb.EvaluateResponse.FromString(answer)) == proxy.evaluate(names).scores()
    health = proxy.grpc.channel.unary_unary("/grpc.health.v1.Health/Check")
    assert health(b"", compression=grpc.Compression.Gzip, timeout=DEADLINE) == b"\x08\x01"
    error = failure(call, request, compression=grpc.Compression.Deflate, **options)
    assert error.code() == grpc.StatusCode.UNIMPLEMENTED


def test_a_gzip_bomb_is_refused_under_a_memory_cap(proxy, cleanup):
    assert proxy.evaluate(NAMES).status == 200
    before = proxy.process.peak_rss()
    if not sanitizers():  # they map terabytes
        resource.prlimit(proxy.process.pid, resource.RLIMIT_DATA, (256 * MIB, 256 * MIB))
    bomb = gzip.compress(bytes(16 * MIB)) * 48
    data = struct.pack(">BI", 1, len(bomb)) + bomb
    caller = wire.Http2(wire.dial(proxy))
    cleanup.callback(caller.close)
    next(frame for frame in caller.frames() if frame[0] == wire.WINDOW_UPDATE)
    stream, sent = caller.head(wire.GRPC_EVALUATE, "application/grpc", ("grpc-encoding", "gzip"))
    for start in range(0, len(data), 16384):
        sent += wire.frame(wire.DATA, 0, stream, data[start : start + 16384])
    caller.sock.sendall(sent + wire.frame(wire.DATA, wire.END_STREAM, stream))
    assert len(bomb) < MIB
    assert caller.status() == grpc.StatusCode.RESOURCE_EXHAUSTED.value[0]
    assert proxy.process.peak_rss() - before < 32 * MIB
    assert proxy.evaluate(NAMES).status == 200


def test_a_timeout_may_have_more_than_eight_digits(proxy, cleanup):
    caller = wire.Http2(wire.dial(proxy))
    cleanup.callback(caller.close)
    caller.sock.sendall(caller.call(NAMES, ("grpc-timeout", "172800000m"))[1])
    assert caller.status() == 0


def test_the_server_itself_ends_a_call_at_its_timeout(start_proxy, scheduler, cleanup):
    proxy = start_proxy(scheduler_timeout="10m")
    scheduler.stall()
    caller = wire.Http2(wire.dial(proxy))
    cleanup.callback(caller.close)
    caller.sock.sendall(caller.call(NAMES, ("grpc-timeout", "100m"))[1])
    assert caller.status() == grpc.StatusCode.DEADLINE_EXCEEDED.value[0]


def test_a_caller_that_cancels_thousands_of_calls_loses_no_other(start_proxy, scheduler):
    proxy = start_proxy(scheduler_timeout="10m", cache_ttl="1h")
    stub = proxy.grpc
    stub.Evaluate(candidates=candidates(NAMES))
    scheduler.stall()
    patient = stub.Evaluate.future(candidates=candidates(NAMES[:1]))

    def cancel_many():
        watches = [stub.WatchRankings(candidates=candidates(NAMES)) for _ in range(200)]
        # Each is answered first: see the next test for what grpcio may do with a younger call.
        assert [scores(next(watch).response) for watch in watches] == [SAMPLE_SCORES] * 200
        assert all(watch.cancel() for watch in watches)
        return proxy.metrics().value("scoring_proxy_limit_hits_total", limit="protocol")

    wait_for(lambda: cancel_many() >= 2, "two connections to pass the limit on resets")
    assert scores(stub.Evaluate(candidates=candidates(NAMES))) == SAMPLE_SCORES
    scheduler.release()
    assert list(scores(patient.result())) == NAMES[:1]


def test_resetting_a_stream_that_was_never_opened_ends_the_connection(proxy, cleanup):
    """RFC 9113, 6.4. gRPC's C core can do this to a call that is cancelled as it starts."""
    caller = wire.Http2(wire.dial(proxy))
    cleanup.callback(caller.close)
    caller.sock.sendall(wire.cancel(1))
    *_, (kind, _, _, payload) = caller.frames()
    assert (kind, int.from_bytes(payload[4:8])) == (wire.GOAWAY, wire.PROTOCOL_ERROR)
    assert proxy.metrics().value("scoring_proxy_limit_hits_total", limit="protocol") == 1


@pytest.mark.threads
def test_many_streams_on_many_connections(proxy, tmp_path):
    (tmp_path / "body").write_bytes(BODY)
    command = [tool("h2load"), "-n4000", "-c8", "-d", tmp_path / "body", "-H", f"x-api-key: {KEY}"]
    for shape in (["-m300"], ["--h1", "-m8"]):
        report = subprocess.check_output(
            [*command, *shape, proxy.url + wire.EVALUATE], text=True, timeout=DEADLINE
        )
        assert "status codes: 4000 2xx" in report
    wait_equal(lambda: proxy.metrics().value("scoring_proxy_open_connections"), 0)
    assert proxy.metrics().value("scoring_proxy_buffered_bytes") == 0


def test_a_port_that_is_taken_is_named(proxy, programs, scheduler):
    flags = ["--scheduler-url", scheduler.url, "--listen", proxy.address, "--admin-listen=0"]
    done = programs.run("scoring-proxy", *flags, status=1)
    assert f"cannot listen on {proxy.address}: address already in use" in done.stderr


def test_the_admin_port_asks_for_a_password_except_for_probes(start_proxy):
    proxy = start_proxy(env={"METRICS_PASSWORD": "s3cret"})
    assert [proxy.admin(path).status for path in ("/healthz", "/readyz", "/x")] == [200, 200, 404]
    wrong = [web.basic_auth("metrics", "s3cre"), web.basic_auth("other", "s3cret")]
    for headers in ({}, {"Authorization": "Basic !"}, *wrong):
        response = proxy.admin("/metrics", headers)
        assert response.status == 401
        assert response.headers["WWW-Authenticate"].startswith("Basic ")
    assert proxy.admin("/metrics?a=b", web.basic_auth("metrics", "s3cret")).status == 200
    response = web.request(proxy.admin_address, "POST", "/healthz", b"{}")
    assert (response.status, response.headers["Allow"]) == (405, "GET, HEAD")


def test_a_newline_after_the_password_makes_no_difference(start_proxy):
    proxy = start_proxy(env={"METRICS_USERNAME": "me\n", "METRICS_PASSWORD": "a:b\r\n"})
    logins = [("me", "a:b"), ("me\n", "a:b\r\n"), ("me", "a"), ("me", "")]
    statuses = [proxy.admin("/metrics", web.basic_auth(*login)).status for login in logins]
    assert statuses == [200, 200, 401, 401]
