"""A run that is in memory: feeds its execution with outcomes, and hands what that asks for to its parts.

`RunSteps` runs its steps and `Waits` keeps its timers and messages. Both change operations only through the
run's `Transitions`, which records each change for the next commit.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Callable
from time import perf_counter

from durable_cli.actions.changes import Spawn, Standing, Survivor
from durable_cli.actions.exchange import Arrival
from durable_cli.actions.finish import Finish
from durable_cli.engine.run_steps import RunSteps
from durable_cli.engine.services import Services
from durable_cli.engine.transitions import Transitions
from durable_cli.engine.waits import Waits
from durable_cli.model.formats.documents import compact
from durable_cli.model.problems import Conflict
from durable_cli.model.records.failures import ErrorInfo, storable
from durable_cli.model.records.messages import Mail, Message
from durable_cli.model.records.operations import SETTLED, Kind, State, key_of
from durable_cli.model.records.runs import BLOCKED_BY_CODE, CANCELLED, Block, Ending, NewRun, Status, blockage
from durable_cli.model.scheduling.queues import Permit
from durable_cli.model.scheduling.schedules import load_policy
from durable_cli.replay.execution import Execution
from durable_cli.replay.requests import Request, SpawnRequest, StepRequest


class Phase(enum.Enum):
    REPLAYING = enum.auto()
    LIVE = enum.auto()
    GONE = enum.auto()


REPLAYING, LIVE, GONE = Phase
_RUNNING: tuple[str, str | None] = (Status.RUNNING, None)


class ActiveRun:
    def __init__(
        self,
        services: Services,
        execution: Execution,
        arrival: Arrival,
        on_runnable: Callable[[ActiveRun], None],
    ) -> None:
        self._services = services
        self.execution = execution
        self.run = run = execution.run
        self.phase = REPLAYING
        # The bytes that it was loaded with.
        self.size = arrival.size
        # Made on first use: a run of nothing but steps needs none of it.
        self._waits: Waits | None = None
        self._spawning = 0
        self._standing = _RUNNING
        self._on_runnable = on_runnable
        execution.on_halt = schedule_turn = self.schedule_turn
        self._transitions = Transitions(services.outbox, services.clock, schedule_turn)
        self.steps = RunSteps(services, run, self._transitions)
        if arrival.mail:
            self.waits.mailbox.load(arrival.mail)
        # A job applies its schedule's retry and time-out to its one step, and a workflow to its whole run.
        self._policy = None if run.policy is None or execution.workflow.is_job else load_policy(run.policy)
        if timeout := (self._policy and self._policy.timeout) or execution.workflow.timeout:
            self.waits.time_out_after(timeout, run.timed_from or services.watermark)

    @property
    def waits(self) -> Waits:
        if self._waits is None:
            self._waits = Waits(self._services, self.execution, self._transitions, self.steps)
        return self._waits

    @property
    def next_timer(self) -> float:
        first = self._waits.timers.first_time() if self._waits else math.inf
        return min(first, self.steps.back_offs.first_time()) if self.steps.back_offs else first

    @property
    def has_outcomes(self) -> bool:
        """Whether any has yet to be given to the body, and so to be stored."""
        return bool(self._transitions.settled)

    @property
    def has_unstored_waits(self) -> bool:
        return bool(self._waits and (self._waits.unstored or self._waits.awaits_signals))

    @property
    def is_idle(self) -> bool:
        """Whether all that it waits for is on disk, or will be with the next commit."""
        return not (self.steps.is_working or self.steps.permits or self._spawning or self.has_unstored_waits)

    @property
    def can_move(self) -> bool:
        """Whether it could leave memory without cutting anything off, although it may have work to start."""
        steps = self.steps
        return self.phase is LIVE and not (
            steps.attempts or steps.held or self._spawning or self.execution.ending
        )

    @property
    def is_suspect(self) -> bool:
        return self.steps.cut_off is not None

    def waits_only_for_timers(self) -> bool:
        return all(
            each.kind == Kind.TIMER or each.op.status == State.RETRYING
            for each in self.execution.open.values()
        )

    # What a commit brings.

    def schedule_turn(self) -> None:
        if self.phase is not GONE:
            self._on_runnable(self)

    def receive(self, message: Message) -> None:
        self.waits.mailbox.put(message)
        self.schedule_turn()
        if message.kind == Mail.CANCEL and self.steps.exhausted and self.execution.loop.dead:
            self.steps.interrupt_all()  # it takes no turn until those have settled

    def take_permit(self, number: int, permit: Permit) -> None:
        request = self.execution.open.get(number)
        if self.phase is REPLAYING:
            self.steps.take_permit(number, permit, None)
        elif (
            isinstance(request, StepRequest)
            and request.op.status == State.QUEUED
            and not self.execution.loop.dead
        ):
            self.steps.take_permit(number, permit, request)
        self.schedule_turn()

    def spawned(self, number: int, child_id: str, conflict: Conflict | None) -> None:
        self._spawning -= 1
        request = self.execution.open[number]
        if conflict:
            self._transitions.settle(
                request.op, State.FAILED, error=ErrorInfo.capture(conflict, request.name).dumps()
            )
        else:
            request.value = child_id
            self._transitions.settle(request.op, State.COMPLETED, compact(child_id))

    # Its turns.

    def take_turns(self, until: float) -> bool:
        """Go on as far as possible. False if time ran out first, by `perf_counter`."""
        if self.phase is REPLAYING and not self._replay(until):
            return False
        execution, settled, steps = self.execution, self._transitions.settled, self.steps
        loop = execution.loop
        while not loop.dead:
            if settled:
                execution.deliver(settled[0], self._services.clock())
                if not loop.dead:
                    settled.popleft()
            elif not (self._waits and self._waits.take_turn()):
                if steps.back_offs:
                    steps.end_back_offs(self._services.watermark)
                break
            self._carry_out()
            if perf_counter() > until:
                return False
        if steps.exhausted:
            self._block_if_exhausted()
        if steps.blockage and not loop.dead:
            execution.halt(steps.blockage)
        if loop.dead:
            self._stand_still()
        elif not execution.ending:
            self._report_standing()
        return True

    def finish(self) -> Finish | None:
        """The run's end, if it can be stored now. A blocked run lets its running steps settle first."""
        ending = self.execution.ending
        if ending is None or self.steps.attempts or self._spawning:
            return None
        despite_cancel = ending.status == Status.BLOCKED or self.execution.finalizer.cancelled is not None
        retry_in = self._retry_in(ending) if self._policy else None
        is_misfit = ending.status == Status.BLOCKED and bool(
            ending.error and ending.error.code in BLOCKED_BY_CODE
        )
        return Finish(self.run.seq, self.run.id, ending, despite_cancel, retry_in, is_misfit)

    def leave(self) -> None:
        self.phase = GONE
        self.steps.close()
        self.execution.close()
        # With the cycles broken, the memory is free at once.
        self._waits, self._transitions.schedule_turn = None, _nothing

    def _replay(self, until: float) -> bool:
        if not self.execution.catch_up(lambda: perf_counter() > until):
            return False
        self.phase = LIVE
        self._carry_out()
        if self.steps.permits:
            self.steps.return_unused_permits()
        return True

    def _retry_in(self, ending: Ending) -> int | None:
        retry, failures = self._policy and self._policy.retry, self.run.retries + 1
        may_help = ending.status == Status.FAILED and ending.error and not ending.error.fatal
        return retry.wait_after(failures) if retry and may_help and retry.allows_another(failures) else None

    def _carry_out(self) -> None:
        execution = self.execution
        self._transitions.record_turn(execution, self.run)
        asked, execution.asked = execution.asked, []
        for request in asked:
            if request.op.status in SETTLED or request.op.number not in execution.open:
                continue
            if isinstance(request, StepRequest):
                self.steps.begin(request)
            elif isinstance(request, SpawnRequest):
                self._spawn(request)
            else:
                self.waits.begin(request)
            if request.abandoned_in is not None:
                execution.abandoned.append(request)
        if execution.abandoned:
            abandoned, execution.abandoned = execution.abandoned, []
            for request in dict.fromkeys(abandoned):
                self._give_up(request)

    def _give_up(self, request: Request) -> None:
        if not isinstance(request, StepRequest):
            self.waits.end(request)
        elif request.op.status not in SETTLED:
            self.steps.give_up(request)

    def _spawn(self, request: SpawnRequest) -> None:
        run, number = self.run, request.op.number
        child = NewRun(request.child_id or key_of(run.seed, number), request.name, request.child_input)
        child.is_raw, child.trace = False, run.trace
        child.priority, child.parent, child.detached = run.priority, run.seq, request.detach
        # A default id is taken only if a crash came between the child's creation and this spawn's outcome.
        is_ours = request.child_id is None or request.role is not None
        child.same_input = _always if is_ours else request.same_input
        self._spawning += 1
        self._transitions.spawn(request.op, child.id)
        self._services.outbox.changes.spawns.append(Spawn(run.seq, number, child))

    def _block_if_exhausted(self) -> None:
        steps = self.steps
        steps.exhausted = tuple(request for request in steps.exhausted if request.op.status == State.BLOCKED)
        if steps.exhausted:
            op = steps.exhausted[0].op
            last = ErrorInfo.loads(op.error or "")
            message = f"step {op.name} has failed {op.failures} times, last with {last}"
            self.execution.halt(blockage(Block.EXHAUSTED, message, step=op.name))

    def _stand_still(self) -> None:
        self.steps.drop_waiting()
        self._waits = None
        self._transitions.keep_undelivered()

    def _report_standing(self) -> None:
        is_working = self.steps.in_line or self.steps.is_working or self._spawning
        standing = _RUNNING if is_working else (Status.SUSPENDED, storable(self.execution.location()))
        if (cancelled := self.execution.finalizer.cancelled) and cancelled == CANCELLED:
            standing = Status.CANCELLING, standing[1]
        if standing != self._standing:
            self._standing = standing
            self._services.outbox.changes.standings.append(Standing(self.run.seq, *standing))
        if self.steps.cut_off is not None and not self.steps.cut_off:
            self.steps.cut_off = None
            self._services.outbox.changes.survivors.append(Survivor(self.run.seq))


def _always(*_: str) -> bool:
    return True


def _nothing() -> None:
    pass
