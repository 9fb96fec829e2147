"""What a probe is given, and how it rejects a wrong output."""

import math
import reprlib
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class WrongOutputError(Exception):
    """The system did not do the work, so its time means nothing."""


def expect(actual: object, expected: object) -> None:
    if actual != expected:
        raise WrongOutputError(f"expected {reprlib.repr(expected)}, got {reprlib.repr(actual)}")


class Figure(NamedTuple):
    """A number with what a reader should know about it, such as which case was the worst."""

    value: float
    detail: str = ""


def percentile(values: Sequence[float], rank: int) -> float:
    return sorted(values)[math.ceil(len(values) * rank / 100) - 1]


@dataclass
class Trial:
    """One execution of a probe, with an empty folder and a process to itself."""

    folder: Path
    count: int
    # The URL of a PostgreSQL database, for a trial that is not on SQLite.
    server: str | None = None
    durations: list[float] = field(default_factory=list)

    @property
    def shared(self) -> Path:
        """A folder that outlives the trial, for what is too slow to build again for each."""
        return self.folder.parent

    @contextmanager
    def timed(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.durations.append(time.perf_counter() - started)

    def rate(self) -> float:
        """`count` divided by the seconds spent in `timed` blocks."""
        return self.count / sum(self.durations)

    def median_ms(self) -> float:
        """The median length of the `timed` blocks."""
        return statistics.median(self.durations) * 1000
