"""The limits on connections, time and memory, and running out of file descriptors."""

import contextlib
import os
import resource

import pytest

from harness import SAMPLE_SCORES, holds, wait_equal, wait_for, wire
from harness.paths import sanitizers

NAMES = list(SAMPLE_SCORES)
KIB, MIB = 1 << 10, 1 << 20
IDLE_CONNECTIONS = int(os.environ.get("SCORING_TEST_CONNECTIONS", "400"))


def hits(proxy, limit):
    return proxy.metrics().value("scoring_proxy_limit_hits_total", listener="api", limit=limit)


def gauge(proxy, name):
    return proxy.metrics().value(f"scoring_proxy_{name}", listener="api")


def answer_on(sock):
    with sock.makefile("rb") as reader:
        return wire.read_response(reader)


def ask(sock):
    sock.sendall(wire.request(NAMES))
    return answer_on(sock).status


def test_slow_silent_idle_and_deaf_callers_are_dropped(start_proxy, cleanup):
    proxy = start_proxy(request_timeout="6s", idle_timeout="1s")
    deaf = cleanup.enter_context(wire.dial(proxy, receive_buffer=4 * KIB))
    with contextlib.suppress(ConnectionError):
        deaf.sendall(wire.request([f"cluster-{i}" for i in range(200)]) * 200)
    slow = cleanup.enter_context(wire.dial(proxy))
    slow.sendall(wire.head(100) + b"{")
    idle = cleanup.enter_context(wire.dial(proxy))
    assert ask(idle) == 200
    cleanup.enter_context(wire.dial(proxy))

    assert answer_on(slow).status == 408
    wait_equal(lambda: gauge(proxy, "open_connections"), 0)
    assert (hits(proxy, "request_time"), hits(proxy, "unread_answer")) == (1, 1)


def test_a_handshake_that_never_ends_is_dropped(start_proxy, authority):
    proxy = start_proxy(tls=authority.issue(), request_timeout="200ms")
    proxy.ca = None
    with wire.dial(proxy) as sock:
        sock.sendall(b"\x16\x03\x01\x02\x00\x01")
        wait_for(lambda: wire.is_closed(sock), "the connection to close")


def test_a_new_connection_replaces_the_quietest_but_never_a_waiting_call(
    start_proxy, scheduler, cleanup
):
    proxy = start_proxy(workers=1, max_connections=3, scheduler_timeout="10m")
    first, second, third = (cleanup.enter_context(wire.dial(proxy)) for _ in range(3))
    assert [ask(sock) for sock in (second, third, first)] == [200] * 3
    fourth = cleanup.enter_context(wire.dial(proxy))
    assert ask(fourth) == 200
    wait_for(lambda: wire.is_closed(second), "the quietest to close")

    scheduler.stall()
    for name, sock in zip(NAMES, (first, third, fourth), strict=True):
        sock.sendall(wire.request([name]))
    scheduler.wait_calls(4)
    fifth = cleanup.enter_context(wire.dial(proxy))
    wait_for(lambda: wire.is_closed(fifth), "the newcomer to be refused")
    scheduler.release()
    assert [answer_on(sock).status for sock in (first, third, fourth)] == [200] * 3
    assert hits(proxy, "connections") == 2


def test_keyless_streams_cannot_hold_every_connection(start_proxy):
    proxy = start_proxy(workers=1, max_connections=2)
    watches = [proxy.stub(key=None).Watch() for _ in range(2)]
    for watch in watches:
        next(watch)
    assert proxy.evaluate(NAMES).scores() == SAMPLE_SCORES


@pytest.mark.threads
def test_those_who_hold_most_pay_when_the_budget_is_spent(start_proxy, cleanup):
    proxy = start_proxy(max_buffered="4Mi", request_timeout="10m")
    body = wire.body_for(NAMES)
    modest = cleanup.enter_context(wire.dial(proxy))
    modest.sendall(wire.head(len(body)) + body[:-1])
    greedy = [cleanup.enter_context(wire.dial(proxy)) for _ in range(12)]
    for sock in greedy:
        with contextlib.suppress(ConnectionError):
            sock.sendall(wire.head(MIB) + body.ljust(MIB - 1))
    wait_for(lambda: hits(proxy, "buffered_bytes") >= 8, "eight refusals")
    wait_for(lambda: gauge(proxy, "buffered_bytes") <= 4 * MIB, "the budget to hold")

    modest.sendall(body[-1:])
    assert answer_on(modest).status == 200
    for sock in greedy:
        with contextlib.suppress(ConnectionError):
            sock.sendall(b" ")
    assert {answer_on(sock).status for sock in greedy} == {200, 503}


def test_many_waiting_calls_outlast_smaller_stalled_requests(start_proxy, scheduler, cleanup):
    proxy = start_proxy(
        workers=1, max_buffered="1Mi", request_timeout="10m", scheduler_timeout="10m"
    )
    scheduler.stall()
    caller = wire.Http2(wire.dial(proxy))
    cleanup.callback(caller.close)
    caller.sock.sendall(b"".join(caller.call(NAMES)[1] for _ in range(250)))
    wait_for(lambda: gauge(proxy, "buffered_bytes") > 200 * KIB, "the calls to arrive")
    for _ in range(30):
        cleanup.enter_context(wire.dial(proxy)).sendall(wire.head(MIB) + b" " * 60 * KIB)
    wait_for(lambda: hits(proxy, "buffered_bytes") >= 10, "ten refusals")
    scheduler.release()
    assert [caller.status() for _ in range(250)] == [0] * 250


def test_a_caller_without_a_key_has_no_body_buffered(proxy, cleanup):
    caller = cleanup.enter_context(wire.dial(proxy))
    caller.sendall(wire.head(60_000, key="wrong") + b" " * 59_999)
    assert answer_on(caller).status == 401
    holds(lambda: gauge(proxy, "buffered_bytes") < 8 * KIB, 0.2)


def test_callers_cannot_take_the_descriptors_that_we_need(start_proxy, cleanup):
    proxy = start_proxy(prefix=["prlimit", "--nofile=128:128"])
    for _ in range(200):
        cleanup.enter_context(wire.dial(proxy))
    wait_equal(lambda: hits(proxy, "connections") >= 136, True)
    assert proxy.evaluate(NAMES).scores() == SAMPLE_SCORES


def test_running_out_of_descriptors_neither_spins_nor_exits(proxy, cleanup):
    assert proxy.evaluate(NAMES).status == 200
    limits = resource.prlimit(proxy.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(proxy.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        waiting = cleanup.enter_context(wire.dial(proxy))
        proxy.process.wait_log("cannot accept connections for now.*too many open files")
        before = proxy.process.cpu_seconds()
        holds(lambda: proxy.process.running, 1)
        assert proxy.process.cpu_seconds() - before < 0.25
    finally:
        resource.prlimit(proxy.process.pid, resource.RLIMIT_NOFILE, limits)
    assert ask(waiting) == 200
    assert proxy.log.count("cannot accept") == 1


@pytest.mark.parametrize(("protocol", "most"), [("http1", 10 * KIB), ("grpc", 40 * KIB)])
def test_an_idle_connection_is_small(proxy, cleanup, protocol, most):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    assert proxy.evaluate(NAMES).status == 200
    before = proxy.process.rss()
    for _ in range(IDLE_CONNECTIONS):
        sock = cleanup.enter_context(wire.dial(proxy))
        if protocol == "http1":
            assert ask(sock) == 200
        else:
            caller = wire.Http2(sock)
            cleanup.callback(caller.close)
            sock.sendall(caller.call(NAMES)[1])
            assert caller.status() == 0
    wait_equal(lambda: gauge(proxy, "open_connections"), IDLE_CONNECTIONS)
    assert gauge(proxy, "buffered_bytes") == 0
    each = (proxy.process.rss() - before) / IDLE_CONNECTIONS
    print(f"{each / KIB:.1f} KiB for each idle {protocol} connection")
    assert sanitizers() or each < most
