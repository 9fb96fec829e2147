"""How a row of the table is declared."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from benchmarks.harness.goals import Goal


@dataclass(frozen=True)
class Unit:
    label: str
    more_is_better: bool

    @classmethod
    def rate(cls, label: str) -> "Unit":
        return cls(label, more_is_better=True)

    @classmethod
    def cost(cls, label: str) -> "Unit":
        return cls(label, more_is_better=False)

    def advantage(self, figure: float, over: float) -> float:
        """How many times better `figure` is than `over`."""
        return figure / over if self.more_is_better else over / figure


@dataclass(frozen=True)
class Probe:
    """How one system measures a row: a function in the group's `on_<system>.py`.

    The function is named, not imported, so that a system is loaded only in the process that measures it.
    It takes a `Trial` and returns a figure, or a dict of figures of which `figure` picks one. Rows whose
    probes have the same function and count share their trials. `group` borrows another group's function.
    """

    function: str
    count: int = 1
    figure: str = "value"
    group: str | None = None
    scales_up: bool = True

    def count_at(self, scale: float) -> int:
        if self.count == 1:
            return 1
        return max(1, round(self.count * (scale if self.scales_up else min(scale, 1))))


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    unit: Unit
    goals: "list[Goal]"
    probes: dict[str, Probe]
    note: str = ""
    slow_sync: bool = False
    only_if_named: bool = False  # For a row that would take too much of the default run's time.
    group: str = field(default="", kw_only=True)  # The catalog fills this in.

    @property
    def is_throughput(self) -> bool:
        """A rate that a peer is measured at too."""
        return self.unit.more_is_better and len(self.probes) > 1
