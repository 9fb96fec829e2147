"""All that is known about one run, for people."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from durable_cli.model.formats.documents import loads
from durable_cli.model.records.failures import ErrorInfo
from durable_cli.model.records.json_form import sent_as_json
from durable_cli.model.records.operations import SETTLED, Attempt, Kind, Operation, Role, kind_in_words
from durable_cli.model.records.runs import Run
from durable_cli.model.times import iso


class Undelivered(NamedTuple):
    """A signal, event or request that the run has not taken. `problem` says why it was set aside, if it was."""

    kind: str
    name: str
    at: int
    # None for a request that was withdrawn.
    data: str | None
    problem: str | None


@dataclass
class FanSummary:
    target: str
    total: int
    counts: dict[str, int] = field(default_factory=dict)
    ended_at: int | None = None
    # The first few.
    failed: list[Operation] = field(default_factory=list)
    undone: int = 0
    # Whether a retry has cut it loose. The items that it lacks may then be another fan's.
    is_spare: bool = False

    @property
    def done(self) -> int:
        return sum(self.counts.get(state, 0) for state in SETTLED)


@dataclass
class Entry:
    """One operation, with what belongs to it."""

    op: Operation
    key: str
    attempts: list[Attempt] = field(default_factory=list)
    undone: bool = False
    fan: FanSummary | None = None
    child: Inspection | None = None

    @property
    def error(self) -> ErrorInfo | None:
        """Why it failed, or while it is being retried, why its latest attempt did."""
        text = self.op.error or (self.attempts[-1].error if self.attempts and not self.op.ended_at else None)
        return None if text is None else ErrorInfo.loads(text)

    @property
    def label(self) -> str:
        """Its kind as users know it."""
        op = self.op
        if op.role:
            return "undo" if op.role == Role.UNDO else "handler"
        return "fan" if self.fan else kind_in_words(op.kind, op.input)

    def to_json(self) -> dict[str, Any]:
        op, error = self.op, self.error
        history = [
            {"attempt": each.attempt, "started_at": iso(each.started_at), "ended_at": iso(each.ended_at)}
            | {"error": ErrorInfo.loads(each.error).to_json()}
            for each in self.attempts
        ]
        return {
            "number": op.number,
            "kind": op.kind,
            "name": op.name,
            "status": op.status,
            "attempts": op.attempts,
            "input": loads(op.input),
            "output": loads(op.output),
            "error": error and error.to_json(),
            "traceback": error and error.traceback,
            "key": self.key if op.kind == Kind.STEP else None,
            "queue": op.queue,
            "queue_key": op.queue_key or None,
            "role": op.role,
            "item": op.item,
            "progress": loads(op.progress),
            "undone": self.undone,
            "superseded": bool(op.superseded),
            "asked_at": iso(op.asked_at),
            "started_at": iso(op.started_at),
            "ended_at": iso(op.ended_at),
            "wake_at": iso(op.wake_at),
            "failed_attempts": history,
        }


@sent_as_json
@dataclass
class Inspection:
    """A summary has payloads cut short, fans summed up, and `omitted` entries left out of its middle."""

    run: Run[Any]
    entries: list[Entry]
    omitted: int = 0
    location: str | None = None
    undelivered: list[Undelivered] = field(default_factory=list)
    # The index of the entry that follows the omitted ones.
    omitted_at: int = 0

    def to_json(self) -> dict[str, Any]:
        error = self.run.error
        inbox = [
            {"kind": each.kind, "name": each.name, "at": iso(each.at), "data": loads(each.data)}
            | {"status": "set_aside" if each.problem else "unread", "problem": each.problem}
            for each in self.undelivered
        ]
        return self.run.to_json() | {
            "traceback": error and error.traceback,
            "location": self.location,
            "state": self.run.state,
            "inbox": inbox,
            "steps": [entry.to_json() for entry in self.entries],
        }
