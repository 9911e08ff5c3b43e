"""The scripts that a newcomer runs first."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import DEADLINE, ROOT, reserve_port
from harness.paths import BUILD, tool


def script(name, *args, **variables):
    """Runs it from outside the checkout, on the build under test."""
    variables = {name: str(value) for name, value in variables.items()}
    return subprocess.run(
        [ROOT / "scripts" / name, *args],
        env=os.environ | {"SCORING_BUILD_DIR": str(BUILD)} | variables,
        cwd="/",
        capture_output=True,
        text=True,
        timeout=5 * DEADLINE,
        check=False,
    )


def survivors(folder):
    """The processes whose HOME is under `folder`."""
    found = subprocess.run(
        ["grep", "-lsaF", f"HOME={folder}/", *Path("/proc").glob("[0-9]*/environ")],
        capture_output=True,
        check=False,
    )
    return found.stdout.split()


@pytest.fixture
def bare_path(tmp_path):
    """A PATH with the shell's usual tools, but no package manager and no Kubernetes."""
    folder = tmp_path / "bin"
    folder.mkdir()
    names = "awk bash comm dirname echo env grep realpath sed sort xargs"
    for name in names.split():
        (folder / name).symlink_to(tool(name))
    return {"PATH": folder, "KUBEBUILDER_ASSETS": "", "SCORING_TOOLS_DIR": tmp_path / "tools"}


def test_the_demo_shows_a_better_first_choice_and_leaves_nothing_behind(tmp_path):
    elsewhere = f"http://127.0.0.1:{reserve_port()}"
    done = script("demo", TMPDIR=tmp_path, SCORING_PROXY_URL=elsewhere, SCORING_SCOPE="nonsense")
    assert done.returncode == 0, done.stderr
    assert re.search(r"next claim gets \S+ on ocpv06, in place of \S+ on ocpv10", done.stdout)
    assert f"```console\n{done.stdout}```" in (ROOT / "README.md").read_text()
    assert not list(tmp_path.iterdir())
    assert not survivors(tmp_path)


def test_the_cluster_demo_patches_unbound_handles_on_a_cluster_of_its_own(tmp_path):
    for name in ("etcd", "kube-apiserver", "kubectl"):
        tool(name)
    done = script("demo", "--cluster", TMPDIR=tmp_path, KUBECONFIG=tmp_path / "not-this-one")
    assert done.returncode == 0, done.stderr

    def table(title):
        lines = done.stdout.partition(f"The handles {title}:\n")[2].partition("\n\n")[0]
        return {row[0]: row[2:] for row in map(str.split, lines.splitlines()[1:])}

    before, after = table("before"), table("after")
    changed = [after[name] for name in after if after[name][-1] != before[name][-1]]
    assert {"ocpv05", "ocpv06", "ocpv10"} <= {cluster for _, cluster, _ in changed}
    assert all(claim == "<none>" and 0 < float(score) <= 100 for claim, _, score in changed)
    assert not list(tmp_path.iterdir())
    assert not survivors(tmp_path)


def test_the_cluster_demo_says_what_it_lacks(bare_path):
    done = script("demo", "--cluster", **bare_path)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1] == (
        "scripts/demo: --cluster needs etcd: put micromamba on the PATH, or set KUBEBUILDER_ASSETS"
    )


def test_only_missing_packages_are_installed(bare_path, tmp_path):
    present, *missing = script("install-deps", "--list", "build").stdout.split()
    fakes = {
        "dpkg-query": f"echo installed {present}; echo config-files {missing[0]}",
        "apt-get": f'echo "$*" >>{tmp_path}/calls',
        "sudo": '"$@"',
    }
    for name, body in fakes.items():
        (bare_path["PATH"] / name).write_text(f"#!/bin/sh\n{body}\n")
        (bare_path["PATH"] / name).chmod(0o755)
    assert script("install-deps", "build", **bare_path).returncode == 0
    update, install = (tmp_path / "calls").read_text().splitlines()
    assert update == "update"
    assert install.split()[-len(missing) :] == missing
    assert present not in install.split()


@pytest.mark.parametrize("name", ["coverage", "demo", "fuzz", "install-deps", "lint", "test"])
def test_help_says_how_to_call_it(name):
    done = script(name, "--help")
    assert done.returncode == 0
    assert done.stdout.startswith(f"Usage: scripts/{name}")
