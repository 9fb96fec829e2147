"""The steps that a run would have to undo, and the undoing.

The journal decides what is due, and the code only how it is undone. So no edit can make a step be forgotten.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple

from durable_cli.authoring.steps import Step
from durable_cli.model.problems import InvalidValue
from durable_cli.model.records.failures import ErrorInfo
from durable_cli.model.records.operations import AMONG_NAMESAKES, Operation, Role, State
from durable_cli.model.records.undos import not_undone
from durable_cli.model.values.schemas import Skip
from durable_cli.replay.core import RunCore
from durable_cli.replay.requests import StepRequest


class StepToUndo(NamedTuple):
    """A step that has acted, or may have. `step` is None if today's code does not say which it was."""

    op: Operation
    step: Step[..., Any] | None


class Undos:
    def __init__(self, core: RunCore) -> None:
        self._core = core
        # Oldest first.
        self.due: list[StepToUndo] = []
        self._took_leftovers = False
        # A line for each step that could not be undone.
        self.problems: list[str] = []

    def note(self, request: StepRequest) -> None:
        if request.role is None and self._core.journal.needs_undo(request.op):
            self.due.append(StepToUndo(request.op, request.step))

    def clear(self) -> None:
        self._core.pass_point_of_no_return()
        self.due.clear()

    async def run(self) -> None:
        if not self._took_leftovers:
            # After a retry, the body may fail before it has asked again for all that was done.
            self._took_leftovers = True
            for op in self._core.journal.leftovers_to_undo():
                self.due.append(
                    StepToUndo(op, None if self._has_namesakes(op) else next(iter(self._named(op)), None))
                )
        while self.due:
            done = self.due.pop()
            if (why := await self._undo(done)) and done.op.number not in self._core.journal.undone:
                self.problems.append(not_undone(done.op, why))

    def _named(self, op: Operation) -> Collection[Step[..., Any]]:
        return self._core.config.registry.undoable_steps(self._core.workflow, op.name)

    def _has_namesakes(self, op: Operation) -> bool:
        return op.undoable == AMONG_NAMESAKES or len(self._named(op)) > 1

    async def _undo(self, done: StepToUndo) -> str | None:
        """Returns why it could not be undone."""
        op, step, core = done.op, done.step, self._core
        is_known = op.status == State.COMPLETED
        if step is None and self._has_namesakes(op):
            return ": the code no longer calls it, and more than one step has had its name"
        if step is None or (undo := step.undo if is_known else step.undo_in_doubt) is None:
            return ": the code no longer has its undo"
        try:
            journal = core.journal
            result = (
                step.signature.result.decode(journal.texts.read(op.output or "null")) if is_known else None
            )
            if op.turn is None:  # no call of today's code has been found to fit it
                step.signature.check_renames(journal.input_of(op))
            first = op.first_input and journal.texts.read(op.first_input)
            args, kwargs = step.signature.decode_for_undo(
                journal.input_of(op), first, op.defaults, result, undo.signature
            )
            request = StepRequest(undo, args, kwargs, core.config.max_value_size, Skip.ALL)
        except (InvalidValue, TypeError) as error:
            return f": {error}" if is_known else ", whose outcome is unknown"
        request.role, request.parent = Role.UNDO, done
        try:
            await core.pending_for(request)
        except Exception:
            return f": {request.name} failed: {ErrorInfo.loads(request.op.error or '')}"
        return None
