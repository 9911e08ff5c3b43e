"""What docs/spread-claims.md and docs/place-work.md claim, on seeds that nothing was tuned on."""

import pytest

from harness.paths import sanitizers
from harness.simulation import (
    BALANCED,
    RANDOM_FLEET,
    fresh,
    is_worse,
    scenario,
    simulate,
    used_pool,
)


@pytest.mark.parametrize(("staleness", "formula"), [("30s", "stretched"), ("5m", "linear")])
@pytest.mark.parametrize(
    ("name", "changes", "targets"),
    [
        ("burst", {"duration": "15m"}, (90, 85, 25)),
        ("burst", {"duration": "20m", "randomFleet": RANDOM_FLEET, "ramp": "5m"}, (90, 85, 25)),
        ("rush", {"duration": "35m"}, (85, 85, 25)),
    ],
    ids=["burst", "random-burst", "rush"],
)
def test_balanced_closes_the_gap_on_a_fresh_pool(
    programs, name, changes, targets, staleness, formula
):
    # Random fleets differ so much that 60 seeds leave the share uncertain by 6 points.
    bursts = 500 if "randomFleet" in changes else 60
    seeds = 2 if sanitizers() else bursts if name == "burst" else 30
    content = fresh(scenario(name, staleness=staleness, formula=formula, **changes))
    results = simulate(programs, content, ["go", *BALANCED], seeds)

    assert results["balanced"]["peakLoad"]["mean"] < results["none"]["peakLoad"]["mean"]
    for row, target in zip(BALANCED, targets, strict=True) if seeds > 2 else ():
        assert results[row]["gapClosed"] >= target, row
        assert (name, row) == ("rush", "unsized") or not is_worse(results[row], "Go"), row


@pytest.mark.parametrize(
    "content",
    [
        used_pool(20, 15, 3, "168h"),
        used_pool(20, 15, 3, "168h", randomFleet=RANDOM_FLEET),
        used_pool(20, 20, 10, "24h", randomFleet=RANDOM_FLEET, labState=False),
        scenario("seats", warmUp="6h"),
    ],
    ids=["small-pool", "random-fleets", "whole-pool", "seats"],
)
def test_balanced_is_no_worse_than_no_scores_on_a_used_pool(programs, content):
    seeds = 1 if sanitizers() else 20
    results = simulate(programs, content, ["exact", *BALANCED], seeds)

    assert seeds == 1 or is_worse(results["exact"], "None"), "the scenario is too easy"
    for row in BALANCED:
        assert results[row]["claims"] == results["none"]["claims"], row
        assert seeds == 1 or not is_worse(results[row], "None"), row


def test_a_small_busy_pool_is_no_worse_after_three_hours(programs):
    seeds = 1 if sanitizers() else 100
    content = used_pool(10, 7, 10, "168h", randomFleet=RANDOM_FLEET, warmUp="3h")
    results = simulate(programs, content, BALANCED, seeds)
    for row in BALANCED:
        assert results[row]["claims"] == results["none"]["claims"], row
        assert seeds == 1 or not is_worse(results[row], "None"), row


def test_steered_refills_cut_the_peak_of_a_used_pool(programs):
    content = used_pool(60, 40, 4, "168h", randomFleet=RANDOM_FLEET)
    results = simulate(
        programs, content, ["steered", "steered-balanced"], 2 if sanitizers() else 20
    )
    cuts = {name: -entry["peakVersusNone"]["mean"] for name, entry in results.items()}
    assert cuts["steered"] > 0
    assert cuts["steered-balanced"] > (0 if sanitizers() else 15)


def test_steering_gains_beside_a_workshop_unless_it_is_pinned_and_scores_are_off(programs):
    seeds = 2 if sanitizers() else 8
    content = scenario("seats", staleness="10m")
    pinned = simulate(programs, content, ["steered-balanced"], seeds)["steered-balanced"]
    del content["pools"][1]["clusters"]
    free = simulate(programs, content, ["steered"], seeds)["steered"]
    assert pinned["peakVersusNone"]["mean"] < 0
    assert free["peakVersusNone"]["mean"] < 0


def test_copies_of_a_pool_do_as_pools_that_are_named_apart(programs):
    def peak(pools):
        content = {
            "duration": "20m",
            "randomFleet": RANDOM_FLEET,
            "claims": [{"count": 45, "within": "5m", "cpu": 8, "memory": "1Gi", "lifetime": "4h"}],
            "pools": [{"size": 30, "provider": "p"} | pool for pool in pools],
        }
        return simulate(programs, content, ["balanced"], 3)["balanced"]["peakVersusNone"]["mean"]

    assert peak([{"name": "a", "count": 3}]) == peak([{"name": name} for name in "abc"]) < 0


def test_steering_alone_does_not_herd_many_small_pools(programs):
    content = scenario("steady", warmUp="12h", duration="6h", staleness="5m")
    results = simulate(programs, content, ["steered"], 2 if sanitizers() else 8)
    assert results["steered"]["peakVersusNone"]["mean"] < 0


@pytest.mark.parametrize("refill", ["random", "best"])
def test_balanced_is_no_worse_and_writes_little_in_steady_use(programs, refill):
    seeds = 1 if sanitizers() else 8
    content = scenario("steady", warmUp="6h", duration="6h", staleness="5m", refill=refill)
    results = simulate(programs, content, BALANCED, seeds)

    for row in BALANCED:
        assert seeds == 1 or results[row]["peakVersusNone"]["mean"] < 0, row
        assert refill == "best" or results[row]["changesPerClaim"]["mean"] <= 4, row


def test_place_is_near_the_oracle_and_ahead_of_its_rivals(programs):
    results = simulate(programs, scenario("place"), ["sandbox", "two-choices", "place"], 30)
    peaks = {name: entry["peakLoad"]["mean"] for name, entry in results.items()}
    assert peaks["place"] <= peaks["oracle"] + 3
    assert peaks["place"] < peaks["two-choices"] < peaks["sandbox"]
