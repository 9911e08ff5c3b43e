"""Load from h2load, in the three forms that the proxy speaks."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass

from harness import SAMPLE_SCORES, rpc, web
from harness.paths import tool
from harness.process import Process
from harness.proxy import KEY, Proxy

from .context import Bench, expect

EVALUATE_ROUTE = "/api/v1/evaluate/clusters"
EVALUATE_METHOD = "/scoring.v1.ScoringService/Evaluate"
_CORES = sorted(os.sched_getaffinity(0))
# Command prefixes that keep a server and its load off each other's core.
SERVER_CORE = ("taskset", "--cpu-list", str(_CORES[0]))
LOAD_CORE = ("taskset", "--cpu-list", str(_CORES[-1]))


@dataclass(frozen=True)
class Protocol:
    name: str
    http2: bool
    grpc: bool
    connections: int
    streams: int

    def request(self, names: Iterable[str] = SAMPLE_SCORES) -> bytes:
        candidates = rpc.candidates(names)
        if not self.grpc:
            return json.dumps({"candidates": candidates}, separators=(",", ":")).encode()
        message = rpc.pb.EvaluateRequest(candidates=candidates).SerializeToString()
        return b"\0" + len(message).to_bytes(4, "big") + message

    @property
    def path(self) -> str:
        return EVALUATE_METHOD if self.grpc else EVALUATE_ROUTE

    @property
    def headers(self) -> dict[str, str]:
        if self.grpc:
            return {"content-type": "application/grpc", "te": "trailers"}
        return {"content-type": "application/json"}


GRPC = Protocol("gRPC", http2=True, grpc=True, connections=8, streams=32)
HTTP2 = Protocol("JSON over HTTP/2", http2=True, grpc=False, connections=8, streams=32)
HTTP1 = Protocol("JSON over HTTP/1.1", http2=False, grpc=False, connections=32, streams=1)
PROTOCOLS = (GRPC, HTTP2, HTTP1)


def h2load(
    bench: Bench,
    url: str,
    protocol: Protocol,
    requests: int,
    *options: str,
    body: bytes | None = None,
    key: str = KEY,
    status: str = "2xx",
) -> int:
    """Sends the sample request, or `body`. Returns the bytes of all the answers' bodies."""
    command = [tool("h2load"), f"--requests={requests}", f"--clients={protocol.connections}"]
    command += [f"--max-concurrent-streams={protocol.streams}"] if protocol.http2 else ["--h1"]
    command += [f"--header={k}: {v}" for k, v in (protocol.headers | {"x-api-key": key}).items()]
    command += [f"--data={bench.file(body or protocol.request())}", *options, url + protocol.path]
    process = bench.process(*LOAD_CORE, *command, name="h2load")
    process.wait(timeout=600)
    report = process.stdout
    expect(re.search(rf"status codes:.* {requests} {status}", report), report + process.stderr)
    return int(re.search(r"\((\d+)\) data", report)[1])


@dataclass
class Server:
    """Anything that answers the sample request."""

    process: Process
    address: str
    proxy: Proxy | None = None

    @classmethod
    def of(cls, proxy: Proxy) -> "Server":
        """Also puts the sample in the proxy's cache."""
        expect(proxy.evaluate(SAMPLE_SCORES).scores() == SAMPLE_SCORES, "wrong scores")
        return cls(proxy.process, proxy.address, proxy)

    @property
    def url(self) -> str:
        return self.proxy.url if self.proxy else f"http://{self.address}"

    def answer(self, protocol: Protocol) -> bytes:
        """The body of one answer, checked to be a hit with the sample's scores."""
        ca = self.proxy and self.proxy.ca
        if protocol.grpc:
            with rpc.open_channel(self.address, ca) as channel:
                call = channel.unary_unary(protocol.path)
                message = call(protocol.request()[5:], 60, [("x-api-key", KEY)])
            decoded = rpc.pb.EvaluateResponse.FromString(message)
            expect(rpc.scores(decoded) == SAMPLE_SCORES, decoded)
            expect(decoded.cache.state == rpc.pb.CACHE_STATE_HIT, decoded)
            return b"\0" + len(message).to_bytes(4, "big") + message
        options = ["--http2-prior-knowledge" if protocol.http2 else "--http1.1"]
        options += ["--header", f"X-API-Key: {KEY}", *(["--cacert", ca] if ca else [])]
        response = web.curl(self.url + protocol.path, *options, body=protocol.request())
        expect(response.scores() == SAMPLE_SCORES, response)
        expect(response.headers["X-Cache"] == "HIT", response.headers)
        return response.body

    def hits(self, bench: Bench, protocol: Protocol, requests: int, *options: str) -> float:
        """Sends checked hits, and returns the server's CPU microseconds for each."""
        shortest = len(self.answer(protocol))
        start = self.process.cpu_seconds()
        received = h2load(bench, self.url, protocol, requests, *options)
        spent = self.process.cpu_seconds() - start
        # A gRPC error has status 200 but no body. A gRPC answer grows a little with its age.
        longest = len(self.answer(protocol))
        expect(shortest * requests <= received <= longest * requests, "some answers were wrong")
        return spent / requests * 1e6
