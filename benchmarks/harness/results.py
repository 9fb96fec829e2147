"""The figures of one benchmark run, and what follows from them."""

import statistics
from dataclasses import dataclass, field

from benchmarks.harness.goals import Goal
from benchmarks.harness.row import Row
from benchmarks.systems import OURS


@dataclass(frozen=True)
class Cell:
    """One system's samples in one row, or why it has none."""

    count: int
    samples: list[float] = field(default_factory=list)
    error: str | None = None
    detail: str = ""

    @property
    def figure(self) -> float | None:
        return statistics.median(self.samples) if self.samples else None


@dataclass(frozen=True)
class Results:
    rows: list[Row]
    cells: dict[str, dict[str, Cell]]  # By row name, then by system.

    def figure(self, row_name: str, system: str) -> float | None:
        cell = self.cells[row_name].get(system)
        return cell.figure if cell else None

    def ratio(self, row: Row, peer: str) -> float | None:
        """How many times better we are than the peer."""
        ours, theirs = self.figure(row.name, OURS), self.figure(row.name, peer)
        return row.unit.advantage(ours, over=theirs) if ours and theirs else None

    def verdict(self, row: Row, goal: Goal) -> str:
        ours = self.figure(row.name, OURS)
        if ours is None:
            return "failed"
        return {True: "met", False: "missed", None: "untested"}[goal.is_met(row, ours, self.figure)]

    def failures(self) -> list[tuple[str, str, str]]:
        """(row name, system, error) for each cell that has no figure."""
        return [
            (name, system, cell.error)
            for name, cells in self.cells.items()
            for system, cell in cells.items()
            if cell.error
        ]
