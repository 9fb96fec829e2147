"""One run's timers, joins and receives, and which of them is next.

Messages and due timers are taken in time order, and a message wins a tie.
"""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING

from durable_cli.engine.mailbox import Mailbox
from durable_cli.engine.timer_heap import TimerHeap
from durable_cli.model.failures import ErrorInfo, storable
from durable_cli.model.inputs import ERASED, ERASURE, SecretRefused, receive
from durable_cli.model.messages import Mail, Message
from durable_cli.model.operations import State, end_topic
from durable_cli.model.problems import InvalidValue
from durable_cli.model.runs import CANCELLED
from durable_cli.model.times import SECOND, describe, was_ahead
from durable_cli.replay.requests import JoinRequest, ReceiveRequest, Request, StepRequest, TimerRequest

if TYPE_CHECKING:
    from durable_cli.engine.active_run import ActiveRun


class Waits:
    def __init__(self, resident: ActiveRun) -> None:
        self._resident = resident
        self._execution = resident.execution
        self._shared = resident.shared
        self.mailbox = Mailbox()
        # Timers and back-offs. None stands for the workflow's own time-out.
        self.timers: TimerHeap[Request | None] = TimerHeap()
        # Event waits listen only once they are stored, because that commit fetches the earlier events.
        self.unstored: dict[ReceiveRequest, None] = {}

    def begin(self, request: Request) -> None:
        op, changes, stored = request.op, self._shared.outbox.changes, request.op.status == State.WAITING
        if isinstance(request, TimerRequest):
            if op.wake_at is None:
                op.wake_at = self._timers_start() + request.millis if request.until is None else request.until
            self.timers.set(request, op.wake_at)
        elif isinstance(request, JoinRequest):
            if not stored:
                op.topic = end_topic(request.child_id)
                changes.joins.append((op.run, op.number, request.child_id))
        elif isinstance(request, ReceiveRequest):
            stored = stored and op.topic == request.topic
            op.topic = request.topic
            if request.topic:
                self._fetch_event(request)
            else:
                self.mailbox.listen(request)
        if not stored:
            op.status = State.WAITING
            self._shared.outbox.touch(op)

    def end(self, request: Request) -> None:
        """The body has given this up."""
        self.timers.drop(request)
        if isinstance(request, ReceiveRequest):
            self.unstored.pop(request, None)
            self.mailbox.stop_listening(request)
        elif isinstance(request, JoinRequest) and request.must_settle:
            op = request.op
            self._shared.outbox.changes.child_cancels.append((op.run, op.number, request.child_id))

    def stored(self, wait: ReceiveRequest) -> None:
        if wait in self.unstored:
            del self.unstored[wait]
            self.mailbox.listen(wait)

    def take_turn(self) -> bool:
        """Deliver the next message or due timer. False if there is none."""
        delivery, due = self.mailbox.earliest(), self.timers.first_time()
        if due > self._shared.watermark or self.unstored:
            due = math.inf
        if delivery and delivery[0].at <= due:
            self._read(*delivery)
        elif due < math.inf:
            self._fire(self.timers.pop())
        else:
            return False
        return True

    def _timers_start(self) -> int:
        """A run's time does not go back, so it is ahead of a clock that has been set back.

        A small lead is waited out, so that the run sees its whole sleep pass. A large one would stall the run.
        """
        now, run_time = self._shared.clock(), self._execution.now
        return run_time if 0 < run_time - now <= SECOND else now

    def _fire(self, request: Request | None) -> None:
        execution, now = self._execution, self._shared.clock()
        if isinstance(request, StepRequest):
            self._shared.steps.offer(self._resident, request)
        elif request is not None:
            request.op.settle(State.COMPLETED, now)
            execution.deliver(request.op, now)
        elif not execution.ending and not execution.conclusion.cancelled:
            message = f"the run took longer than its time-out of {describe(self._resident.timeout or 0)}"
            execution.cancel(ErrorInfo("TimeoutError", message, "timeout"), now)

    def _read(self, message: Message, wait: ReceiveRequest | None) -> None:
        execution, changes, now = self._execution, self._shared.outbox.changes, self._shared.clock()
        self.mailbox.remove(message)
        if message.kind == Mail.EVENT:
            # Each wait was posted one earlier event. If this was it, it needs the next.
            for other in self.mailbox.waits_for(message):
                self._fetch_event(other)
        if wait is not None:
            limit = execution.setting.max_value_size
            try:
                text, wait.value = receive(wait.codec, message.data or "null", limit, "it")
            except InvalidValue as problem:
                # The store erases a message whose problem ends in these words.
                must_erase = isinstance(problem, SecretRefused) and message.data != ERASED
                why = f"{problem.message}\nit was {ERASURE}" if must_erase else problem.message
                changes.set_aside.append((message.run, message.id, storable(why)))
                return
            self.end(wait)
            wait.op.settle(State.COMPLETED, now, text)
            execution.deliver(wait.op, now)
        elif message.kind == Mail.RESULT:
            self._take_result(message, now)
        elif message.kind == Mail.HURRY:
            self._end_back_offs()
            self._restart_timers_from_ahead(now)
        elif not execution.conclusion.cancelled:
            execution.cancel(CANCELLED, now)
        # A turn that blocks the run is not stored, so its message stays unread.
        if not execution.loop.dead:
            changes.consumed.append((message.run, message.id))
        elif wait is not None:
            wait.op.reopen()

    def _take_result(self, message: Message, now: int) -> None:
        join = self._execution.open.get(message.operation or 0)
        if isinstance(join, JoinRequest):
            succeeded = message.name == State.COMPLETED
            join.op.settle(message.name, now, *((message.data, None) if succeeded else (None, message.data)))
            self._execution.deliver(join.op, now)

    def _end_back_offs(self) -> None:
        for request in self.timers.items():
            if isinstance(request, StepRequest):
                self.timers.drop(request)
                self._shared.steps.offer(self._resident, request)

    def _restart_timers_from_ahead(self, now: int) -> None:
        for request in self.timers.items():
            if isinstance(request, TimerRequest):
                op = request.op
                length = json.loads(op.input).get("ms")  # as recorded, since the code may have changed
                if length is not None and was_ahead((op.wake_at or 0) - length, now):
                    op.wake_at = now + length
                    self.timers.set(request, now + length)
                    self._shared.outbox.touch(op)

    def _fetch_event(self, wait: ReceiveRequest) -> None:
        self.mailbox.stop_listening(wait)
        self.unstored[wait] = None
        self._shared.outbox.changes.event_waits.append((wait.op.run, wait.name, wait.shape, wait.topic or ""))
        self._shared.awaiting_commit.append((self._resident, wait))
