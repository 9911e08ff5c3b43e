"""SIGTERM: callers are sent elsewhere, and no call that was accepted is lost."""

import contextlib
import signal
import struct
import time

import grpc
import pytest

from harness import SAMPLE_SCORES, wait_equal, wait_for, wire
from harness.crowd import Crowd
from harness.rpc import candidates, failure, scores

NAMES = list(SAMPLE_SCORES)
DRAIN_QUIET = 1.0


def refuses_connections(proxy):
    try:
        wire.dial(proxy).close()
    except ConnectionError:
        return True
    return False


def is_draining(proxy):
    return "shutting down" in proxy.log


def sender(sock):
    """Sends, and says whether that was in time: a drain waits a second for a silent caller."""
    starts = [time.monotonic()]

    def send(data):
        starts.append(time.monotonic())
        sock.sendall(data)
        return time.monotonic() - starts[-2] < DRAIN_QUIET

    return send


def http1_caller(proxy, cleanup):
    """Keeps eight requests in the pipe. Only an answer that says so may end the connection."""
    sock = cleanup.enter_context(wire.dial(proxy))
    reader = cleanup.enter_context(sock.makefile("rb"))
    send = sender(sock)

    def call():
        if not send(wire.request(NAMES) * 8) and is_draining(proxy):
            return False
        answers = [wire.read_response(reader) for _ in range(8)]
        assert [answer.scores() for answer in answers] == [SAMPLE_SCORES] * 8
        return answers[-1].headers["Connection"] != "close"

    return call


def http2_caller(proxy, cleanup):
    """Calls until it sees a GOAWAY. Every call that it sent until then must be answered."""
    caller = wire.Http2(wire.dial(proxy))
    cleanup.callback(caller.close)
    frames = caller.frames()
    send = sender(caller.sock)

    def call():
        calls = dict(caller.call(NAMES) for _ in range(16))
        if not send(b"".join(calls.values())) and is_draining(proxy):
            return False
        may_go_on = True
        while calls:
            kind, flags, stream, payload = next(frames)
            may_go_on &= kind != wire.GOAWAY
            if kind == wire.PING:
                with contextlib.suppress(OSError):
                    caller.sock.sendall(wire.frame(wire.PING, wire.ACK, 0, payload))
            elif kind == wire.HEADERS and flags & wire.END_STREAM:
                assert payload["grpc-status"] == "0"
                del calls[stream]
        return may_go_on

    return call


def grpcio_caller(proxy):
    """Its calls succeed until one fails for want of a server to connect to."""
    stub = proxy.stub()

    def call():
        try:
            assert scores(stub.Evaluate(candidates=candidates(NAMES))) == SAMPLE_SCORES
        except grpc.RpcError as error:
            if "failed to connect to all addresses" not in error.details():
                raise
            return False
        return True

    return call


@pytest.mark.threads
@pytest.mark.parametrize("has_tls", [False, True])
def test_sigterm_under_load_loses_no_call(start_proxy, authority, cleanup, has_tls):
    proxy = start_proxy(tls=authority.issue() if has_tls else None, cache_ttl="10ms")
    callers = {}
    for i in range(2):
        callers[f"http1-{i}"] = http1_caller(proxy, cleanup)
        callers[f"http2-{i}"] = http2_caller(proxy, cleanup)
        callers[f"grpcio-{i}"] = grpcio_caller(proxy)
    with Crowd(**callers) as crowd:
        crowd.wait_rounds(20)
        proxy.process.signal(signal.SIGTERM)
        crowd.wait_finished()
    assert proxy.process.wait() == 0
    assert "did not drain" not in proxy.log


def test_calls_in_flight_finish_and_streams_end(start_proxy, scheduler, cleanup):
    proxy = start_proxy(scheduler_timeout="10m", shutdown_timeout="10m")
    watch = proxy.stub().WatchRankings(candidates=candidates(NAMES[:1]))
    next(watch)
    scheduler.stall()
    sock = cleanup.enter_context(wire.dial(proxy))
    sock.sendall(wire.request(NAMES[:2]))
    caller = wire.Http2(wire.dial(proxy))
    cleanup.callback(caller.close)
    stream, call = caller.call(NAMES)
    caller.sock.sendall(call)
    scheduler.wait_calls(3)

    proxy.process.signal(signal.SIGTERM)
    wait_equal(lambda: proxy.admin("/readyz").status, 503)
    wait_for(lambda: refuses_connections(proxy), "the port to close")
    assert failure(next, watch).code() == grpc.StatusCode.UNAVAILABLE
    goaways = (payload for kind, _, _, payload in caller.frames() if kind == wire.GOAWAY)
    assert struct.unpack(">II", next(goaways)) == (2**31 - 1, 0)
    assert struct.unpack(">II", next(goaways)) == (stream, 0)

    scheduler.release()
    assert caller.status() == 0
    with sock.makefile("rb") as reader:
        answer = wire.read_response(reader)
    assert (answer.status, answer.headers["Connection"]) == (200, "close")
    assert proxy.process.wait() == 0


def test_a_call_that_outlasts_the_grace_is_cut(start_proxy, scheduler, cleanup):
    proxy = start_proxy(scheduler_timeout="10m", shutdown_timeout="100ms")
    scheduler.stall()
    cleanup.enter_context(wire.dial(proxy)).sendall(wire.request(NAMES))
    scheduler.wait_calls(1)
    assert proxy.process.stop() == 0
    assert "did not drain in time" in proxy.log
