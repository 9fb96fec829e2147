"""The commit loop.

Everything that all runs did since the last commit goes into the next one, so the cost of a sync is shared
by however much there is to store. A step starts only after the commit that records its attempt. While a
commit is under way, turns and steps go on and fill the next.
"""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import dataclasses
import logging
import math
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from durable_cli.actions.changes import Pin
from durable_cli.actions.commit import commit
from durable_cli.actions.exchange import CommitRequest, CommitResult, Room
from durable_cli.actions.fleet import Reaped
from durable_cli.authoring.registry import Registry
from durable_cli.engine.admission import Admission
from durable_cli.engine.attempts import RunningAttempt
from durable_cli.engine.executors import Executors
from durable_cli.engine.giving_way import GivingWay
from durable_cli.engine.held_up import HeldUp
from durable_cli.engine.link import Link
from durable_cli.engine.offshoots import tracking_offshoots
from durable_cli.engine.outbox import Outbox
from durable_cli.engine.peers import open_peers
from durable_cli.engine.permits import Permits
from durable_cli.engine.registration import Registration
from durable_cli.engine.resources import open_resources
from durable_cli.engine.run_cache import RunCache
from durable_cli.engine.services import Services
from durable_cli.engine.slots import Slots
from durable_cli.engine.step_logs import label_records
from durable_cli.engine.threads import Threads
from durable_cli.engine.workers import Workers
from durable_cli.model.records.engines import EngineRecord, Role, leader_of
from durable_cli.model.times import Clock
from durable_cli.replay.execution import ReplayConfig
from durable_cli.replay.loop import hosting_turns
from durable_cli.settings import Settings
from durable_cli.store.database import Transaction
from durable_cli.store.errors import LockedOut
from durable_cli.store.opening import clock_of
from durable_cli.store.writer import Writer

if TYPE_CHECKING:
    from durable_cli.engine.tracing import Tracing

P = ParamSpec("P")
R = TypeVar("R")

log = logging.getLogger("durable.engine")

_UNWIND_SECONDS = 1.0
_TOTALS_EVERY = 500


class Dismissed(Exception):
    """The engine was told to leave before it had joined the others."""


class Engine:
    """Runs its share of the work in one database, beside any number of other engines."""

    def __init__(
        self, settings: Settings, registry: Registry, *, clock: Clock | None = None, role: Role | None = None
    ) -> None:
        self.settings = settings
        self.registry = registry
        self.clock = clock = clock or clock_of(settings.db)
        self.role = role or Role()
        executors = Executors(
            settings.max_value_size, self.request_commit, registry.middleware, registry.step_hooks
        )
        self.steps = Slots(settings.concurrency, settings.threads, executors)
        permits = Permits(registry.queues.values())
        self._services = Services(clock, self.request_commit, executors, self.steps, permits)
        self._known_workflows: set[str] = set()
        config = ReplayConfig(
            registry,
            settings.max_value_size,
            webhook_base=settings.webhook_base,
            known_workflows=self._known_workflows,
        )
        self.runs = RunCache(self._services, config, self._schedule_turns)
        # Called after each commit.
        self.watchers: list[Callable[[CommitResult], None]] = []
        # Each gives a time at which it wants a commit.
        self.deadlines: list[Callable[[], float]] = []
        # Bodies run only within this.
        self.around_turns: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext
        # Asked each time before it joins the others, with whether it has joined before.
        self.may_join: Callable[[bool], Awaitable[bool]] | None = None
        # As of the last commit, this engine included.
        self.roster: Sequence[EngineRecord] = ()
        self.is_draining = False
        self._link = Link()
        self._next_wake: int | None = None
        self._commit_is_wanted = asyncio.Event()
        self._committing = False
        self._totals_stored_at = 0
        # The runs that the database may have as pinned to this engine.
        self._pins: set[int] = set()
        self._held_up = HeldUp()
        self._giving_way = GivingWay()
        self._timer: asyncio.TimerHandle | None = None
        self._timer_is_for = math.inf
        self._failure: BaseException | None = None

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[int]:
        """Open the lifespans and join the other engines. Call `run` inside.

        Yields how many runs it has freed from engines that had died.
        """
        self._loop = asyncio.get_running_loop()
        threads, workers = Threads(self._loop), Workers(self.settings, self.registry)
        self._link.writer = Writer(self.settings)
        async with contextlib.AsyncExitStack() as stack:
            await stack.enter_async_context(self._link.writer)
            self.peers = open_peers(self.settings, lambda: self.last_progress)
            self._registration = Registration(
                self.settings, self.registry, self.clock, self._link, self.peers
            )
            stack.callback(self._close_presence)
            stack.enter_context(tracking_offshoots(self._loop))
            label_records()
            resources = await stack.enter_async_context(open_resources(self.registry))
            executors = self._services.executors
            executors.open(self._loop, threads, workers, resources)
            if tracing := _tracing():
                self.runs.tracing = tracing
                executors.middleware = [tracing.middleware, *executors.middleware]
            try:
                if self.may_join and not await self.may_join(False):
                    await stack.aclose()  # so that the lifespans end as at any stop, and see no error
                    raise Dismissed
                yield await self._join()
            finally:
                await self._cut_off_attempts()
                self.runs.close()
                threads.close()
                await workers.close()
                if self._timer:
                    self._timer.cancel()

    async def run(self) -> None:
        """Work until `drain` has been called and the running steps are recorded, or its time is up."""
        self.request_commit()
        while True:
            # A commit in place gives nothing else a turn, and nor does an event that is set.
            is_due = self._commit_is_wanted.is_set() or self.runs.turns_are_scheduled
            await (asyncio.sleep(0) if is_due else self._commit_is_wanted.wait())
            if self._giving_way.is_called_for(self.runs.load):
                self.request_commit()  # so that it is seen to be busy meanwhile
                await self._giving_way.pause()
            self._commit_is_wanted.clear()
            if self._failure:
                raise self._failure
            is_last = self.is_draining and self._is_drained()
            try:
                await self._commit()
            except Reaped:
                await self._start_over()
            if is_last or not self._registration.is_on_record:
                break
        await self._cut_off_attempts()
        await self._registration.leave(self.steps.stragglers.runs())

    def drain(self, grace: int) -> None:
        """Start nothing new, hand each run over as its steps end, and give those `grace` milliseconds."""
        self._link.deadline = min(time.monotonic() + grace / 1000, self._link.deadline)
        self.is_draining = True
        self._loop.call_later(grace / 1000 + 0.001, self.request_commit)
        self.request_commit()

    def request_commit(self) -> None:
        """Commit soon, which also looks for new work."""
        self._commit_is_wanted.set()

    def wake(self) -> None:
        """Another process has written."""
        if not self.peers.are_on_server:
            self._giving_way.note_write(is_busy=self.is_busy)
        self.request_commit()

    async def transact(
        self, action: Callable[Concatenate[Transaction, int, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """Run an action that touches no run's journal on the engine's connection, until the database takes it."""
        return await self._link.write_patiently(lambda tx: action(tx, self.clock(), *args, **kwargs))

    @property
    def id(self) -> int:
        return self._registration.member.id

    @property
    def leads(self) -> bool:
        return leader_of(self.roster) == self.id

    @property
    def last_progress(self) -> float:
        """By `time.monotonic`: when the loop last came round, whether or not the database answered."""
        return self._link.last_progress

    @property
    def is_held_back(self) -> bool:
        return self._link.is_held_back

    @property
    def is_busy(self) -> bool:
        """Whether anything can happen without a step ending, time passing or another process writing."""
        return self._committing or self._commit_is_wanted.is_set() or bool(self.runs.runnable)

    @property
    def has_threads_out(self) -> bool:
        """Whether any step's code may still be running."""
        return bool(self.steps.running or self.steps.stragglers)

    def next_due(self) -> float:
        """The time at which a run next needs the engine, as far as it knows."""
        if self.is_draining:
            return self._held_up.next_try
        times = [
            self._held_up.next_try,
            self.runs.next_timer(),
            self._admission.next_time(),
            *(deadline() for deadline in self.deadlines),
        ]
        return min(times) if self._next_wake is None else min(*times, self._next_wake)

    # Membership.

    async def _join(self) -> int:
        self.roster, freed = await self._registration.join(self.role, self._known_workflows)
        self.role = dataclasses.replace(self.role, is_first=False, first_id=self.role.first_id or self.id)
        pacer = self._services.executors.pacer
        self._admission = Admission(self.runs, self.steps, pacer, is_on_server=self.peers.are_on_server)
        return freed

    async def _start_over(self) -> None:
        log.warning("the other engines took this one for dead, so it drops its runs and stops its steps")
        self._registration.is_on_record = self._committing = False
        await self._cut_off_attempts()
        self.runs.close()
        services = self._services
        services.outbox, services.after_commit, services.signal_pages = Outbox(), [], []
        services.permits, self._pins, self._held_up = Permits(self.registry.queues.values()), set(), HeldUp()
        may_join = not self.is_draining and (self.may_join is None or await self.may_join(True))
        if may_join and not self.is_draining:
            await self._join()
            self.request_commit()

    def _close_presence(self) -> None:
        self.peers.close(
            is_registered=self._registration.is_on_record,
            with_the_process=self.role.ends_process and self.has_threads_out,
        )

    # The commit.

    async def _commit(self) -> None:
        services, now = self._services, self.clock()
        self._committing = True
        is_alone = not (
            self.steps.running or self.steps.stragglers or self.runs.runnable or self.role.shares_loop
        )
        starting = [] if self.is_draining else self.steps.reserve(now)
        self.runs.collect(now, hands_over=self.is_draining)
        callbacks, services.after_commit = services.after_commit, []
        request = self._request(now)

        result = await self._store(request, in_place=is_alone)

        if starting or callbacks:
            await self._registration.confirm(result.now)
        services.watermark, self._next_wake, self.roster = result.watermark, result.next_wake, result.roster
        self._act_on(request, result, callbacks, starting)
        self._committing = False
        for watcher in list(self.watchers):
            watcher(result)
        if starting and not self.role.shares_loop:
            self.steps.wait_briefly(is_alone=is_alone and len(starting) == 1 and not self.is_busy)
        self._go_on()

    def _request(self, now: int) -> CommitRequest:
        room = Room() if self.is_draining else self._admission.room(now)
        room.fair_workflows = self._services.permits.fair_workflows
        changes = self._services.outbox.seal()
        changes.queues, changes.permits = self._services.permits.take_changes()
        if (pins := self.steps.stragglers.runs(only_undoable=True)) != self._pins:
            changes.pins, self._pins = [Pin(run, run in pins) for run in pins ^ self._pins], pins
        request = CommitRequest(changes, room, self.is_draining, self.runs.load)
        request.signal_pages, self._services.signal_pages = self._services.signal_pages, []
        self._held_up.add_to(request, now)
        if len(self.roster) > 1:
            request.dead = self.peers.to_reap(self.roster)
        # Not with every commit, where it would be one more page to sync for each step.
        if self.is_draining or abs(now - self._totals_stored_at) >= _TOTALS_EVERY:
            request.attempt_totals, self._totals_stored_at = self.steps.take_totals(), now
        return request

    async def _store(self, request: CommitRequest, *, in_place: bool) -> CommitResult:
        def action(tx: Transaction) -> CommitResult:
            return commit(tx, self._registration.member, request)

        try:
            return await self._link.write(action, in_place=in_place)
        except LockedOut:
            request.meets_locks = True
            return await self._link.write_patiently(action)

    def _act_on(
        self,
        request: CommitRequest,
        result: CommitResult,
        callbacks: Sequence[tuple[int, Callable[[], None]]],
        starting: Sequence[RunningAttempt],
    ) -> None:
        if result.to_wake:
            self.peers.wake(self.roster, result.to_wake)
        if result.reapings:
            self._registration.note_reapings(result.reapings)
        if result.revoked:
            self._pins |= result.revoked
            self.request_commit()
        self._admission.note(request.room, result)
        if request.meets_locks:
            starting = self._hold_back(request, result, starting)
        # Steps go first, so that quick ones have ended by the time that the runs take their turns.
        scheduled, self.runs.turns_are_scheduled = self.runs.turns_are_scheduled, True
        self.runs.apply(result)
        for run, callback in callbacks:
            if run in self._held_up.subjects:
                self._services.after_commit.append((run, callback))
            else:
                callback()
        self.steps.launch(starting)
        self.runs.turns_are_scheduled = scheduled

    def _hold_back(
        self, request: CommitRequest, result: CommitResult, starting: Sequence[RunningAttempt]
    ) -> list[RunningAttempt]:
        """Returns the attempts that are on disk, or that were given up and so only have to end."""
        self._held_up.note(request, result, self.clock())
        self.runs.hold_back(self._held_up.subjects)
        unstored = [
            each for each in starting if each.run.seq in self._held_up.subjects and not each.cancelled
        ]
        for attempt in reversed(unstored):
            attempt.take_back()
        return [each for each in starting if each in self.steps.running]

    def _go_on(self) -> None:
        """Arrange for whatever is next: turns, another commit, or a wait."""
        if self.runs.runnable:
            self._schedule_turns()
            return
        if self._services.permits.has_changes or (
            self._is_drained() if self.is_draining else self.steps.can_start
        ):
            self.request_commit()
        wait = (min(self.next_due(), self.runs.next_eviction()) - self.clock()) / 1000
        if wait <= 0:
            self.request_commit()
            return
        when = self._loop.time() + min(wait, self.peers.poll_seconds(self.roster))
        if when < self._timer_is_for:
            if self._timer:
                self._timer.cancel()
            self._timer, self._timer_is_for = self._loop.call_at(when, self._on_timer), when

    def _on_timer(self) -> None:
        self._timer_is_for = math.inf
        self.request_commit()

    def _schedule_turns(self) -> None:
        if not self.runs.turns_are_scheduled:
            self.runs.turns_are_scheduled = True
            self._loop.call_soon(self._take_turns, context=contextvars.Context())

    def _take_turns(self) -> None:
        goes_on = False
        try:
            with self.around_turns(), hosting_turns():
                goes_on = self.runs.take_turns()
        except BaseException as error:
            self._failure = error
        self.runs.turns_are_scheduled = False
        self.request_commit()
        if self.runs.runnable and goes_on:
            self._schedule_turns()

    def _is_drained(self) -> bool:
        if any(each.has_outcomes for each in self.runs.runnable):
            return False
        is_at_work = (
            self.steps.running or self._held_up.subjects or self.steps.stragglers.runs(only_undoable=True)
        )
        return not is_at_work or time.monotonic() >= self._link.deadline

    async def _cut_off_attempts(self) -> None:
        attempts = self.steps.vacate_all()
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
