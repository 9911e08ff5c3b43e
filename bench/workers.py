"""CPU for each hit with two workers, against one."""

from functools import partial

from bench.support import Bench, Table, in_turns
from bench.support.load import PROTOCOLS, Server


def run(bench: Bench) -> list[Table]:
    rounds, requests = bench.size((5, 100_000), (1, 2_000))
    scheduler = bench.scheduler()
    servers = {n: Server.of(bench.proxy(scheduler, workers=n, cache_ttl="1h")) for n in (1, 2)}
    rows = []
    for protocol in PROTOCOLS:
        cpu = in_turns(
            rounds, {n: partial(s.hits, bench, protocol, requests) for n, s in servers.items()}
        )
        rows.append([protocol.name, cpu[1], cpu[2], cpu[2].median / cpu[1].median])
    columns = ["Load", "One worker", "Two workers", "Two ÷ one"]
    return [Table("Server CPU for each cache hit, in µs", columns, rows)]
