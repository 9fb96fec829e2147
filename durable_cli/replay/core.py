"""Takes a body's requests, and binds each to an operation of the journal.

All that works on a body's behalf (its context, fans, children, webhooks, undos, the finalizer) is ordinary code
over this class, which knows none of them: an outcome goes back through the request's `waiter`.

A request is *asked* in some turn, *bound* at the end of that turn, and *open* until its outcome is handed over
or it is abandoned. It is bound to a recorded operation while there is history to replay, and to a spare or a
new one after that.
"""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple

from durable_cli.authoring.registry import Registry
from durable_cli.authoring.workflows import Workflow
from durable_cli.model.formats.documents import compact
from durable_cli.model.formats.payloads import LARGE
from durable_cli.model.problems import NestedWorkflowCall
from durable_cli.model.records.failures import ErrorInfo
from durable_cli.model.records.operations import (
    AMONG_NAMESAKES,
    NO_RETURN,
    PATCH,
    Kind,
    Operation,
    State,
    branch_of,
)
from durable_cli.model.records.requests import Reply
from durable_cli.model.records.runs import Claim, Ending, RetryScope, Status
from durable_cli.model.records.streams import Emitted
from durable_cli.model.records.webhooks import STEP_NAME
from durable_cli.replay import blocks
from durable_cli.replay.journal import Journal
from durable_cli.replay.log import RunLog
from durable_cli.replay.loop import Callback, RunLoop
from durable_cli.replay.objections import OBJECTORS
from durable_cli.replay.requests import Request, StepRequest, TimerRequest
from durable_cli.replay.retry_scope import FailureTrace
from durable_cli.replay.tasks import Pending

_NEVER_RETRIED = RetryScope()


class ReplayConfig(NamedTuple):
    """What all the executions of one engine share."""

    registry: Registry
    max_value_size: int
    # Whether `ctx.log` stays silent even for turns that are new.
    silent: bool = False
    webhook_base: Callable[[], str] = str
    # The names of the workflows that any engine is known to have loaded.
    known_workflows: Container[str] = ()


def _can_ask_for(registry: Registry, workflow: Workflow[Any, Any], kind: str, name: str) -> bool:
    reach = registry.reach_of(workflow)
    if kind == Kind.STEP:
        return name == STEP_NAME or reach.has_step(name)
    return reach.has_child(name) and name in registry.versions


class RunCore:
    # Whether the body has been told of a cancel.
    is_cancelled = False

    def __init__(
        self,
        workflow: Workflow[Any, Any],
        run: Claim,
        operations: Sequence[Operation],
        now: int,
        config: ReplayConfig,
    ) -> None:
        self.workflow = workflow
        self.run = run
        self.config = config
        scope = RetryScope.loads(run.cut) if run.cut else _NEVER_RETRIED
        self.journal = Journal(operations, scope, functools.partial(_can_ask_for, config.registry, workflow))
        self.loop = RunLoop(self, run.seed)  # type: ignore[abstract]
        self.trace = FailureTrace()
        self.turn = 0
        # The time as the body sees it, and as the caller last gave it.
        self.now = self.began_at = run.began_at or now
        self.clock = now
        # In the history, requests must match what is recorded. While `repeating`, the body has been here before.
        self.in_history = bool(self.journal.turns)
        self.repeating = self.in_history or self.journal.has_spares
        self.open: dict[int, Request] = {}
        # How many requests are still owed an outcome.
        self.unsettled = 0
        # Whether abandoning a step cuts its running attempt short.
        self.interrupts_steps = True
        self.ending: Ending | None = None
        # For the caller, who empties them.
        self.asked: list[Request] = []
        self.abandoned: list[Request] = []
        self.added: list[Operation] = []
        self.changed: list[Operation] = []
        self.delivered: list[Operation] = []
        self.revived: list[str] = []
        # What the body has to say to readers and callers. A text is a tag.
        self.output: list[Emitted | Reply | str] = []
        # Called if the run blocks between turns.
        self.on_halt: Callable[[], None] | None = None
        self._requests: list[Request] = []
        self._given_up: list[Request] = []

    # Requests.

    def ask(self, request: Request, handling: BaseException | None = None) -> None:
        """`handling` is the exception in whose `except` or `finally` the request was made."""
        request.owner = self
        if self.loop.dead:
            return
        self._requests.append(request)
        if len(self.loop.tasks) > 1 and not request.parent and (task := self.loop.current_task()):
            request.branch = branch_of(task.path)
        if self.journal.spare:
            request.objectors = OBJECTORS.get()
        if request.kind != Kind.MARK:
            self.unsettled += 1
        if handling is not None and request.kind in (Kind.STEP, Kind.SPAWN):
            self.trace.handling.append((request, handling, self.loop.current_task()))

    def pending_for(self, request: Request) -> Pending:
        """Ask on behalf of the running task, which can await the outcome."""
        loop = self.loop
        if asyncio._get_running_loop() is not loop:
            raise NestedWorkflowCall
        request.waiter = pending = loop.create_pending()
        pending.work = request
        self.ask(request, loop.handled_exception())
        return pending

    def start_timer(self, name: str, millis: int, callback: Callback) -> Request:
        request = TimerRequest(name, millis=millis)
        request.waiter = callback
        self.ask(request)
        return request

    def abandon(self, request: Request) -> None:
        if request.abandoned_in is None:
            request.abandoned_in = self.turn
            if not request.must_settle:
                self.unsettled -= 1
        if isinstance(request, StepRequest):
            request.interrupt |= self.interrupts_steps
        self._given_up.append(request)

    def say(self, output: Emitted | Reply | str) -> None:
        """It is stored with this turn. A turn that a retry takes again may have been cut short the first time, so
        that says it all again, and the store drops what it has."""
        if not (self.in_history or self.loop.dead):
            self.output.append(output)

    def wanted(self) -> list[Request]:
        """The requests that have no outcome yet, and have not been given up."""
        requests = (*self.open.values(), *self._requests)
        return [each for each in requests if each.abandoned_in is None and each.kind != Kind.MARK]

    # Marks. These stand outside the matching of turns, so that code may gain and lose them.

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

    # Trouble.

    def halt(self, why: ErrorInfo) -> None:
        """Block the run. Nothing of the turn in hand is to be stored or done."""
        if not self.loop.dead:
            self.loop.stop()
            self.ending = Ending(Status.BLOCKED, error=why)
            self.asked, self.abandoned, self.revived = [], [], []
            self.added, self.changed, self.delivered, self.output = [], [], [], []
            if self.on_halt and not self.loop.in_turn:
                self.on_halt()

    def halt_stuck(self, reason: str, location: str | None = None) -> None:
        self.halt(blocks.stuck_error(reason, location or self.location()))

    def location(self, request: Request | None = None) -> str:
        """The line at which the body waits, or waits for `request`."""
        tasks = self.loop.tasks
        waiting = [task for task in tasks if request and task._fut_waiter is request.waiter]  # type: ignore[attr-defined]
        return next(filter(None, (task.standing_line() for task in waiting + tasks)), self.workflow.source)

    def note_error(self, context: dict[str, Any]) -> None:
        # A failure that nobody awaited is in the journal already.
        if "future" not in context or "Task" in context["message"]:
            self.new_log().error(context["message"], exc_info=context.get("exception"))

    def new_log(self) -> RunLog:
        return RunLog(self.run, is_silent=lambda: self.repeating or self.config.silent)

    # For whoever takes the turns.

    def leave_history(self) -> None:
        self.in_history = False
        self.asked = list(self.open.values())
        self.changed += [request.op for request in self.asked if self.journal.take_over(request.op)]

    def new_cancellation(self, reason: ErrorInfo) -> Operation:
        op = self._new_operation(Kind.CANCEL, reason.code or Kind.CANCEL, "null")
        op.settle(State.COMPLETED, self.clock, error=reason.dumps())
        return op

    def _bind(self) -> None:
        """Give each request of the turn its operation. Raises `Mismatch`."""
        requests, self._requests = self._requests, []
        if self.in_history:
            for request, op in zip(requests, self.journal.match_turn(self.turn, requests), strict=True):
                self._open(request, op)
        elif self.journal.spare:
            spares = self.journal.match_spares(requests, self._live_branches, self.is_cancelled)
            self.changed += self.journal.take_replaced()
            for request, spare in zip(requests, spares, strict=True):
                self._record(request, spare)
        else:
            for request in requests:
                self._record(request, None)

    def _live_branches(self) -> set[str]:
        """Those that may yet ask for something."""
        fans = {each.branch for each in self.open.values() if each.item is not None}
        return fans | {branch_of(task.path) for task in self.loop.live_tasks()}

    def _record(self, request: Request, spare: Operation | None) -> None:
        kind = request.kind
        if spare is None:
            input = request.input if len(request.input) <= LARGE else self.journal.held_input(request)
            op = self._new_operation(kind, request.name, input)
        else:
            op = spare
            op.turn = self.turn
            self.changed.append(op)
        op.branch = request.branch
        if request.parent or request.role:
            op.role, op.item = request.role, request.item
            op.parent = request.parent.op.number if request.parent else None
        if kind == Kind.MARK:
            op.settle(State.COMPLETED, op.asked_at)
        else:
            self.asked.append(request)
            if spare:
                self.journal.take_over(op)
        self._open(request, op)

    def _open(self, request: Request, op: Operation) -> None:
        request.op = op
        if op.kind != Kind.MARK:
            self.open[op.number] = request
        if isinstance(request, StepRequest) and request.step.undo and op.undoable is None:
            namesakes = self.config.registry.undoable_steps(self.workflow, op.name)
            op.undoable = AMONG_NAMESAKES if len(namesakes) > 1 else 1
            self.changed.append(op)

    def _new_operation(self, kind: str, name: str, input: str) -> Operation:
        number = self.journal.last_number = self.journal.last_number + 1
        op = Operation(self.run.seq, number, kind, name, input, self.clock, self.turn)
        self.added.append(op)
        return op

    def _set_mark(self, mark: Operation | None, name: str, input: str) -> Operation:
        if mark is None:
            mark = self._new_operation(Kind.MARK, name, input)
            mark.settle(State.COMPLETED, self.clock)
        mark.turn = self.turn
        self.changed.append(mark)
        return mark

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
                    op.settle(State.CANCELLED, self.clock)
                    op.seen_at = None
                    self.changed.append(op)
