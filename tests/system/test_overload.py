"""A well-behaved caller goes on being answered, in bounded memory, among callers who are not.

SCORING_TEST_SETS=1000000 runs it at full size.
"""

import contextlib
import itertools
import os
import time
from collections import deque

from harness import ROOT, wire
from harness.crowd import Crowd
from harness.paths import sanitizers
from harness.rpc import candidates, scores

SETS = int(os.environ.get("SCORING_TEST_SETS", "5000"))
MIB = 1 << 20
NAMES = ["ocpv05", "ocpv06", "ocpv08"]
MANY_NAMES = [f"cluster-{i}" for i in range(1000)]
BATCH = 250


class Pests:
    """Each method is one round of one kind of bad behaviour. The proxy may cut any of them off."""

    def __init__(self, proxy):
        self._proxy = proxy
        self._left_open = deque()
        self._sets = itertools.count()

    def close(self):
        while self._left_open:
            self._left_open.popleft().close()

    @contextlib.contextmanager
    def _abandoned_connection(self):
        sock = wire.dial(self._proxy, receive_buffer=4096)
        sock.settimeout(0.2)
        with contextlib.suppress(ConnectionError, TimeoutError):
            yield sock
        self._left_open.append(sock)
        if len(self._left_open) > 600:
            self._left_open.popleft().close()
        time.sleep(0.01)

    def send_slowly(self):
        for start in (wire.head(MIB) + b" " * (MIB - 1), b"GET /" + b"a" * 16000):
            with self._abandoned_connection() as sock:
                sock.sendall(start)

    def send_slowly_on_many_streams(self):
        with self._abandoned_connection() as sock:
            caller = wire.Http2(sock)
            for _ in range(100):
                stream, opening = caller.head(wire.EVALUATE, "application/json")
                sock.sendall(opening + wire.frame(wire.DATA, 0, stream, b" " * 16000))

    def never_read(self):
        with self._abandoned_connection() as sock:
            sock.sendall(wire.request(MANY_NAMES) * 20)
        for window in (0, 1 << 30):
            with self._abandoned_connection() as sock:
                caller = wire.Http2(sock, window)
                sock.sendall(b"".join(caller.call(MANY_NAMES)[1] for _ in range(40)))

    def reset_streams(self):
        with self._abandoned_connection() as sock:
            caller = wire.Http2(sock)
            for _ in range(1500):
                stream, opening = caller.head(wire.GRPC_EVALUATE, "application/grpc")
                sock.sendall(opening + wire.cancel(stream))

    def send_bad_bodies(self):
        wide = b'{"candidates":[' + b"0," * 500_000 + b"0]}"
        for body, status in ((b" " * 4 * MIB, 413), (b"[" * MIB, 400), (wide, 400)):
            with contextlib.suppress(ConnectionError):
                assert self._proxy.http("POST", wire.EVALUATE, body).status in (status, 503)

    def ask_for_new_sets(self):
        sets = ([*NAMES, f"new-{next(self._sets)}"] for _ in range(BATCH))
        with contextlib.closing(wire.Http2(wire.dial(self._proxy))) as caller:
            caller.sock.sendall(b"".join(caller.call(names)[1] for names in sets))
            assert [caller.status() for _ in range(BATCH)] == [0] * BATCH


def fill_cache(proxy):
    sets = ([*MANY_NAMES[1:], f"filler-{i}"] for i in itertools.count())
    while proxy.metrics().value("scoring_proxy_cache_evictions_total") == 0:
        for names in itertools.islice(sets, 20):
            assert proxy.evaluate(names).status == 200


def test_a_good_caller_is_answered_among_bad_ones(start_proxy, cleanup):
    proxy = start_proxy(capacity_file=ROOT / "examples" / "capacity.yaml", request_timeout="1m")
    fill_cache(proxy)
    expected = proxy.evaluate(NAMES).scores()
    pests = Pests(proxy)
    cleanup.callback(pests.close)

    def behave():
        assert proxy.evaluate(NAMES).scores() == expected
        assert scores(proxy.grpc.Evaluate(candidates=candidates(NAMES))) == expected
        time.sleep(0.01)

    def has_met(limit):
        return proxy.metrics().value("scoring_proxy_limit_hits_total", limit=limit) > 0

    kinds = [name for name in vars(Pests) if name[0] != "_" and name != "close"]
    with Crowd(good=behave, **{name: getattr(pests, name) for name in kinds}) as crowd:
        crowd.wait_until(
            lambda: crowd.rounds["ask_for_new_sets"] * BATCH >= SETS,
            "every set to be asked for",
            timeout=120 + SETS / 100,
        )
        for limit in ("buffered_bytes", "body_size", "protocol"):
            crowd.wait_until(lambda limit=limit: has_met(limit), f"the limit on {limit}")
        crowd.wait_rounds(2)

    peak = proxy.process.peak_rss()
    print(f"peak {peak / MIB:.0f} MiB after {dict(crowd.rounds)}")
    assert sanitizers() or peak < 128 * MIB
