"""The commit loop.

Everything that all runs did since the last commit goes into the next one, so the cost of a sync is shared
by however much there is to store. A step starts only after the commit that records its attempt. While a
commit is under way, turns and steps go on and fill the next.
"""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import logging
import math
import sys
import time
from collections.abc import AsyncIterator, Callable, Sequence
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from durable_cli.actions.commit import check_seat, commit
from durable_cli.actions.exchange import CommitResult, Demand, Seat
from durable_cli.actions.gather import CLAIMED_BYTES
from durable_cli.actions.recover import Recovery, catalog_entry, recover, step_down
from durable_cli.authoring.registry import Registry
from durable_cli.engine.active_run import REPLAYING
from durable_cli.engine.attempts import Executors
from durable_cli.engine.offshoots import tracking_offshoots
from durable_cli.engine.quarantine import Quarantine
from durable_cli.engine.resources import open_resources
from durable_cli.engine.run_cache import RunCache, report
from durable_cli.engine.services import Services
from durable_cli.engine.slots import Slots
from durable_cli.engine.threads import Threads
from durable_cli.engine.workers import Workers
from durable_cli.model.times import Clock, wall_clock
from durable_cli.replay.execution import ReplayConfig
from durable_cli.replay.loop import hosting_turns
from durable_cli.settings import Settings
from durable_cli.store.database import StoreUnavailable, Transaction
from durable_cli.store.writer import Writer

if TYPE_CHECKING:
    from durable_cli.engine.tracing import Tracing

P = ParamSpec("P")
R = TypeVar("R")

log = logging.getLogger("durable.engine")

# Runs are taken from the database only while fewer than this wait for a turn or a slot. Taking more
# is slower: they no longer fit in the processor's cache.
_ADMITTED_AT_ONCE = 64
# The wall clock may jump, and a ring may be lost.
_POLL_SECONDS = 1.0
_RETRY_SECONDS = 0.25
_UNWIND_SECONDS = 1.0
_TOTALS_EVERY = 500


class Engine:
    """Runs the work in one database. The caller holds the database's lock.

    Given `only`, it is a temporary engine for those runs and all that they wait on.
    """

    def __init__(
        self,
        settings: Settings,
        registry: Registry,
        *,
        clock: Clock = wall_clock,
        only: Sequence[str] | None = None,
    ) -> None:
        self.settings = settings
        self.registry = registry
        self.clock = clock
        self._only = only
        executors = Executors(settings.max_value_size, self.request_commit, registry.middleware)
        self.steps = Slots(settings.concurrency, executors)
        self._services = Services(clock, self.request_commit, executors, self.steps)
        config = ReplayConfig(registry, settings.max_value_size, webhook_url=settings.webhook_url)
        self.runs = RunCache(self._services, config, self._schedule_turns)
        # Called after each commit.
        self.watchers: list[Callable[[CommitResult], None]] = []
        # Each gives a time at which it wants a commit.
        self.deadlines: list[Callable[[], float]] = []
        # By `time.monotonic`: when the loop last came round, whether or not the database answered.
        self.last_progress = time.monotonic()
        self._result = CommitResult(0, False, set())
        self._nudged = asyncio.Event()
        # Queues stay shut until the steps that the last stop cut off are back at their front.
        self._is_resuming = True
        self._totals_stored_at = 0
        self._committing = False
        self._turns_are_scheduled = False
        self._alarm: asyncio.TimerHandle | None = None
        self.is_held_back = False
        self.is_draining = False
        self._drain_deadline = math.inf
        self._failure: BaseException | None = None

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[Recovery]:
        """Take the database over and open the lifespans. Call `run` inside."""
        self._loop = asyncio.get_running_loop()
        threads, workers = Threads(self._loop), Workers(self.settings.max_value_size)
        self._writer = Writer(self.settings.db)
        async with contextlib.AsyncExitStack() as stack:
            await stack.enter_async_context(self._writer)
            stack.enter_context(tracking_offshoots(self._loop))
            resources = await stack.enter_async_context(open_resources(self.registry))
            executors = self._services.executors
            executors.open(self._loop, threads, workers, resources)
            if tracing := _tracing():
                self.runs.tracing = tracing
                executors.middleware = [tracing.middleware, *executors.middleware]
            try:
                yield await self._recover()
            finally:
                await self._cut_off_attempts()
                self.runs.close()
                threads.close()
                await workers.close()
                if self._alarm:
                    self._alarm.cancel()

    async def run(self) -> None:
        """Work until `drain` has been called and the running steps are recorded, or its time is up."""
        self.request_commit()
        while True:
            await self._nudged.wait()
            self._nudged.clear()
            if self._failure:
                raise self._failure
            is_last = self.is_draining and self._is_drained()
            await self._commit()
            if is_last:
                break
        await self._cut_off_attempts()
        while self._outwait_threads and self.has_threads_out:
            await self._nudged.wait()
            self._nudged.clear()
        await self._persist(step_down, self._seat)

    def drain(self, grace: int, *, outwait_threads: bool = False) -> None:
        """Start nothing new, and give running steps `grace` milliseconds.

        A process that lives on after its engine must outwait its threads, or the next engine would run the
        same step, or its undo, at the same time.
        """
        self._drain_deadline = min(time.monotonic() + grace / 1000, self._drain_deadline)
        self.is_draining, self._outwait_threads = True, outwait_threads
        self._loop.call_later(grace / 1000 + 0.001, self.request_commit)
        self.request_commit()

    def request_commit(self) -> None:
        """Commit soon, which also looks for new work."""
        self._nudged.set()

    async def transact(
        self, action: Callable[Concatenate[Transaction, int, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """Run an action on the engine's connection, trying until the database takes it."""

        def fenced(tx: Transaction) -> R:
            check_seat(tx, self._seat)
            return action(tx, self.clock(), *args, **kwargs)

        return await self._persist(fenced)

    @property
    def is_busy(self) -> bool:
        """Whether anything can happen without a step ending, time passing or another process writing."""
        return self._committing or self._nudged.is_set() or bool(self.runs.runnable)

    @property
    def has_threads_out(self) -> bool:
        """Whether any step's code may still be running. No other engine may take over until this process ends."""
        return bool(self.steps.running or self.steps.stragglers)

    def next_due(self) -> float:
        """The time at which a run next needs the engine, as far as it knows."""
        if self.is_draining:
            return math.inf
        times = [self.runs.next_timer(), self._quarantine.next_time(self.runs.is_suspect)]
        times += [alarm() for alarm in self.deadlines]
        if self._result.next_wake is not None:
            times.append(self._result.next_wake)
        if not self._quarantine.holds_everyone:
            times.append(self._services.permits.next_opening())
        return 0 if self._result.more_runs and self._room() else min(times)

    async def _recover(self) -> Recovery:
        entries = [catalog_entry(workflow) for workflow in self.registry]
        recovery = await self._persist(
            lambda tx: recover(tx, self.clock(), self.registry, entries, self._only)
        )
        newest, listeners = self.registry.newest, self.registry.listeners
        self._seat = Seat(recovery.epoch, self.clock, newest, listeners, scoped=self._only is not None)
        self._quarantine = Quarantine(recovery.suspects)
        self._services.permits.load(recovery.queues)
        if recovery.culprit:
            report(recovery.culprit)
        return recovery

    async def _commit(self) -> None:
        shared, now = self._services, self.clock()
        self._committing = True
        starting = [] if self.is_draining else self.steps.reserve(now)
        ending = self.runs.collect(now)
        callbacks, shared.after_commit = shared.after_commit, []
        changes = shared.outbox.seal()

        self._result = result = await self._persist(commit, self._seat, changes, self._demand(now))

        shared.watermark, self._services.permits.backlogs = result.now, result.backlogs
        if self._is_resuming:
            self._is_resuming = bool(self.runs.runnable) or any(each.journal for each in result.arrivals)
        # Steps go first, so that quick ones have ended by the time that the runs take their turns.
        scheduled, self._turns_are_scheduled = self._turns_are_scheduled, True
        self.runs.apply(changes, ending, result)
        for callback in callbacks:
            callback()
        self.steps.launch(starting)
        self._turns_are_scheduled = scheduled
        self._committing = False
        for watcher in list(self.watchers):
            watcher(result)
        self._go_on()

    def _demand(self, now: int) -> Demand:
        demand = Demand()
        # Not with every commit, where it would be one more page to sync for each step.
        if self.is_draining or abs(now - self._totals_stored_at) >= _TOTALS_EVERY:
            demand.attempt_totals, self._totals_stored_at = self.steps.take_totals(), now
        demand.queues, demand.pace = self._services.permits.take_unstored()
        if not self.is_draining:
            demand.suspect = self._quarantine.next_suspect(now, self.runs.is_suspect)
            demand.runs = self._room()
            demand.steps = (
                {}
                if self._quarantine.holds_everyone or self._is_resuming or self._is_loading_much()
                else self._services.permits.rooms(now)
            )
        return demand

    def _room(self) -> int:
        if self._quarantine.holds_everyone or self._is_loading_much():
            return 0
        return max(
            _ADMITTED_AT_ONCE
            - sum(length for _, length in self.steps.line_lengths())
            - len(self.runs.runnable),
            0,
        )

    def _is_loading_much(self) -> bool:
        return sum(each.size for each in self.runs.runnable if each.phase is REPLAYING) > CLAIMED_BYTES

    async def _persist(
        self, action: Callable[Concatenate[Transaction, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """A busy or full database holds work back, and no run ever hears of it."""
        while True:
            try:
                result = await self._writer.write(action, *args, **kwargs)
            except StoreUnavailable as error:
                if time.monotonic() > self._drain_deadline:
                    raise
                if not self.is_held_back:
                    log.error(
                        "work is held back until the database can be written: %s; %s",
                        error.message,
                        error.hint,
                    )
                self.is_held_back = True
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                if self.is_held_back:
                    log.warning("the database can be written again")
                self.is_held_back = False
                return result
            finally:
                self.last_progress = time.monotonic()

    def _go_on(self) -> None:
        """Arrange for whatever is next: turns, another commit, or a wait."""
        if self.runs.runnable:
            self._schedule_turns()
            return
        if self._is_drained() if self.is_draining else self.steps.can_start:
            self.request_commit()
        wait = (min(self.next_due(), self.runs.next_eviction()) - self.clock()) / 1000
        if wait <= 0:
            self.request_commit()
            return
        when = self._loop.time() + min(wait, _POLL_SECONDS)
        if self._alarm is None or when < self._alarm.when():
            if self._alarm:
                self._alarm.cancel()
            self._alarm = self._loop.call_at(when, self._ring_alarm)

    def _ring_alarm(self) -> None:
        self._alarm = None
        self.request_commit()

    def _schedule_turns(self) -> None:
        if not self._turns_are_scheduled:
            self._turns_are_scheduled = True
            self._loop.call_soon(self._take_turns, context=contextvars.Context())

    def _take_turns(self) -> None:
        try:
            with hosting_turns():
                self.runs.take_turns()
        except BaseException as error:
            self._failure = error
        self._turns_are_scheduled = False
        self.request_commit()
        if self.runs.runnable and not self._failure:
            self._schedule_turns()

    def _is_drained(self) -> bool:
        running = self.steps.running
        if any(each.has_outcomes for each in self.runs.runnable):
            return False
        if self._outwait_threads and any(attempt.on_thread for attempt in running):
            return False
        return not running or time.monotonic() >= self._drain_deadline

    async def _cut_off_attempts(self) -> None:
        attempts, self.steps.running = self.steps.running, set()
        tasks = [attempt.task for attempt in attempts if attempt.task]
        for attempt in attempts:
            attempt.cut_off()
        if tasks:
            await asyncio.wait(tasks, timeout=_UNWIND_SECONDS)


def _tracing() -> Tracing | None:
    """OpenTelemetry is used where somebody has set it up, and otherwise not even imported."""
    if "opentelemetry.trace" not in sys.modules:
        return None
    from durable_cli.engine.tracing import Tracing

    return Tracing.if_configured()
