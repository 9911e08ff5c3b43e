"""What the benchmarks share. Each bench/NAME.py has `run(bench: Bench) -> list[Table]`."""

from .context import Bench, expect
from .figures import Spread, Table, in_turns

__all__ = ["Bench", "Spread", "Table", "expect", "in_turns"]
