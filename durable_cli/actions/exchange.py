"""What an engine hands to a commit, and what it gets back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from durable_cli.model.messages import Message
from durable_cli.model.operations import Operation
from durable_cli.model.problems import Conflict
from durable_cli.model.queues import Queue
from durable_cli.model.runs import Claim
from durable_cli.model.times import Clock


class Seat(NamedTuple):
    """Which engine commits, and what it can run."""

    epoch: int
    clock: Clock
    newest: Mapping[str, int]
    listeners: Mapping[str, Sequence[str]]
    scoped: bool


@dataclass(slots=True)
class Demand:
    """What the engine has room for, and what it knows that belongs to no run."""

    runs: int = 0
    suspect: int | None = None
    steps: Mapping[str, int] = field(default_factory=dict)
    queues: Sequence[Queue] = ()
    pace: Mapping[str, float] = field(default_factory=dict)
    attempt_totals: Sequence[tuple[str, str, int, int, int]] = ()


class Arrival(NamedTuple):
    run: Claim
    journal: Sequence[Operation]
    mail: Sequence[Message]
    # About how many bytes it takes up until it has been replayed.
    size: int


@dataclass(slots=True)
class CommitResult:
    now: int
    make_way: bool
    revoked: set[int]
    # Runs whose end was not stored, because a cancel had been acknowledged first.
    overtaken: set[int] = field(default_factory=set)
    spawned: Sequence[tuple[int, int, str, Conflict | None]] = ()
    mail: Sequence[Message] = ()
    arrivals: Sequence[Arrival] = ()
    grants: Sequence[tuple[int, int, str]] = ()
    backlogs: Sequence[str] = ()
    more_runs: bool = False
    next_wake: int | None = None
    next_firing: int | None = None
