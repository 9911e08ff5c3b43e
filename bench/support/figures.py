"""Measurements, and their Markdown form."""

import math
import statistics
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

K = TypeVar("K")


@dataclass(frozen=True)
class Spread:
    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Iterable[float]) -> "Spread":
        ordered = sorted(values)
        return cls(statistics.median(ordered), ordered[0], ordered[-1])


Cell = str | float | Spread | None


@dataclass
class Table:
    """With `chart`, each Spread is also drawn as a bar, grouped by row."""

    title: str
    columns: list[str]
    rows: list[list[Cell]]
    chart: bool = False

    def markdown(self) -> str:
        head, *rows = (f"| {' | '.join(map(show, row))} |\n" for row in [self.columns, *self.rows])
        rule = f"|---|{'---:|' * (len(self.columns) - 1)}\n"
        return f"**{self.title}**\n\n{head}{rule}{''.join(rows)}"


def show(cell: Cell) -> str:
    """A count in full, and any other number to three significant digits."""
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, Spread):
        return f"{show(cell.median)} ({show(cell.low)}\N{EN DASH}{show(cell.high)})"
    if isinstance(cell, int) or cell == 0:
        return f"{cell:,.0f}"
    return f"{cell:,.{max(0, 2 - math.floor(math.log10(abs(cell))))}f}"


def in_turns(rounds: int, contestants: Mapping[K, Callable[[], float]]) -> dict[K, Spread]:
    """Measures each once a round, a different one first, so that noise falls on all alike."""
    names = list(contestants)
    values: dict[K, list[float]] = {name: [] for name in names}
    for turn in range(rounds):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            values[name].append(contestants[name]())
    return {name: Spread.of(values[name]) for name in names}
