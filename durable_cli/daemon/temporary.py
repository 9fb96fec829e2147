"""Sees runs through for a command that waits: with no daemon, on an engine in the command's own process."""

from __future__ import annotations

import asyncio
import contextlib
import signal
from collections.abc import Callable, Sequence

from durable_cli.authoring.registry import Registry
from durable_cli.client.session import Session
from durable_cli.client.waiting import pauses_until_at_rest
from durable_cli.daemon.host import STOP_SIGNALS, hosting, release_after_threads, run_with, try_lock
from durable_cli.engine.engine import Engine
from durable_cli.model.times import SECOND
from durable_cli.store import engines

_LOOK_FOR_LOCK_SECONDS = 0.1
_GRACE_WHEN_INTERRUPTED = 2 * SECOND
_DAEMON_HAS_PRECEDENCE = 2 * SECOND


class Interrupted(Exception):
    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number


class ForegroundWait:
    """Whoever holds the lock runs the runs. This takes it whenever nobody does, and gives it up to a daemon."""

    def __init__(
        self, session: Session, registry: Registry, ids: Sequence[str], remark: Callable[[str], None]
    ) -> None:
        self._session = session
        self._registry = registry
        self._ids = ids
        self._remark = remark
        self._engine: Engine | None = None
        self._signal = 0
        self._last_holder: int | None = None

    async def until_at_rest(self) -> None:
        loop = asyncio.get_running_loop()
        for number in STOP_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:
                loop.add_signal_handler(number, self.interrupt, number)
        at_rest = asyncio.create_task(self._watch())
        await asyncio.sleep(0)
        try:
            while not at_rest.done():
                if self._signal:
                    raise Interrupted(self._signal)
                if self._is_free() and (lock := try_lock(self._session.settings.db)):
                    engine = Engine(self._session.settings, self._registry, only=self._ids)
                    try:
                        await self._run_engine(engine, at_rest)
                    finally:
                        release_after_threads(lock, engine)
                else:
                    await asyncio.wait([at_rest], timeout=_LOOK_FOR_LOCK_SECONDS)
            at_rest.result()
        finally:
            at_rest.cancel()

    def interrupt(self, number: int) -> None:
        """Stop, as for this signal. Running steps get a moment, unless it is the second time."""
        if self._engine:
            self._engine.drain(0 if self._signal else _GRACE_WHEN_INTERRUPTED)
        self._signal = number

    async def _watch(self) -> None:
        for pause in pauses_until_at_rest(self._session, self._ids, None):
            await asyncio.sleep(max(pause, 0.001))

    def _is_free(self) -> bool:
        holder = self._session.read(engines.read)
        if not self._session.ring():
            return abs(self._session.clock() - (holder.wanted_at or 0)) > _DAEMON_HAS_PRECEDENCE
        if holder.temporary and holder.pid != self._last_holder:
            self._remark(f"waiting for another command (process {holder.pid}) that is using the database")
        self._last_holder = holder.pid
        return False

    async def _run_engine(self, engine: Engine, at_rest: asyncio.Task[None]) -> None:
        settings = self._session.settings

        async def stop_when_done() -> None:
            with contextlib.suppress(Exception):
                await asyncio.shield(at_rest)
            engine.drain(settings.grace)

        async def make_way_when_asked() -> None:
            asked = asyncio.Event()
            engine.watchers.append(lambda result: asked.set() if result.make_way else None)
            await asked.wait()
            self._remark("a daemon is starting, and takes over")
            engine.drain(settings.grace, outwait_threads=True)

        async with hosting(engine):
            self._engine = engine
            try:
                if self._signal:
                    engine.drain(0)
                await run_with(engine, stop_when_done(), make_way_when_asked())
            finally:
                self._engine = None
