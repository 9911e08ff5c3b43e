"""--policy balanced and Place in the simulator, on seeds and fleets that they were not tuned on."""

import itertools

from bench.support import Bench, Table
from harness.simulation import (
    BALANCED,
    RANDOM_FLEET,
    fresh,
    is_worse,
    scenario,
    simulate,
    used_pool,
)

_RANDOM = {"randomFleet": RANDOM_FLEET, "ramp": "5m", "idlePercent": 10}
_DAY = {"warmUp": "18h", "duration": "6h", "staleness": "2m"}
# Each with its number of seeds.
_FRESH = {
    "`burst`": (scenario("burst", duration="15m"), 100),
    "`burst`, random fleets": (scenario("burst", duration="20m", **_RANDOM), 100),
    "`rush`, random fleets": (fresh(scenario("rush", duration="40m", **_RANDOM)), 20),
}
_CONDITIONS = [
    {"staleness": "5m", "formula": "linear"},
    {"staleness": "30s", "formula": "stretched"},
    {"staleness": "30s", "formula": "linear", "labState": False},
]
_USED = {
    "`used-pool`": (scenario("used-pool"), 30),
    "`used-pool`, random fleets": (scenario("used-pool", **_RANDOM), 30),
    "`seats`": (scenario("seats"), 16),
    "`rush`": (scenario("rush", duration="40m"), 12),
    "`incident`": (scenario("incident", duration="270m"), 8),
    "`workshop`": (scenario("workshop", duration="3h", staleness="1m"), 12),
    "`steady`": (scenario("steady", **_DAY), 8),
    "`steady`, random fleets": (scenario("steady", **_DAY, **_RANDOM), 8),
    "`maintenance`": (scenario("maintenance", warmUp="6h", duration="14h", staleness="2m"), 6),
    "`single-cluster-pools`": (scenario("single-cluster-pools", **_DAY), 4),
}
# The pool's size, the share of it that the class takes, claims an hour, and the expiry.
_GRID = list(itertools.product((10, 30, 60), (0.3, 0.7, 1), (0.5, 3, 10), ("24h", "168h")))
# A pool's size, claims an hour, and the hours from its first claim to a class that takes 70% of it.
_YOUNG = [(5, 3, 3), (10, 10, 2), (10, 10, 3), (20, 10, 4)]
_ROWS = {
    "go": "poolboy-scoring",
    "balanced": "all sizes",
    "estimated": "no claim size",
    "unsized": "no capacity file",
}
_STEERED = {"steered": "steered, no scores", "steered-balanced": "steered, all sizes"}


def _span(values: list[float], digits: int) -> str:
    low, high = (f"{value:.{digits}f}" for value in (min(values), max(values)))
    return low if low == high else f"{low} to {high}"


def _versus_none(result: dict) -> str:
    return "{mean:+.1f} ±{standardError:.1f}".format_map(result["peakVersusNone"])


def _fresh(bench: Bench) -> Table:
    rows = []
    for case, (content, seeds) in list(_FRESH.items())[: bench.size(None, 1)]:
        runs = [
            simulate(bench.programs, content | condition, _ROWS, bench.size(seeds, 2))
            for condition in _CONDITIONS
        ]
        rows.append([case, *(_span([r[name]["gapClosed"] for r in runs], 0) for name in _ROWS)])
    title = "Fresh pools: share of the way in peak load from no scores to the greedy oracle, %"
    return Table(title, ["Scenario", *_ROWS.values()], rows)


def _used(bench: Bench) -> list[Table]:
    names = _ROWS | _STEERED
    peaks, changes = [], []
    for case, (content, seeds) in list(_USED.items())[: bench.size(None, 1)]:
        results = simulate(bench.programs, content, names, bench.size(seeds, 2))
        none = results["none"]["peakLoad"]["mean"]
        peaks.append([case, none, *(_versus_none(results[name]) for name in names)])
        changes.append([case, *(results[name]["changesPerClaim"]["mean"] for name in _ROWS)])
    return [
        Table(
            "Used pools: peak load with no scores, %, and points against that",
            ["Scenario", "no scores", *names.values()],
            peaks,
        ),
        Table("Changes of score per claim", ["Scenario", *_ROWS.values()], changes),
    ]


def _grid(bench: Bench) -> Table:
    names = {name: _ROWS[name] for name in BALANCED} | _STEERED
    runs = [
        simulate(
            bench.programs,
            used_pool(size, round(share * size), rate, expiry, randomFleet=RANDOM_FLEET),
            names,
            bench.size(16, 2),
        )
        for size, share, rate, expiry in _GRID[: bench.size(None, 2)]
    ]
    rows = [
        [
            label,
            _span([run[name]["peakVersusNone"]["mean"] for run in runs], 1),
            sum(is_worse(run[name], "None") for run in runs),
        ]
        for name, label in names.items()
    ]
    columns = ["", "Points of peak load against no scores", "Cases worse by 2 standard errors"]
    return Table(f"A grid of {len(runs)} used pools, on random fleets", columns, rows)


def _young(bench: Bench) -> Table:
    rows = []
    for size, rate, hours in _YOUNG[: bench.size(None, 1)]:
        seats = round(0.7 * size)
        content = used_pool(size, seats, rate, "168h", randomFleet=RANDOM_FLEET, warmUp=f"{hours}h")
        results = simulate(bench.programs, content, BALANCED, bench.size(100, 2))
        case = f"{size} handles, {rate} claims an hour, {hours} h"
        rows.append([case, *(_versus_none(results[name]) for name in BALANCED)])
    title = "Small pools in their first hours: points of peak load against no scores"
    return Table(title, ["Pool", *(_ROWS[name] for name in BALANCED)], rows)


def _place(bench: Bench) -> Table:
    content = scenario("place")
    results = simulate(bench.programs, content, content["compare"], bench.size(100, 2))
    rows = [[entry["about"], entry["peakLoad"]["mean"]] for entry in results.values()]
    return Table("Placing new work (`place`)", ["", "Peak load, %"], rows)


def run(bench: Bench) -> list[Table]:
    return [_fresh(bench), *_used(bench), _grid(bench), _young(bench), _place(bench)]
