"""Every change of state that the engine makes to a run's operations. Each is recorded for the next commit here."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence

from durable_cli.actions.changes import NewInput, NewPayload, NewTag, Revival, RunText
from durable_cli.engine.outbox import Outbox
from durable_cli.model.records.operations import Attempt, Operation, State, child_topic
from durable_cli.model.records.requests import Reply
from durable_cli.model.records.runs import Claim
from durable_cli.model.records.streams import Emitted
from durable_cli.model.times import Clock
from durable_cli.replay.execution import Execution
from durable_cli.store.checkpoints import Checkpoint


class Transitions:
    __slots__ = ("_outbox", "_clock", "schedule_turn", "settled")

    def __init__(self, outbox: Outbox, clock: Clock, schedule_turn: Callable[[], None]) -> None:
        self._outbox = outbox
        self._clock = clock
        self.schedule_turn = schedule_turn
        # Outcomes that the body has yet to be given. Each is recorded with the turn that takes it.
        self.settled: deque[Operation] = deque()

    # A step's life.

    def enqueue(self, op: Operation, queue: str, key: str, priority: int) -> None:
        if (op.status, op.queue, op.queue_key) != (State.QUEUED, queue, key):
            op.status, op.queue, op.queue_key = State.QUEUED, queue, key
            op.priority, op.wake_at = priority, None
            self._outbox.touch(op)

    def await_slot(self, op: Operation) -> None:
        if op.status != State.PENDING:
            op.status, op.wake_at = State.PENDING, None
            self._outbox.touch(op)

    def start(self, op: Operation, now: int, defaults: str | None) -> None:
        if defaults != op.defaults and not op.may_have_acted:
            op.defaults = defaults
            self._outbox.touch(op)
        op.status, op.started_at, op.progress, op.error = State.RUNNING, now, None, None
        op.attempts += 1
        self._outbox.started(op)

    def take_back_start(self, op: Operation) -> None:
        """The attempt was given up before it began."""
        op.attempts -= 1
        self._outbox.touch(op)

    def set_progress(self, op: Operation, text: str | None) -> None:
        op.progress = text
        self._outbox.touch(op)

    def set_checkpoint(self, op: Operation, text: str | None) -> None:
        op.checkpoint = text
        self._outbox.changes.checkpoints.append(Checkpoint(op.run, op.number, text))

    def emit(self, op: Operation, attempt: int, texts: Sequence[str]) -> None:
        source = op.run, self._clock(), op.number, op.name, attempt, None
        self._outbox.changes.items += [Emitted(*source, text) for text in texts]

    def fail_attempt(self, op: Operation, error: str, *, ended_at: int | None, counts: bool) -> None:
        """`counts` says whether it uses up one of the attempts that the step's policy allows."""
        op.failures += counts
        self._outbox.changes.attempts.append(
            Attempt(op.run, op.number, op.attempts, op.started_at, ended_at, error)
        )

    def back_off(self, op: Operation, until: int) -> None:
        op.status, op.wake_at = State.RETRYING, until
        self._outbox.touch(op)

    def wait_for_person(self, op: Operation, error: str) -> None:
        op.status, op.error = State.BLOCKED, error
        self._outbox.touch(op)

    # Timers, messages and children.

    def wait(self, op: Operation, *, until: int | None = None, topic: str | None = None) -> None:
        if (op.status, op.wake_at, op.topic) != (State.WAITING, until, topic):
            op.status, op.wake_at, op.topic = State.WAITING, until, topic
            self._outbox.touch(op)

    def spawn(self, op: Operation, child_id: str) -> None:
        op.topic = child_topic(child_id)
        self._outbox.touch(op)

    # Outcomes.

    def settle(self, op: Operation, status: str, output: str | None = None, error: str | None = None) -> None:
        op.settle(status, self._clock(), output, error)
        self.settled.append(op)
        self.schedule_turn()

    def succeed(self, op: Operation, output: str, now: int, defaults: str | None) -> None:
        op.status, op.ended_at, op.output = State.COMPLETED, now, output
        if op.first_input or defaults != op.defaults:  # it has now acted with its present arguments
            op.first_input, op.defaults = None, defaults
            self._outbox.touch(op)
        self.settled.append(op)
        self.schedule_turn()

    def deliver_now(
        self,
        execution: Execution,
        op: Operation,
        status: str,
        output: str | None = None,
        error: str | None = None,
    ) -> None:
        """End a wait, within the run's turn. If that turn blocks the run it is not stored, and the wait goes on."""
        now = self._clock()
        op.settle(status, now, output, error)
        execution.deliver(op, now)
        if execution.loop.dead:
            until = op.wake_at
            op.reopen()
            op.wake_at = until

    def keep_undelivered(self) -> None:
        """The run is blocked. Its steps' results are stored, to be delivered when it goes on."""
        while self.settled:
            self._outbox.touch(self.settled.popleft())

    def record_turn(self, execution: Execution, run: Claim) -> None:
        """Take over what the body's latest turns did to the journal."""
        outbox, journal = self._outbox, execution.journal
        while journal.texts.new:
            outbox.changes.payloads.append(NewPayload(run.seq, journal.texts.new.pop()))
        for op in execution.added:
            outbox.added[op] = None
        execution.added.clear()
        if execution.changed:
            for op in execution.changed:
                outbox.touch(op)
            execution.changed.clear()
        while execution.delivered:
            outbox.delivered(execution.delivered.pop())
        if execution.output:
            self._record_output(execution, run)
        if execution.context.state_changed and not execution.loop.dead:
            outbox.changes.states.append(RunText(run.seq, execution.context.take_state()))
        if (journal.rewritten or execution.revived) and not execution.loop.dead:
            self._record_retry(execution, run)

    def _record_output(self, execution: Execution, run: Claim) -> None:
        changes, output, execution.output = self._outbox.changes, execution.output, []
        for each in output:
            if isinstance(each, Emitted):
                changes.items.append(each)
            elif isinstance(each, Reply):
                changes.replies.append(each)
            else:
                changes.tags.append(NewTag(run.seq, each))

    def _record_retry(self, execution: Execution, run: Claim) -> None:
        changes = self._outbox.changes
        while execution.revived:
            changes.revivals.append(Revival(run.seq, execution.revived.pop(), run.cut))
        while execution.journal.rewritten:
            op = execution.journal.rewritten.pop()
            changes.new_inputs.append(NewInput(op.run, op.number, op.input))
            if op.attempts:
                self.set_checkpoint(op, op.checkpoint)
