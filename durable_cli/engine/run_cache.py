"""The runs that an engine has in memory: takes them in, gives them their turns, and lets them go."""

from __future__ import annotations

import contextlib
import itertools
import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from time import perf_counter
from typing import TYPE_CHECKING, Any

from durable_cli.actions.changes import Closing, Release, RunText, Subject
from durable_cli.actions.exchange import Arrival, CommitResult
from durable_cli.actions.finish import Finish
from durable_cli.authoring.workflows import Workflow
from durable_cli.engine.active_run import GONE, ActiveRun
from durable_cli.engine.services import Services
from durable_cli.engine.timer_heap import TimerHeap
from durable_cli.engine.windows import cover_for, input_of_execution, is_start, key_of
from durable_cli.model.inputs import ERASED, SecretRefused, admit
from durable_cli.model.problems import InvalidValue, NotFound
from durable_cli.model.records.failures import ErrorInfo
from durable_cli.model.records.operations import Operation
from durable_cli.model.records.runs import Block, Claim, Covers, Ending, Status, blockage
from durable_cli.model.times import HOUR, SECOND
from durable_cli.replay.blocks import unknown_workflow_error
from durable_cli.replay.execution import Execution, ReplayConfig
from durable_cli.replay.unchecked import is_unchecked, is_unsealed, refused_ending
from durable_cli.store.runs import RESUMED, TIMED

if TYPE_CHECKING:
    from durable_cli.engine.tracing import Tracing

log = logging.getLogger("durable.runs")

_SLICE_SECONDS = 0.02
_LARGE_RUN = 64 * 1024
_HUGE_RUN = 512 * 1024
_COMMITS_TO_SIT_OUT = 4


class RunCache:
    most_in_line = 1000
    # A waiting run stays in memory for a time that grows with what its replay would cost.
    most_idle = 1000
    most_idle_bytes = 64 * 2**20
    stay: float = 2 * SECOND
    stay_for_each_operation = 10

    def __init__(self, services: Services, config: ReplayConfig, on_runnable: Callable[[], None]) -> None:
        self._on_runnable = on_runnable
        self._services = services
        self._config = config
        self.tracing: Tracing | None = None
        self.by_seq: dict[int, ActiveRun] = {}
        self.runnable: dict[ActiveRun, None] = {}
        self._held_up: Set[Subject] = frozenset()
        self.turns_are_scheduled = False
        self._commits_to_sit_out = 0
        self._ending: dict[ActiveRun, None] = {}
        self._timers: TimerHeap[ActiveRun] = TimerHeap()
        self._idle: TimerHeap[ActiveRun] = TimerHeap()
        # Of those that hold large texts.
        self._idle_bytes: dict[ActiveRun, int] = {}

    def is_suspect(self, seq: int) -> bool:
        """Whether this run is here, and not yet cleared of a crash."""
        active = self.by_seq.get(seq)
        return active is not None and active.is_suspect

    def next_timer(self) -> float:
        return self._timers.first_time()

    def next_eviction(self) -> float:
        return self._idle.first_time()

    def take_turns(self) -> bool:
        """Give the runnable runs their turns, for one slice of time. A run that is not done goes to the back.

        A turn with a huge value may overrun the slice. Such runs then sit out a few commits, in which the others
        get somewhere. False if only they are left.
        """
        until = perf_counter() + _SLICE_SECONDS
        for active in list(self.runnable):
            if self._commits_to_sit_out and _is_huge(active):
                continue
            done = active.phase is GONE or active.take_turns(until)
            del self.runnable[active]
            if not done:
                self.runnable[active] = None
            elif active.phase is not GONE:
                self._place(active)
            if perf_counter() > until:
                if _is_huge(active):
                    self._commits_to_sit_out = _COMMITS_TO_SIT_OUT
                return True
        return not self._commits_to_sit_out

    @property
    def load(self) -> int:
        return len(self.by_seq) - len(self._idle)

    def hold_back(self, subjects: Set[Subject]) -> None:
        """These runs have changes that could not be stored, and the others no longer do."""
        before, self._held_up = self._held_up, subjects
        for seq in self.by_seq.keys() & (before ^ subjects):
            self.by_seq[seq].steps.set_paused(seq in subjects)

    def collect(self, now: int, *, hands_over: bool) -> None:
        """Add to the next commit the runs that end or leave memory."""
        ending, self._ending = self._ending, {}
        for active in ending:
            if active.run.seq in self._held_up:  # what is held up may be this very end
                self._ending[active] = None
            elif active not in self.runnable and active.phase is not GONE and (finish := active.finish()):
                self._services.outbox.changes.finishes.append(finish)
        if self._idle:
            self._evict_idle(now)
        if hands_over:
            for active in [
                each for each in self.by_seq.values() if each.can_move and each not in self.runnable
            ]:
                self._release(active, None if active.is_idle else TIMED)
        elif len(self.by_seq) > self.most_in_line:
            self._shorten_line()

    def _evict_idle(self, now: int) -> None:
        excess = sum(self._idle_bytes.values()) - self.most_idle_bytes
        for active in list(self._idle_bytes) if excess > 0 else ():
            if excess > 0:
                excess -= self._idle_bytes[active]
                self._idle.set(active, 0)
        while self._idle.first_time() <= now or len(self._idle) > self.most_idle:
            active = self._idle.pop()
            self._idle_bytes.pop(active, None)
            if active not in self.runnable and active.is_idle and not active.execution.ending:
                self._release(active, None)

    def _shorten_line(self) -> None:
        """Woken runs are taken whether or not a slot is free. Those that then need one wait for it on disk."""
        slots = self._services.slots
        excess = sum(length for _, length in slots.line_lengths()) - self.most_in_line
        last = (self.by_seq[contender.run.seq] for contender in slots.from_the_back())
        movable = (
            each for each in last if each.can_move and not each.steps.permits and each not in self.runnable
        )
        for active in list(itertools.islice(movable, max(excess, 0))):
            self._release(active, TIMED if active.has_unstored_waits else RESUMED)

    def _release(self, active: ActiveRun, ready: int | None) -> None:
        wake_at = active.next_timer
        release = Release(active.run.seq, None if wake_at == math.inf else int(wake_at), ready)
        self._services.outbox.changes.releases.append(release)
        self._remove(active)

    def apply(self, result: CommitResult) -> None:
        """Act on what a commit brought back."""
        self._commits_to_sit_out = max(self._commits_to_sit_out - 1, 0)
        for finish in result.finishes:
            if finish.run in result.overtaken:
                continue
            active = self.by_seq.get(finish.run)
            if finish.run not in result.passed_on:
                report(finish, active.steps.errors if active else None)
                if self.tracing and active:
                    self.tracing.end(
                        active.run._replace(began_at=active.execution.began_at), finish.ending, result.now
                    )
            if active:
                self._remove(active)
        if result.revoked:
            self._services.outbox.forget(result.revoked)
            for seq in result.revoked & self.by_seq.keys():
                self._remove(self.by_seq[seq])
        for seq, number, child_id, conflict in result.spawned:
            self.by_seq[seq].spawned(number, child_id, conflict)
        for page, signals in result.signal_pages:
            if reader := self.by_seq.get(page.run):
                reader.waits.take_signals(page, signals)
        for message in result.mail:
            if addressee := self.by_seq.get(message.run):
                addressee.receive(message)
        for arrival in result.arrivals:
            self._take_in(arrival, result.now)
        for seq, number, permit in result.grants:
            self._services.permits.note_grant(permit)
            if holder := self.by_seq.get(seq):
                holder.take_permit(number, permit)
        while self._timers.first_time() <= result.watermark:
            self._timers.pop().schedule_turn()

    def close(self) -> None:
        for active in list(self.by_seq.values()):
            self._remove(active)
        self._ending.clear()
        self._held_up = frozenset()

    def _make_runnable(self, active: ActiveRun) -> None:
        self.runnable[active] = None
        if not self.turns_are_scheduled:
            self._on_runnable()

    def _take_in(self, arrival: Arrival, now: int) -> None:
        run = arrival.run
        try:
            workflow = self._config.registry.find(run.workflow, run.version)
        except NotFound as unknown:
            self._block(run, unknown_workflow_error(unknown))
            return
        if run.covers == Covers.OPEN:
            self._close(Closing(run.seq))
            return
        if is_unchecked(run, arrival.journal):
            try:
                admitted = self._admit(run, workflow)
            except InvalidValue as refusal:
                self._refuse(run, workflow, refusal)
                return
            if admitted is None:
                self._close(Closing(run.seq, dissolves=True))
                return
            run = admitted
        if is_start(run, workflow, arrival.journal):
            self._cover(run, workflow)
            return
        if workflow.singleton and run.singleton is None and _is_starting(run, arrival.journal):
            self._line_up(run, workflow)
            return
        if self.tracing and (run.began_at is None or run.trace is None):
            run = run._replace(trace=self.tracing.begin(run))
            self._services.outbox.changes.traces.append(RunText(run.seq, run.trace or ""))
        execution = Execution(workflow, run, arrival.journal, now, self._config)
        active = self.by_seq[run.seq] = ActiveRun(self._services, execution, arrival, self._make_runnable)
        active.schedule_turn()

    def _admit(self, run: Claim, workflow: Workflow[Any, Any]) -> Claim | None:
        """None for an execution whose starts the code no longer takes together."""
        if not is_unsealed(run):
            text = admit(workflow.input_codec, run.input, self._config.max_value_size, "the input")
        elif not (text := input_of_execution(run, workflow) or ""):
            return None
        if text != run.input or run.covers:
            self._services.outbox.changes.inputs.append(RunText(run.seq, text))
        return run._replace(input=text)

    def _refuse(self, run: Claim, workflow: Workflow[Any, Any], refusal: InvalidValue) -> None:
        if isinstance(refusal, SecretRefused):
            # Inputs are stored before ends, so the alarm is made from what is left.
            self._services.outbox.changes.inputs.append(RunText(run.seq, ERASED))
        self._end(
            run, refused_ending(workflow.source, refusal), is_misfit=not isinstance(refusal, SecretRefused)
        )

    def _line_up(self, run: Claim, workflow: Workflow[Any, Any]) -> None:
        with self._working_out_key(run, "singleton"):
            text = key_of(run, workflow.body_codec, workflow.singleton)
            self._services.outbox.changes.singleton_keys.append(RunText(run.seq, text))

    def _cover(self, run: Claim, workflow: Workflow[Any, Any]) -> None:
        with self._working_out_key(run, type(workflow.gathers).__name__.lower()):
            self._services.outbox.changes.covers.append(cover_for(run, workflow, self._config.max_value_size))

    @contextlib.contextmanager
    def _working_out_key(self, run: Claim, option: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            message = f"its {option} key cannot be worked out: {ErrorInfo.capture(error)}"
            self._block(run, blockage(Block.UNREADABLE, message))
        self._services.request_commit()

    def _close(self, closing: Closing) -> None:
        self._services.outbox.changes.closings.append(closing)
        self._services.request_commit()

    def _block(self, run: Claim, why: ErrorInfo) -> None:
        self._end(run, Ending(Status.BLOCKED, error=why), is_misfit=True)

    def _end(self, run: Claim, ending: Ending, *, is_misfit: bool) -> None:
        self._services.outbox.changes.finishes.append(Finish(run.seq, run.id, ending, is_misfit=is_misfit))
        self._services.request_commit()

    def _place(self, active: ActiveRun) -> None:
        """Note what the run needs next, now that it has gone as far as it can."""
        if active.execution.ending:
            self._ending[active] = None
            return
        wake_at = active.next_timer
        if wake_at < math.inf and not active.has_unstored_waits:
            self._timers.set(active, wake_at)
        elif active in self._timers.times:
            self._timers.drop(active)
        if active.steps.in_line or not active.is_idle:
            if active in self._idle.times:
                self._idle.drop(active)
                self._idle_bytes.pop(active, None)
        else:
            if (size := active.execution.journal.texts.size + len(active.run.input)) > _LARGE_RUN:
                self._idle_bytes[active] = size
            cost = self.stay_for_each_operation * active.execution.journal.last_number
            leave_at = self._services.clock() + self.stay + min(cost, HOUR)
            self._idle.set(active, 0 if wake_at > leave_at and active.waits_only_for_timers() else leave_at)

    def _remove(self, active: ActiveRun) -> None:
        if active.phase is not GONE:
            del self.by_seq[active.run.seq]
            self._timers.drop(active)
            self._idle.drop(active)
            self._idle_bytes.pop(active, None)
            active.leave()


def _is_starting(run: Claim, journal: Sequence[Operation]) -> bool:
    """For the first time or after a retry. It may have been claimed before, by an engine that then died."""
    has_begun = any(op.turn is not None for op in journal)
    return run.status == Status.PENDING or not (has_begun or run.status == Status.CANCELLING)


def _is_huge(active: ActiveRun) -> bool:
    return max(active.size, active.execution.journal.texts.size) > _HUGE_RUN


def report(finish: Finish, of_steps: Mapping[str | None, ErrorInfo] | None = None) -> None:
    """Log a run's end. An error's message may quote users' data, so only its type, code and line are given."""
    status, error = finish.ending.status, finish.ending.error
    if error is None:
        if log.isEnabledFor(logging.DEBUG):
            log.debug(
                "run %s",
                "continued as new" if status == Status.PENDING else status,
                extra={"run_id": finish.id},
            )
        return
    level = logging.INFO if status == Status.CANCELLED and not finish.ending.not_undone else logging.WARNING
    why = ", ".join(filter(None, [None if status == Status.BLOCKED else error.type, error.code]))
    location = (of_steps or {}).get(error.step, error).location
    where = f" at {location}" if location else ""
    where += ", with work that was not undone" if finish.ending.not_undone else ""
    log.log(level, "run %s (%s)%s", status, why, where, extra={"run_id": finish.id, "step": error.step})
