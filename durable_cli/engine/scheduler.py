"""Fires the schedules that are due. They stay on disk: each commit brings back only the next due time."""

from __future__ import annotations

import asyncio
import contextlib
import math
import platform
import time
from collections.abc import Sequence
from pathlib import Path

from durable_cli.actions import fire
from durable_cli.actions.exchange import LOOK_AGAIN_AFTER, CommitResult
from durable_cli.actions.rewind import rewind
from durable_cli.engine.engine import Engine
from durable_cli.engine.schedule_lock import ScheduleLock
from durable_cli.locks.protocol import Lock
from durable_cli.model.scheduling.schedules import Due, line_of
from durable_cli.model.times import SECOND
from durable_cli.store import engines, singletons, workflows
from durable_cli.store.database import Transaction

_ASK_AGAIN_AFTER = SECOND // 2
# A lease is given up this soon after its run has ended.
_LEASE_CHECK_SECONDS = 0.25


class Scheduler:
    def __init__(self, engine: Engine, lock: Lock | None = None) -> None:
        self._engine = engine
        self._lock = lock
        self._schedule_lock: ScheduleLock | None = None
        self._due = asyncio.Event()
        self._next_due = math.inf
        self._not_before = 0
        self._running_since = 0
        # The latest that the clock has read since the schedules were last brought back to it.
        self._latest_time = 0
        self._leased: set[str] = set()
        self._leases_kept_at = -math.inf
        # By `time.monotonic`: since when it has been at work with nothing to show. None while it waits.
        self.silent_since: float | None = None

    @property
    def is_busy(self) -> bool:
        return self._due.is_set()

    @property
    def _may_fire(self) -> bool:
        """Any engine may, in a transaction. But a shared lock would refuse the slot to all but the first to ask."""
        return not self._engine.is_draining and (self._lock is None or self._engine.leads)

    async def open(self) -> None:
        """Call once the engine is open, and then `run`."""
        engine = self._engine
        # A slot that passes during a deploy is not missed, so it counts from the oldest engine that is still there.
        self._running_since = min(each.started_at for each in engine.roster if not each.temporary)
        self._latest_time = await engine.transact(self._rewind)
        if self._lock:
            identity = await engine.transact(lambda tx, now: engines.identity(tx))
            # For a file, the host's name too, in case one database was copied to all of them.
            db = engine.settings.db
            owner = f"{platform.node()}:{db.resolve()}:{identity}" if isinstance(db, Path) else identity
            self._schedule_lock = ScheduleLock(
                self._lock, owner, engine.settings.lock_ttl / 1000, self._note_progress
            )
        engine.watchers.append(self._watch)
        engine.deadlines.append(
            lambda: math.inf if self.is_busy or not self._may_fire else max(self._next_due, self._not_before)
        )

    async def run(self) -> None:
        while True:
            if self._schedule_lock:
                await self._keep_leases(self._schedule_lock)
            self.silent_since = None
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._lease_check_in()):
                    await self._due.wait()
            self._note_progress()
            if self._due.is_set():
                if self._engine.clock() < self._latest_time:
                    self._latest_time = await self._engine.transact(self._rewind)
                count = await (
                    self._fire_shared(self._schedule_lock)
                    if self._schedule_lock
                    else self._engine.transact(self._fire)
                )
                if not count:  # another transaction holds what is due
                    self._not_before = max(self._not_before, self._engine.clock() + LOOK_AGAIN_AFTER)
                self._next_due = math.inf
                self._due.clear()
                self._engine.request_commit()

    def note_time(self, time: int) -> None:
        self._latest_time = max(self._latest_time, time)

    def _watch(self, result: CommitResult) -> None:
        self._next_due = math.inf if result.next_firing is None else result.next_firing
        self.note_time(result.now)
        is_due = max(self._next_due, self._not_before) <= result.now
        if (is_due or result.now < self._latest_time) and self._may_fire:
            self._due.set()

    def _rewind(self, tx: Transaction, now: int) -> int:
        """Returns the time that the schedules now go by."""
        rewind(tx, now)
        self._running_since, self._not_before = min(self._running_since, now), 0
        return now

    def _plan(self, tx: Transaction, now: int) -> list[Due]:
        self.note_time(now)
        return fire.plan_due(tx, now, self._running_since)

    def _fire(self, tx: Transaction, now: int) -> int:
        due = self._plan(tx, now)
        return fire.fire(tx, now, due, self._loaded(tx, now, due), {})

    def _loaded(self, tx: Transaction, now: int, due: Sequence[Due]) -> set[str]:
        """Those of the targets that any engine has."""
        targets = {plan.schedule.workflow for plan in due}
        return workflows.known_among(tx, targets) | (targets & self._engine.registry.versions.keys())

    async def _fire_shared(self, schedule_lock: ScheduleLock) -> int:
        """Until the firing is stored its slot stays due, so a crash after the claim loses nothing."""
        engine = self._engine
        due = await engine.transact(self._plan)
        loaded = await engine.transact(self._loaded, due)
        # A host that cannot run the target leaves its slot to the others.
        plans, refusals = await schedule_lock.judge(
            [plan for plan in due if plan.schedule.workflow in loaded], engine.clock()
        )
        plans += [plan for plan in due if plan.schedule.workflow not in loaded]
        if len(plans) < len(due):
            self._not_before = engine.clock() + _ASK_AGAIN_AFTER
        count = await engine.transact(
            lambda tx, now: fire.fire(tx, now, fire.still_due(tx, plans), loaded, refusals)
        )
        schedule_lock.stored(plans)
        return count

    async def _keep_leases(self, schedule_lock: ScheduleLock) -> None:
        if not self._engine.leads:
            self._leased.clear()
            schedule_lock.leases.clear()  # the leader holds them under the same name
            return
        keys = await self._engine.transact(lambda tx, now: singletons.keys_from(tx, line_of("")))
        self._leased = {key.removeprefix(line_of("")) for key in keys}
        is_time = time.monotonic() - self._leases_kept_at > schedule_lock.lease_seconds / 4
        if is_time or self._leased != schedule_lock.leases.keys():
            self._leases_kept_at = time.monotonic()
            await schedule_lock.keep_leases(self._leased)

    def _lease_check_in(self) -> float | None:
        if self._schedule_lock is None:
            return None
        soonest = _LEASE_CHECK_SECONDS if self._leased or self._schedule_lock.leases else math.inf
        return min(soonest, self._schedule_lock.lease_seconds / 4)

    def _note_progress(self) -> None:
        self.silent_since = time.monotonic()
