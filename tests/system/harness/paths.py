"""Where the source, the build and the outside tools are."""

import os
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("SCORING_BUILD_DIR") or ROOT / "build/release").resolve()
# scripts/install-deps puts conda-forge's programs here.
TOOLS = Path(os.environ.get("SCORING_TOOLS_DIR") or ROOT / "build/tools") / "bin"


class MissingToolError(Exception):
    """A test that raises this is skipped, with the message as the reason."""


def tool(name):
    """The path of an outside program, such as grpcurl or etcd."""
    folders = [os.environ.get("KUBEBUILDER_ASSETS"), TOOLS, os.environ.get("PATH"), "/usr/sbin"]
    found = shutil.which(name, path=os.pathsep.join(str(folder) for folder in folders if folder))
    if found is None:
        raise MissingToolError(
            f"{name} not found: put micromamba on the PATH and run scripts/install-deps test, "
            "or set KUBEBUILDER_ASSETS to a folder that has it"
        )
    return found


def sanitizers():
    """The sanitizers of the build under test, such as {"address", "undefined"}."""
    for line in (BUILD / "CMakeCache.txt").read_text().splitlines():
        if line.startswith("SCORING_SANITIZE:"):
            return set(filter(None, line.partition("=")[2].split(",")))
    return set()
