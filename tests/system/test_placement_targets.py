"""What docs/placement.md claims for the recommended settings."""

import json

import pytest

from harness import DEADLINE, ROOT
from harness.paths import sanitizers


@pytest.mark.parametrize("name", ["steady", "workshop", "maintenance", "single-cluster-pools"])
def test_the_recommended_settings_meet_their_targets(programs, name):
    # Under a sanitizer, 30 seeds would take minutes. One can show only the direction.
    seeds = 1 if sanitizers() else 30
    scenario = ROOT / f"examples/scenarios/{name}.yaml"
    arguments = ["simulate", scenario, f"--seeds={seeds}", "--output=json"]
    output = programs.run("scoring-controller", *arguments, status=0, timeout=10 * DEADLINE).stdout
    results = {entry["name"]: entry for entry in json.loads(output)["strategies"]}
    ours = results["recommended"]

    assert ours["peakLoad"]["mean"] < results["none"]["peakLoad"]["mean"]
    assert ours["claimsOnClosed"]["mean"] <= results["none"]["claimsOnClosed"]["mean"] / 10
    if seeds == 30:
        assert ours["gapClosed"] >= 80
        assert ours["peakVersusGo"]["mean"] <= 2 * ours["peakVersusGo"]["standardError"]
        assert name != "steady" or ours["changesPerClaim"]["mean"] <= 3
