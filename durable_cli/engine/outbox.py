"""What has happened in memory since the last commit."""

from __future__ import annotations

from collections.abc import Set

from durable_cli.actions.changes import Changes
from durable_cli.model.records.operations import Kind, Operation, State
from durable_cli.store.checkpoints import Checkpoint
from durable_cli.store.operations import changed_row, completed_row, new_row, new_step_row, started_row

_KEEP_THEIR_TOPIC = (Kind.STEP, Kind.SPAWN)


class Outbox:
    def __init__(self) -> None:
        self.changes = Changes()
        # Dicts as ordered sets: an operation that changes several times is written once.
        self.added: dict[Operation, None] = {}
        self.changed: dict[Operation, None] = {}

    def touch(self, op: Operation) -> None:
        if op not in self.added:
            self.changed[op] = None

    def started(self, op: Operation) -> None:
        if op not in self.added:
            self.changes.started.append(started_row(op))

    def delivered(self, op: Operation) -> None:
        """The body has been given this outcome. Anything else that has changed must be touched too."""
        if op.checkpoint is not None and op.status == State.COMPLETED:
            self.changes.checkpoints.append(Checkpoint(op.run, op.number, None))
            op.checkpoint = None
        if op.kind in _KEEP_THEIR_TOPIC and op.status == State.COMPLETED and op.progress is None:
            self.changes.completed.append(completed_row(op))
        else:
            self.touch(op)

    def forget(self, runs: Set[int]) -> None:
        self.changes = self.changes.without(runs)
        self.added = {op: None for op in self.added if op.run not in runs}
        self.changed = {op: None for op in self.changed if op.run not in runs}

    def seal(self) -> Changes:
        """Everything so far, as rows that later turns cannot change while they are being written."""
        changes, self.changes = self.changes, Changes()
        for op in self.added:
            if op.kind == Kind.STEP and op.ended_at is None and not (op.queue or op.progress or op.defaults):
                changes.new_steps.append(new_step_row(op))
            else:
                changes.added.append(new_row(op))
        changes.changed = list(map(changed_row, self.changed))
        self.added.clear()
        self.changed.clear()
        return changes
