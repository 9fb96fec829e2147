"""Takes one run's steps from asked-for to settled: through their queue, to a slot, and through their retries."""

from __future__ import annotations

import functools
import logging
import math
from collections import deque
from collections.abc import Callable
from typing import Any

from durable_cli.engine.attempt_failures import AttemptFailure
from durable_cli.engine.attempts import RunningAttempt
from durable_cli.engine.queue_keys import queue_key_of
from durable_cli.engine.services import Services
from durable_cli.engine.step_handle import StepHandle
from durable_cli.engine.timer_heap import TimerHeap
from durable_cli.engine.transitions import Transitions
from durable_cli.model.problems import InputError
from durable_cli.model.records.failures import ErrorInfo
from durable_cli.model.records.operations import CUT_OFF, Operation, Role, State, key_of
from durable_cli.model.records.progress import progress_text
from durable_cli.model.records.runs import Block, Claim, blockage
from durable_cli.model.scheduling.queues import Permit
from durable_cli.model.times import describe
from durable_cli.replay.requests import StepRequest

log = logging.getLogger("durable.steps")

_CANCELLED = ErrorInfo("CancelledError", "the step was cancelled", "cancelled").dumps()
_HELD = "waiting for a timed-out or cancelled attempt of the step that it undoes to return"


class RunSteps:
    def __init__(self, services: Services, run: Claim, transitions: Transitions) -> None:
        self._services = services
        self.run = run
        self._transitions = transitions
        self.in_line: deque[StepRequest] = deque()
        self.attempts: dict[int, RunningAttempt] = {}
        # For each step that its queue has let through.
        self.permits: dict[int, Permit] = {}
        # Steps that a crash cut off. Once all have come to an end, the run is cleared of that crash.
        self.cut_off: set[int] | None = set() if run.crashes else None
        # Made on first use.
        self.back_offs: TimerHeap[StepRequest] | None = None
        # Undos that wait for the step that they undo to return.
        self.held: tuple[StepRequest, ...] = ()
        # Steps whose retries are used up, and which want a person.
        self.exhausted: tuple[StepRequest, ...] = ()
        # Why the run has to wait for other code.
        self.blockage: ErrorInfo | None = None
        # For the log: the last error of each step that has had one.
        self.errors: dict[str | None, ErrorInfo] | None = None
        self._is_paused = self._is_closed = self._has_mixed_line = False

    @property
    def is_working(self) -> bool:
        return bool(self.attempts or self.in_line or self.held)

    # What the body asks for.

    def begin(self, request: StepRequest) -> None:
        """Take up a step that is new, or that the journal has as unfinished."""
        op = request.op
        if op.attempts and not self._resume(request):
            return
        if request.step.queue and op.status != State.BLOCKED and not self._find_key(request):
            return
        if op.status == State.PENDING and not (op.role or request.step.queue):
            self._line_up(request)
        elif op.status == State.RETRYING:
            self._wait_until(request, op.wake_at or 0)
        elif op.status == State.BLOCKED:
            self.exhausted += (request,)
        else:
            self._offer(request)

    def give_up(self, request: StepRequest) -> None:
        """The body no longer wants this step. If it is under way, what comes of it is still recorded."""
        op = request.op
        if attempt := self.attempts.get(op.number):
            if request.interrupt:
                attempt.interrupt()
            return
        if self.back_offs:
            self.back_offs.drop(request)
        self._return_permit(op.number, started=False)
        self._note_survived(op)
        self._stop_holding(request)
        self._transitions.settle(op, State.CANCELLED, error=_CANCELLED)
        # It stays in line until it comes to the front, and is passed over then.
        while self.in_line and self.in_line[0].op.status != State.PENDING:
            self.in_line.popleft()
        if not self.in_line:
            self._services.slots.leave(self)
        elif not self.in_line[0].step.needs_thread:
            self._services.slots.stop_waiting_for_thread(self)

    # Queues and slots.

    def take_permit(self, number: int, permit: Permit, request: StepRequest | None) -> None:
        """The queue has let this step through. There is no `request` until the replay has come to it."""
        if number not in self.permits:
            self.permits[number] = permit
            self._services.permits.grant(permit)
            if request:
                self._offer(request)

    def return_unused_permits(self) -> None:
        in_use = {request.op.number for request in self.in_line} | self.attempts.keys()
        for number in self.permits.keys() - in_use:
            self._return_permit(number, started=False)

    def start_next(self, now: int) -> RunningAttempt | None:
        request = self.in_line.popleft()
        op = request.op
        if op.status != State.PENDING:
            if not (self.in_line or self.attempts):
                self._transitions.schedule_turn()  # so that it is seen to be idle
            return None
        self._transitions.start(op, now, request.step.defaults_for_undo)
        if self.permits and (permit := self.permits.get(op.number)):
            self._services.permits.start(permit, now)
        attempt = self.attempts[op.number] = RunningAttempt(self._services.executors, self.run, request, self)
        return attempt

    def let_others_pass(self) -> bool:
        """Its next step finds no thread. True if one that needs none is now next."""
        if self._has_mixed_line:
            self._has_mixed_line = False
            self.in_line = deque(sorted(self.in_line, key=lambda request: request.step.needs_thread))
        return not self.in_line[0].step.needs_thread

    def set_paused(self, is_paused: bool) -> None:
        """While it is paused, its steps keep their order but ask for no slot."""
        self._is_paused = is_paused
        if is_paused:
            self._services.slots.leave(self)
        elif self.in_line:
            self._services.slots.join(self)

    def end_back_offs(self, until: float = math.inf) -> None:
        while self.back_offs and self.back_offs.first_time() <= until:
            self._offer(self.back_offs.pop())

    # What an attempt reports.

    def attempt_progressed(self, attempt: StepHandle, text: str) -> None:
        if not self._is_closed:
            self._transitions.set_progress(attempt.request.op, text)
            self._services.request_commit()

    def attempt_wrote(
        self,
        attempt: StepHandle,
        items: list[str],
        checkpoint: str | None,
        on_stored: Callable[[bool], None],
    ) -> None:
        if self._is_closed:
            on_stored(False)
            return
        self._transitions.emit(attempt.request.op, attempt.attempt, items)
        if checkpoint is not None:
            self._transitions.set_checkpoint(attempt.request.op, checkpoint)
        self._services.after_commit.append((self.run.seq, lambda: on_stored(not self._is_closed)))
        self._services.request_commit()

    def attempt_succeeded(self, attempt: RunningAttempt, output: str, value: Any) -> None:
        request, now = attempt.request, self._services.clock()
        if self._let_go_of(attempt, State.COMPLETED, now):
            request.value = value
            self._transitions.succeed(request.op, output, now, request.step.defaults_for_undo)

    def attempt_failed(self, attempt: RunningAttempt, failure: AttemptFailure) -> None:
        result = State.FAILED if failure.retry_after is None else "postponed"
        if not self._let_go_of(attempt, result, self._services.clock()):
            return
        if failure.is_unloadable:
            self._wait_for_code(attempt.request, failure.error)
        else:
            self._fail(attempt.request, failure)

    def attempt_cancelled(self, attempt: RunningAttempt) -> None:
        if self._let_go_of(attempt, State.CANCELLED, self._services.clock()):
            if not attempt.launched:
                self._transitions.take_back_start(attempt.request.op)
            self._transitions.settle(attempt.request.op, State.CANCELLED, error=_CANCELLED)

    def attempt_taken_back(self, attempt: RunningAttempt) -> None:
        op = attempt.request.op
        self._services.slots.vacate(attempt)
        del self.attempts[op.number]
        if permit := self.permits.get(op.number):
            self._services.permits.take_back_start(permit)
        self._transitions.take_back_start(op)
        self._transitions.await_slot(op)
        self.in_line.appendleft(attempt.request)
        self._has_mixed_line = True
        self.set_paused(self._is_paused)
        if attempt.request.abandoned_in is not None:
            self.give_up(attempt.request)
        self._transitions.schedule_turn()

    def _let_go_of(self, attempt: RunningAttempt, result: str, now: int) -> bool:
        """False if the run has left memory, so that nothing more is to be recorded."""
        op = attempt.request.op
        self._services.slots.release(attempt, result, now)
        del self.attempts[op.number]
        if self.permits:
            self._return_permit(op.number, started=True)
        if self._is_closed:
            self._services.request_commit()
            return False
        if self.cut_off:
            self._note_survived(op)
        if attempt.latest_progress:
            self._transitions.set_progress(op, attempt.latest_progress)
        return True

    # Stopping.

    def drop_waiting(self) -> None:
        """Start nothing more."""
        self.in_line.clear()
        self.back_offs = None
        for request in self.held:
            self._stop_holding(request)
        self._services.slots.leave(self)
        self.return_unused_permits()

    def interrupt_all(self) -> None:
        self.drop_waiting()
        for attempt in list(self.attempts.values()):
            attempt.interrupt()
            attempt.straggle()

    def close(self) -> None:
        """The run leaves memory. Nothing that its attempts still do is recorded."""
        self._is_closed = True
        if self.attempts or self.in_line or self.permits or self.held:
            self.interrupt_all()

    def _resume(self, request: StepRequest) -> bool:
        """Deal with an attempt that an engine's end cut off. False if the step must not run again."""
        op = request.op
        if op.status == State.RUNNING:
            self._transitions.fail_attempt(op, CUT_OFF, ended_at=None, counts=False)
        was_cut_off = op.status == State.RUNNING or op.error == CUT_OFF
        if was_cut_off and request.step.at_most_once:
            self._transitions.settle(op, State.FAILED, error=CUT_OFF)
            return False
        if self.cut_off is not None and (was_cut_off or op.status == State.PENDING):
            self.cut_off.add(op.number)
        return True

    def _find_key(self, request: StepRequest) -> bool:
        """False if the step has failed for want of one."""
        try:
            request.queue_key = queue_key_of(request)
        except InputError as error:
            self._return_permit(request.op.number, started=False)
            self._note_survived(request.op)
            self._transitions.settle(
                request.op, State.FAILED, error=ErrorInfo.capture(error, request.name).dumps()
            )
            return False
        return True

    def _offer(self, request: StepRequest) -> None:
        """Send a step to its queue, or if it has none or has been let through, into the line for a slot."""
        op, queue = request.op, request.step.queue
        if op.role == Role.UNDO and self._hold_back(request):
            return
        if queue:
            self._services.permits.declare(queue, self._services.clock)
            self._services.permits.note_step(self.run.workflow, queue, request.queue_key)
            permit = self.permits.get(op.number)
            # It may have begun to wait before the code gave it this queue, or a key.
            if permit and (permit.queue != queue.name or (request.queue_key and not permit.key)):
                self._return_permit(op.number, started=False)
            if op.number not in self.permits:
                self._transitions.enqueue(op, queue.name, request.queue_key, self.run.priority)
                return
        self._transitions.await_slot(op)
        self._line_up(request)

    def _line_up(self, request: StepRequest) -> None:
        if not (self.in_line or self._is_paused):
            self._services.slots.join(self)
        elif self.in_line and self.in_line[-1].step.needs_thread and not request.step.needs_thread:
            self._has_mixed_line = True
            self._services.slots.stop_waiting_for_thread(self)
        self.in_line.append(request)

    def _fail(self, request: StepRequest, failure: AttemptFailure) -> None:
        """Schedule the next attempt, park the step for a person, or hand the failure to the workflow."""
        op, policy, error, wait = request.op, request.step.retry, failure.error, failure.retry_after
        text = error.dumps()
        self.errors = (self.errors or {}) | {op.name: error}
        now, may_retry = self._services.clock(), not failure.final and request.abandoned_in is None
        self._transitions.fail_attempt(op, text, ended_at=now, counts=wait is None)
        if wait is None and may_retry and policy and policy.allows_another(op.failures):
            wait = policy.wait_after(op.failures)
            log.info(
                "attempt %d failed (%s)%s; next in %s",
                op.attempts,
                error.type,
                f" at {error.location}" if error.location else "",
                describe(wait),
                extra={**self._labels(op), "attempt": op.attempts},
            )
        if may_retry and wait is not None:
            self._transitions.back_off(op, now + wait)
            self._wait_until(request, now + wait)
        elif may_retry and policy and policy.exhausted == "block":
            self._transitions.wait_for_person(op, text)
            self.exhausted += (request,)
        elif wait is not None:  # it has not failed, so a retry that wants it after all runs it again
            self._transitions.settle(op, State.CANCELLED, error=_CANCELLED)
        else:
            self._transitions.settle(op, State.FAILED, error=text)
        self._transitions.schedule_turn()

    def _wait_for_code(self, request: StepRequest, error: ErrorInfo) -> None:
        """The step has not begun, so it has not failed either, and nothing is undone for it."""
        self._transitions.take_back_start(request.op)
        self._transitions.await_slot(request.op)
        if request.abandoned_in is None:
            self.blockage = blockage(Block.UNLOADABLE, error.message, step=request.op.name)
            self._transitions.schedule_turn()
        else:
            self._transitions.settle(request.op, State.CANCELLED, error=_CANCELLED)

    def _wait_until(self, request: StepRequest, time: int) -> None:
        if self.back_offs is None:
            self.back_offs = TimerHeap()
        self.back_offs.set(request, time)

    def _hold_back(self, request: StepRequest) -> bool:
        """Keep an undo from its queue and from a slot while the step that it undoes may still act."""
        op, slots = request.op, self._services.slots
        undone = key_of(self.run.seed, op.parent or 0)
        if undone not in slots.stragglers:
            return False
        self._return_permit(op.number, started=False)
        self._transitions.await_slot(op)
        self._transitions.set_progress(op, progress_text(None, None, _HELD))
        slots.held.add(request)
        self.held += (request,)
        slots.stragglers.when_gone(undone, functools.partial(self._let_go, request))
        log.warning("the undo is %s", _HELD, extra=self._labels(op))
        return True

    def _let_go(self, request: StepRequest) -> None:
        if request in self.held:
            self._stop_holding(request)
            self._offer(request)
            self._transitions.schedule_turn()

    def _stop_holding(self, request: StepRequest) -> None:
        if request in self.held:
            self._services.slots.held.discard(request)
            self.held = tuple(each for each in self.held if each is not request)
            if not self._is_closed:
                self._transitions.set_progress(request.op, None)

    def _note_survived(self, op: Operation) -> None:
        if self.cut_off:
            self.cut_off.discard(op.number)

    def _return_permit(self, number: int, *, started: bool) -> None:
        if permit := self.permits.pop(number, None):
            self._services.permits.give_back(permit, started=started)

    def _labels(self, op: Operation) -> dict[str, str]:
        return {"run_id": self.run.id, "workflow": self.run.workflow, "step": op.name}
