"""A run that is in memory: feeds its execution with outcomes, and carries out what that asks for."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from time import perf_counter
from typing import TYPE_CHECKING

from durable_cli.actions.finish import Finish
from durable_cli.engine.waits import Waits
from durable_cli.model.documents import compact
from durable_cli.model.failures import ErrorInfo, storable
from durable_cli.model.messages import Message
from durable_cli.model.operations import SETTLED, Kind, Operation, State, child_topic, key_of
from durable_cli.model.problems import Conflict
from durable_cli.model.runs import CANCELLED, Block, Ending, NewRun, Status, blockage
from durable_cli.model.schedules import load_policy
from durable_cli.replay.execution import Execution
from durable_cli.replay.requests import Request, SpawnRequest, StepRequest

if TYPE_CHECKING:
    from durable_cli.engine.attempts import RunningAttempt
    from durable_cli.engine.gates import Gate
    from durable_cli.engine.shared import Shared


class ActiveRun:
    def __init__(self, shared: Shared, execution: Execution, mail: Iterable[Message], size: int) -> None:
        self.shared = shared
        self.execution = execution
        self.run = run = execution.run
        self.caught_up = False
        # The bytes that it was loaded with.
        self.size = size
        self.gone = False
        # Outcomes that the body has yet to be given.
        self.settled: deque[Operation] = deque()
        # Its steps: waiting for a slot, under way, and let through by their queue.
        self.in_line: deque[StepRequest] = deque()
        self.attempts: dict[int, RunningAttempt] = {}
        self.permits: dict[int, Gate] = {}
        # Undos that wait for the step that they undo to return.
        self.held: tuple[StepRequest, ...] = ()
        # Steps whose retries are used up, and which want a person.
        self.exhausted: list[StepRequest] = []
        # Steps that a crash cut off. Once all have come to an end, the run is cleared of that crash.
        self.cut_off: set[int] | None = set() if run.crashes else None
        self._spawning = 0
        self._waits: Waits | None = None
        self._standing: tuple[str, str | None] = (Status.RUNNING, None)
        execution.on_halt = self.rouse
        for message in mail:
            self.waits.mailbox.put(message)
        # A job applies its schedule's retry and time-out to its one step, and a workflow to its whole run.
        self._policy = None if run.policy is None or execution.workflow.is_job else load_policy(run.policy)
        self.timeout = (self._policy and self._policy.timeout) or execution.workflow.timeout
        if self.timeout:
            self.waits.timers.set(None, (run.timed_from or shared.watermark) + self.timeout)

    @property
    def waits(self) -> Waits:
        # Made on first use: a run of nothing but steps needs none of it.
        if self._waits is None:
            self._waits = Waits(self)
        return self._waits

    @property
    def next_timer(self) -> float:
        return self._waits.timers.first_time() if self._waits else math.inf

    @property
    def is_idle(self) -> bool:
        """Whether all that it waits for is on disk, or will be with the next commit."""
        return not (
            self.attempts
            or self.in_line
            or self.permits
            or self.held
            or self._spawning
            or (self._waits and self._waits.unstored)
        )

    def rouse(self) -> None:
        self.shared.rouse(self)

    def settle(self, op: Operation, status: str, output: str | None = None, error: str | None = None) -> None:
        op.settle(status, self.shared.clock(), output, error)
        self.settled.append(op)
        self.shared.rouse(self)

    def spawned(self, number: int, child_id: str, conflict: Conflict | None) -> None:
        self._spawning -= 1
        request = self.execution.open[number]
        if conflict:
            self.settle(request.op, State.FAILED, error=ErrorInfo.capture(conflict, request.name).dumps())
        else:
            request.value = child_id
            self.settle(request.op, State.COMPLETED, compact(child_id))

    def take_turns(self, until: float) -> bool:
        """Go on as far as possible. False if time ran out first, by `perf_counter`."""
        execution = self.execution
        while not self.caught_up:
            self.caught_up = execution.catch_up(lambda: perf_counter() > until)
            if self.caught_up:
                self._carry_out()
                self.shared.steps.return_unused_permits(self)
            elif perf_counter() > until:
                return False
        while not execution.loop.dead:
            if self.settled:
                execution.deliver(self.settled[0], self.shared.clock())
                if not execution.loop.dead:
                    self.settled.popleft()
            elif not (self._waits and self._waits.take_turn()):
                break
            self._carry_out()
            if perf_counter() > until:
                return False
        if self.exhausted:
            self._block_if_exhausted()
        if execution.loop.dead:
            self._stand_still()
        elif not execution.ending:
            self._report_standing()
        return True

    def finish(self) -> Finish | None:
        """The run's end, if it can be stored now. A blocked run lets its running steps settle first."""
        ending = self.execution.ending
        if ending is None or self.attempts or self._spawning:
            return None
        despite_cancel = ending.status == Status.BLOCKED or self.execution.conclusion.cancelled is not None
        retry_in = self._retry_in(ending) if self._policy else None
        return Finish(self.run.seq, self.run.id, ending, despite_cancel, retry_in)

    def leave(self) -> None:
        self.gone = True
        if self.attempts or self.in_line or self.permits or self.held:
            self.shared.steps.drop_all(self)
        self.execution.close()
        self._waits = None

    def _retry_in(self, ending: Ending) -> int | None:
        retry, failures = self._policy and self._policy.retry, self.run.retries + 1
        may_help = ending.status == Status.FAILED and ending.error and not ending.error.fatal
        return retry.wait_after(failures) if retry and may_help and retry.allows_another(failures) else None

    def _carry_out(self) -> None:
        execution, outbox = self.execution, self.shared.outbox
        if payloads := execution.journal.texts.new:
            outbox.changes.payloads += [(self.run.seq, payload) for payload in payloads]
            payloads.clear()
        for op in execution.added:
            outbox.added[op] = None
        for op in execution.changed:
            outbox.touch(op)
        while execution.delivered:
            outbox.delivered(execution.delivered.pop())
        asked, abandoned = execution.asked, execution.abandoned
        execution.added, execution.changed, execution.asked, execution.abandoned = [], [], [], []
        for request in asked:
            if request.op.status not in SETTLED and request.op.number in execution.open:
                self._begin(request)
                if request.abandoned_in is not None:
                    abandoned.append(request)
        for request in dict.fromkeys(abandoned) if abandoned else ():
            self._give_up(request)
        if execution.loop.dead:
            return
        if execution.context.state_changed:
            outbox.changes.states.append((self.run.seq, execution.context.take_state()))
        while execution.revived:
            outbox.changes.revived.append((self.run.seq, execution.revived.pop(), self.run.cut))
        while execution.journal.rewritten:
            op = execution.journal.rewritten.pop()
            outbox.changes.new_inputs.append((op.run, op.number, op.input))

    def _begin(self, request: Request) -> None:
        if isinstance(request, StepRequest):
            self.shared.steps.begin(self, request)
        elif isinstance(request, SpawnRequest):
            self._spawn(request)
        else:
            self.waits.begin(request)

    def _give_up(self, request: Request) -> None:
        if self._waits:
            self._waits.end(request)
        if isinstance(request, StepRequest) and request.op.status not in SETTLED:
            self.shared.steps.give_up(self, request)

    def _spawn(self, request: SpawnRequest) -> None:
        run, number = self.run, request.op.number
        child = NewRun(request.child_id or key_of(run.seed, number), request.name, request.child_input)
        child.is_raw = False
        child.priority, child.parent, child.detached = run.priority, run.seq, request.detach
        # A default id is taken only if a crash came between the child's creation and this spawn's outcome.
        is_ours = request.child_id is None or request.role is not None
        child.same_input = _always if is_ours else request.workflow.input_codec.same
        child.trace, request.op.topic = run.trace, child_topic(child.id)
        self._spawning += 1
        self.shared.outbox.touch(request.op)
        self.shared.outbox.changes.spawns.append((run.seq, number, child))

    def _block_if_exhausted(self) -> None:
        self.exhausted = [request for request in self.exhausted if request.op.status == State.BLOCKED]
        if self.exhausted:
            op = self.exhausted[0].op
            last = ErrorInfo.loads(op.error or "")
            message = f"step {op.name} has failed {op.failures} times, last with {last}"
            self.execution.halt(blockage(Block.EXHAUSTED, message, step=op.name))

    def _stand_still(self) -> None:
        """The run is blocked. Its steps' results are stored, to be delivered when it goes on."""
        self.shared.steps.drop_waiting(self)
        self._waits = None
        while self.settled:
            self.shared.outbox.touch(self.settled.popleft())

    def _report_standing(self) -> None:
        changes, is_working = (
            self.shared.outbox.changes,
            self.attempts or self.in_line or self._spawning or self.held,
        )
        if self.execution.conclusion.cancelled == CANCELLED:
            status: str = Status.CANCELLING
        else:
            status = Status.RUNNING if is_working else Status.SUSPENDED
        standing = (status, None if is_working else storable(self.execution.location()))
        if standing != self._standing:
            self._standing = standing
            changes.standings.append((self.run.seq, *standing))
        if self.cut_off is not None and not self.cut_off:
            self.cut_off = None
            changes.acquitted.append((self.run.seq,))

    def waits_only_for_timers(self) -> bool:
        return all(
            each.kind == Kind.TIMER or each.op.status == State.RETRYING
            for each in self.execution.open.values()
        )


def _always(*_: str) -> bool:
    return True
