"""What runs did since an engine's last commit.

Every record starts with its subject: its run's sequence number, or else its queue's name.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from durable_cli.actions.finish import Finish
from durable_cli.model.formats.payloads import Payload
from durable_cli.model.records.events import Shape
from durable_cli.model.records.operations import Attempt
from durable_cli.model.records.requests import Reply
from durable_cli.model.records.runs import NewRun
from durable_cli.model.records.streams import Emitted
from durable_cli.model.scheduling.queues import PermitCount, Queue
from durable_cli.model.scheduling.windows import Rule
from durable_cli.store import operations
from durable_cli.store.checkpoints import Checkpoint


class RunText(NamedTuple):
    """A new value for one of the run's columns."""

    run: int
    text: str


class NewPayload(NamedTuple):
    run: int
    payload: Payload


class NewInput(NamedTuple):
    run: int
    number: int
    input: str


class Read(NamedTuple):
    """A message that the run has taken, or with a `problem`, set aside."""

    run: int
    message: int
    problem: str | None = None


class NewTag(NamedTuple):
    run: int
    tag: str


class MessageType(NamedTuple):
    run: int
    workflow: str
    kind: str
    name: str
    schema: str


class Spawn(NamedTuple):
    run: int
    number: int
    child: NewRun


class Join(NamedTuple):
    run: int
    number: int
    child_id: str


class Revival(NamedTuple):
    """A child that its parent's retry has come to again. `scope` is the parent's."""

    run: int
    child_id: str
    scope: str | None


class EventWait(NamedTuple):
    run: int
    name: str
    shape: Shape
    topic: str


class Cover(NamedTuple):
    """A start for its key's window. `size` is that of its input, and `most_bytes` the most for a batch."""

    run: int
    key: str
    rule: Rule
    size: int
    most_bytes: int


class Closing(NamedTuple):
    """An execution whose window may be due, or that `dissolves`, since the code no longer takes its starts together."""

    run: int
    dissolves: bool = False


class Standing(NamedTuple):
    run: int
    status: str
    location: str | None


class Release(NamedTuple):
    """The run leaves memory: until its time or a message, or if it is `ready`, for the next engine with room."""

    run: int
    wake_at: int | None
    ready: int | None = None


class Survivor(NamedTuple):
    """It has got past what a crash cut off, and so is no longer suspected of that crash."""

    run: int


class Pin(NamedTuple):
    """Whether a thread of the run may still act in this engine."""

    run: int
    is_pinned: bool


class NewQueue(NamedTuple):
    """One that a workflow uses and loading did not see. A renewal only says that it is still in use."""

    name: str
    queue: Queue
    is_renewal: bool


Subject = int | str


@dataclass(slots=True)
class Changes:
    # The journals.
    added: list[operations.Row] = field(default_factory=list)
    new_steps: list[operations.Row] = field(default_factory=list)
    started: list[operations.Row] = field(default_factory=list)
    changed: list[operations.Row] = field(default_factory=list)
    completed: list[operations.Row] = field(default_factory=list)
    payloads: list[NewPayload] = field(default_factory=list)
    new_inputs: list[NewInput] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    messages: list[Read] = field(default_factory=list)
    checkpoints: list[Checkpoint] = field(default_factory=list)
    # What they say to their readers and callers.
    items: list[Emitted] = field(default_factory=list)
    replies: list[Reply] = field(default_factory=list)
    tags: list[NewTag] = field(default_factory=list)
    message_types: list[MessageType] = field(default_factory=list)
    # What they ask of other runs.
    spawns: list[Spawn] = field(default_factory=list)
    revivals: list[Revival] = field(default_factory=list)
    joins: list[Join] = field(default_factory=list)
    child_cancels: list[Join] = field(default_factory=list)
    event_waits: list[EventWait] = field(default_factory=list)
    # The runs' own rows. Of several records of a kind for one run, the last counts.
    inputs: list[RunText] = field(default_factory=list)
    states: list[RunText] = field(default_factory=list)
    traces: list[RunText] = field(default_factory=list)
    singleton_keys: list[RunText] = field(default_factory=list)
    covers: list[Cover] = field(default_factory=list)
    closings: list[Closing] = field(default_factory=list)
    standings: list[Standing] = field(default_factory=list)
    survivors: list[Survivor] = field(default_factory=list)
    releases: list[Release] = field(default_factory=list)
    finishes: list[Finish] = field(default_factory=list)
    pins: list[Pin] = field(default_factory=list)
    # The queues.
    queues: list[NewQueue] = field(default_factory=list)
    permits: list[PermitCount] = field(default_factory=list)

    def are_only_progress(self) -> bool:
        """Whether nothing but a run's end can leave anything new to take up, as when steps just start and complete."""
        return not any(_beyond_progress(self))

    def subjects(self) -> set[Subject]:
        return set(map(_subject, chain.from_iterable(_lists(self))))

    def only(self, subjects: Set[Subject]) -> Changes:
        return Changes(*([record for record in records if record[0] in subjects] for records in _lists(self)))

    def without(self, subjects: Set[Subject]) -> Changes:
        return Changes(
            *([record for record in records if record[0] not in subjects] for records in _lists(self))
        )


_subject = itemgetter(0)
_lists: Callable[[Changes], Sequence[list[Any]]] = attrgetter(
    *(each.name for each in dataclasses.fields(Changes))
)
_PROGRESS = {
    "new_steps",
    "started",
    "completed",
    "payloads",
    "states",
    "standings",
    "checkpoints",
    "items",
    "replies",
    "tags",
    "finishes",
}
_beyond_progress = attrgetter(
    *(each.name for each in dataclasses.fields(Changes) if each.name not in _PROGRESS)
)


def subjects_of(batches: Sequence[Changes]) -> set[Subject]:
    return {subject for changes in batches for subject in changes.subjects()}
