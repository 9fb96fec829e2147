"""One run's body, driven turn by turn.

A turn hands the body one outcome, runs its loop until nothing is ready, and binds each request that it made
to an operation: a recorded one while there is history to replay, a spare or a new one after that. The caller
carries out what is `asked`, stores what is `added`, `changed` and `delivered`, and brings outcomes back with `deliver`,
all within `hosting_turns`.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from durable_cli.authoring.registry import Registry
from durable_cli.authoring.workflows import Workflow
from durable_cli.model.documents import compact
from durable_cli.model.failures import ErrorInfo
from durable_cli.model.operations import NO_RETURN, PATCH, TIMEOUT, Kind, Operation, State
from durable_cli.model.problems import InvalidValue
from durable_cli.model.runs import CANCELLED, UNDONE, Claim, Ending, RetryScope, Status
from durable_cli.replay import blocks
from durable_cli.replay.context import RunContext
from durable_cli.replay.ending import Conclusion
from durable_cli.replay.journal import Journal, Mismatch
from durable_cli.replay.loop import Callback, RunLoop
from durable_cli.replay.requests import UNDECODED, Request, StepRequest, TimerRequest
from durable_cli.replay.retry_scope import Origin, Trail, set_origins

_UNCUT = RetryScope()


class ReplayConfig(NamedTuple):
    """What all the executions of one engine share."""

    registry: Registry
    max_value_size: int
    # Whether `ctx.log` stays silent even for turns that are new.
    silent: bool = False
    webhook_url: str = ""


class Execution:
    def __init__(
        self,
        workflow: Workflow[Any, Any],
        run: Claim,
        operations: Sequence[Operation],
        now: int,
        setting: ReplayConfig,
    ) -> None:
        self.workflow = workflow
        self.run = run
        self.setting = setting
        self.now = self.began_at = run.began_at or now
        self.turn = 0
        self.ending: Ending | None = None
        self.open: dict[int, Request] = {}
        self.unsettled = 0
        # For the caller, who empties them.
        self.asked: list[Request] = []
        self.abandoned: list[Request] = []
        self.added: list[Operation] = []
        self.changed: list[Operation] = []
        self.delivered: list[Operation] = []
        self.revived: list[str] = []
        # Called if the run blocks between turns.
        self.on_halt: Callable[[], None] | None = None

        cut = RetryScope.loads(run.cut) if run.cut else _UNCUT
        self.journal = Journal(operations, cut)
        self._to_revive = set(cut.children)
        # In the history, requests must match what is recorded. While `repeating`, the body has been here before.
        self.in_history = bool(self.journal.turns)
        self.repeating = self.in_history or self.journal.has_spares
        self.loop = RunLoop(self, run.seed)  # type: ignore[abstract]
        self.trail = Trail()
        self.context = RunContext(self)
        self.conclusion = Conclusion(self)
        self._clock = now
        self._started = False
        self._requests: list[Request] = []
        self._given_up: list[Request] = []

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
                        self._leave_history()
                    elif self._reuse_next():
                        pass
                    elif self.journal.is_undoing and not self.conclusion.is_unsuccessful:
                        # Today's code would go on from work that has been reversed.
                        was_cancelled = self.journal.cut.undoing == Status.CANCELLED
                        self._take_new_turn(self._cancellation(CANCELLED if was_cancelled else UNDONE))
                    else:
                        return True
                    if must_pause():
                        break
        except Exception as error:
            self._halt_on(error)
        return self.loop.dead

    def deliver(self, op: Operation, now: int) -> None:
        """Take the turn for an operation that has just settled."""
        self._clock = now
        self.repeating = False
        op.output = op.output and self.journal.texts.store(op.output, op.name)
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
        self._clock = now
        self.deliver(self._cancellation(reason), now)

    def halt(self, why: ErrorInfo) -> None:
        """Block the run. Nothing of the turn in hand is to be stored or done."""
        if not self.loop.dead:
            self.loop.stop()
            self.ending = Ending(Status.BLOCKED, error=why)
            self.asked, self.abandoned, self.revived = [], [], []
            self.added, self.changed, self.delivered = [], [], []
            if self.on_halt and not self.loop.in_turn:
                self.on_halt()

    def close(self) -> None:
        """Let go of the body. Whatever it does as it unwinds is not recorded."""
        self.repeating = True
        self.on_halt = None
        self.loop.close()
        # With the cycles broken, the memory is free at once and is used again while it is still in the cache.
        del self.context, self.conclusion
        self.open = {}

    def location(self, request: Request | None = None) -> str:
        """The line at which the body waits, or waits for `request`."""
        tasks = self.loop.tasks
        waiting = [task for task in tasks if request and task._fut_waiter is request.waiter]  # type: ignore[attr-defined]
        return next(filter(None, (task.standing_line() for task in waiting + tasks)), self.workflow.source)

    # What the body does, through its context and its loop.

    def ask(self, request: Request, handling: BaseException | None = None) -> None:
        request.execution = self
        if self.loop.dead:
            return
        self._requests.append(request)
        if request.kind != Kind.MARK:
            self.unsettled += 1
        if handling is not None and request.kind in (Kind.STEP, Kind.SPAWN):
            self.trail.handling.append((request, handling))

    def abandon(self, request: Request) -> None:
        if request.abandoned_in is None:
            request.abandoned_in = self.turn
            if not request.must_settle:
                self.unsettled -= 1
        if isinstance(request, StepRequest):
            request.interrupt |= self.conclusion.interrupts_steps
        self._given_up.append(request)

    def wanted(self) -> list[Request]:
        """The requests that have no outcome yet, and have not been given up."""
        requests = (*self.open.values(), *self._requests)
        return [each for each in requests if each.abandoned_in is None and each.kind != Kind.MARK]

    def patched(self, id: str) -> bool:
        input = compact(id)
        mark = self.journal.patches.get(input)
        if self.in_history:
            return mark is not None and mark.turn is not None and mark.turn <= self.turn
        if mark is None and self.repeating and self.journal.has_outcomes_to_reuse():
            return False
        self._set_mark(mark, PATCH, input)
        return True

    def pass_point_of_no_return(self) -> None:
        mark = self.journal.no_return
        if self.turn > ((mark and mark.turn) or 0):
            self.journal.no_return = self._set_mark(mark, NO_RETURN, "null")

    def start_timer(self, name: str, millis: int, callback: Callback) -> Request:
        request = TimerRequest(name, millis=millis)
        request.waiter = callback
        self.ask(request)
        return request

    def halt_stuck(self, reason: str, location: str | None = None) -> None:
        self.halt(blocks.stuck_error(reason, location or self.location()))

    def note_error(self, context: dict[str, Any]) -> None:
        # A failure that nobody awaited is in the journal already.
        if "future" not in context or "Task" in context["message"]:
            self.context.log.error(context["message"], exc_info=context.get("exception"))

    # Turns.

    def _begin(self) -> None:
        self._started = True
        try:
            input = self.workflow.input_codec.decode(self.run.input)
        except InvalidValue as error:
            self.halt(blocks.unreadable_input_error(self.workflow.source, error))
            return
        self.conclusion.body = self.loop.start_task(
            self.workflow.call(self.context, input), contextvars.Context()
        )
        self._finish_turn()

    def _replay(self, op: Operation) -> None:
        assert op.position is not None and op.seen_at is not None
        if op.kind != Kind.CANCEL and op.number not in self.open:
            raise self.journal.mismatch([op], [])
        self._take_turn(op, op.position, op.seen_at)

    def _leave_history(self) -> None:
        self.in_history = False
        self.asked = list(self.open.values())
        self.changed += [request.op for request in self.asked if self.journal.take_over(request.op)]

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
        now = seen_at or max(self._clock, self.now)  # a run's time does not go back with the clock
        op.position, op.seen_at = self.turn + 1, now
        if op.kind == Kind.CANCEL:
            op.turn = self.turn
        self.delivered.append(op)
        self._take_turn(op, op.position, now)

    def _take_turn(self, op: Operation, position: int, now: int) -> None:
        self.turn, self.now = position, now
        if op.kind == Kind.CANCEL:
            self.conclusion.cancel(ErrorInfo.loads(op.error or ""))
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
            set_origins(error, [Origin(op.number, self.turn, op.name)])
            if request.abandoned_in is not None:
                self.trail.unseen.append((op.number, request.abandoned_in))
            self.conclusion.note_outcome(request)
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
            self.trail.last_success = self.turn
        elif op.name == TIMEOUT and op.kind == Kind.TIMER:
            self.trail.last_timeout = Origin(op.number, self.turn, op.name)
        self.conclusion.note_outcome(request)
        waiter.succeed(request, value)

    def _finish_turn(self) -> None:
        loop = self.loop
        loop.drain()
        while not loop.dead and self.conclusion.advance():
            loop.drain()
        if loop.dead:
            return
        if self._requests or self.in_history:
            self._bind()
        if self._given_up:
            self._withdraw()
        if self.conclusion.finished:
            self.ending = self.conclusion.ending()
        elif not self.unsettled:
            self.halt_stuck("the workflow waits for something that no step, timer or signal will bring about")

    def _bind(self) -> None:
        requests, self._requests = self._requests, []
        found: Sequence[Operation | None]
        if self.in_history:
            found = self.journal.match_turn(self.turn, requests)
        elif self.journal.spare:
            found = self.journal.match_spares(requests)
            self.changed += self.journal.take_replaced()
        else:
            found = [None] * len(requests)
        for request, op in zip(requests, found, strict=True):
            request.op = op = op if op and self.in_history else self._record(request, op)
            if request.kind != Kind.MARK:
                self.open[op.number] = request
            if isinstance(request, StepRequest) and request.step.undo and op.undoable is None:
                op.undoable = 1
                self.changed.append(op)

    def _record(self, request: Request, spare: Operation | None) -> Operation:
        if spare is None:
            op = self._new_operation(request.kind, request.name, self.journal.held_input(request))
        else:
            op = spare
            op.turn = self.turn
            self.changed.append(op)
        if request.parent or request.role:
            op.role, op.item = request.role, request.item
            op.parent = request.parent.op.number if request.parent else None
        if request.kind == Kind.MARK:
            op.settle(State.COMPLETED, op.asked_at)
        else:
            self.asked.append(request)
            if spare:
                self.journal.take_over(op)
        return op

    def _new_operation(self, kind: str, name: str, input: str) -> Operation:
        self.journal.last_number += 1
        op = Operation(self.run.seq, self.journal.last_number, kind, name, input, self._clock, self.turn)
        self.added.append(op)
        return op

    def _set_mark(self, mark: Operation | None, name: str, input: str) -> Operation:
        """These marks stand outside the matching of turns, so that code may gain and lose them."""
        if mark is None:
            mark = self._new_operation(Kind.MARK, name, input)
            mark.settle(State.COMPLETED, self._clock)
        mark.turn = self.turn
        self.changed.append(mark)
        return mark

    def _cancellation(self, reason: ErrorInfo) -> Operation:
        op = self._new_operation(Kind.CANCEL, reason.code or Kind.CANCEL, "null")
        op.settle(State.COMPLETED, self._clock, error=reason.dumps())
        return op

    def _withdraw(self) -> None:
        requests, self._given_up = self._given_up, []
        for request in requests:
            op = request.op
            if op.number not in self.open:
                continue
            if not request.must_settle:
                del self.open[op.number]
                request.waiter = None
            if not self.in_history:
                self.abandoned.append(request)
                if not request.must_settle:
                    op.settle(State.CANCELLED, self._clock)
                    op.seen_at = None
                    self.changed.append(op)

    def _halt_on(self, error: Exception) -> None:
        if isinstance(error, Mismatch):
            location = self.location(error.requested[0] if error.requested else None)
            self.halt(blocks.mismatch_error(error, location, self.conclusion.how_body_ended()))
        else:  # whatever one run's code or data can bring about in here must not stop the others
            self.halt_stuck(f"durable could not take the run's turn: {ErrorInfo.capture(error)}")
