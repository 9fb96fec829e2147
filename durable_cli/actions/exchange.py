"""What an engine hands to a commit, and what it gets back."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from durable_cli.actions.finish import Finish
from durable_cli.model.events import Shape
from durable_cli.model.messages import Message
from durable_cli.model.operations import Attempt, Operation
from durable_cli.model.payloads import Payload
from durable_cli.model.problems import Conflict
from durable_cli.model.queues import Queue
from durable_cli.model.runs import Claim, NewRun
from durable_cli.model.times import Clock
from durable_cli.store import operations


class Seat(NamedTuple):
    """Which engine commits, and what it can run."""

    epoch: int
    clock: Clock
    newest: Mapping[str, int]
    listeners: Mapping[str, Sequence[str]]
    scoped: bool


@dataclass(slots=True)
class Changes:
    """What runs did. Every entry starts with its run's sequence number."""

    added: list[operations.Row] = field(default_factory=list)
    changed: list[operations.Row] = field(default_factory=list)
    completed: list[operations.Row] = field(default_factory=list)
    payloads: list[tuple[int, Payload]] = field(default_factory=list)
    new_inputs: list[tuple[int, int, str]] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    consumed: list[tuple[int, int]] = field(default_factory=list)
    set_aside: list[tuple[int, int, str]] = field(default_factory=list)
    spawns: list[tuple[int, int, NewRun]] = field(default_factory=list)
    revived: list[tuple[int, str, str | None]] = field(default_factory=list)
    inputs: list[tuple[int, str]] = field(default_factory=list)
    joins: list[tuple[int, int, str]] = field(default_factory=list)
    child_cancels: list[tuple[int, int, str]] = field(default_factory=list)
    event_waits: list[tuple[int, str, Shape, str]] = field(default_factory=list)
    # Of several for one run, the last counts.
    states: list[tuple[int, str]] = field(default_factory=list)
    standings: list[tuple[int, str, str | None]] = field(default_factory=list)
    traces: list[tuple[int, str | None]] = field(default_factory=list)
    acquitted: list[tuple[int]] = field(default_factory=list)
    keyed: list[tuple[int, str]] = field(default_factory=list)
    releases: list[tuple[int, int | None]] = field(default_factory=list)
    finishes: list[Finish] = field(default_factory=list)

    def without(self, revoked: set[int]) -> Changes:
        lists: list[list[Any]] = [getattr(self, each.name) for each in dataclasses.fields(self)]
        return Changes(*([entry for entry in entries if entry[0] not in revoked] for entries in lists))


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
