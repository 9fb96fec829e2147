"""What follows the body: leftovers are cancelled, started work settles, then undo and `on_error`.

This runs on the run's own loop and asks for steps and children as any body would, so it is replayed and
survives a crash in the same way.
"""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
from typing import TYPE_CHECKING, Any

from durable_cli.model.failures import ErrorInfo, failure_text
from durable_cli.model.operations import Role
from durable_cli.model.problems import NestedWorkflowCall
from durable_cli.model.runs import CANCELLED, Ending, Status
from durable_cli.model.undos import naming
from durable_cli.replay.children import ChildCall
from durable_cli.replay.context import ContinueAsNew
from durable_cli.replay.requests import JoinRequest, Request, SpawnRequest, StepRequest
from durable_cli.replay.retry_scope import members_of
from durable_cli.replay.undos import Undos

if TYPE_CHECKING:
    from durable_cli.authoring.workflows import Workflow
    from durable_cli.replay.execution import Execution
    from durable_cli.replay.tasks import RunTask


class Conclusion:
    body: RunTask

    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self.finished = False
        self._undos: Undos | None = None
        # Attached children that are not known to have ended.
        self.children: dict[str, Workflow[Any, Any]] = {}
        # The task that called `continue_as_new`, and the new input.
        self.continuing: tuple[RunTask, str] | None = None
        self._body_over = False
        self._output: str | None = None
        self._error: BaseException | None = None
        self._info: ErrorInfo | None = None
        self.cancelled: ErrorInfo | None = None
        self._cancelled_in = 0
        self._epilogue: RunTask | None = None
        self._quiet: asyncio.Future[None] | None = None

    @property
    def undos(self) -> Undos:
        self._undos = self._undos or Undos(self._execution)
        return self._undos

    @property
    def is_unsuccessful(self) -> bool:
        return self._error is not None or self.cancelled is not None

    @property
    def interrupts_steps(self) -> bool:
        """A step that is given up is cut short, except that the end of the body lets it finish."""
        return not self._body_over or self.cancelled is not None

    def note_outcome(self, request: Request) -> None:
        if isinstance(request, StepRequest):
            if request.op.undoable:
                self.undos.note(request)
        elif isinstance(request, JoinRequest):
            self.children.pop(request.child_id, None)

    def cancel(self, reason: ErrorInfo) -> None:
        if self.cancelled:
            return
        execution = self._execution
        self.cancelled, self._cancelled_in = reason, execution.turn
        if not self._body_over:
            self.body.handling, execution.loop.has_handling_tasks = asyncio.CancelledError(), True
            self.body.cancel()
        elif self.finished:
            # The end had been reached but not stored, and the cancel was acknowledged first.
            self.finished, execution.ending = False, None
            self._start_epilogue()
        else:
            for request in list(execution.open.values()):
                if request.must_settle and request.role != Role.UNDO:
                    request.abandon()

    def advance(self) -> bool:
        """Look at the run when its loop is idle. True if that made something ready."""
        if not self._body_over:
            if not (self.body.done() or (self.continuing and self.continuing[0].done())):
                return False
            return self._end_body()
        if self._quiet and not self._execution.unsettled:
            quiet, self._quiet = self._quiet, None
            quiet.set_result(None)
            return True
        if self._epilogue and self._epilogue.done():
            epilogue, self._epilogue = self._epilogue, None
            if (error := _error_of(epilogue)) is not None:
                self._execution.halt_stuck(f"the run could not be wound up: {ErrorInfo.capture(error)}")
            self.finished = True
        return False

    def ending(self) -> Ending:
        """The run's end. `continue_as_new` ends as `pending`, with the new input for its output."""
        if not (self.cancelled or self._info):
            if self.continuing:
                return Ending(Status.PENDING, self.continuing[1])
            return Ending(Status.COMPLETED, self._output)
        error = self._full_error()
        status = Status.CANCELLED if self.cancelled and error.code == CANCELLED.code else Status.FAILED
        cut = self._execution.trail.cut()
        cut.carried = self._execution.journal.still_carried()
        return Ending(status, error=error, cut=cut, not_undone=len(self.undos.problems))

    def how_body_ended(self) -> str | None:
        if not self._body_over:
            return None
        return f"nothing: the body raised {self._info}" if self._info else "nothing: the body returned"

    def _end_body(self) -> bool:
        execution, loop = self._execution, self._execution.loop
        self._body_over = True
        if not self.continuing:
            self._take_result()
        elif self.continuing[0].done() and type(error := _error_of(self.continuing[0])) is not ContinueAsNew:
            self._error = error  # raised by a `finally` on the way out
        # What ended a cancelled run is the cancel, whatever it was handling at the time.
        execution.trail.body_ended(
            None if self.cancelled else self._error, self._cancelled_in or execution.turn
        )
        if self._error is not None:
            self._info = ErrorInfo.capture(_first_member(self._error), execution.trail.culprit)
        leftovers = execution.unsettled or loop.generators or (len(loop.tasks) > 1 and loop.live_tasks())
        if self._info or self.cancelled or leftovers:
            self._start_epilogue()
        else:
            self.finished = True
        return not self.finished

    def _take_result(self) -> None:
        execution = self._execution
        try:
            result = self.body.result()
            self._output = execution.workflow.encode_output(result, execution.setting.max_value_size)
        except BaseException as error:
            self._error = error

    def _start_epilogue(self) -> None:
        self._epilogue = self._execution.loop.start_task(self._conclude(), contextvars.Context())

    async def _conclude(self) -> None:
        await self._wind_down()
        await self._undo_if_unsuccessful()
        await self._route()

    async def _wind_down(self) -> None:
        execution, loop = self._execution, self._execution.loop
        while leftovers := [task for task in loop.live_tasks() if task is not self._epilogue]:
            for task in leftovers:
                task.cancel()
            await asyncio.gather(*leftovers, return_exceptions=True)
        while loop.generators:
            with contextlib.suppress(Exception):
                await loop.generators.pop().aclose()
        execution.context.stop_fans()
        for request in execution.wanted():
            # After a success, a step that was asked for and never awaited still runs.
            if self._info or self.cancelled or not isinstance(request, StepRequest):
                request.abandon()
        await self._until_settled()

    async def _undo_if_unsuccessful(self) -> None:
        if not (self._info or self.cancelled):
            return
        for child_id, workflow in list(self.children.items()):
            ChildCall.cancel_existing(self._execution, workflow, child_id)
        await self._until_settled()
        await self.undos.run()

    async def _route(self) -> None:
        execution, run = self._execution, self._execution.run
        if (
            self.cancelled
            or self._error is None
            or not self._info
            or self._info.code == NestedWorkflowCall.code
        ):
            return
        handler = execution.workflow.route(_first_member(self._error), self._info.code)
        if handler is None:
            return
        error = self._full_error().dumps()
        failure = failure_text(run.id, run.workflow, run.input, error)
        spawn = SpawnRequest(handler, failure, f"{run.id}.onError.{run.handled}", detach=False)
        spawn.role = Role.HANDLER
        outcome = execution.loop.create_pending()
        call = ChildCall(execution, spawn, outcome)
        with contextlib.suppress(Exception):
            await outcome
        last = call.request.op
        if last.error is not None:
            self._info = ErrorInfo.loads(last.error)
        elif not self.undos.problems:  # or a refund that never happened would hide in a completed run
            self._output, self._info = execution.journal.texts.read(last.output or "null"), None

    def _full_error(self) -> ErrorInfo:
        error = self.cancelled or self._info
        assert error is not None
        return naming(error, self.undos.problems)

    async def _until_settled(self) -> None:
        self._quiet = self._execution.loop.create_future()
        await self._quiet


def _first_member(error: BaseException) -> BaseException:
    """A TaskGroup wraps a step's failure in a group, which says nothing about what went wrong."""
    return _first_member(members[0]) if (members := members_of(error)) else error


def _error_of(task: RunTask) -> BaseException | None:
    return asyncio.CancelledError() if task.cancelled() else task.exception()
