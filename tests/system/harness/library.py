"""libscoring, through tests/driver, and servers that misbehave for it."""

import enum
import itertools
import struct
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import grpc
import hpack

from .listener import Listener
from .paths import BUILD
from .proxy import KEY
from .rpc import pb

Cause = enum.IntEnum(
    "Cause", "NONE PROXY ARGUMENT RESOLVE CONNECT TLS LOST TIMEOUT ANSWER SYSTEM", start=0
)


class Result(NamedTuple):
    code: str
    cause: Cause
    scores: dict
    message: str


def ok(**scores):
    return Result("OK", Cause.NONE, scores, "")


class Driver:
    """Runs `steps`, a string of words, against `url`. Keywords become its variables."""

    def __init__(self, programs, url, steps, **options):
        env = {"URL": url, "KEY": KEY, "TIMEOUT_MS": 50_000}
        env |= {name.upper(): value for name, value in options.items()}
        self.process = programs.start(BUILD / "tests/libscoring-driver", *steps.split(), env=env)

    def results(self):
        results = []
        for line in self.process.stdout.split("\n")[:-1]:
            head, _, message = line.partition(" | ")
            code, cause, *rows = head.split()
            scores = {name: float(score) for name, score in (row.split("=") for row in rows)}
            results.append(Result(code, Cause(int(cause)), scores, message))
        return results

    def wait_results(self, count):
        self.process.wait_until(lambda: len(self.results()) >= count, f"{count} results")
        return self.results()

    def finish(self):
        assert (self.process.wait(), self.process.stderr) == (0, "")
        return self.results()


def ranking(**scores):
    """An encoded EvaluateResponse."""
    rows = [{"name": name, "score": score, "eligible": True} for name, score in scores.items()]
    return pb.EvaluateResponse(ranked=rows).SerializeToString()


class GrpcServer(grpc.GenericRpcHandler):
    """grpcio, answering any method with the bytes that `answer(request, context)` yields."""

    def __init__(self, answer, options=()):
        self._answer = answer
        options = [("grpc.so_reuseport", 0), *options]
        self.server = grpc.server(ThreadPoolExecutor(16), [self], options=options)
        self.url = f"http://127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"
        self.server.start()

    def service(self, _):
        return grpc.unary_stream_rpc_method_handler(self._answer)

    def close(self):
        self.server.stop(0).wait()


DATA, HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY = 0, 1, 3, 4, 6, 7
END_STREAM, END_HEADERS = 1, 4
GRPC_HEADERS = {":status": "200", "content-type": "application/grpc"}


def frame(kind, stream=0, payload=b"", flags=0):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def headers(stream, fields, end=False):
    # Nothing is indexed, so that a frame needs no connection's state.
    block = hpack.Encoder().encode([(*field, True) for field in fields.items()])
    return frame(HEADERS, stream, block, END_HEADERS | (END_STREAM if end else 0))


def goaway(last_stream):
    return frame(GOAWAY, 0, struct.pack(">II", last_stream, 0))


def reset(stream, code):
    return frame(RST_STREAM, stream, struct.pack(">I", code))


def message(payload, flags=0):
    return struct.pack(">BI", flags, len(payload)) + payload


def response(stream, body, step=16384):
    """A whole gRPC response with status OK, whose body is cut into frames of `step` bytes."""
    data = [frame(DATA, stream, body[at : at + step]) for at in range(0, len(body), step)]
    trailers = headers(stream, {"grpc-status": "0"}, end=True)
    return b"".join([headers(stream, GRPC_HEADERS), *data, trailers])


class FrameServer(Listener):
    """Speaks HTTP/2 frame by frame, for what grpcio cannot be made to do.

    `answer(number, stream)` gives the bytes for the `number`th request, from 0, or None to hang up.
    """

    def __init__(self, answer, greeting=None):
        super().__init__()
        self.url = f"http://{self.address}"
        self.requests = 0
        self._numbers = itertools.count()
        self._answer = answer
        self.greeting = frame(SETTINGS) if greeting is None else greeting

    @property
    def connected(self):
        return bool(self._connections)

    def serve(self, connection):
        connection.sendall(self.greeting)
        with connection.makefile("rb") as reader:
            reader.read(24)
            while len(head := reader.read(9)) == 9:
                kind, flags, stream = struct.unpack(">BBI", head[3:])
                reader.read(int.from_bytes(head[:3], "big"))
                if kind == DATA and flags & END_STREAM:
                    self.requests += 1
                    if (reply := self._answer(next(self._numbers), stream)) is None:
                        return
                    connection.sendall(reply)
