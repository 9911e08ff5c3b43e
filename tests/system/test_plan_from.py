"""plan and explain on a dump, through the real proxy."""

import json

import pytest
import yaml

from harness import ROOT, fleet
from harness.files import replace_file

EXAMPLE = ROOT / "examples/fleet.yaml"


@pytest.fixture
def built_in(start_proxy):
    return start_proxy(upstream=None, capacity_file=ROOT / "examples/capacity.yaml")


def plan(programs, proxy, content, *flags):
    """The rows by name. `content` is the dump's bytes or text, or its items."""
    content = json.dumps(fleet.dump(content)) if isinstance(content, list) else content
    arguments = ["plan", "--from=-", "--output=json", "--debug", "--policy=exact", *flags]
    result = programs.run(
        "scoring-controller", *arguments, env=proxy.client_env, stdin=content, status=0
    )
    assert fleet.SECRET not in result.stdout + result.stderr
    return {row["name"]: row for row in json.loads(result.stdout)["handles"]}


def scores(rows):
    return {name: row["score"] for name, row in rows.items()}


def test_the_sample_fleet_in_any_form_that_a_shell_saves(programs, proxy):
    rows = plan(programs, proxy, fleet.sample())
    assert scores(rows) == fleet.SAMPLE_AFTER
    dump = fleet.dump(fleet.sample())
    windows = json.dumps(dump, indent=4).replace("\n", "\r\n")
    for content in (
        yaml.safe_dump(dump),
        yaml.safe_dump_all(dump["items"]),
        windows.encode("utf-8-sig"),
        windows.encode("utf-16"),
    ):
        assert plan(programs, proxy, content) == rows


def test_a_dump_written_by_hand(programs, proxy):
    items = fleet.sample()
    for item in items:
        item["spec"].pop("resourcePool", None)
        if item["kind"] != "AnarchySubject":
            del item["metadata"]["namespace"]
    assert scores(plan(programs, proxy, yaml.safe_dump_all(items))) == fleet.SAMPLE_AFTER


def test_the_example_moves_the_next_claim_to_the_emptiest_cluster(programs, built_in):
    def run(*arguments):
        env = built_in.client_env
        return programs.run("scoring-controller", *arguments, env=env, status=0).stdout

    table = run("plan", "--from", EXAMPLE)
    assert "gets guid-c6w8r on ocpv06, in place of guid-4hq7x on ocpv10." in table
    assert table.endswith("3 to patch, 0 to keep, 5 to skip.\n")
    explanation = run("explain", "guid-c6w8r", "--from", EXAMPLE)
    assert "ocpv06, from AnarchySubject anarchy/lab-c6w8r" in explanation
    assert "guid-9tz2m, by tier 6 (higher score)" in explanation


def test_fleet_scope_makes_pools_comparable_past_the_limit_on_candidates(programs, built_in):
    items = [
        fleet.pool("lone"),
        fleet.pool("wide"),
        fleet.handle("guid-full", "lone", placements=["ocpv10"]),
        fleet.handle("guid-half", "wide", placements=["ocpv05"]),
        fleet.handle("guid-empty", "wide", placements=["ocpv06"]),
    ]
    alone = scores(plan(programs, built_in, items))
    together = scores(plan(programs, built_in, items, "--scope=fleet"))
    assert alone["guid-full"] > alone["guid-half"]
    assert together["guid-full"] < together["guid-half"] < together["guid-empty"]

    # These sort between the real clusters, which therefore land in different parts.
    tenants = [fleet.handle(f"guid-{n}", "wide", placements=[f"ocpv07-{n}"]) for n in range(1100)]
    crowded = scores(plan(programs, built_in, items + tenants, "--scope=fleet"))
    assert {name: score for name, score in crowded.items() if score is not None} == together


def test_a_malformed_handle_stops_no_other(programs, proxy):
    broken = fleet.handle("guid-broken", "workshop", placements=["ocpv06"])
    broken["status"]["placements"] = fleet.SECRET
    rows = plan(programs, proxy, [*fleet.sample(), broken])
    assert rows.pop("guid-broken")["reason"] == "malformed: status.placements is not a list"
    assert scores(rows) == fleet.SAMPLE_AFTER


def test_plan_warns_when_claiming_a_pool_would_pass_a_limit(programs, start_proxy, tmp_path):
    def cluster(name, used):
        cpu, memory = {"capacity": 100, "used": used}, {"capacity": "1Ti", "used": "1Gi"}
        return {"name": name, "cpu": cpu, "memory": memory, "limits": {"cpu": 80}}

    figures = json.dumps({"clusters": [cluster("east", 55), cluster("west", 20)]})
    proxy = start_proxy(upstream=None, capacity_file=replace_file(tmp_path / "c.json", figures))
    pools = fleet.pool_on("exposed", ["east"] * 4) + fleet.pool_on("safe", ["east", "west"])

    def run(*flags):
        arguments = ["scoring-controller", "plan", "--from=-", "--claim-size=cpu=10", *flags]
        dump = json.dumps(fleet.dump(pools))
        return programs.run(*arguments, env=proxy.client_env, stdin=dump, status=0).stdout

    (warning,) = (line for line in run().splitlines() if "Warning" in line)
    assert "east to 95% of its cpu, past its limit of 80%, with 2 of its 4 handles" in warning
    assert "evacuate" in warning
    exposed, safe = json.loads(run("--output=json"))["pools"]
    assert exposed["exposure"] == {
        "cluster": "east",
        "resource": "cpu",
        "load": 95,
        "limit": 80,
        "handles": 4,
        "excessHandles": 2,
    }
    assert "exposure" not in safe
