"""scoring-controller simulate."""

import json
import statistics

import pytest
import yaml

from harness import ROOT, fleet

SCENARIOS = ROOT / "examples/scenarios"
STEADY = SCENARIOS / "steady.yaml"
STRATEGIES = ["none", "go", "exact", "unsized", "estimated", "balanced", "oracle"]
MARKUP = '<img src=x onerror="document.title=1">&amp;'


@pytest.fixture
def simulate(programs):
    def run(*args, status=0):
        return programs.run("scoring-controller", "simulate", *args, status=status)

    return run


@pytest.fixture
def scenario(tmp_path):
    """The maintenance example, cut short, with markup in its names."""
    content = yaml.safe_load((SCENARIOS / "maintenance.yaml").read_text())
    content |= {"name": MARKUP, "warmUp": "1h", "duration": "4h", "staleness": "2m", "seeds": 3}
    content["pools"][0]["count"] = 4
    content["clusters"][0]["name"] = MARKUP
    content["maintenance"] = [{"cluster": MARKUP, "start": "1h", "duration": "1h"}]
    path = tmp_path / "short.yaml"
    path.write_text(yaml.safe_dump(content, allow_unicode=True))
    return path


def by_name(result):
    return {entry["name"]: entry for entry in json.loads(result.stdout)["strategies"]}


def test_a_seed_gives_the_same_result_alone_or_among_others(simulate, scenario):
    three = by_name(simulate(scenario, "--output=json"))
    third = by_name(simulate(scenario, "--output=json", "--seed=3", "--seeds=1"))
    assert list(three) == STRATEGIES
    for name, entry in three.items():
        peak = entry["peakLoad"]
        assert len(set(peak["bySeed"])) > 1
        assert third[name]["peakLoad"]["bySeed"] == peak["bySeed"][2:]
        assert peak["mean"] == pytest.approx(statistics.mean(peak["bySeed"]), abs=0.002)
        assert peak["deviation"] == pytest.approx(statistics.stdev(peak["bySeed"]), abs=0.002)
        assert entry["claims"] == three["none"]["claims"]


def test_given_settings_are_compared_too(simulate, scenario):
    flags = "--policy exact --scope fleet --pool-bias --excluded keep --resync-interval 1h"
    table = simulate(scenario, "--seeds=1", *flags.split()).stdout
    (row,) = (line for line in table.splitlines() if line.startswith("yours"))
    assert row.endswith(flags)


def test_a_dump_gives_the_pools(simulate, tmp_path):
    own = tmp_path / "own.yaml"
    own.write_text((SCENARIOS / "own-fleet.yaml").read_text().replace("48h", "6h"))
    dump = ROOT / "examples/fleet.yaml"
    result = json.loads(simulate(own, "--from", dump, "--seeds=1", "--output=json").stdout)
    assert (result["pools"], result["poolsLeftOut"]) == (1, 2)
    assert "--from DUMP" in simulate(own, status=1).stderr
    assert "this is a dump" in simulate(dump, "--from", dump, status=1).stderr
    assert "no pool of the dump" in simulate(STEADY, "--from", dump, status=1).stderr


def test_a_dump_alone_is_run_on_stated_assumptions(simulate, tmp_path):
    dump = tmp_path / "fleet.json"
    labs = fleet.pool_on("lab", ["east", "west", "west", "cluster-nm66z"])
    dump.write_text(json.dumps(fleet.dump(labs)))
    table = simulate(dump, "--seeds=2").stdout
    assert "Assumed: the clusters are of one size" in table
    assert "clusters 2, pools 1" in table
    assert simulate("--from", dump, "--seeds=2").stdout == table
    results = by_name(simulate(dump, "--seeds=2", "--output=json"))
    assert all(entry["peakLoad"]["min"] > 30 for entry in results.values())

    dump.write_text(json.dumps(fleet.dump(fleet.pool_on("lab", ["cluster-nm66z"]))))
    assert "on a shared cluster" in simulate(dump, status=1).stderr
    assert "needs a SCENARIO or a DUMP" in simulate(status=2).stderr


def test_a_mistake_is_named_with_its_file_and_line(simulate, tmp_path):
    lines = STEADY.read_text().replace("lifetime", "lifetme").splitlines()
    path = tmp_path / "wrong.yaml"
    path.write_text("\n".join(lines))
    result = simulate(path, status=1)
    assert f"{path}: line {len(lines)}: " in result.stderr
    assert "lifetme" in result.stderr
    assert result.stdout == ""


def test_the_page_in_a_browser(simulate, scenario, browser, tmp_path):
    page = tmp_path / "page.html"
    results = by_name(simulate(scenario, "--output=json", "--html", page))
    browser.open(page.as_uri())

    assert browser.texts("h1") == [MARKUP]
    assert MARKUP in browser.texts(".legend li")
    assert browser.texts("img, script") == []
    assert browser.texts("tbody th") == browser.texts("figcaption b") == STRATEGIES
    shown = [float(text.split()[0]) for text in browser.texts("tbody td:nth-child(2)")]
    peaks = [entry["peakLoad"] for entry in results.values()]
    assert shown == pytest.approx([peak["mean"] for peak in peaks], abs=0.051)

    # Read each chart as a person would: the top of its highest line, against the grid.
    charts = browser.evaluate("""[...document.querySelectorAll('svg')].map(svg => {
        const top = element => element.getBBox().y;
        const grid = [...svg.querySelectorAll('line:not(.overload)')].map(top);
        const lines = [...svg.querySelectorAll('polyline')].map(top);
        const labels = [...svg.querySelectorAll('text')].filter(t => t.textContent.endsWith('%'));
        const share = (grid[0] - Math.min(...lines)) / (grid[0] - grid.at(-1));
        return {lines: lines.length, peak: share * parseFloat(labels.at(-1).textContent),
                width: svg.getBoundingClientRect().width};
    })""")
    assert all(chart["lines"] == 6 and chart["width"] > 250 for chart in charts)
    first_seed = [peak["bySeed"][0] for peak in peaks]
    assert [chart["peak"] for chart in charts] == pytest.approx(first_seed, abs=0.1)
    assert browser.requests == [page.as_uri()]
    assert browser.errors == []

    browser.open(page.as_uri(), width=375)
    assert browser.evaluate("document.documentElement.scrollWidth") <= 375
