"""Running a program whose wall clock is wrong."""

import subprocess
from pathlib import Path

from .paths import tool
from .programs import SANITIZER_OPTIONS


def skewed(folder, seconds):
    """The environment that puts a program's clock ahead by whole seconds, or behind."""
    library = folder / "skew.so"
    if not library.exists():
        source = Path(__file__).with_suffix(".c")
        subprocess.run([tool("cc"), "-shared", "-fPIC", "-o", library, source], check=True)
    asan = f"{SANITIZER_OPTIONS['ASAN_OPTIONS']}:verify_asan_link_order=0"
    return {"LD_PRELOAD": library, "SKEW_SECONDS": seconds, "ASAN_OPTIONS": asan}
