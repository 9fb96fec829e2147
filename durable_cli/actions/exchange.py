"""What an engine hands to a commit, and what it gets back."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from durable_cli.actions.changes import Changes
from durable_cli.actions.finish import Finish
from durable_cli.model.names import LARGEST_COUNT
from durable_cli.model.problems import Conflict
from durable_cli.model.records.engines import EngineRecord, Reach
from durable_cli.model.records.messages import Message, SignalPage
from durable_cli.model.records.operations import Operation
from durable_cli.model.records.runs import Claim
from durable_cli.model.scheduling.queues import Permit
from durable_cli.model.times import Clock
from durable_cli.store.claims import Claimant
from durable_cli.store.outlook import Outlook
from durable_cli.store.suspects import CrashedRun

ANY_PRIORITY = -LARGEST_COUNT
# After how many milliseconds an engine looks again at what another transaction was holding.
LOOK_AGAIN_AFTER = 20


class LastLook(NamedTuple):
    """What a commit found and left as it was. It holds for as long as the database has this edition."""

    edition: object
    roster: Sequence[EngineRecord]
    outlook: Outlook


@dataclass(slots=True)
class Member:
    """Which engine commits, and what it can run."""

    id: int
    clock: Clock
    newest: Mapping[str, int]
    reach: Reach
    is_scoped: bool
    # Its workflows whose runs have keys: singletons, debounces and batches.
    singletons: Set[str] = frozenset()
    # Those of all the engines that it has met.
    known_workflows: set[str] = field(default_factory=set)
    # That of each other engine, read once, since it never changes.
    reach_of_others: dict[int, Reach] = field(default_factory=dict)
    last_look: LastLook | None = None

    @property
    def claimant(self) -> Claimant:
        return Claimant(self.id, self.is_scoped)


@dataclass(slots=True)
class Room:
    """What an engine would take. By default that is nothing."""

    # Runs that a cancel, a message or a timer has woken, which may need no slot.
    woken: int = 0
    # The others, of at least this priority.
    others: int = 0
    least_priority: int = ANY_PRIORITY
    # While it replays much, it takes only runs that are quick to load.
    only_small: bool = False
    # Whether it leaves the other engines their share.
    shares: bool = True
    # A burst of starts of one of these holds up no later start.
    fair_workflows: Set[str] = frozenset()
    # Whether it takes runs for their queued steps.
    for_queued: bool = False
    free_slots: int = 0
    # A suspect with at most this many crashes.
    suspect_crashes: int = 0


@dataclass(slots=True)
class CommitRequest:
    changes: Changes
    room: Room
    is_draining: bool = False
    # How many of its runs are not idle.
    load: int = 0
    # Earlier changes, oldest first, that another transaction has kept from being stored, and whether to try them now.
    held_up: Sequence[Changes] = ()
    tries_held_up: bool = False
    # Whether this commit is to go around what others hold, instead of waiting for it.
    meets_locks: bool = False
    dead: Collection[int] = ()
    signal_pages: Sequence[SignalPage] = ()
    attempt_totals: Sequence[tuple[str, str, int, int, int]] = ()


class Arrival(NamedTuple):
    run: Claim
    journal: Sequence[Operation]
    mail: Sequence[Message]
    # About how many bytes it takes up until it has been replayed.
    size: int


class Spawned(NamedTuple):
    run: int
    number: int
    child_id: str
    conflict: Conflict | None


class Grant(NamedTuple):
    """A step that its queue has let through."""

    run: int
    number: int
    permit: Permit


class Reaping(NamedTuple):
    engine: EngineRecord
    freed_runs: int
    # The run that is blocked for having killed it.
    culprit: Finish | None


@dataclass(slots=True)
class CommitResult:
    now: int
    # Every message from up to this time has been fetched.
    watermark: int = 0
    roster: Sequence[EngineRecord] = ()
    reapings: Sequence[Reaping] = ()
    # The engines for which this commit has left work.
    to_wake: set[int] = field(default_factory=set)
    # Runs that were ended by force. Nothing that they did has been stored.
    revoked: Set[int] = frozenset()
    # Of the `finishes`, those that were not stored: a cancel had come first, or another engine's code may fit them.
    overtaken: Set[int] = frozenset()
    passed_on: Set[int] = frozenset()
    finishes: Sequence[Finish] = ()
    # Whether storing those has left anything new to take up.
    has_left_work: bool = False
    spawned: Sequence[Spawned] = ()
    # What is still to be stored.
    held_up: Sequence[Changes] = ()
    signal_pages: Sequence[tuple[SignalPage, Sequence[Message]]] = ()
    mail: Sequence[Message] = ()
    arrivals: Sequence[Arrival] = ()
    grants: Sequence[Grant] = ()
    suspect: CrashedRun | None = None
    # What is left to take: the fewest crashes of a suspect, woken runs, and others of up to this priority.
    next_suspect: int | None = None
    more_woken: bool = False
    more_up_to: int | None = None
    left_to_others: bool = False
    next_opening: float | None = None
    next_wake: int | None = None
    next_firing: int | None = None
