"""Runs `scoring-controller simulate` on variants of the example scenarios."""

import json
import tempfile

import yaml

from .paths import ROOT
from .wait import DEADLINE

# The rows of --policy balanced: with all sizes, with no claim size, and with no capacity file.
BALANCED = ("balanced", "estimated", "unsized")
# The policy was tuned, and its faults were sought, on seeds below this. Tune on none above.
UNSEEN_SEED = 80001
# Wider than the fleets that it was tuned on.
RANDOM_FLEET = {"clusters": [3, 9], "cpu": [200, 1200], "usedPercent": [15, 60]}


def scenario(name, **changes):
    """An example scenario, with some fields replaced. A random fleet replaces its clusters."""
    content = yaml.safe_load((ROOT / f"examples/scenarios/{name}.yaml").read_text()) | changes
    if "randomFleet" in content:
        content.pop("clusters", None)
    return content


def fresh(content):
    """The scenario with no warm-up, and only those claims that have a count."""
    return content | {"warmUp": "0", "claims": [c for c in content["claims"] if "count" in c]}


def used_pool(size, seats, per_hour, expiry, **changes):
    """A class of `seats`, after a pool has turned over three times: in 12 to 168 hours."""
    hours = min(max(round(3 * size / per_hour), 12), 168)
    changes = {"warmUp": f"{hours}h"} | changes
    content = scenario("used-pool", unclaimed=expiry, duration="15m", **changes)
    content["pools"][0]["size"] = size
    content["claims"][0]["perHour"] = per_hour
    content["claims"][1]["count"] = seats
    return content


def simulate(programs, content, compare, seeds, first_seed=UNSEEN_SEED):
    """Each strategy's results, by name."""
    with tempfile.NamedTemporaryFile("w", dir=programs.folder, suffix=".json") as file:
        json.dump(content, file)
        file.flush()
        flags = [f"--compare={','.join(compare)}", f"--seed={first_seed}", f"--seeds={seeds}"]
        result = programs.run(
            "scoring-controller",
            "simulate",
            file.name,
            "--output=json",
            *flags,
            status=0,
            timeout=30 * DEADLINE,
        )
    return {entry["name"]: entry for entry in json.loads(result.stdout)["strategies"]}


def is_worse(result, rival):
    """Whether its peak is over two standard errors above that of "Go" or "None"."""
    difference = result[f"peakVersus{rival}"]
    return difference["mean"] > 2 * difference["standardError"]
