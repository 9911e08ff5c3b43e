"""libscoring against servers that are not ours, and that misbehave."""

import math
import queue
import threading

import grpc
import pytest

from harness import DEADLINE, reserve_port, wait_for
from harness import library as wire
from harness.library import Cause, Driver, FrameServer, GrpcServer, ok, ranking
from harness.proxy import KEY
from harness.rpc import pb

GOOD = ranking(a=80)
UPDATE = pb.WatchRankingsResponse(response=pb.EvaluateResponse.FromString(GOOD)).SerializeToString()


@pytest.fixture
def serve(cleanup):
    def start(answer, **options):
        server = GrpcServer(answer, **options)
        cleanup.callback(server.close)
        return server

    return start


@pytest.fixture
def serve_frames(cleanup):
    def start(answer, **options):
        server = FrameServer(answer, **options)
        cleanup.callback(server.kill)
        return server.start()

    return start


def good(stream):
    return wire.response(stream, wire.message(GOOD))


def until_cancelled(context):
    ended = threading.Event()
    if context.add_callback(ended.set):
        ended.wait(DEADLINE)


def test_grpcio_understands_the_request(programs, serve):
    seen = []

    def answer(request, context):
        metadata = dict(context.invocation_metadata())
        seen.append((pb.EvaluateRequest.FromString(request), metadata, context.time_remaining()))
        yield GOOD + b"\xf8\x07\x01"  # a field from a later version

    assert Driver(programs, serve(answer).url, "rank né").finish() == [ok(a=80)]
    [(request, metadata, seconds)] = seen
    assert request == pb.EvaluateRequest(candidates=[{"name": "né"}])
    assert metadata["x-api-key"] == KEY
    assert 0 < seconds < 52


BAD_ANSWERS = {
    "garbage": ([b"\xff" * 40], "not a valid EvaluateResponse"),
    "empty": ([b""], "no rows"),
    "none": ([], "no message"),
    "twice": ([GOOD, GOOD], "two messages"),
    "nan": ([ranking(a=math.nan)], "not finite"),
    "infinite": ([ranking(a=math.inf)], "not finite"),
    "infinite part": (
        [pb.EvaluateResponse(excluded=[{"name": "a", "scores": {"cpu": -math.inf}}])],
        "not finite",
    ),
    "no score": ([pb.EvaluateResponse(ranked=[{"name": "a"}])], "no score"),
    "no name": ([pb.EvaluateResponse(ranked=[{"score": 1}])], "no name"),
    "nul": ([ranking(**{"a\0b": 1})], "NUL"),
    "not utf-8": ([ranking(zz=1).replace(b"zz", b"\xc3\x28")], "UTF-8"),
    "far future": (
        [pb.EvaluateResponse(excluded=[{"name": "a"}], cache={"fetched_at": {"seconds": 2**62}})],
        "fetched_at",
    ),
    "oversized": ([ranking(**{"a" * 100_000: 1})], "the limit is 100000"),
    "swells": ([b"\x12\x00" * 49_000], "to decode"),
}


@pytest.mark.parametrize("name", BAD_ANSWERS)
def test_a_bad_answer_fails_its_call_alone(programs, serve, name):
    messages, complaint = BAD_ANSWERS[name]
    encoded = [each if isinstance(each, bytes) else each.SerializeToString() for each in messages]
    answers, peers = [[GOOD], encoded], set()

    def answer(_, context):
        peers.add(context.peer())
        yield from answers.pop()

    driver = Driver(programs, serve(answer).url, "rank a rank a", max_answer_bytes=100_000)
    bad, after = driver.finish()
    assert bad[:3] == ("INTERNAL", Cause.ANSWER, {}) and complaint in bad.message
    assert after == ok(a=80) and len(peers) == 1


@pytest.mark.parametrize("results", [[], [{}], [{"error": {"code": 14}}] * 2])
def test_a_batch_needs_one_outcome_for_each_set(programs, serve, results):
    answer = pb.BatchEvaluateResponse(results=results).SerializeToString()
    [result] = Driver(programs, serve(lambda *_: iter([answer])).url, "batch a").finish()
    assert result.cause == Cause.ANSWER


def test_an_error_in_a_batch_is_never_ok(programs, serve):
    answer = pb.BatchEvaluateResponse(results=[{"error": {"code": 0}}]).SerializeToString()
    [result] = Driver(programs, serve(lambda *_: iter([answer])).url, "batch a").finish()
    assert result[:2] == ("UNKNOWN", Cause.PROXY)


def test_a_status_beats_a_message_and_its_text_is_made_safe(programs, serve):
    def answer(_, context):
        yield GOOD
        context.abort(grpc.StatusCode.NOT_FOUND, "100% né\n\x1b[31m\x9b" + "é" * 600)

    [result] = Driver(programs, serve(answer).url, "rank a").finish()
    assert result[:3] == ("NOT_FOUND", Cause.PROXY, {})
    assert result.message == "100% né??[31m?" + "é" * 248


def test_large_messages_pass_flow_control_both_ways(programs, serve):
    def answer(request, _):
        size = len(pb.EvaluateRequest.FromString(request).candidates[0].name)
        yield (
            ranking(size=size / 1000)
            + pb.EvaluateResponse(strategy="s" * 9_000_000).SerializeToString()
        )

    assert Driver(programs, serve(answer).url, "long 3000000").finish() == [ok(size=3000)]


def test_a_stalled_call_times_out(programs, serve_frames):
    server = serve_frames(lambda *_: b"")
    [result] = Driver(programs, server.url, "rank a", timeout_ms=300).finish()
    assert result[:2] == ("DEADLINE_EXCEEDED", Cause.TIMEOUT) and "300 ms" in result.message


def test_freeing_a_call_cancels_it_at_the_server(programs, serve, tmp_path):
    cancelled = threading.Event()

    def answer(_, context):
        # Before the yield: grpcio does not resume a call that was cancelled while it sent.
        context.add_callback(cancelled.set)
        yield UPDATE
        cancelled.wait(DEADLINE)

    driver = Driver(programs, serve(answer).url, "follow 1 pause go")
    assert cancelled.wait(DEADLINE / 2)
    (tmp_path / "go").touch()
    assert driver.finish() == [ok(a=80)]


def test_a_watch_gives_its_last_ranking_and_then_its_end(programs, serve):
    first, end, again = Driver(programs, serve(lambda *_: iter([UPDATE])).url, "follow 3").finish()
    assert first == ok(a=80)
    assert end == again == ("UNAVAILABLE", Cause.LOST, {}, "the proxy ended the watch")


def test_a_watch_outlives_its_timeout(programs, serve):
    def answer(_, context):
        assert context.time_remaining() > 10**6
        yield UPDATE
        threading.Event().wait(6.2)
        yield UPDATE

    assert Driver(programs, serve(answer).url, "follow 2", timeout_ms=6000).finish()[1] == ok(a=80)


def test_a_slow_reader_gets_the_latest_ranking(programs, serve_frames):
    updates = b"".join(
        wire.message(b"\x0a" + bytes([len(ranking(a=n))]) + ranking(a=n)) for n in range(1, 51)
    )
    server = serve_frames(lambda _, stream: wire.response(stream, updates))
    assert Driver(programs, server.url, "follow 1").finish() == [ok(a=50)]


def test_calls_past_the_stream_limit_get_another_connection(programs, serve):
    peers = queue.SimpleQueue()

    def answer(_, context):
        peers.put(context.peer())
        yield UPDATE
        until_cancelled(context)

    server = serve(answer, options=[("grpc.max_concurrent_streams", 3)])
    assert Driver(programs, server.url, "watches 7 await 7").finish() == [ok(a=80)] * 7
    assert len({peers.get() for _ in range(7)}) == 3


def test_a_call_in_flight_survives_a_graceful_stop(programs, serve):
    arrived, stopping = threading.Event(), threading.Event()

    def answer(*_):
        arrived.set()
        stopping.wait(DEADLINE)
        yield GOOD

    server = serve(answer)
    driver = Driver(programs, server.url, "rank a")
    assert arrived.wait(DEADLINE)
    server.server.stop(DEADLINE)
    stopping.set()
    assert driver.finish() == [ok(a=80)]


def test_a_call_that_goaway_refuses_is_sent_again(programs, serve_frames):
    server = serve_frames(lambda number, stream: wire.goaway(0) if number < 2 else good(stream))
    assert Driver(programs, server.url, "rank a").finish() == [ok(a=80)]
    assert server.accepted == 3


def test_goaway_splits_the_calls_at_its_last_stream(programs, serve_frames):
    def answer(number, stream):
        return [b"", wire.goaway(1) + good(1), good(stream)][number]

    server = serve_frames(answer)
    assert Driver(programs, server.url, "ranks 2 await 2").finish() == [ok(a=80)] * 2
    assert (server.accepted, server.requests) == (2, 3)


def test_a_refused_stream_is_sent_again_but_not_for_ever(programs, serve_frames):
    server = serve_frames(lambda _, stream: wire.reset(stream, 7))
    [result] = Driver(programs, server.url, "rank a").finish()
    assert result[:2] == ("UNAVAILABLE", Cause.LOST) and server.requests == 5


def test_a_server_that_greets_with_goaway_is_not_hammered(programs, serve_frames):
    server = serve_frames(lambda *_: b"", greeting=wire.frame(wire.SETTINGS) + wire.goaway(0))
    [result] = Driver(programs, server.url, "rank a").finish()
    assert result[:2] == ("UNAVAILABLE", Cause.LOST) and server.accepted == 5


def test_a_call_that_may_have_run_is_not_sent_again(programs, serve_frames):
    server = serve_frames(lambda number, stream: None if number == 0 else good(stream))
    lost, after = Driver(programs, server.url, "rank a rank a").finish()
    assert lost[:2] == ("UNAVAILABLE", Cause.LOST)
    assert after == ok(a=80) and server.requests == 2


def test_a_connection_that_closed_while_idle_costs_no_call(programs, serve_frames, tmp_path):
    server = serve_frames(lambda _, stream: good(stream))
    driver = Driver(programs, server.url, "rank a pause go rank a")
    driver.wait_results(1)
    server.cut()
    (tmp_path / "go").touch()
    assert driver.finish() == [ok(a=80)] * 2


def test_an_old_failure_to_connect_costs_no_new_call(programs, serve_frames, tmp_path):
    server = serve_frames(lambda _, stream: good(stream), greeting=b"")
    driver = Driver(programs, server.url, "timeout 500 rank a pause go timeout 50000 rank a")
    assert driver.wait_results(1)[0].cause == Cause.TIMEOUT
    server.kill()
    server.greeting = wire.frame(wire.SETTINGS)
    server.start()
    (tmp_path / "go").touch()
    assert driver.finish()[1] == ok(a=80)


def test_a_message_may_be_cut_anywhere(programs, serve_frames):
    server = serve_frames(lambda _, stream: wire.response(stream, wire.message(GOOD), step=1))
    assert Driver(programs, server.url, "rank a").finish() == [ok(a=80)]


BAD_FRAMES = {
    "compressed": (wire.response(1, wire.message(GOOD, flags=1)), Cause.ANSWER, "compressed"),
    "cut short": (wire.response(1, wire.message(GOOD)[:-1]), Cause.ANSWER, "inside a message"),
    "4 GiB": (wire.response(1, b"\0\xff\xff\xff\xff"), Cause.ANSWER, "the limit is 33554432"),
    "no status": (wire.headers(1, wire.GRPC_HEADERS, end=True), Cause.ANSWER, "no grpc-status"),
    "web page": (
        wire.headers(1, {":status": "200", "content-type": "text/html"})
        + wire.frame(wire.DATA, 1, b"<html>", wire.END_STREAM),
        Cause.ANSWER,
        "not gRPC",
    ),
    "gateway": (wire.headers(1, {":status": "503"}, end=True), Cause.LOST, "HTTP 503"),
    "odd status": (
        wire.headers(1, wire.GRPC_HEADERS | {"grpc-status": "-0"}, end=True),
        Cause.PROXY,
        "no reason",
    ),
    "reset": (wire.reset(1, 2), Cause.LOST, "INTERNAL_ERROR"),
    "bad frame": (wire.frame(wire.DATA, 0, b"x"), Cause.ANSWER, "rules of HTTP/2"),
}


@pytest.mark.parametrize("name", BAD_FRAMES)
def test_bad_framing_is_named(programs, serve_frames, name):
    reply, cause, complaint = BAD_FRAMES[name]
    [result] = Driver(programs, serve_frames(lambda *_: reply).url, "rank a").finish()
    assert result.cause == cause and complaint in result.message


def test_an_http_1_server_is_named(programs, serve_frames):
    server = serve_frames(lambda *_: b"", greeting=b"HTTP/1.1 400 Bad Request\r\n\r\n")
    [result] = Driver(programs, server.url, "rank a").finish()
    assert result.cause == Cause.ANSWER and "does not speak HTTP/2" in result.message


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_mute_server_runs_out_the_connect_timeout(programs, serve_frames, scheme):
    url = f"{scheme}://{serve_frames(lambda *_: b'', greeting=b'').address}"
    [result] = Driver(programs, url, "rank a", connect_timeout_ms=300).finish()
    assert result[:2] == ("UNAVAILABLE", Cause.CONNECT)


def test_a_closed_port_fails_every_waiting_call(programs):
    results = Driver(programs, f"http://127.0.0.1:{reserve_port()}", "ranks 3 await 3").finish()
    assert [result.cause for result in results] == [Cause.CONNECT] * 3
    assert "Connection refused" in results[0].message


def test_an_unanswered_ping_ends_a_quiet_watch(programs, serve_frames):
    def answer(_, stream):
        data = wire.frame(wire.DATA, stream, wire.message(UPDATE))
        return wire.headers(stream, wire.GRPC_HEADERS) + data

    first, end = Driver(programs, serve_frames(answer).url, "follow 2", keepalive_ms=2000).finish()
    assert first == ok(a=80)
    assert end.cause == Cause.LOST and "PING" in end.message


def test_writing_to_a_closed_connection_raises_no_signal(programs, serve_frames, tmp_path):
    def answer(_, stream):
        data = wire.frame(wire.DATA, stream, wire.message(UPDATE))
        return wire.headers(stream, wire.GRPC_HEADERS) + data

    server = serve_frames(answer)
    # Each cancellation writes without reading first.
    driver = Driver(programs, server.url, "watches 9 await 9 pause go cancel 8 await 10")
    driver.wait_results(9)
    server.kill()
    wait_for(lambda: not server.connected)
    (tmp_path / "go").touch()
    assert driver.finish()[-1].cause == Cause.LOST


def test_each_allocation_may_fail(programs, serve_frames):
    server = serve_frames(lambda _, stream: good(stream))
    *starved, last = Driver(programs, server.url, "starve a").finish()
    assert last == ok(a=80)
    assert sum(result.cause == Cause.SYSTEM for result in starved) > 20
    assert all(result == last or result.cause == Cause.SYSTEM for result in starved)
