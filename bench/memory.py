"""Resident memory: at rest, for each idle connection, and while the cache churns.

The resident set leaves out the kernel's socket buffers. An idle connection is cleartext and has
made one call. The churn is sets of three clusters, ranked by the built-in scheduler.
"""

import contextlib
import itertools
import socket
from collections.abc import Callable

import h2.connection
import h2.events

from bench.support import Bench, Table, expect
from bench.support.load import EVALUATE_ROUTE, GRPC, HTTP1, Server
from bench.support.sets import CLUSTERS, ask_for, distinct_sets
from harness import DEADLINE, SAMPLE_SCORES, rpc, web
from harness.proxy import KEY, Proxy

KIB, MIB = 1 << 10, 1 << 20


def _used_http1(proxy: Proxy) -> socket.socket:
    connection = web.connect(proxy.address)
    answer = web.exchange(connection, "POST", EVALUATE_ROUTE, HTTP1.request(), {"X-API-Key": KEY})
    expect(answer.scores() == SAMPLE_SCORES, answer)
    return connection.sock


def _used_grpc(proxy: Proxy) -> socket.socket:
    """By hand, as 10,000 grpcio channels would be too heavy."""
    connection = socket.create_connection(("127.0.0.1", proxy.port), DEADLINE)
    session = h2.connection.H2Connection()
    session.initiate_connection()
    target = {":method": "POST", ":scheme": "http", ":authority": "proxy", ":path": GRPC.path}
    session.send_headers(1, list((target | GRPC.headers | {"x-api-key": KEY}).items()))
    session.send_data(1, GRPC.request(), end_stream=True)
    connection.sendall(session.data_to_send())
    while data := connection.recv(65536):
        for event in session.receive_data(data):
            if isinstance(event, h2.events.StreamEnded):
                raise AssertionError("the call failed")
            if isinstance(event, h2.events.TrailersReceived):
                expect((b"grpc-status", b"0") in event.headers, event)
                connection.sendall(session.data_to_send())
                return connection
    raise AssertionError("the proxy hung up")


def _kib_each(bench: Bench, count: int, connect: Callable[[Proxy], socket.socket]) -> float:
    proxy = bench.proxy(bench.scheduler(), cache_ttl="1h")
    with contextlib.ExitStack() as connections:
        connections.enter_context(connect(proxy))
        before = proxy.process.rss()
        for _ in range(count):
            connections.enter_context(connect(proxy))
        expect(proxy.process.open_files() > count, "some connections were closed")
        return (proxy.process.rss() - before) / count / KIB


def _peak_under_churn(bench: Bench, cache_mib: int, sets: int) -> float:
    capacity = bench.capacity_file(CLUSTERS)
    proxy = bench.proxy(None, capacity_file=capacity, cache_size=f"{cache_mib}Mi", cache_ttl="1h")
    ask_for(proxy, itertools.islice(distinct_sets(), sets), rpc.pb.CACHE_STATE_MISS)
    # The first set misses again only if the cache did overflow.
    ask_for(proxy, [next(distinct_sets())], rpc.pb.CACHE_STATE_MISS)
    return proxy.process.peak_rss() / MIB


def run(bench: Bench) -> list[Table]:
    count, cache_mib, sets = bench.size((10_000, 64, 300_000), (200, 1, 4_000))
    resting = Server.of(bench.proxy(bench.scheduler()))
    rows = [
        ["At rest, MiB", resting.process.rss() / MIB],
        [f"Each of {count:,} idle HTTP/1.1 connections, KiB", _kib_each(bench, count, _used_http1)],
        [f"Each of {count:,} idle gRPC connections, KiB", _kib_each(bench, count, _used_grpc)],
        [
            f"Peak while {sets:,} sets pass through a {cache_mib} MiB cache, MiB",
            _peak_under_churn(bench, cache_mib, sets),
        ],
    ]
    return [Table("The proxy's memory", ["", "Resident"], rows)]
