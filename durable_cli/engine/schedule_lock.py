"""Asks the shared lock which firings are this host's.

Each slot has a claim, which is never released and lasts until no host could still want to fire it. A schedule
whose runs may not overlap also has a lease, which the host that has one unfinished keeps renewing.
"""

from __future__ import annotations

import asyncio
import inspect
import logging
import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from durable_cli.actions.fire import Refusals
from durable_cli.locks.protocol import Lock
from durable_cli.model.scheduling.schedules import Due, claim_lifetime
from durable_cli.model.scheduling.triggers import Delay

log = logging.getLogger("durable.schedules")

_ANSWER_SECONDS = 4
_CALLS_AT_ONCE = 4


class NoAnswer(Exception):
    """The lock could not be asked."""


class ScheduleLock:
    def __init__(self, lock: Lock, owner: str, lease_seconds: float, on_progress: Callable[[], None]) -> None:
        self._lock = lock
        self._on_progress = on_progress
        self.lease_seconds = float(getattr(lock, "ttl", lease_seconds))
        self.is_away = False
        self.leases: dict[str, str] = {}
        # What was won for firings that are not stored yet: a lock need not grant the same key twice.
        self._claims: set[tuple[str, int]] = set()
        self._turnstile = asyncio.Semaphore(_CALLS_AT_ONCE)
        # Not the loop's default executor, which users' code can fill. It has room for calls that timed out.
        self._threads = ThreadPoolExecutor(2 * _CALLS_AT_ONCE, "durable-lock")
        if identify := getattr(lock, "identify", None):
            identify(owner)

    async def judge(self, plans: Sequence[Due], now: int) -> tuple[list[Due], Refusals]:
        """The plans on which the lock has spoken, and which of their slots other hosts have."""
        refusals: dict[tuple[str, int], str] = {}
        answers = await asyncio.gather(*(self._answered(self._judge(plan, now, refusals)) for plan in plans))
        return [plan for plan, answered in zip(plans, answers, strict=True) if answered], refusals

    def stored(self, plans: Sequence[Due]) -> None:
        self._claims -= {(plan.schedule.name, slot) for plan in plans for slot in plan.slots}

    async def keep_leases(self, unfinished: Collection[str]) -> None:
        """Hold the leases of these schedules, and of no others."""
        names = {*unfinished, *self.leases}
        await asyncio.gather(*(self._answered(self._keep(name, name in unfinished)) for name in names))

    async def _judge(self, plan: Due, now: int, refusals: dict[tuple[str, int], str]) -> None:
        name, trigger, policy = plan.schedule.name, plan.schedule.trigger, plan.schedule.policy
        # A one-shot counts from something that happened on this host, so no other has the same slot.
        if isinstance(trigger, Delay) or not plan.slots:
            return
        if policy.overlap != "allow" and not await self._hold_lease(name):
            refusals |= {(name, slot): "another host is running it" for slot in plan.slots}
            return
        lifetime = (claim_lifetime(trigger, policy.catch_up, now) + policy.jitter) / 1000
        for slot in plan.slots:
            if (name, slot) in self._claims or await self._ask(
                self._lock.acquire, f"slot:{name}:{slot}", lifetime
            ):
                self._claims.add((name, slot))
            else:
                refusals[name, slot] = "another host fired it"

    async def _keep(self, name: str, is_needed: bool) -> None:
        if is_needed:
            await self._hold_lease(name)
        else:
            await self._ask(self._lock.release, f"running:{name}", self.leases[name])
            del self.leases[name]

    async def _hold_lease(self, name: str) -> bool:
        key, token = f"running:{name}", self.leases.get(name)
        if not (token and await self._ask(self._lock.renew, key, token, self.lease_seconds)):
            self.leases.pop(name, None)
            if token := await self._ask(self._lock.acquire, key, self.lease_seconds):
                self.leases[name] = token
        return name in self.leases

    async def _answered(self, work: Awaitable[None]) -> bool:
        try:
            await work
        except NoAnswer:
            return False
        return True

    async def _ask(self, method: Callable[..., Any], *arguments: object) -> Any:
        is_queued = self._turnstile.locked()
        async with self._turnstile:
            if is_queued and self.is_away:
                raise NoAnswer  # without waiting out a time-out of its own
            try:
                async with asyncio.timeout(_ANSWER_SECONDS):
                    answer = await asyncio.get_running_loop().run_in_executor(
                        self._threads, method, *arguments
                    )
                    answer = await answer if inspect.isawaitable(answer) else answer
            except Exception as error:
                if not self.is_away:
                    why = re.sub(r"://\S*@|password=\S*", "...", f"{type(error).__name__}: {error}")
                    log.warning("the lock does not answer (%s): firings wait for it, and runs go on", why)
                self.is_away = True
                raise NoAnswer from None
            finally:
                self._on_progress()
        if self.is_away:
            log.warning("the lock answers again")
        self.is_away = False
        return answer
