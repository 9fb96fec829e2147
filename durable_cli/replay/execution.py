"""One run's body, driven turn by turn.

A turn hands the body one outcome, runs its loop until nothing is ready, and has the core bind the requests that
it made. Outcomes come first from the history, then from what a retry has kept, and then from the caller, who
carries out what is `asked`, stores what is `added`, `changed` and `delivered`, and brings outcomes back with `deliver`,
all within `hosting_turns`.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Sequence
from typing import Any

from durable_cli.authoring.workflows import Workflow
from durable_cli.model.formats.payloads import LARGE
from durable_cli.model.problems import InvalidValue
from durable_cli.model.records.failures import ErrorInfo
from durable_cli.model.records.operations import TIMEOUT, Kind, Operation, State
from durable_cli.model.records.runs import CANCELLED, UNDONE, Claim, Status
from durable_cli.replay import blocks
from durable_cli.replay.body import BodyState
from durable_cli.replay.context import RunContext
from durable_cli.replay.core import ReplayConfig, RunCore
from durable_cli.replay.ending import Finalizer
from durable_cli.replay.journal import Mismatch
from durable_cli.replay.requests import UNDECODED, Request
from durable_cli.replay.retry_scope import FailureSource, set_sources

__all__ = ["Execution", "ReplayConfig"]


class Execution(RunCore):
    """Adds the body and its turns to the core. It overrides nothing, and its parts see it only as a `RunCore`."""

    # Python reads all of an object's attributes more slowly once its dict holds 30.
    __slots__ = ("_body", "context", "finalizer", "_to_revive", "_started")

    def __init__(
        self,
        workflow: Workflow[Any, Any],
        run: Claim,
        operations: Sequence[Operation],
        now: int,
        config: ReplayConfig,
    ) -> None:
        super().__init__(workflow, run, operations, now, config)
        self._body = BodyState(self)
        self.context = RunContext(self, self._body)
        self.finalizer = Finalizer(self, self._body)
        self._to_revive = set(self.journal.scope.children)
        self._started = False

    # What the caller does.

    def catch_up(self, must_pause: Callable[[], bool] = bool) -> bool:
        """Go through what the journal already holds. True once it is used up, or the run is blocked."""
        try:
            with self.loop:
                if not self._started:
                    self._begin()
                history = self.journal.history
                while not self.loop.dead:
                    if history:
                        self._replay(history.pop())
                    elif self.in_history:
                        self.leave_history()
                    elif self._reuse_next():
                        pass
                    elif self.journal.is_undoing and not self.finalizer.is_unsuccessful:
                        # Today's code would go on from work that has been reversed.
                        was_cancelled = self.journal.scope.undoing == Status.CANCELLED
                        self._take_new_turn(self.new_cancellation(CANCELLED if was_cancelled else UNDONE))
                    else:
                        return True
                    if must_pause():
                        break
        except Exception as error:
            self._halt_on(error)
        return self.loop.dead

    def deliver(self, op: Operation, now: int) -> None:
        """Take the turn for an operation that has just settled."""
        self.clock = now
        self.repeating = False
        if op.output and len(op.output) > LARGE:
            op.output = self.journal.texts.store(op.output, op.name)
        try:
            with self.loop:
                self._take_new_turn(op)
                while self.journal.reusable and not self.loop.dead:
                    self._reuse_next()
        except Exception as error:
            self._halt_on(error)
        if self.loop.dead:
            op.position = op.seen_at = None

    def cancel(self, reason: ErrorInfo, now: int) -> None:
        """Take the turn in which the run learns that it is cancelled or has timed out."""
        self.clock = now
        self.deliver(self.new_cancellation(reason), now)

    def close(self) -> None:
        """Let go of the body. Whatever it does as it unwinds is not recorded."""
        self.repeating = True
        self.on_halt = None
        self.loop.close()
        # With the cycles broken, the memory is free at once and is used again while it is still in the cache.
        del self.context, self.finalizer, self._body
        self.open = {}

    # Turns.

    def _begin(self) -> None:
        self._started = True
        try:
            input = self.workflow.body_codec.decode(self.run.input)
        except InvalidValue as error:
            self.halt(blocks.unreadable_input_error(self.workflow.source, error))
            return
        self._body.task = self.loop.start_task(self.workflow.call(self.context, input), contextvars.Context())
        self._finish_turn()

    def _replay(self, op: Operation) -> None:
        assert op.position is not None and op.seen_at is not None
        if op.kind != Kind.CANCEL and op.number not in self.open:
            raise self.journal.mismatch([op], [])
        self._take_turn(op, op.position, op.seen_at)

    def _reuse_next(self) -> bool:
        if not (op := self.journal.next_reusable()):
            return False
        request = self.open.get(op.number)
        if request is None and op.kind != Kind.CANCEL:
            return True
        is_wanted = request and request.abandoned_in is None and op.number not in self.journal.undone
        if is_wanted and op.status == State.CANCELLED and op.kind == Kind.STEP:
            op.reopen()  # whatever cancelled it has not happened this time
            self.changed.append(op)
            return True
        self.repeating = op.seen_at is not None
        self._take_new_turn(op, op.seen_at)
        return True

    def _take_new_turn(self, op: Operation, seen_at: int | None = None) -> None:
        # A run's time does not go back with the clock.
        now = op.seen_at = seen_at or (self.clock if self.clock > self.now else self.now)
        op.position = self.turn + 1
        if op.kind == Kind.CANCEL:
            op.turn = self.turn
        self.delivered.append(op)
        self._take_turn(op, op.position, now)

    def _take_turn(self, op: Operation, position: int, now: int) -> None:
        self.turn, self.now = position, now
        if op.kind == Kind.CANCEL:
            self.is_cancelled = True
            self.finalizer.cancel(ErrorInfo.loads(op.error or ""))
        else:
            self.unsettled -= 1
            self._hand_over(self.open.pop(op.number), op)
        self._finish_turn()

    def _hand_over(self, request: Request, op: Operation) -> None:
        waiter, request.waiter = request.waiter, None
        assert waiter is not None
        if op.status != State.COMPLETED:
            info = ErrorInfo.loads(op.error or "")
            error = info.as_exception(op.name, from_child=op.kind != Kind.STEP)
            set_sources(error, [FailureSource(op.number, self.turn, op.name)])
            if request.abandoned_in is not None:
                self.trace.unseen.append((op.number, request.abandoned_in))
            self._body.note_outcome(request)
            waiter.fail(request, error)
            return
        value, request.value = request.value, UNDECODED
        if value is UNDECODED:
            try:
                value = request.decode(self.journal.texts.read(op.output or "null", op.name))
            except InvalidValue as problem:
                what = f"the recorded result of {op.kind} {op.name}"
                self.halt(blocks.unreadable_error(what, problem.message, self.location()))
                return
        if self._to_revive and op.kind == Kind.SPAWN and value in self._to_revive:
            self._to_revive.remove(value)
            if not self.in_history:
                self.revived.append(value)
        if request.must_settle:
            self.trace.last_success = self.turn
        elif op.name == TIMEOUT and op.kind == Kind.TIMER:
            self.trace.last_timeout = FailureSource(op.number, self.turn, op.name)
        if op.undoable or self._body.children:
            self._body.note_outcome(request)
        waiter.succeed(request, value)

    def _finish_turn(self) -> None:
        loop = self.loop
        if loop.ready:
            loop.drain()
        while not loop.dead and self.finalizer.advance():
            loop.drain()
        if loop.dead:
            return
        if self._requests or self.in_history:
            self._bind()
        if self._given_up:
            self._withdraw()
        if self.finalizer.finished:
            self.ending = self.finalizer.ending()
        elif not self.unsettled:
            self.halt_stuck("the workflow waits for something that no step, timer or signal will bring about")

    def _halt_on(self, error: Exception) -> None:
        if isinstance(error, Mismatch):
            location = self.location(error.requested[0] if error.requested else None)
            self.halt(blocks.mismatch_error(error, location, self.finalizer.how_body_ended()))
        else:  # whatever one run's code or data can bring about in here must not stop the others
            self.halt_stuck(f"durable could not take the run's turn: {ErrorInfo.capture(error)}")
