"""Limits on how many steps run at once, and how often."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from durable_cli.model.names import check_count, check_name
from durable_cli.model.problems import InputError
from durable_cli.model.times import positive_millis

# A start this little behind its time keeps the beat, so that the time commits take does not lower the rate.
_SLACK = 10
_MOST_UNSTARTED = 256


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
            spacing_of(str(self.rate))


class QueueState(NamedTuple):
    name: str
    concurrency: int | None
    rate: str | None
    paused: bool
    waiting: int
    running: int


class PermitCount(NamedTuple):
    """What one engine has of a queue: its steps that were let through, and of those, the ones yet to start."""

    queue: str
    out: int
    unstarted: int
    # When steps have started since it last said so.
    starts: Sequence[int]


@dataclass(slots=True)
class QueueLimiter:
    """A queue's limits, against the permits of all engines together."""

    concurrency: int | None
    rate: str | None
    # The earliest time at which its rate lets another attempt start.
    next_at: float
    out: int
    unstarted: int

    def follow_clock(self, now: int) -> None:
        """No start is more than one spacing away, unless the clock has been set back since the last."""
        self.next_at = min(self.next_at, now + (spacing_of(self.rate) if self.rate else 0))

    def note_start(self, time: int) -> None:
        if self.rate:
            self.next_at = (self.next_at if time - self.next_at <= _SLACK else time) + spacing_of(self.rate)

    def room(self, now: float) -> int:
        room = min((self.concurrency or math.inf) - self.out, _MOST_UNSTARTED - self.unstarted)
        if self.rate:
            # While one still waits for a slot, letting more through would have them start in a bunch.
            behind = now - self.next_at
            paced = 1 + (behind // spacing_of(self.rate) if behind <= _SLACK else 0)
            room = min(room, 0 if self.unstarted or behind < 0 else paced)
        return max(int(room), 0)


@functools.lru_cache(maxsize=1024)
def spacing_of(rate: str) -> float:
    """The milliseconds between two starts at this rate."""
    parts = re.fullmatch(r"\s*([0-9]{1,9}(?:\.[0-9]{1,9})?)\s*/\s*([0-9]*)(.*[A-Za-z])\s*", str(rate))
    try:
        if parts and float(parts[1]):
            return positive_millis(f"{parts[2] or 1}{parts[3]}", "rate") / float(parts[1])
    except InputError:
        pass
    raise InputError(f"rate: {rate!r:.80} is not a rate", "give a count and a period: 10/s, 100/m or 5/30s")
