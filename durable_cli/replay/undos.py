"""The steps that a run would have to undo, and the undoing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from durable_cli.model.failures import ErrorInfo
from durable_cli.model.operations import Operation, Role, State
from durable_cli.model.problems import InvalidValue
from durable_cli.replay.requests import StepRequest

if TYPE_CHECKING:
    from durable_cli.authoring.steps import Step
    from durable_cli.replay.execution import Execution


class Done(NamedTuple):
    """A step that has acted, or may have. `step` is None if today's code does not say which it was."""

    op: Operation
    step: Step[..., Any] | None
    input: str


class Undos:
    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        # Oldest first.
        self.due: list[Done] = []
        self._took_spares = False
        self.problems: list[str] = []
        # Whether something that is known to stand could not be undone.
        self.have_failed = False

    def note(self, request: StepRequest, error: ErrorInfo | None) -> None:
        # A FatalError is a step's own word that it had no effect.
        if request.role is None and (error is None or (request.op.attempts > 0 and not error.fatal)):
            self.due.append(Done(request.op, request.step, request.input))

    def clear(self) -> None:
        for done in () if self._execution.in_history else self.due:
            done.op.undoable = None
            self._execution.changed.append(done.op)
        self.due.clear()

    async def run(self) -> None:
        if not self._took_spares:
            # After a retry, the body may fail before it has asked again for all that was done.
            self._took_spares, registry = True, self._execution.setting.registry
            left = self._execution.journal.standing_spares()
            self.due += [Done(op, registry.undoable_step(op.name), op.input) for op in left]
        while self.due:
            await self._undo(self.due.pop())

    async def _undo(self, done: Done) -> None:
        op, step, execution = done.op, done.step, self._execution
        label, is_known = f"not undone: step {op.number} ({op.name})", op.status == State.COMPLETED
        try:
            if step is None or step.undo is None:
                raise TypeError("the code no longer has it")
            args, kwargs = step.signature.decode(done.input)
            result = step.signature.result.decode(op.output or "null") if is_known else None
            request = StepRequest(step.undo, (result, *args), kwargs, execution.setting.max_value_size)
        except (InvalidValue, TypeError) as error:
            self.problems.append(f"{label}: {error}" if is_known else f"{label}, whose outcome is unknown")
            self.have_failed |= is_known
            return
        request.role, request.parent = Role.UNDO, done
        try:
            await execution.context.pending_for(request)
        except Exception:
            self.problems.append(f"{label}: {request.name} failed: {ErrorInfo.loads(request.op.error or '')}")
            self.have_failed = True
