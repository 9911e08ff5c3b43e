"""The manual: the examples of api.md, settings.md, and the links between the pages."""

import os
import re
from pathlib import Path

from harness import ROOT
from harness.install import install, run, user_env
from harness.paths import BUILD, tool
from harness.proxy import ADMIN_KEY

API = (ROOT / "docs/api.md").read_text()
BLOCK = r"```{}\n((?:(?!```).*\n)*)```"


def test_the_api_examples_print_what_the_page_says(start_proxy, tmp_path):
    capacity = ROOT / "examples/capacity.yaml"
    proxy = start_proxy(upstream=None, capacity_file=capacity, cache_ttl="1h")
    env = user_env(install(tmp_path / "prefix"), tmp_path)
    env["PATH"] += os.pathsep + str(Path(tool("grpcurl")).parent)
    env |= {"SCORING_PROXY_URL": proxy.url, "SCORING_API_KEY": ADMIN_KEY}
    for name in ("examples", "proto"):
        (tmp_path / name).symlink_to(ROOT / name)
    for name, source in re.findall(r"`(\w+\.c)`:\n\n" + BLOCK.format("c"), API):
        (tmp_path / name).write_text(source)

    examples = re.findall(BLOCK.format("sh") + "\n\n" + BLOCK.format("text"), API)
    assert len(examples) == API.count("```sh") > 0
    for script, output in examples:
        assert run("bash", "-euo", "pipefail", "-c", script, env=env, cwd=tmp_path) == output


def test_the_c_example_is_short_and_reports_failures(programs, proxy):
    assert len((ROOT / "examples/rank.c").read_text().splitlines()) < 40
    rank = BUILD / "examples/rank"
    done = programs.run(rank, "ocpv05", "ocpv06", env=proxy.client_env, status=0)
    assert done.stdout == "ocpv06 73.69\nocpv05 65.58\n"
    assert "INVALID_ARGUMENT" in programs.run(rank, env=proxy.client_env, status=1).stderr
    assert "http://" in programs.run(rank, "ocpv05", status=1).stderr


def test_the_settings_page_is_current():
    env = os.environ | {"SCORING_BUILD_DIR": str(BUILD)}
    assert run("bash", ROOT / "scripts/settings-page", env=env) == (
        (ROOT / "docs/settings.md").read_text()
    ), "run: scripts/settings-page >docs/settings.md"


def anchors(page):
    """The names that GitHub gives a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert not broken
