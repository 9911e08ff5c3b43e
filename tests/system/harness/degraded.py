"""The ways in which a peer can be wrong without being dead, for the fault test.

Each fault is a context manager. During a partial one, the healthy pools must go on following the
capacity. A total one reaches every pool.
"""

import contextlib
import itertools
import threading
import time

from . import web
from .relay import Relay
from .scheduler import Reply
from .turmoil import SICK_CLUSTER, SICK_POOL, UNREACHABLE

HTML = {"Content-Type": "text/html"}


class SlowRelay(Relay):
    """Delays each read by `delay` seconds."""

    delay = 0.0

    def forward(self, data, sink):
        time.sleep(self.delay)
        super().forward(data, sink)


class ApiGateway:
    """For an ApiFront: answers 502 while the API server is away, as a load balancer does.

    With `loses_answers`, a write takes effect and its caller gets 504.
    """

    def __init__(self, api):
        self.loses_answers = False
        self._api = api

    def request(self, method, *rest):
        try:
            response = self._api.request(method, *rest)
        except UNREACHABLE:
            return web.Response(502, None, b"<h1>Bad Gateway</h1>")
        if self.loses_answers and method == "PATCH":
            return web.Response(504, None, b"<h1>Gateway Timeout</h1>")
        return response


@contextlib.contextmanager
def _setting(target, name, value):
    before = getattr(target, name)
    setattr(target, name, value)
    try:
        yield
    finally:
        setattr(target, name, before)


@contextlib.contextmanager
def _adding(rules, rule):
    rules.append(rule)
    try:
        yield
    finally:
        rules.remove(rule)


@contextlib.contextmanager
def _stalling(rules, concerns):
    """Keeps the calls that it `concerns` waiting until the fault ends."""
    ended = threading.Event()

    def stall(*call):
        if concerns(*call):
            ended.wait()

    with _adding(rules, stall):
        try:
            yield
        finally:
            ended.set()


def _first_reply(rules, *call):
    return next(filter(None, (rule(*call) for rule in list(rules))), None)


class Degradation:
    """Makes the faults, in the scheduler, an ApiFront, and a SlowRelay to the proxy."""

    def __init__(self, scheduler, capacity, poolboy, front, relay):
        self._scheduler, self._capacity, self._poolboy = scheduler, capacity, poolboy
        self._front, self._relay = front, relay
        self._scheduler_rules, self._api_rules = [], []
        self._gateway = front.api = ApiGateway(front.api)
        front.intercept = lambda *call: _first_reply(self._api_rules, *call)
        scheduler.respond(
            lambda call: _first_reply(self._scheduler_rules, call) or capacity.answer(call)
        )

    def partial(self):
        """By name, a function that gives each fault."""
        scheduler_rules, api_rules = self._scheduler_rules, self._api_rules
        return {
            "the scheduler is slow": lambda: _setting(self._scheduler, "delay", 0.3),
            "the proxy is slow": lambda: _setting(self._relay, "delay", 0.1),
            "the API server is slow": lambda: _adding(api_rules, lambda *_: time.sleep(0.1)),
            "the scheduler fails on one cluster": lambda: _adding(
                scheduler_rules, lambda call: SICK_CLUSTER in call.names and Reply(500)
            ),
            "the scheduler stalls on one cluster": lambda: _stalling(
                scheduler_rules, lambda call: SICK_CLUSTER in call.names
            ),
            "the API server refuses one pool": lambda: _adding(
                api_rules, lambda _, path: self._is_sick(path) and (403, {})
            ),
            "the API server stalls on one pool": lambda: _stalling(
                api_rules, lambda _, path: self._is_sick(path)
            ),
        }

    def total(self, old_proxy):
        """The same. `old_proxy` is a replica with old answers in its cache."""
        pages = itertools.cycle(
            [Reply(502, "<h1>Bad Gateway</h1>", HTML), Reply(200, "<h1>Log in</h1>", HTML)]
        )
        return {
            "a gateway answers for the scheduler": lambda: _adding(
                self._scheduler_rules, lambda _: next(pages)
            ),
            "a gateway answers for the API server": lambda: _adding(
                self._api_rules, lambda *_: (503, HTML)
            ),
            "a gateway loses the answers to writes": lambda: _setting(
                self._gateway, "loses_answers", True
            ),
            "a gateway answers for the proxy": lambda: self.routed_to(self._front.port),
            "the proxy goes back in time": lambda: self.routed_to(old_proxy.port),
            "the scheduler goes back in time": lambda: _adding(
                self._scheduler_rules, self._capacity.first_answer
            ),
        }

    @contextlib.contextmanager
    def routed_to(self, port):
        """Sends the proxy's callers to another port."""
        with _setting(self._relay, "target_port", port):
            self._relay.cut()
            yield
        self._relay.cut()

    def _is_sick(self, path):
        """Whether the path is that of a handle of the sick pool, or of one of its subjects."""
        handles = self._poolboy.handles.copy()
        return any(
            name in path and item["spec"]["resourcePool"]["name"] == SICK_POOL
            for name, item in handles.items()
        )
