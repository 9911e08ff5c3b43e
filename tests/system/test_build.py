"""The build as a packager meets it, and the shape of what it compiles."""

import graphlib
import os
import re
import subprocess
from pathlib import Path

import pytest
from google.protobuf import descriptor_pb2

from harness import DEADLINE, ROOT
from harness.install import run
from harness.paths import BUILD, MissingToolError, tool

GRPC_ORIGINALS = Path("/usr/share/grpc-proto")


def test_cmake_names_every_missing_library_with_its_version(tmp_path):
    done = subprocess.run(
        [tool("cmake"), "-S", ROOT, "-B", tmp_path],
        env=os.environ | {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""},
        capture_output=True,
        text=True,
        timeout=5 * DEADLINE,
        check=False,
    )
    assert done.returncode == 1
    for needed in ("libcjson 1.7.15", "libcurl 7.87", "libnghttp2 1.52", "libuv 1.44", "zlib 1.2"):
        assert f"{needed} or later" in done.stderr


def test_the_client_builds_and_installs_alone(programs, proxy, tmp_path):
    build, prefix = tmp_path / "build", tmp_path / "prefix"
    run("cmake", "-S", ROOT, "-B", build, "-DSCORING_CLIENT_ONLY=ON", "-DCMAKE_BUILD_TYPE=Debug")
    run("cmake", "--build", build, timeout=1200)
    run("cmake", "--install", build, "--prefix", prefix)
    assert [path.name for path in (prefix / "bin").iterdir()] == ["scorectl"]
    assert list(prefix.glob("lib*/**/libscoring.so.1")) and (prefix / "include/scoring.h").exists()
    done = programs.run(prefix / "bin/scorectl", "rank", "ocpv06", env=proxy.client_env, status=0)
    assert "73.69" in done.stdout


def wire_form(encoded, name):
    """A file's messages and services, without its comments and options."""
    [file] = [
        each
        for each in descriptor_pb2.FileDescriptorSet.FromString(encoded).file
        if each.name == name
    ]
    methods = {
        (service.name, method.name): (
            method.input_type,
            method.output_type,
            method.client_streaming,
            method.server_streaming,
        )
        for service in file.service
        for method in service.method
    }
    return file.package, {message.name: message for message in file.message_type}, methods


@pytest.mark.parametrize("service", ["health/v1", "reflection/v1", "reflection/v1alpha"])
def test_the_standard_services_have_the_standard_names_and_numbers(service, tmp_path):
    name = f"grpc/{service}/{service.partition('/')[0]}.proto"
    if not (GRPC_ORIGINALS / name).exists():
        raise MissingToolError(f"{GRPC_ORIGINALS / name} not found: only Debian 12 has grpc-proto")
    run("protoc", "-I", GRPC_ORIGINALS, f"--descriptor_set_out={tmp_path}/original", name)
    ours = wire_form((BUILD / "proto/generated/descriptors.pb").read_bytes(), name)
    assert ours[2] and ours == wire_form((tmp_path / "original").read_bytes(), name)


def uses_between_files(folder):
    """For each source file under `folder`, the others there whose symbols it uses."""
    homes, needs = {}, {}
    for compiled in (BUILD / folder).rglob("*.c.o"):
        source = re.sub(r"CMakeFiles/[^/]+/", "", str(compiled.relative_to(BUILD)))[:-2]
        if (ROOT / source).exists():
            table = run("nm", "--extern-only", "--format=posix", compiled)
            homes |= dict.fromkeys(re.findall(r"(?m)^(\w+) [TDBR] ", table), source)
            needs[source] = re.findall(r"(?m)^(\w+) U", table)
    return {
        source: {homes[name] for name in names if name in homes} for source, names in needs.items()
    }


@pytest.mark.parametrize("folder", ["client", "controller", "lib/http"])
def test_no_files_use_each_other_in_a_circle(folder):
    def unit(source):
        """One protocol's files count as one."""
        return re.sub(r"(http[12]).*", r"\1", source)

    graph = {}
    for source, used in uses_between_files(folder).items():
        graph.setdefault(unit(source), set()).update(set(map(unit, used)) - {unit(source)})
    assert any(graph.values())
    # On a circle this raises an error that lists its files.
    graphlib.TopologicalSorter(graph).prepare()
