"""Takes steps from asked-for to settled: through their queue, to a slot, and through their retries."""

from __future__ import annotations

import functools
import logging
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from durable_cli.engine.attempts import Executors, Outcome, RunningAttempt
from durable_cli.engine.gates import Gate, Gates
from durable_cli.model.failures import ErrorInfo
from durable_cli.model.operations import Attempt, Operation, Role, State, key_of
from durable_cli.model.progress import progress_text
from durable_cli.model.times import describe
from durable_cli.replay.requests import StepRequest

if TYPE_CHECKING:
    from durable_cli.engine.active_run import ActiveRun
    from durable_cli.engine.shared import Shared

log = logging.getLogger("durable.steps")

_CUT_OFF = ErrorInfo(
    "Interrupted", "the engine stopped while this attempt was running", "interrupted"
).dumps()
_CANCELLED = ErrorInfo("CancelledError", "the step was cancelled", "cancelled").dumps()
_HELD = "waiting for a timed-out or cancelled attempt of the step that it undoes to return"


class StepRunner:
    def __init__(self, shared: Shared, executors: Executors, slots: int) -> None:
        self._shared = shared
        self._executors = executors
        self.slots = slots
        self.gates = Gates()
        self.running: set[RunningAttempt] = set()
        self.stragglers = executors.stragglers
        # The undos that wait for one of those.
        self.held: set[StepRequest] = set()
        # By priority, the runs with steps that wait for a slot. They take turns, so a fan holds up nobody.
        self._line: dict[int, dict[ActiveRun, None]] = {}
        # Attempts and their milliseconds since they were last stored, by step, outcome and length.
        self._totals: dict[tuple[str, str, int], list[int]] = {}

    @property
    def runs_in_line(self) -> int:
        return sum(map(len, self._line.values()))

    @property
    def can_start(self) -> bool:
        return bool(self._line) and len(self.running) < self.slots

    def begin(self, resident: ActiveRun, request: StepRequest) -> None:
        """Take up a step that is new, or that the journal has as unfinished."""
        op = request.op
        if op.status == State.RUNNING:
            self._record(op, _CUT_OFF, ended_at=None)
            if request.step.at_most_once:
                resident.settle(op, State.FAILED, error=_CUT_OFF)
                return
        if resident.cut_off is not None and op.attempts and op.status in (State.RUNNING, State.PENDING):
            resident.cut_off.add(op.number)
        if op.status == State.RETRYING:
            resident.waits.timers.set(request, op.wake_at or 0)
        elif op.status == State.BLOCKED:
            resident.exhausted.append(request)
        else:
            self.offer(resident, request)

    def offer(self, resident: ActiveRun, request: StepRequest) -> None:
        """Send a step to its queue, or if it has none or has been let through, into the line for a slot."""
        op, queue = request.op, request.step.queue
        if op.role == Role.UNDO and self._hold_back(resident, request):
            return
        if queue and op.number not in resident.permits:
            self.gates.declare(queue)
            if (op.status, op.queue) != (State.QUEUED, queue.name):
                op.status, op.queue, op.priority = State.QUEUED, queue.name, resident.run.priority
                op.wake_at = None
                self._shared.outbox.touch(op)
            return
        if op.status != State.PENDING:
            op.status, op.wake_at = State.PENDING, None
            self._shared.outbox.touch(op)
        if not resident.in_line:
            self._line.setdefault(resident.run.priority, {})[resident] = None
        resident.in_line.append(request)

    def grant(self, resident: ActiveRun, number: int, gate: Gate) -> None:
        """The queue has let this step through."""
        request = resident.execution.open.get(number)
        is_waiting = isinstance(request, StepRequest) and request.op.status == State.QUEUED
        if (
            number in resident.permits
            or resident.execution.loop.dead
            or (resident.caught_up and not is_waiting)
        ):
            return
        resident.permits[number] = gate
        gate.grant()
        if resident.caught_up and isinstance(request, StepRequest):
            self.offer(resident, request)

    def give_up(self, resident: ActiveRun, request: StepRequest) -> None:
        """The body no longer wants this step. If it is under way, what comes of it is still recorded."""
        if attempt := resident.attempts.get(request.op.number):
            if request.interrupt:
                attempt.interrupt()
        else:
            # It stays in line until its turn comes, and is passed over then.
            self._return_permit(resident, request.op.number, started=False)
            self._clear(resident, request.op)
            self._stop_holding(resident, request)
            resident.settle(request.op, State.CANCELLED, error=_CANCELLED)
            while resident.in_line and resident.in_line[0].op.status != State.PENDING:
                resident.in_line.popleft()
            if not resident.in_line:
                self._leave_line(resident)

    def reserve(self) -> list[RunningAttempt]:
        """Fill the free slots. The attempts start only after the commit that records them."""
        starting: list[RunningAttempt] = []
        now, free = self._shared.clock(), self.slots - len(self.running)
        for priority in sorted(self._line, reverse=True):
            rotation = deque(self._line.pop(priority))
            while rotation and len(starting) < free:
                resident = rotation.popleft()
                request = resident.in_line.popleft()
                if request.op.status == State.PENDING:
                    starting.append(self._reserve(resident, request, now))
                if resident.in_line:
                    rotation.append(resident)
                elif not resident.attempts:
                    resident.rouse()
            if rotation:
                self._line[priority] = dict.fromkeys(rotation)
        self.running.update(starting)
        return starting

    def launch(self, attempts: Sequence[RunningAttempt]) -> None:
        for attempt in attempts:
            attempt.launch()
        self._executors.large_results.go_on()

    def take_totals(self) -> list[tuple[str, str, int, int, int]]:
        totals, self._totals = self._totals, {}
        return [(*key, count, millis) for key, (count, millis) in totals.items()]

    def return_unused_permits(self, resident: ActiveRun) -> None:
        if resident.permits:
            in_line = {request.op.number for request in resident.in_line}
            for number in resident.permits.keys() - in_line:
                self._return_permit(resident, number, started=False)

    def drop_waiting(self, resident: ActiveRun) -> None:
        resident.in_line.clear()
        for request in list(resident.held):
            self._stop_holding(resident, request)
        self._leave_line(resident)
        for number in resident.permits.keys() - resident.attempts.keys():
            self._return_permit(resident, number, started=False)

    def drop_all(self, resident: ActiveRun) -> None:
        self.drop_waiting(resident)
        for attempt in list(resident.attempts.values()):
            attempt.interrupt()
            attempt.straggle()

    def _hold_back(self, resident: ActiveRun, request: StepRequest) -> bool:
        """Keep an undo from its queue and from a slot while the step that it undoes may still act."""
        op, run = request.op, resident.run
        undone = key_of(run.seed, op.parent or 0)
        if undone not in self.stragglers:
            return False
        self._return_permit(resident, op.number, started=False)
        op.status, op.wake_at, op.progress = State.PENDING, None, progress_text(None, None, _HELD)
        self._shared.outbox.touch(op)
        self.held.add(request)
        resident.held += (request,)
        self.stragglers.when_gone(undone, functools.partial(self._let_go, resident, request))
        log.warning(
            "the undo is %s", _HELD, extra={"run_id": run.id, "workflow": run.workflow, "step": op.name}
        )
        return True

    def _let_go(self, resident: ActiveRun, request: StepRequest) -> None:
        if request in self.held:
            self._stop_holding(resident, request)
            self._shared.outbox.touch(request.op)
            self.offer(resident, request)
            resident.rouse()

    def _stop_holding(self, resident: ActiveRun, request: StepRequest) -> None:
        if request in self.held:
            self.held.remove(request)
            resident.held = tuple(each for each in resident.held if each is not request)
            request.op.progress = None

    def _reserve(self, resident: ActiveRun, request: StepRequest, now: int) -> RunningAttempt:
        op = request.op
        op.status, op.started_at, op.progress = State.RUNNING, now, None
        op.attempts += 1
        self._shared.outbox.touch(op)
        if resident.permits and (gate := resident.permits.get(op.number)):
            gate.start(now)
        attempt = resident.attempts[op.number] = RunningAttempt(
            self._executors, resident, request, self._ended
        )
        return attempt

    def _ended(self, attempt: RunningAttempt, outcome: Outcome) -> None:
        resident, request = attempt.resident, attempt.request
        op = request.op
        self.running.discard(attempt)
        del resident.attempts[op.number]
        if resident.permits:
            self._return_permit(resident, op.number, started=True)
        self._count(attempt, outcome)
        if resident.gone:
            self._shared.request_commit()
            return
        if resident.cut_off:
            self._clear(resident, op)
        if outcome.output is not None:
            request.value = outcome.value
            resident.settle(op, State.COMPLETED, outcome.output)
        elif outcome.error is None:
            if not attempt.launched:
                op.attempts -= 1
            resident.settle(op, State.CANCELLED, error=_CANCELLED)
        else:
            self._failed(resident, request, outcome.error, outcome)

    def _failed(self, resident: ActiveRun, request: StepRequest, error: ErrorInfo, outcome: Outcome) -> None:
        """Schedule the next attempt, park the step for a person, or hand the failure to the workflow."""
        op, policy, wait, text = request.op, request.step.retry, outcome.retry_after, error.dumps()
        self._record(op, text, ended_at=self._shared.clock())
        may_retry = not outcome.final and request.abandoned_in is None
        if wait is None:
            op.failures += 1
            if may_retry and policy and policy.allows_another(op.failures):
                wait = policy.wait_after(op.failures)
                log.info(
                    "attempt %d failed (%s); next in %s",
                    op.attempts,
                    error.type,
                    describe(wait),
                    extra={"run_id": resident.run.id, "workflow": resident.run.workflow, "step": op.name},
                )
        if may_retry and wait is not None:
            op.status, op.wake_at = State.RETRYING, self._shared.clock() + wait
            if not resident.execution.loop.dead:
                resident.waits.timers.set(request, op.wake_at)
        elif may_retry and policy and policy.exhausted == "block":
            op.status, op.error = State.BLOCKED, text
            resident.exhausted.append(request)
        else:
            resident.settle(op, State.FAILED, error=text)
            return
        self._shared.outbox.touch(op)
        resident.rouse()

    def _count(self, attempt: RunningAttempt, outcome: Outcome) -> None:
        op = attempt.request.op
        took = max(self._shared.clock() - (op.started_at or 0), 0)
        if outcome.error:
            result = "postponed" if outcome.retry_after is not None else State.FAILED
        else:
            result = State.COMPLETED if outcome.output else State.CANCELLED
        total = self._totals.setdefault((op.name, result, took.bit_length()), [0, 0])
        total[0] += 1
        total[1] += took

    def _record(self, op: Operation, error: str, ended_at: int | None) -> None:
        attempt = Attempt(op.run, op.number, op.attempts, op.started_at, ended_at, error)
        self._shared.outbox.changes.attempts.append(attempt)

    def _clear(self, resident: ActiveRun, op: Operation) -> None:
        if resident.cut_off:
            resident.cut_off.discard(op.number)

    def _return_permit(self, resident: ActiveRun, number: int, *, started: bool) -> None:
        if gate := resident.permits.pop(number, None):
            gate.give_back(started=started)

    def _leave_line(self, resident: ActiveRun) -> None:
        priority = resident.run.priority
        if resident in self._line.get(priority, ()):
            del self._line[priority][resident]
            if not self._line[priority]:
                del self._line[priority]
