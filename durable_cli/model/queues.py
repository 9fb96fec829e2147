"""Limits on how many steps run at once, and how often."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from durable_cli.model.names import check_count, check_name
from durable_cli.model.problems import InputError
from durable_cli.model.times import positive_millis


@dataclass(frozen=True)
class Queue:
    """Limits the steps that are given it. A `rate` such as `100/m` is evenly paced and counts every attempt."""

    name: str
    concurrency: int | None = None
    rate: str | None = None

    def __post_init__(self) -> None:
        check_name(self.name, "queue name")
        if self.concurrency is not None:
            check_count(self.concurrency, f"concurrency of queue {self.name}")
        if self.rate is not None:
            spacing_of(self.rate)


class QueueState(NamedTuple):
    name: str
    concurrency: int | None
    rate: str | None
    paused: bool
    waiting: int
    running: int


def spacing_of(rate: str) -> float:
    """The milliseconds between two starts at this rate."""
    parts = re.fullmatch(r"\s*([0-9]{1,9}(?:\.[0-9]{1,9})?)\s*/\s*([0-9]*)(.*[A-Za-z])\s*", str(rate))
    try:
        if parts and float(parts[1]):
            return positive_millis(f"{parts[2] or 1}{parts[3]}", "rate") / float(parts[1])
    except InputError:
        pass
    raise InputError(f"rate: {rate!r:.80} is not a rate", "give a count and a period: 10/s, 100/m or 5/30s")
