"""One run's timers, joins and receives, and which of them is next.

Messages and due timers are taken in time order, and a message wins a tie.
"""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Sequence

from durable_cli.actions.changes import EventWait, Join, Read
from durable_cli.engine.mailbox import Mailbox
from durable_cli.engine.run_steps import RunSteps
from durable_cli.engine.services import Services
from durable_cli.engine.timer_heap import TimerHeap
from durable_cli.engine.transitions import Transitions
from durable_cli.model.inputs import ERASED, ERASURE, SecretRefused, receive
from durable_cli.model.problems import InvalidValue
from durable_cli.model.records.failures import ErrorInfo, storable
from durable_cli.model.records.messages import Mail, Message, SignalPage
from durable_cli.model.records.operations import State, end_topic
from durable_cli.model.records.requests import WITHDRAWN
from durable_cli.model.records.runs import CANCELLED
from durable_cli.model.times import SECOND, describe, was_ahead
from durable_cli.replay.execution import Execution
from durable_cli.replay.requests import JoinRequest, ReceiveRequest, Request, TimerRequest


class Waits:
    def __init__(
        self, services: Services, execution: Execution, transitions: Transitions, steps: RunSteps
    ) -> None:
        self._services = services
        self._execution = execution
        self._transitions = transitions
        self._steps = steps
        self.mailbox = Mailbox()
        # None stands for the workflow's own time-out.
        self.timers: TimerHeap[Request | None] = TimerHeap()
        self._timeout = 0
        # Event waits listen only once they are stored, because that commit fetches the earlier events.
        self.unstored: dict[ReceiveRequest, None] = {}
        self.awaits_signals = False

    def time_out_after(self, millis: int, since: int) -> None:
        self._timeout = millis
        self.timers.set(None, since + millis)

    def begin(self, request: Request) -> None:
        op = request.op
        if isinstance(request, TimerRequest):
            if (until := op.wake_at) is None:
                until = self._timers_start() + request.millis if request.until is None else request.until
            self._set_timer(request, until)
        elif isinstance(request, JoinRequest) and op.status != State.WAITING:
            self._transitions.wait(op, topic=end_topic(request.child_id))
            self._services.outbox.changes.joins.append(Join(op.run, op.number, request.child_id))
        elif isinstance(request, ReceiveRequest):
            self._transitions.wait(op, topic=request.topic)
            if request.topic:
                self._fetch_event(request)
            else:
                self.mailbox.listen(request)
                workflow, services = self._execution.workflow.name, self._services
                services.message_types.note(workflow, request, services.outbox.changes)

    def end(self, request: Request) -> None:
        """The body has given this up."""
        self.timers.drop(request)
        if isinstance(request, ReceiveRequest):
            self.unstored.pop(request, None)
            self.mailbox.stop_listening(request)
        elif isinstance(request, JoinRequest) and request.must_settle:
            op = request.op
            self._services.outbox.changes.child_cancels.append(Join(op.run, op.number, request.child_id))

    def take_turn(self) -> bool:
        """Deliver the next message or due timer. False if there is none."""
        if not self.awaits_signals and (pages := self.mailbox.wanted_pages()):
            self._services.signal_pages.append(pages[0])
            self.awaits_signals = True
        if self.awaits_signals:
            return False
        delivery, due = self.mailbox.earliest(), self.timers.first_time()
        if due > self._services.watermark or self.unstored:
            due = math.inf
        if delivery and delivery[0].at <= due:
            self._read(*delivery)
        elif due < math.inf:
            self._fire(self.timers.pop())
        else:
            return False
        return True

    def take_signals(self, page: SignalPage, signals: Sequence[Message]) -> None:
        if self.awaits_signals:
            self.awaits_signals = False
            self.mailbox.add_page(page, signals)
            self._transitions.schedule_turn()

    def _timers_start(self) -> int:
        """A run's time does not go back, so it is ahead of a clock that has been set back.

        A small lead is waited out, so that the run sees its whole sleep pass. A large one would stall the run.
        """
        now, run_time = self._services.clock(), self._execution.now
        return run_time if 0 < run_time - now <= SECOND else now

    def _set_timer(self, request: TimerRequest, until: int) -> None:
        self._transitions.wait(request.op, until=until)
        self.timers.set(request, until)

    def _fire(self, request: Request | None) -> None:
        execution = self._execution
        if request is not None:
            self._transitions.deliver_now(execution, request.op, State.COMPLETED)
        elif not execution.ending and not execution.finalizer.cancelled:
            message = f"the run took longer than its time-out of {describe(self._timeout)}"
            execution.cancel(ErrorInfo("TimeoutError", message, "timeout"), self._services.clock())

    def _read(self, message: Message, wait: ReceiveRequest | None) -> None:
        execution, changes, now = self._execution, self._services.outbox.changes, self._services.clock()
        if message.kind == Mail.REQUEST and now >= (message.operation or 0):
            self._take_out(message, None)
            changes.messages.append(Read(message.run, message.id, WITHDRAWN))
            return
        if wait is not None:
            limit = execution.config.max_value_size
            try:
                text, value = receive(wait.codec, message.data or "null", limit, "it")
            except InvalidValue as problem:
                # The store erases a message whose problem ends in these words.
                must_erase = isinstance(problem, SecretRefused) and message.data != ERASED
                why = f"{problem.message}\nit was {ERASURE}" if must_erase else problem.message
                self._take_out(message, None)
                changes.messages.append(Read(message.run, message.id, storable(why)))
                return
        self._take_out(message, wait)
        if wait is not None:
            self.end(wait)
            text, wait.value = wait.outcome_of(message, text, value)
            wait.op.message = message.id if message.kind == Mail.SIGNAL else None
            self._transitions.deliver_now(execution, wait.op, State.COMPLETED, text)
        elif message.kind == Mail.RESULT:
            self._take_result(message)
        elif message.kind == Mail.WITHDRAW:
            if request := self.mailbox.request_with(message.operation):
                self.mailbox.remove(request)
                changes.messages.append(Read(request.run, request.id, WITHDRAWN))
        elif message.kind == Mail.HURRY:
            self._steps.end_back_offs()
            self._restart_timers_from_ahead(now)
        elif not execution.finalizer.cancelled:
            execution.cancel(CANCELLED, now)
        # A turn that blocks the run is not stored, so its message stays unread.
        if not execution.loop.dead:
            changes.messages.append(Read(message.run, message.id))

    def _take_out(self, message: Message, taker: ReceiveRequest | None) -> None:
        for wait in self.mailbox.left_short(message, taker) if message.kind == Mail.EVENT else ():
            self._fetch_event(wait)
        self.mailbox.remove(message)

    def _take_result(self, message: Message) -> None:
        join = self._execution.open.get(message.operation or 0)
        if isinstance(join, JoinRequest):
            outcome = (message.data, None) if message.name == State.COMPLETED else (None, message.data)
            self._transitions.deliver_now(self._execution, join.op, message.name, *outcome)

    def _restart_timers_from_ahead(self, now: int) -> None:
        for request in self.timers.items():
            if isinstance(request, TimerRequest):
                op = request.op
                length = json.loads(op.input).get("ms")  # as recorded, since the code may have changed
                if length is not None and was_ahead((op.wake_at or 0) - length, now):
                    self._set_timer(request, now + length)

    def _fetch_event(self, wait: ReceiveRequest) -> None:
        self.mailbox.stop_listening(wait)
        self.unstored[wait] = None
        self._services.outbox.changes.event_waits.append(
            EventWait(wait.op.run, wait.name, wait.shape, wait.topic or "")
        )
        self._services.after_commit.append((wait.op.run, functools.partial(self._stored, wait)))

    def _stored(self, wait: ReceiveRequest) -> None:
        if wait in self.unstored:
            del self.unstored[wait]
            self.mailbox.listen(wait)
            self._transitions.schedule_turn()
