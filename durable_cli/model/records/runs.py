"""Runs, as callers see them and as the engine takes them."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, Final, Generic, NamedTuple, TypeVar

from durable_cli.model.formats.documents import compact, loads
from durable_cli.model.records.failures import ErrorInfo
from durable_cli.model.records.json_form import sent_as_json
from durable_cli.model.times import iso, to_datetime

R_co = TypeVar("R_co", covariant=True)


class Status:
    PENDING: Final = "pending"
    RUNNING: Final = "running"
    SUSPENDED: Final = "suspended"
    BLOCKED: Final = "blocked"
    CANCELLING: Final = "cancelling"
    COMPLETED: Final = "completed"
    FAILED: Final = "failed"
    CANCELLED: Final = "cancelled"


LIVE: Final = (Status.PENDING, Status.RUNNING, Status.SUSPENDED, Status.CANCELLING)
UNSUCCESSFUL: Final = (Status.FAILED, Status.CANCELLED)
ENDED: Final = (Status.COMPLETED, Status.FAILED, Status.CANCELLED)
AT_REST: Final = (Status.BLOCKED, *ENDED)
STATUSES: Final = (*LIVE, *AT_REST)


class Block:
    """The error codes of a blocked run."""

    MISMATCH: Final = "non_determinism"
    UNKNOWN_WORKFLOW: Final = "unknown_workflow"
    UNREADABLE: Final = "unreadable_value"
    UNLOADABLE: Final = "unloadable_step"
    STUCK: Final = "stuck"
    CRASH_LOOP: Final = "crash_loop"
    EXHAUSTED: Final = "retries_exhausted"


class Covers:
    """Which starts a run stands for. A start of a debounced or batched workflow has none of these."""

    OPEN: Final = "open"  # an execution that has yet to be sealed with its input
    LATEST: Final = "latest"  # a debounce's execution
    ALL: Final = "all"  # a batch's
    ITSELF: Final = "itself"  # any other run that has continued as new


BLOCKED_BY_CODE: Final = (
    Block.MISMATCH,
    Block.UNKNOWN_WORKFLOW,
    Block.UNREADABLE,
    Block.UNLOADABLE,
    Block.STUCK,
)

CANCELLED: Final = ErrorInfo("CancelledError", "the run was cancelled", "cancelled")
CANCELLED_BY_FORCE: Final = ErrorInfo(
    "CancelledError", "the run was cancelled by force: no clean-up or undo has run", CANCELLED.code
)
UNDONE: Final = ErrorInfo("Undone", "the run had begun to undo its steps, and has finished that", "undone")


def blockage(code: str, message: str, details: Any = None, step: str | None = None) -> ErrorInfo:
    return ErrorInfo("Blocked", message, code, details, step)


def new_run_id() -> str:
    """Random, so that a short prefix tells runs apart."""
    return os.urandom(8).hex()


def former_id(id: str, seq: int) -> str:
    """What a run is called once its id has been used afresh."""
    return f"{id}~{seq}"


def revision_of(seq: int, retries: int, status: str) -> str:
    """It changes when a run stops, is cancelled or is retried, and not while it works and waits."""
    is_under_way = status in LIVE and status != Status.CANCELLING
    return f"{seq}.{retries}.{'live' if is_under_way else status}"


@dataclass(frozen=True, slots=True)
class Wait:
    """One thing that an unfinished run waits for."""

    kind: str
    name: str
    since: datetime
    wake_at: datetime | None = None
    queue_key: str | None = None

    def to_json(self) -> dict[str, Any]:
        times = {"since": iso(self.since), "wake_at": iso(self.wake_at)}
        return {"kind": self.kind, "name": self.name, **times, "queue_key": self.queue_key}


@sent_as_json
@dataclass(slots=True)
class Run(Generic[R_co]):
    """A run as it stood when it was read. Runs from `Client.list` have no input or output."""

    run_id: str
    workflow: str
    status: str
    created_ms: int = field(repr=False)
    seq: int = field(default=0, repr=False)
    version: int | None = None
    priority: int = field(default=0, repr=False)
    parent_id: str | None = field(default=None, repr=False)
    started_ms: int | None = field(default=None, repr=False)
    finished_ms: int | None = field(default=None, repr=False)
    wake_ms: int | None = field(default=None, repr=False)
    error_text: str | None = field(default=None, repr=False)
    state_text: str | None = field(default=None, repr=False)
    input_text: str | None = field(default=None, repr=False)
    output_text: str | None = field(default=None, repr=False)
    tags: Sequence[str] = ()
    waiting_on: Sequence[Wait] = field(default=(), repr=False)
    decode_output: Callable[[str], Any] = field(default=loads, repr=False, compare=False)
    # How many steps this failed or cancelled run and its children should have undone, and did not.
    not_undone: int = field(default=0, repr=False)
    # Of a debounced or batched workflow: a start has the id of its execution, and that has the number of its starts.
    covered_by: str | None = field(default=None, repr=False)
    covers: int | None = field(default=None, repr=False)
    retries: int = field(default=0, repr=False)

    @property
    def revision(self) -> str:
        return revision_of(self.seq, self.retries, self.status)

    @property
    def input(self) -> Any:
        """The input, as plain JSON data."""
        return loads(self.input_text)

    @property
    def output(self) -> R_co | None:
        """The output: typed if the run was started with its workflow's object, else plain JSON data."""
        return None if self.output_text is None else self.decode_output(self.output_text)

    @property
    def error(self) -> ErrorInfo | None:
        return None if self.error_text is None else ErrorInfo.loads(self.error_text)

    @property
    def state(self) -> dict[str, Any]:
        """What the workflow has published with `ctx.set_state`."""
        return loads(self.state_text) or {}

    @property
    def created_at(self) -> datetime:
        return to_datetime(self.created_ms)

    @property
    def finished_at(self) -> datetime | None:
        return None if self.finished_ms is None else to_datetime(self.finished_ms)

    def to_json(self) -> dict[str, Any]:
        error = self.error
        payloads = {"input": self.input, "output": loads(self.output_text)}
        return {
            "run_id": self.run_id,
            "workflow": self.workflow,
            "version": self.version,
            "status": self.status,
            "revision": self.revision,
            **({} if self.input_text is None else payloads),
            "error": error and error.to_json(),
            "not_undone": self.not_undone,
            "waiting_on": [wait.to_json() for wait in self.waiting_on],
            "tags": list(self.tags),
            "parent_id": self.parent_id,
            "covered_by": self.covered_by,
            "covers": self.covers,
            "created_at": iso(self.created_ms),
            "finished_at": iso(self.finished_ms),
        }


@dataclass(slots=True)
class NewRun:
    """What it takes to create a run."""

    id: str
    workflow: str
    input: str
    start_at: int | None = None
    delay: int = 0
    priority: int = 0
    tags: Sequence[str] = ()
    parent: int | None = None
    detached: bool = False
    scheduled_at: int | None = None
    schedule: str | None = None
    policy: str | None = None
    trace: str | None = None
    is_raw: bool = True
    fingerprint: str | None = None
    # Set where the caller chose the id, which may be in use: tells whether two inputs are the same.
    same_input: Callable[[str, str], bool] | None = None
    # Whether the id is used afresh if its run has ended, unless that has had the signal that comes with this start.
    renews: bool = False
    signal_key: str | None = None

    def wake_at(self, now: int) -> int | None:
        """When it starts if it is created now; None for at once."""
        due = now + self.delay if self.start_at is None else self.start_at
        return due if due > now else None


class Claim(NamedTuple):
    """A run as the engine takes it from the store."""

    seq: int
    id: str
    workflow: str
    version: int | None
    status: str
    seed: str
    priority: int
    began_at: int | None
    timed_from: int | None
    scheduled_at: int | None
    schedule: str | None
    policy: str | None
    trace: str | None
    retries: int
    singleton: str | None
    crashes: int
    handled: int
    cut: str | None
    state: str | None
    covers: str | None
    is_raw: bool
    input: str


@dataclass(slots=True)
class RetryScope:
    """How a run's journal is to be cut for a retry, in operation numbers."""

    # The failures and time-outs that ended the run.
    redo: list[int] = field(default_factory=list)
    # What the body asked for while it handled them.
    cleanup: list[int] = field(default_factory=list)
    # Set if an error left a task as it cleaned up after being cancelled: the failures that it stems from.
    failed_clean_up: list[int] | None = None
    # The rest is set by a retry. What to do about a completed step whose arguments have changed:
    changed: str | None = None
    # The children to retry in place, each once the body has asked for it again.
    children: list[str] = field(default_factory=list)
    # The steps and children that the next request of their name takes over, in this order, even with other arguments.
    carried: list[int] = field(default_factory=list)
    # The spawns that a retry went back over, and whose child is to go back to its own start.
    restarts: list[int] = field(default_factory=list)
    # Where only the undos are to be tried again, the status that the run had ended with.
    undoing: str | None = None
    # The journal's last operation at the time.
    last_number: int = 0

    def dumps(self) -> str:
        return compact(asdict(self))

    @classmethod
    def loads(cls, text: str | None) -> RetryScope:
        return cls(**(loads(text) or {}))


class Ending(NamedTuple):
    """How a run ends, or why it is blocked."""

    status: str
    output: str | None = None
    error: ErrorInfo | None = None
    cut: RetryScope | None = None
    # How many steps should have been undone and were not.
    not_undone: int = 0


@dataclass(frozen=True)
class RunFilter:
    """Which runs to list or act on. Every field that is set must fit."""

    status: Sequence[str] = ()
    workflow: str | None = None
    tag: Sequence[str] = ()
    parent: str | None = None
    step: str | None = None
    code: str | None = None
    since: int | None = None
    until: int | None = None
    # It leaves out the starts that an execution covers, so that each piece of work is listed once.
    ended_since: int | None = None
