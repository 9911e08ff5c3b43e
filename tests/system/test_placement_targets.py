"""What docs/placement.md and docs/place.md claim, on seeds that nothing was tuned on."""

import pytest

from harness.paths import sanitizers
from harness.simulation import BALANCED, RANDOM_FLEET, is_worse, scenario, simulate


@pytest.mark.parametrize(("staleness", "formula"), [("30s", "stretched"), ("5m", "linear")])
@pytest.mark.parametrize(
    ("name", "changes", "targets"),
    [
        ("burst", {"duration": "15m"}, (90, 70, 20)),
        ("burst", {"duration": "20m", "randomFleet": RANDOM_FLEET, "ramp": "5m"}, (90, 70, 20)),
        ("rush", {"duration": "35m"}, (70, 70, 70)),
    ],
    ids=["burst", "random-burst", "rush"],
)
def test_balanced_closes_the_gap(programs, name, changes, targets, staleness, formula):
    seeds = 2 if sanitizers() else 60 if name == "burst" else 12
    content = scenario(name, staleness=staleness, formula=formula, **changes)
    results = simulate(programs, content, ["go", *BALANCED], seeds)

    assert results["balanced"]["peakLoad"]["mean"] < results["none"]["peakLoad"]["mean"]
    for row, target in zip(BALANCED, targets, strict=True) if seeds > 2 else ():
        assert results[row]["gapClosed"] >= target, row
        assert not is_worse(results[row], "Go"), row


@pytest.mark.parametrize("refill", ["random", "best"])
def test_balanced_is_no_worse_and_writes_little_in_steady_use(programs, refill):
    seeds = 1 if sanitizers() else 8
    content = scenario("steady", warmUp="6h", duration="6h", staleness="5m", refill=refill)
    results = simulate(programs, content, ["go", *BALANCED], seeds)

    for row in BALANCED:
        assert results[row]["peakLoad"]["mean"] < results["none"]["peakLoad"]["mean"], row
        assert seeds == 1 or not is_worse(results[row], "Go"), row
        assert refill == "best" or results[row]["changesPerClaim"]["mean"] <= 3, row


def test_place_is_near_the_oracle_and_ahead_of_its_rivals(programs):
    results = simulate(programs, scenario("place"), ["sandbox", "two-choices", "place"], 30)
    peaks = {name: entry["peakLoad"]["mean"] for name, entry in results.items()}
    assert peaks["place"] <= peaks["oracle"] + 3
    assert peaks["place"] < peaks["two-choices"] < peaks["sandbox"]
