"""What the system tests and the benchmarks share: our programs, their peers and their clients.

The fixtures that hand these out are in tests/system/conftest.py.
"""

from .files import Volume, replace_file
from .paths import ROOT
from .ports import reserve_port
from .scheduler import SAMPLE_SCORES
from .wait import DEADLINE, holds, wait_equal, wait_for

__all__ = [
    "DEADLINE",
    "ROOT",
    "SAMPLE_SCORES",
    "Volume",
    "holds",
    "replace_file",
    "reserve_port",
    "wait_equal",
    "wait_for",
]
