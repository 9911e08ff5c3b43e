"""--policy balanced and Place in the simulator, on seeds and fleets that they were not tuned on."""

import itertools

from bench.support import Bench, Table
from harness.simulation import BALANCED, RANDOM_FLEET, is_worse, scenario, simulate

_HARDER = {"ramp": "5m", "idlePercent": 10}
_RANDOM = {"randomFleet": RANDOM_FLEET, **_HARDER}
_HALF_DAY = {"warmUp": "6h", "duration": "6h"}
# Each with its number of seeds.
_CASES = {
    "`burst`": (scenario("burst", duration="20m"), 100),
    "`burst`, random fleets": (scenario("burst", duration="20m", **_RANDOM), 100),
    "`rush`, random fleets": (scenario("rush", duration="40m", **_RANDOM), 50),
    "`incident`": (scenario("incident", duration="270m"), 20),
    "`workshop`": (scenario("workshop", warmUp="3h", duration="3h"), 20),
    "`steady`": (scenario("steady", **_HALF_DAY), 16),
    "`steady`, random fleets": (scenario("steady", **_HALF_DAY, **_RANDOM), 16),
    "`steady`, `refill: best`": (scenario("steady", refill="best", **_HALF_DAY), 16),
    "`maintenance`": (scenario("maintenance", warmUp="0", duration="10h"), 16),
    "`single-cluster-pools`": (scenario("single-cluster-pools", **_HALF_DAY), 8),
}
_CONDITIONS = [
    {"staleness": staleness, "formula": formula}
    for staleness, formula in itertools.product(("30s", "5m"), ("linear", "stretched"))
]
_ROWS = {
    "go": "poolboy-scoring",
    "balanced": "all sizes",
    "estimated": "no claim size",
    "unsized": "no capacity file",
}
Results = dict[str, dict]


def _span(values: list[float], digits: int) -> str:
    low, high = (f"{value:.{digits}f}" for value in (min(values), max(values)))
    return low if low == high else f"{low} to {high}"


def _losses(case: str, runs: list[Results]) -> list[list]:
    return [
        [
            f"{case}, {condition['staleness']}, {condition['formula']}",
            _ROWS[name],
            _ROWS.get(rival.lower(), "no scores"),
            "{mean:.1f} ±{standardError:.1f}".format_map(results[name][f"peakVersus{rival}"]),
        ]
        for condition, results in zip(_CONDITIONS, runs, strict=True)
        for name, rival in itertools.product(BALANCED, ("None", "Go"))
        if is_worse(results[name], rival)
    ]


def _place(bench: Bench) -> Table:
    content = scenario("place")
    results = simulate(bench.programs, content, content["compare"], bench.size(100, 2))
    rows = [[entry["about"], entry["peakLoad"]["mean"]] for entry in results.values()]
    return Table("Placing new work (`place`)", ["", "Peak load, %"], rows)


def run(bench: Bench) -> list[Table]:
    gaps, changes, losses = [], [], []
    for case, (content, seeds) in list(_CASES.items())[: bench.size(None, 2)]:
        runs = [
            simulate(bench.programs, content | condition, _ROWS, bench.size(seeds, 2))
            for condition in _CONDITIONS
        ]
        gaps.append([case, *(_span([r[name]["gapClosed"] for r in runs], 0) for name in _ROWS)])
        changes.append(
            [
                case,
                *(_span([r[name]["changesPerClaim"]["mean"] for r in runs], 1) for name in _ROWS),
            ]
        )
        losses += _losses(case, runs)
    columns = ["Scenario", *_ROWS.values()]
    return [
        Table("Share of the way in peak load from no scores to the oracle, %", columns, gaps),
        Table("Changes of score per claim", columns, changes),
        Table(
            "Where `balanced` was worse by over two standard errors",
            ["Scenario", "With", "Than", "Points of peak load"],
            losses or [["nowhere", None, None, None]],
        ),
        _place(bench),
    ]
