"""The product as it is installed, outside the checkout.

By default the build under test is installed and packaged. SCORING_TEST_FROM_CLONE=1 first builds a
clone of the last commit from nothing, and uses that.
"""

import json
import os
import re
import shutil

import pytest

from harness import ROOT, reserve_port
from harness.install import cached, install, run, user_env
from harness.paths import BUILD

PROGRAMS = ["scoring-proxy", "scoring-controller", "scorectl"]
CONSUMER = """
cmake_minimum_required(VERSION 3.16)
project(consumer C)
find_package(scoring 0.1 REQUIRED)
add_executable(rank rank.c)
target_link_libraries(rank PRIVATE scoring::scoring)
"""


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    if not os.environ.get("SCORING_TEST_FROM_CLONE"):
        return BUILD
    clone = tmp_path_factory.mktemp("clone")
    run("git", "clone", ROOT.as_uri(), clone)
    run("cmake", "-S", clone, "-B", clone / "build")
    run("cmake", "--build", clone / "build", "--parallel", 2, timeout=3600)
    return clone / "build"


@pytest.fixture(scope="module")
def deb(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", folder)
    [package] = folder.glob("scoring-proxy_*.deb")
    return package


@pytest.fixture(scope="module", params=["install", "deb"])
def prefix(request, build, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "install":
        return install(folder / "first", build).rename(folder / "moved")
    run("dpkg-deb", "--extract", request.getfixturevalue("deb"), folder)
    return folder / "usr"


@pytest.fixture
def url(prefix, programs):
    """Of the installed proxy, on the installed example."""
    address = f"127.0.0.1:{reserve_port()}"
    capacity = prefix / "share/scoring-proxy/examples/capacity.yaml"
    flags = ["--listen", address, "--admin-listen=127.0.0.1:0", "--capacity-file", capacity]
    programs.start(prefix / "bin/scoring-proxy", *flags).wait_log(f"listening.*{address}")
    return f"http://{address}"


def test_the_programs_score_a_fleet(prefix, url, programs):
    fleet = prefix / "share/scoring-proxy/examples/fleet.yaml"
    plan = programs.run(
        prefix / "bin/scoring-controller",
        *["plan", "--from", fleet, "--policy=exact", "--output=json", "--proxy", url],
        status=0,
    )
    patched = [each for each in json.loads(plan.stdout)["handles"] if each["action"] == "patch"]
    listed = programs.run(prefix / "bin/scorectl", "list", "--output=json", "--proxy", url)
    ranked = {
        (row["name"], row["score"])
        for ranking in json.loads(listed.stdout)["rankings"]
        for row in ranking["response"]["ranked"]
    }
    scored = [handle for handle in patched if handle["score"] is not None]
    assert len({handle["score"] for handle in scored}) > 1
    for handle in scored:
        assert any((cluster, handle["score"]) in ranked for cluster in handle["clusters"])


@pytest.mark.parametrize(
    "command",
    [
        "cc -std=c99 -Wall -Wpedantic -Werror rank.c $(pkg-config --cflags --libs scoring) -o rank",
        "cmake . && cmake --build .",
    ],
    ids=["pkg-config", "find_package"],
)
def test_a_program_builds_against_the_library(prefix, url, programs, tmp_path, command):
    shutil.copy(prefix / "share/scoring-proxy/examples/rank.c", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(CONSUMER)
    env = user_env(prefix, tmp_path) | {"SCORING_PROXY_URL": url}
    run("sh", "-c", command, env=env, cwd=tmp_path)
    names = ["ocpv05", "ocpv06"]
    table = programs.run(prefix / "bin/scorectl", "rank", *names, env=env).stdout
    rows = [" ".join(line.split()[:2]) for line in table.splitlines()[1:3]]
    assert programs.run(tmp_path / "rank", *names, env=env, status=0).stdout.splitlines() == rows


def test_the_header_serves_c_plus_plus(prefix, programs, tmp_path):
    (tmp_path / "a.cc").write_text(
        "#include <scoring.h>\n#include <cstdio>\nint main() { std::puts(scoring_version()); }\n"
    )
    env = user_env(prefix, tmp_path)
    command = "c++ -std=c++11 -Wall -Wpedantic -Werror a.cc $(pkg-config --cflags --libs scoring)"
    run("sh", "-c", command, env=env, cwd=tmp_path)
    version = programs.run(tmp_path / "a.out", env=env, status=0).stdout
    assert version == run("pkg-config", "--modversion", "scoring", env=env)


def test_the_proto_files_compile(prefix, tmp_path):
    files = ["scoring/v1/scoring.proto", "scoring/v1/disruption.proto"]
    run("protoc", "-I", prefix / "share/scoring-proxy/proto", f"--python_out={tmp_path}", *files)
    assert len(list(tmp_path.glob("scoring/v1/*_pb2.py"))) == 2


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_manual_page_has_every_flag(prefix, programs, program):
    page = prefix / f"share/man/man1/{program}.1"
    text = run("sh", "-c", f"groff -man -Tascii -ww -rLL=500n -P-cbou {page} 2>&1")
    flags = re.findall(r"(?m)^  (--(?!help)[\w-]+)", programs.run(program, "--help").stdout)
    assert flags and all(flag in text for flag in flags)
    assert str(page) not in text, "groff has warnings"


def test_the_package_depends_on_each_library_that_it_loads(deb, tmp_path):
    run("dpkg-deb", "--extract", deb, tmp_path)
    depends = {each.split()[0] for each in run("dpkg-deb", "--field", deb, "Depends").split(",")}
    binaries = [*tmp_path.glob("usr/bin/*"), *tmp_path.glob("usr/lib/**/libscoring.so.1")]
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "--dynamic", *binaries)))
    owned = run("dpkg-query", "--listfiles", *depends)
    assert len(binaries) == 4 and "libnghttp2.so.14" in needed
    assert [name for name in needed if f"/{name}\n" not in owned] == []


def configured_version(source, folder):
    """What cmake/Version.cmake makes of a source tree."""
    script = folder / "version.cmake"
    script.write_text(
        f'set(PROJECT_VERSION 1.2.3)\nset(PROJECT_SOURCE_DIR "{source}")\n'
        f'include("{source}/cmake/Version.cmake")\nmessage(STATUS "${{SCORING_FULL_VERSION}}")\n'
    )
    return run("cmake", "-P", script).split()[-1]


def test_a_clone_and_its_archive_know_their_commit(tmp_path):
    clone = tmp_path / "clone"
    (clone / "cmake").mkdir(parents=True)
    module = re.sub(
        r'commit "\w+"', 'commit "$Format:%H$"', (ROOT / "cmake/Version.cmake").read_text()
    )
    (clone / "cmake/Version.cmake").write_text(module)
    shutil.copy(ROOT / ".gitattributes", clone)
    copy = shutil.copytree(clone, clone / "vendored")
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    for step in ("init", "add .", "commit -m first", "archive --prefix=archive/ -o ../a.tar HEAD"):
        run(*git, *step.split(), env=env)
    run("tar", "-xf", "a.tar", cwd=tmp_path)

    expected = "1.2.3+g" + run(*git, "rev-parse", "HEAD", env=env)[:10]
    assert configured_version(clone, tmp_path) == expected
    assert configured_version(tmp_path / "archive", tmp_path) == expected
    assert configured_version(copy, tmp_path) == "1.2.3", "it took another project's commit"


@pytest.mark.parametrize("program", PROGRAMS)
def test_version(programs, program):
    version = re.escape(cached("CMAKE_PROJECT_VERSION"))
    printed = programs.run(program, "--version", status=0).stdout
    assert re.fullmatch(rf"{program} {version}(\+g[0-9a-f]{{10}})?\n", printed)
