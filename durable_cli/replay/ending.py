"""What follows the body: leftovers are cancelled, started work settles, then undo and `on_error`.

This runs on the run's own loop and asks for steps and children as any body would, so it is replayed and
survives a crash in the same way.
"""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import functools
from collections.abc import Sequence

from durable_cli.model.problems import InvalidValue, NestedWorkflowCall
from durable_cli.model.records.failures import ErrorInfo, failure_text
from durable_cli.model.records.operations import Role, branch_of
from durable_cli.model.records.runs import CANCELLED, Ending, Status
from durable_cli.model.records.undos import naming
from durable_cli.replay.body import BodyState, ContinueAsNew
from durable_cli.replay.children import ChildCall
from durable_cli.replay.clean_up import CleanUp
from durable_cli.replay.core import RunCore
from durable_cli.replay.requests import SpawnRequest, StepRequest
from durable_cli.replay.retry_scope import error_of, first_member
from durable_cli.replay.tasks import RunTask


class Finalizer:
    """Watches for the end of the body, winds the run up, and says how it has ended."""

    def __init__(self, core: RunCore, body: BodyState) -> None:
        self._core = core
        self._body = body
        self.finished = False
        self._body_over = False
        self._output: str | None = None
        self._error: BaseException | None = None
        self._info: ErrorInfo | None = None
        self.cancelled: ErrorInfo | None = None
        self._cancelled_in = 0
        self._task: RunTask | None = None
        self._all_settled: asyncio.Future[None] | None = None

    @property
    def is_unsuccessful(self) -> bool:
        return self._error is not None or self.cancelled is not None

    @functools.cached_property
    def _clean_up(self) -> CleanUp:
        return CleanUp(self._core)

    @property
    def _problems(self) -> list[str]:
        return self._clean_up.problems + self._body.undos.problems

    def cancel(self, reason: ErrorInfo) -> None:
        if self.cancelled:
            return
        core = self._core
        self.cancelled, self._cancelled_in = reason, core.turn
        core.interrupts_steps = True
        if not self._body_over:
            self._body.task.handling, core.loop.has_handling_tasks = asyncio.CancelledError(), True
            self._body.task.cancel()
        elif self.finished:
            # The end had been reached but not stored, and the cancel was acknowledged first.
            self.finished, core.ending = False, None
            self._start()
        else:
            busy = self._clean_up.branches()
            for request in list(core.open.values()):
                is_clean_up = request.branch in busy and request.abandoned_in is None
                if request.must_settle and request.role != Role.UNDO and not is_clean_up:
                    request.abandon()

    def advance(self) -> bool:
        """Look at the run when its loop is idle. True if that made something ready."""
        if not self._body_over:
            continuation = self._body.continuation
            if not (self._body.task.done() or (continuation and continuation.task.done())):
                return False
            return self._end_body()
        if self._all_settled and not self._core.unsettled:
            all_settled, self._all_settled = self._all_settled, None
            all_settled.set_result(None)
            return True
        if self._task and self._task.done():
            task, self._task = self._task, None
            if (error := error_of(task)) is not None:
                self._core.halt_stuck(f"the run could not be wound up: {ErrorInfo.capture(error)}")
            self.finished = True
        return False

    def ending(self) -> Ending:
        """The run's end. `continue_as_new` ends as `pending`, with the new input for its output."""
        if not (self.cancelled or self._info):
            if self._body.continuation:
                return Ending(Status.PENDING, self._body.continuation.input)
            return Ending(Status.COMPLETED, self._output)
        error = self._full_error()
        status = Status.CANCELLED if self.cancelled and error.code == CANCELLED.code else Status.FAILED
        scope = self._core.trace.retry_scope()
        scope.failed_clean_up = self._clean_up.failed_operations
        scope.carried = self._core.journal.still_carried()
        scope.restarts = self._core.journal.scope.restarts
        return Ending(status, error=error, cut=scope, not_undone=len(self._problems))

    def how_body_ended(self) -> str | None:
        if not self._body_over:
            return None
        return f"nothing: the body raised {self._info}" if self._info else "nothing: the body returned"

    def _end_body(self) -> bool:
        core, loop = self._core, self._core.loop
        self._body_over = True
        # The end of the body lets running steps finish. Only a cancel cuts them short.
        core.interrupts_steps = self.cancelled is not None
        if not (continuation := self._body.continuation):
            self._take_result()
        elif continuation.task.done() and type(error := error_of(continuation.task)) is not ContinueAsNew:
            self._error = error  # raised by a `finally` on the way out
        if self.cancelled and self._error is not None:
            self._clean_up.note(self._error, self._cancelled_in)
        # What ended a cancelled run is the cancel, whatever it was handling at the time.
        core.trace.body_ended(None if self.cancelled else self._error, self._cancelled_in or core.turn)
        if self._error is not None:
            self._info = ErrorInfo.capture(first_member(self._error), core.trace.failed_name)
        leftovers = core.unsettled or loop.generators or (len(loop.tasks) > 1 and loop.live_tasks())
        if self._info or self.cancelled or leftovers:
            self._start()
        else:
            self.finished = True
        return not self.finished

    def _take_result(self) -> None:
        core = self._core
        try:
            result = self._body.task.result()
            self._output = core.workflow.encode_output(result, core.config.max_value_size)
        except BaseException as error:
            self._error = error

    def _start(self) -> None:
        self._task = self._core.loop.start_task(self._finalize(), contextvars.Context())

    async def _finalize(self) -> None:
        await self._wind_down()
        await self._undo_if_unsuccessful()
        await self._route()

    async def _wind_down(self) -> None:
        core, loop = self._core, self._core.loop
        while leftovers := [task for task in loop.live_tasks() if task is not self._task]:
            await self._cancel_tasks(leftovers)
        while loop.generators:
            turn = core.turn
            try:
                await loop.generators.pop().aclose()
            except Exception as error:
                self._note_if_unsuccessful(error, turn)
        if self._cancelled_in:
            self._clean_up.note_dropped_errors(self._cancelled_in)
        self._body.stop_fans()
        for request in core.wanted():
            # After a success, a step that was asked for and never awaited still runs.
            if self._info or self.cancelled or not isinstance(request, StepRequest):
                request.abandon()
        await self._until_settled()

    async def _cancel_tasks(self, tasks: Sequence[RunTask]) -> None:
        """One that has been cancelled already, as under `gather`, is left to finish its clean-up."""
        turn, busy = self._core.turn, self._clean_up.branches()
        for task in tasks:
            if not (task.cancelling() and branch_of(task.path) in busy):
                task.cancel()
        for outcome in await asyncio.gather(*tasks, return_exceptions=True):
            if issubclass(type(outcome), BaseException):
                self._note_if_unsuccessful(outcome, turn)

    def _note_if_unsuccessful(self, error: BaseException, since: int) -> None:
        if self.is_unsuccessful:
            self._clean_up.note(error, since)

    async def _undo_if_unsuccessful(self) -> None:
        if not (self._info or self.cancelled):
            return
        for child_id, workflow in list(self._body.children.items()):
            ChildCall.cancel_existing(self._core, workflow, child_id)
        await self._until_settled()
        await self._body.undos.run()

    async def _route(self) -> None:
        core, run = self._core, self._core.run
        if (
            self.cancelled
            or self._error is None
            or not self._info
            or self._info.code == NestedWorkflowCall.code
        ):
            return
        handler = core.workflow.route(first_member(self._error), self._info.code)
        if handler is None:
            return
        error = self._full_error().dumps()
        failure = failure_text(run.id, run.workflow, run.input, error)
        spawn = SpawnRequest(handler, failure, f"{run.id}.onError.{run.handled}", detach=False)
        spawn.role = Role.HANDLER
        outcome = core.loop.create_pending()
        call = ChildCall(core, spawn, outcome)
        result = None
        with contextlib.suppress(Exception):
            result = await outcome
        last = call.request.op
        if last.error is not None:
            self._info = ErrorInfo.loads(last.error)
        elif not self._problems:  # or a refund that never happened would hide in a completed run
            self._output, self._info = core.journal.texts.read(last.output or "null"), None
            # It is read by this workflow's hint. What does not fit that stays as the handler stored it.
            with contextlib.suppress(InvalidValue):
                self._output = core.workflow.encode_output(result, core.config.max_value_size)

    def _full_error(self) -> ErrorInfo:
        error = self.cancelled or self._info
        assert error is not None
        cut_off = self._clean_up.cut_off(self._cancelled_in) if self._cancelled_in else ()
        return naming(error, [*self._problems, *cut_off])

    async def _until_settled(self) -> None:
        self._all_settled = self._core.loop.create_future()
        await self._all_settled
