"""The examples of docs/place.md and docs/fleet.md, run as they are written."""

import json
import os
import re
import subprocess

import pytest
import yaml

from harness import ROOT
from harness.install import run
from harness.paths import BUILD, tool
from harness.proxy import KEY
from harness.wait import DEADLINE

GUIDE = (ROOT / "docs/place.md").read_text()
REQUEST = [
    {"kind": "OcpSandbox", "cloud_preference": {"region": "na"}},
    {"kind": "AwsSandbox", "count": 1},
]


@pytest.fixture
def proxy(start_proxy):
    return start_proxy(capacity_file=ROOT / "examples/capacity.yaml")


def test_the_recipe_sets_cloud_preference_and_never_blocks_a_booking(proxy, tmp_path):
    [include] = yaml.safe_load(re.search(r"```yaml\n(- name.*?)```", GUIDE, re.S)[1])
    (tmp_path / "place.yaml").symlink_to(ROOT / "examples/ansible/place.yaml")
    cases = {
        "placed": {},
        "retried": {},
        "too-large": {"place_resources": {"cpu": 100000}, "uuid": "other"},
        "down": {"scoring_proxy_url": f"http://{proxy.admin_address}"},
    }
    tasks = []
    for name, changes in cases.items():
        result = {"content": "{{ sandbox_api_resources | to_json }}", "dest": str(tmp_path / name)}
        tasks += [
            {"set_fact": {"sandbox_api_resources": REQUEST}},
            include | {"vars": include["vars"] | {"scoring_proxy_url": proxy.url} | changes},
            {"copy": result},
        ]
    given = {"uuid": "0c9f6d1e", "vault_scoring_api_key": KEY}
    play = {"hosts": "localhost", "gather_facts": False, "vars": given, "tasks": tasks}
    (tmp_path / "play.yaml").write_text(yaml.safe_dump([play]))
    done = subprocess.run(
        [tool("ansible-playbook"), "-vvv", tmp_path / "play.yaml"],
        env={"PATH": "/usr/bin:/bin", "HOME": tmp_path, "LC_ALL": "C.UTF-8"}
        | {"ANSIBLE_REMOTE_TMP": tmp_path / "remote", "ANSIBLE_PIPELINING": "true"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=3 * DEADLINE,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr

    steered = [REQUEST[0] | {"cloud_preference": {"region": "na", "name": "ocpv06"}}, REQUEST[1]]
    sent = {name: json.loads((tmp_path / name).read_text()) for name in cases}
    assert sent == {"placed": steered, "retried": steered, "too-large": REQUEST, "down": REQUEST}
    assert proxy.metrics().value("scoring_proxy_reservations") == 1
    assert "no cluster fits" in done.stdout
    assert KEY not in done.stdout + done.stderr


@pytest.mark.parametrize("page", ["fleet.md", "place.md"])
def test_the_commands_print_what_the_page_says(proxy, page):
    text = (ROOT / "docs" / page).read_text()
    examples = re.findall(r"(?s)```sh\n(.*?)```\n\n```text\n(.*?)```", text)
    assert len(examples) == text.count("```sh") > 0
    env = {"PATH": f"{BUILD / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    env |= {"SCORING_PROXY_URL": proxy.url, "SCORING_API_KEY": KEY}
    for script, output in examples:
        printed = run("bash", "-euo", "pipefail", "-c", script, env=env)
        assert re.fullmatch(re.escape(output.strip()).replace("…", ".*"), printed.strip()), printed
