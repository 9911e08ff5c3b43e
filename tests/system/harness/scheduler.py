"""A stand-in for the cluster-scheduler, whose source is not public."""

import json
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler

from .listener import Listener
from .wait import wait_for

SAMPLE_SCORES = {"ocpv06": 73.69, "ocpv05": 65.58, "ocpv10": 34.44}
LONE_SCORE = 80.0


@dataclass
class Call:
    path: str
    headers: Message
    body: bytes

    def json(self):
        return json.loads(self.body)

    @property
    def names(self):
        """The candidates' names, in the order sent."""
        return [candidate["name"] for candidate in self.json().get("candidates", [])]


@dataclass
class Reply:
    """`body` is bytes, text or a JSON value. No status means hanging up without an answer."""

    status: int | None
    body: object = b""
    headers: dict = field(default_factory=dict)


class Scheduler(Listener):
    """Ranks the clusters that it knows, and excludes the rest.

    It starts with the fixed `scores` of the real one's documented example. set_free() makes the
    scores relative to the set, as the real one's are. See Listener for kill() and start().
    """

    def __init__(self, tls=None, prefix="", key="upstream-key-5f1c"):
        super().__init__()
        self.key = key
        self.prefix = prefix
        self.tls = tls
        self.url = f"{'https' if tls else 'http'}://{self.address}{prefix}"
        self.scores = dict(SAMPLE_SCORES)
        self.excluded = {}  # name: reason, for clusters that it knows
        self.extra = {}  # more top-level fields for each ranking
        self.delay = 0.0
        self.calls = []
        self.in_flight = 0
        self.peak_in_flight = 0
        self._relative = False
        self._override = None
        self._lock = threading.Lock()
        self._answering = threading.Event()
        self._answering.set()

    @property
    def count(self):
        return len(self.calls)

    @property
    def settings(self):
        """For a proxy that is to ask it though it has a capacity file."""
        key = {"CLUSTER_SCHEDULER_API_KEY": self.key}
        return {"scheduler_url": self.url, "scheduler_timeout": "1m", "env": key}

    def wait_calls(self, count):
        wait_for(lambda: self.count >= count, f"call {count} to the scheduler")

    def set_scores(self, scores):
        """Gives each of these clusters its score, whatever the set."""
        self.scores, self._relative = dict(scores), False

    def set_free(self, free):
        """Scores by free capacity (above 0): a set's emptiest gets 80, the rest in proportion."""
        self.scores, self._relative = dict(free), True

    def respond(self, function):
        """Answers with function(call), a Reply, or as usual when that is None."""
        self._override = function

    def fail(self, status=500, retry_after=None, only=None):
        """Fails every call, or `only` those that name one cluster."""
        headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
        reply = Reply(status, {"detail": "the stand-in was told to fail"}, headers)
        self.respond(lambda call: reply if only is None or only in call.names else None)

    def lie(self, body, content_type="application/json"):
        """Answers 200 with `body`."""
        self.respond(lambda _: Reply(200, body, {"Content-Type": content_type}))

    def stall(self):
        """Keeps answers waiting until release(). Each is decided when its call arrives."""
        self._answering.clear()

    def release(self):
        self._answering.set()

    def recover(self):
        """Ends fail(), lie(), respond() and stall()."""
        self.respond(None)
        self.release()

    def kill(self):
        super().kill()
        self.release()

    def ranking(self, candidates):
        """The honest answer for a list of candidate objects."""
        scores, excluded = dict(self.scores), dict(self.excluded)
        known = {c["name"] for c in candidates} & (scores.keys() - excluded.keys())
        best = max((scores[name] for name in known), default=0)
        answer = {"ranked": [], "excluded": []}
        for candidate in candidates:
            name = candidate["name"]
            row = {k: v for k, v in candidate.items() if k == "name" or k.startswith("handle_")}
            if name in known:
                score = scores[name]
                if self._relative:
                    score = round(LONE_SCORE * score / best, 2)
                row |= {"score": score, "scores": {"cpu": 90.0, "memory": 75.0}, "eligible": True}
            else:
                reason = excluded.get(name, "cluster not found")
                row |= {"score": 0.0, "eligible": False, "ineligibility_reason": reason}
            answer["ranked" if name in known else "excluded"].append(row)
        answer["ranked"].sort(key=lambda row: -row["score"])
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        return answer | {"strategy": "most_capacity", "generated_at": now} | self.extra

    def serve(self, connection):
        if not self.tls:
            _Handler(connection, None, self)
            return
        # Wrapping takes over the socket, and kill() needs the original.
        with self.tls.server_context().wrap_socket(connection.dup(), server_side=True) as secure:
            _Handler(secure, None, self)

    def answer(self, call):
        override = self._override
        reply = (override and override(call)) or self._honest(call)
        with self._lock:
            self.in_flight += 1
            self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
            self.calls.append(call)
        self._answering.wait()
        if self.delay:
            time.sleep(self.delay)
        with self._lock:
            self.in_flight -= 1
        return reply

    def _honest(self, call):
        if call.headers.get_all("X-API-Key") != [self.key]:
            return Reply(401, {"detail": "invalid API key"})
        try:
            if call.path == f"{self.prefix}/api/v1/evaluate/clusters":
                return Reply(200, self.ranking(call.json()["candidates"]))
            if call.path == f"{self.prefix}/api/v1/evaluate/controllers":
                everything = [{"name": name} for name in self.scores]
                return Reply(200, self.ranking(everything) | {"request": call.json()})
        except (ValueError, LookupError, TypeError) as error:
            return Reply(422, {"detail": repr(error)})
        return Reply(404, {"detail": "Not Found"})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.answer(Call(self.path, self.headers, body))
        if reply.status is None:
            self.close_connection = True
            return
        body = reply.body if isinstance(reply.body, str | bytes) else json.dumps(reply.body)
        body = body.encode() if isinstance(body, str) else body
        usual = {"Content-Type": "application/json", "Content-Length": len(body)}
        head = "".join(f"{name}: {value}\r\n" for name, value in (usual | reply.headers).items())
        self.wfile.write(f"HTTP/1.1 {reply.status} Stand-in\r\n{head}\r\n".encode() + body)

    def log_message(self, *_):
        pass
