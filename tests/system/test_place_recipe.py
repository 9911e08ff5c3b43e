"""The examples of the pages on the fleet and Place, run as they are written."""

import os
import re

import pytest

from harness import ROOT
from harness.install import run
from harness.paths import BUILD
from harness.proxy import KEY


@pytest.fixture
def proxy(start_proxy):
    return start_proxy(capacity_file=ROOT / "examples/capacity.yaml")


@pytest.mark.parametrize("page", ["see-the-fleet.md", "place-work.md", "book-a-workshop.md"])
def test_the_commands_print_what_the_page_says(proxy, page):
    text = (ROOT / "docs" / page).read_text()
    examples = re.findall(r"(?s)```sh\n(.*?)```\n\n```text\n(.*?)```", text)
    assert len(examples) == text.count("```sh") > 0
    env = {"PATH": f"{BUILD / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    env |= {"SCORING_PROXY_URL": proxy.url, "SCORING_API_KEY": KEY}
    for script, output in examples:
        printed = run("bash", "-euo", "pipefail", "-c", script, env=env)
        assert re.fullmatch(re.escape(output.strip()).replace("…", ".*"), printed.strip()), printed
