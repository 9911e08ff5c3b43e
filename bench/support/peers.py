"""Starts the servers that the proxy is compared with."""

import tempfile
from string import Template

from harness import ROOT, SAMPLE_SCORES, reserve_port, rpc, web
from harness.paths import tool
from harness.ports import accepts
from harness.proxy import KEY
from harness.scheduler import Scheduler

from .context import Bench, expect
from .load import EVALUATE_ROUTE, GRPC, HTTP1, SERVER_CORE, Protocol, Server

_PEERS = ROOT / "build/peers"


def _start(bench: Bench, port: int, *command: object) -> Server:
    process = bench.process(*SERVER_CORE, *command, name="peer")
    process.wait_until(lambda: accepts(port), f"{command[0]} to listen")
    return Server(process, f"127.0.0.1:{port}")


def nginx(bench: Bench, scheduler: Scheduler) -> tuple[Server, Server]:
    """One nginx with the sample in its cache: its HTTP/1.1 port, then its HTTP/2 port."""
    ports = reserve_port(), reserve_port()
    config = Template((ROOT / "bench/peers/nginx.conf").read_text()).safe_substitute(
        MEMORY=bench.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")),
        HTTP1_PORT=ports[0],
        HTTP2_PORT=ports[1],
        CALLER_KEY=KEY,
        SCHEDULER_URL=scheduler.url,
        SCHEDULER_KEY=scheduler.key,
    )
    path = bench.file(config.encode())
    server = _start(bench, ports[1], tool("nginx"), "-e", "stderr", "-p", bench.folder, "-c", path)
    address = f"127.0.0.1:{ports[0]}"
    for key, status in ((KEY, 200), ("wrong", 401)):
        response = web.request(address, "POST", EVALUATE_ROUTE, HTTP1.request(), {"X-API-Key": key})
        expect(response.status == status, response)
    return Server(server.process, address), server


def grpcpp(bench: Bench, answer: bytes) -> Server:
    """`answer` is the framed message that it has cached for the sample."""
    port = reserve_port()
    entry = bench.file(GRPC.request()[5:]), bench.file(answer[5:])
    server = _start(bench, port, _PEERS / "grpcpp_server", port, KEY, *entry)
    with rpc.open_channel(server.address) as channel:
        call = rpc.stub(channel, "wrong").Evaluate
        error = rpc.failure(call, candidates=rpc.candidates(SAMPLE_SCORES))
    expect(error.code().name == "UNAUTHENTICATED", error)
    return server


def limit(bench: Bench, protocol: Protocol, answer: bytes) -> Server:
    """A server that checks nothing and always sends `answer`."""
    port = reserve_port()
    mode = "grpc" if protocol.grpc else "http2" if protocol.http2 else "http1"
    return _start(bench, port, _PEERS / "limit_server", mode, port, bench.file(answer))
