"""Many different sets of candidates, asked for in batches."""

import itertools
from collections.abc import Iterable, Iterator

from harness import rpc
from harness.proxy import Proxy

from .context import expect

CLUSTERS = [f"cluster-{number:04}" for number in range(1000)]
_BATCH = 200


def distinct_sets() -> Iterator[tuple[str, ...]]:
    """Sets of three of CLUSTERS, in a fixed order."""
    return itertools.combinations(CLUSTERS, 3)


def ask_for(proxy: Proxy, sets: Iterable[tuple[str, ...]], state: int) -> None:
    """Checks that each set is ranked, and has the given CacheState."""
    sets = iter(sets)
    while batch := list(itertools.islice(sets, _BATCH)):
        requests = [{"candidates": rpc.candidates(names)} for names in batch]
        results = proxy.grpc.BatchEvaluate(requests=requests).results
        for names, result in zip(batch, results, strict=True):
            expect(result.response.cache.state == state, result)
            expect({row.name for row in result.response.ranked} == set(names), result)
