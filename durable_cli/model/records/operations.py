"""The journal of a run: what its body asked for, and what came of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

from durable_cli.model.records.failures import ErrorInfo


class Kind:
    STEP: Final = "step"
    TIMER: Final = "timer"
    SPAWN: Final = "spawn"
    JOIN: Final = "join"
    RECEIVE: Final = "receive"
    MARK: Final = "mark"
    # Nobody asks for this one: it is the place in the journal where a cancel or a time-out arrived.
    CANCEL: Final = "cancel"


class State:
    PENDING: Final = "pending"  # not begun; a step waits for a free slot
    QUEUED: Final = "queued"  # a step that waits for its Queue
    RUNNING: Final = "running"
    RETRYING: Final = "retrying"  # a step that waits out a back-off
    WAITING: Final = "waiting"  # a timer, join or receive
    BLOCKED: Final = "blocked"  # a step whose retries are used up, parked for a person
    COMPLETED: Final = "completed"
    FAILED: Final = "failed"
    CANCELLED: Final = "cancelled"


SETTLED: Final = frozenset({State.COMPLETED, State.FAILED, State.CANCELLED})


class Role:
    """What a step or child is for, where it is not the body's ordinary work."""

    UNDO: Final = "undo"
    HANDLER: Final = "handler"


SLEEP: Final = "sleep"
TIMEOUT: Final = "timeout"
FAN: Final = "all"
PATCH: Final = "patched"
# The mark of the latest `ctx.clear_undos()`.
NO_RETURN: Final = "clear_undos"

# The input of a wait for a request. That of a wait for a signal is null, and that for an event has its match.
FOR_REQUEST: Final = '"request"'


def kind_in_words(kind: str, input: str) -> str:
    """An operation's kind as users know it."""
    if kind == Kind.RECEIVE:
        return {"null": "signal", FOR_REQUEST: "request"}.get(input, "event")
    return {Kind.SPAWN: "child", Kind.JOIN: "result of child"}.get(kind, kind)


# Also the `error` of a step that is back in its queue, until its next attempt.
CUT_OFF: Final = ErrorInfo(
    "Interrupted", "the engine stopped while this attempt was running", "interrupted"
).dumps()

# Values of `Operation.superseded`. A placeholder is to be done afresh, and keeps its place among the steps of
# its name until the body asks for it, so that the request is not taken for one of the others.
REPLACED: Final = 1
PLACEHOLDER: Final = 2
# For `undoable`: another step with an undo had the same name, which therefore does not say whose undo is due.
AMONG_NAMESAKES: Final = 2


@dataclass(slots=True, eq=False)
class Operation:
    """One row of the journal. The columns are explained in the migrations."""

    run: int
    number: int
    kind: str
    name: str
    input: str
    asked_at: int
    turn: int | None
    role: str | None = None
    parent: int | None = None
    item: int | None = None
    status: str = State.PENDING
    position: int | None = None
    seen_at: int | None = None
    attempts: int = 0
    failures: int = 0
    started_at: int | None = None
    ended_at: int | None = None
    wake_at: int | None = None
    queue: str | None = None
    queue_key: str | None = None
    priority: int | None = None
    undoable: int | None = None
    topic: str | None = None
    progress: str | None = None
    output: str | None = None
    error: str | None = None
    superseded: int = 0  # not a bool, which is slow to bind
    refusals: int | None = None
    branch: str | None = None
    first_input: str | None = None
    defaults: str | None = None
    answer: str | None = None
    message: int | None = None
    # From a table of its own, and only in an engine.
    checkpoint: str | None = None

    @property
    def may_have_acted(self) -> bool:
        """A FatalError is an attempt's own word that it had no effect. It says nothing of the earlier ones."""
        return self.status == State.COMPLETED or self.attempts > (self.refusals or 0) + self._was_refused()

    def _was_refused(self) -> bool:
        return self.kind == Kind.STEP and self.error is not None and ErrorInfo.loads(self.error).fatal

    def settle(self, status: str, now: int, output: str | None = None, error: str | None = None) -> None:
        self.status = status
        self.ended_at = now
        self.output = output
        self.error = error
        if self.kind != Kind.SPAWN:  # whose topic keeps its child from being pruned
            self.topic = None

    def reopen(self) -> None:
        """Make it as if just asked for. It keeps its number, and so its key and earlier attempts."""
        if self._was_refused():
            self.refusals = (self.refusals or 0) + 1
        self.status = State.PENDING
        self.failures = 0
        self.undoable = self.undoable or None
        self.queue_key = self.queue_key and ""  # to be worked out again
        self.position = self.seen_at = self.ended_at = self.output = self.error = self.topic = None
        if self.name != SLEEP or self.kind != Kind.TIMER:
            self.wake_at = None


class Attempt(NamedTuple):
    """An attempt that did not succeed. One that did is described by its operation."""

    run: int
    number: int
    attempt: int
    started_at: int | None
    ended_at: int | None
    error: str


def branch_of(path: Sequence[int], fan: int | None = None) -> str:
    """Names a task by its place in the tree of tasks, or one of its fans. A name begins with its parent's."""
    return "".join(f"{place}." for place in path) + ("" if fan is None else f"fan{fan}.")


def end_topic(run_id: str) -> str:
    """What a join subscribes to."""
    return f"run:{run_id}"


def child_topic(run_id: str) -> str:
    """What a spawn keeps, so that its child is not pruned."""
    return f"child:{run_id}"


def child_in_topic(topic: str) -> str:
    return topic.removeprefix(child_topic(""))


def key_of(seed: str, number: int) -> str:
    """The idempotency key of a step, and the default id of a child."""
    # The seed's other half stays private, so that a key does not give away `ctx.uuid()`.
    return f"{seed[:16]}-{number}"
