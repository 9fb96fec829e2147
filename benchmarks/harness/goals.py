"""What our figure in a row has to reach."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from benchmarks.harness.row import Row
from benchmarks.systems import OURS

Figures = Callable[[str, str], float | None]
"""Looks up the figure of (row name, system); None where there is none."""


class Goal(Protocol):
    def describe(self, row: Row) -> str: ...

    def is_met(self, row: Row, ours: float, figures: Figures) -> bool | None:
        """None where the figure to compare with was not measured."""


@dataclass(frozen=True)
class Beats:
    """At least `times` better than a peer in the same row."""

    peer: str
    times: float

    def describe(self, row: Row) -> str:
        return f"{self.times:g}x {self.peer}"

    def is_met(self, row: Row, ours: float, figures: Figures) -> bool | None:
        theirs = figures(row.name, self.peer)
        return None if theirs is None else row.unit.advantage(ours, over=theirs) >= self.times


@dataclass(frozen=True)
class AtMost:
    limit: float

    def describe(self, row: Row) -> str:
        return f"≤ {self.limit:g} {row.unit.label}"

    def is_met(self, row: Row, ours: float, figures: Figures) -> bool | None:
        return ours <= self.limit


@dataclass(frozen=True)
class AtLeast:
    limit: float

    def describe(self, row: Row) -> str:
        return f"≥ {self.limit:,g} {row.unit.label}"

    def is_met(self, row: Row, ours: float, figures: Figures) -> bool | None:
        return ours >= self.limit


@dataclass(frozen=True)
class Within:
    """At most `times` worse than our own figure in the row `of`, which has the same unit."""

    times: float
    of: str

    def describe(self, row: Row) -> str:
        return f"cost ≤ {self.times:g}x {self.of}"

    def is_met(self, row: Row, ours: float, figures: Figures) -> bool | None:
        baseline = figures(self.of, OURS)
        return None if baseline is None else row.unit.advantage(baseline, over=ours) <= self.times
