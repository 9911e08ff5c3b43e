"""Server CPU for each cache hit, beside nginx, grpc++ and the limit.

h2load uses 8 connections of 32 streams for gRPC and HTTP/2, and 32 connections for HTTP/1.1. The
server has one core and h2load another. Before and after each round, one answer's scores are
checked, and that it is a hit; within it, every status and the total of the bytes. Both peers treat
a reordered or respaced request as a new one, which the proxy does not.
"""

from functools import partial

from bench.support import Bench, Table, expect, in_turns, peers
from bench.support.load import GRPC, HTTP1, HTTP2, PROTOCOLS, SERVER_CORE, Server


def run(bench: Bench) -> list[Table]:
    rounds, requests = bench.size((7, 100_000), (1, 2_000))
    scheduler = bench.scheduler()
    ours = Server.of(bench.proxy(scheduler, SERVER_CORE, cache_ttl="1h"))
    nginx_http1, nginx_http2 = peers.nginx(bench, scheduler)
    rivals = {
        GRPC: ("grpc++", peers.grpcpp(bench, ours.answer(GRPC))),
        HTTP2: ("nginx", nginx_http2),
        HTTP1: ("nginx", nginx_http1),
    }

    columns = ["scoring-proxy", "grpc++", "nginx", "limit"]
    rows = []
    for protocol in PROTOCOLS:
        rival, server = rivals[protocol]
        limit = peers.limit(bench, protocol, ours.answer(protocol))
        servers = {"scoring-proxy": ours, rival: server, "limit": limit}
        for warming in servers.values():
            warming.hits(bench, protocol, requests // 10)
        cpu = in_turns(
            rounds,
            {name: partial(s.hits, bench, protocol, requests) for name, s in servers.items()},
        )
        ratio = cpu[rival].median / cpu["scoring-proxy"].median
        rows.append([protocol.name, *map(cpu.get, columns), ratio])
    expect(scheduler.count == 2, "a request after each cache's first reached the scheduler")
    title = "Server CPU for each cache hit, in µs"
    return [Table(title, ["Load", *columns, "Peer ÷ ours"], rows, chart=True)]
