"""How soon every pool is scored by a slow scheduler, with both programs at their defaults."""

import itertools
import time
from collections.abc import Callable

from bench.support import Bench, Table
from bench.support.sets import CLUSTERS
from harness import fleet, wait_for
from harness.controller import Controller, metric

_PATIENCE = 600


def _seconds_until(condition: Callable[[], bool]) -> float:
    start = time.monotonic()
    wait_for(lambda: condition() or time.sleep(0.5), "the scores", _PATIENCE)
    return time.monotonic() - start


def run(bench: Bench) -> list[Table]:
    pools, delay, ttl = bench.size((120, 3, None), (10, 0.1, "500ms"))
    sets = list(itertools.combinations(CLUSTERS[:10], 3))[:pools]
    kube, scheduler = bench.kube(), bench.scheduler()
    scheduler.set_free({name: 10 + index for index, name in enumerate(CLUSTERS[:10])})
    scheduler.delay = delay
    kube.seed([item for n, names in enumerate(sets) for item in fleet.pool_on(f"p{n}", names)])
    proxy = bench.proxy(scheduler, scheduler_timeout=None, cache_ttl=ttl)
    process = Controller(bench.programs, kube, proxy).start(env={"SCORE_TIMEOUT": None})

    scored = _seconds_until(
        lambda: (
            metric(process, "score_patches_total") >= 3 * pools
            and None not in fleet.scores(kube).values()
        )
    )
    scheduler.excluded[CLUSTERS[0]] = "in maintenance"
    leaving = [f"guid-p{n}-0" for n, names in enumerate(sets) if names[0] == CLUSTERS[0]]

    def is_withdrawn() -> bool:
        scores = fleet.scores(kube)
        return all((scores[name] or 0) <= 0 for name in leaving)

    rows = [
        ["Every handle is scored after, s", scored],
        ["A cluster in maintenance loses its scores after, s", _seconds_until(is_withdrawn)],
    ]
    title = f"{pools} pools with different sets, and a scheduler that takes {delay} s"
    return [Table(title, ["", "Measured"], rows)]
