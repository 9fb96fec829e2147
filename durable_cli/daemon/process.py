"""One engine of a daemon: joins the database, works until it is told to leave, and drains."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import logging
import math
import os
import signal
import time
from collections.abc import Mapping, Sequence

from durable_cli.authoring.registry import Registry
from durable_cli.client.migration import EngineInTheWay
from durable_cli.client.session import Session
from durable_cli.client.stand_in import serving_clients
from durable_cli.daemon.chores import chores
from durable_cli.daemon.host import hosting, prepare_database, run_loop, run_with
from durable_cli.daemon.link import SupervisorLink
from durable_cli.daemon.protocol import Orders, Plan
from durable_cli.engine.engine import Dismissed, Engine
from durable_cli.engine.scheduler import Scheduler
from durable_cli.engine.telemetry import export_traces_if_asked
from durable_cli.locks.choice import choose_lock
from durable_cli.model.display.text import count_of
from durable_cli.model.locations import is_same_location
from durable_cli.model.problems import InputError
from durable_cli.model.records.engines import Role
from durable_cli.model.records.failures import storable
from durable_cli.model.times import describe
from durable_cli.settings import Settings
from durable_cli.store import engines

log = logging.getLogger("durable.daemon")

_BEAT_SECONDS = 5.0
_ANSWER_SECONDS = 1.0
# The commit loop comes round each second even when idle, and a busy database holds it for two.
_STALLED_SECONDS = 5.0
_RESTART = "restart the daemon instead, as with: systemctl restart durable"


def run_engine(
    settings: Settings,
    registry: Registry,
    link: SupervisorLink,
    *,
    processes: int,
    only: Sequence[str] | None,
    sources: Mapping[str, int],
) -> None:
    export_traces_if_asked()
    shared_lock = choose_lock(settings)
    _prepare_database(settings, link.orders)
    role = Role(
        only=only,
        daemon_pid=link.orders.daemon_pid,
        is_first=link.orders.database is None,
        sources=sources,
        ends_process=True,
    )
    engine = Engine(settings, registry, role=role)
    plan = Plan(
        database=str(settings.db),
        processes=processes,
        workflows=len(set(only or registry.versions)),
        grace=settings.grace,
        drain=settings.drain,
        hang_seconds=settings.hang_seconds,
        log_level=settings.log_level,
        log_format=settings.log_format,
    )
    with contextlib.closing(Session(settings)) as session, serving_clients(session):
        run_loop(_serve(engine, Scheduler(engine, shared_lock), link, plan))


def _prepare_database(settings: Settings, orders: Orders) -> None:
    """Only a daemon's first engine makes one: a later one would hide its loss."""
    if orders.database and not is_same_location(orders.database, settings.db):
        raise InputError(f"the settings now name the database {settings.db}, not {orders.database}", _RESTART)
    try:
        prepare_database(settings, create=orders.database is None)
    except EngineInTheWay as error:
        if orders.is_successor:
            error.hint = f"a reload cannot do that; {_RESTART}"
        raise


async def _serve(engine: Engine, scheduler: Scheduler, link: SupervisorLink, plan: Plan) -> None:
    engine.may_join = functools.partial(_ask_to_join, link, plan)
    with contextlib.suppress(Dismissed):
        async with hosting(engine) as resumed:
            await scheduler.open()
            _Departure(engine, link).listen()
            failed_reloads = _failed_reloads(link)
            link.send(ready=resumed)
            reports = _beat(engine, scheduler, link), _keep_noting(engine, failed_reloads)
            await run_with(engine, scheduler.run(), *chores(engine), *reports)


async def _ask_to_join(link: SupervisorLink, plan: Plan, has_joined_before: bool) -> bool:
    """An engine that has thawed thus hears first of a deploy that has replaced it."""
    loop, answers = asyncio.get_running_loop(), asyncio.Queue[bool]()
    link.ask_to_join(plan, lambda answer: loop.call_soon_threadsafe(answers.put_nowait, answer))
    try:
        return await asyncio.wait_for(answers.get(), _ANSWER_SECONDS if has_joined_before else None)
    except TimeoutError:  # a supervisor that is stopped holds no work up
        return True


def _failed_reloads(link: SupervisorLink) -> asyncio.Queue[str]:
    loop, reasons = asyncio.get_running_loop(), asyncio.Queue[str]()

    def hear(reason: str) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(reasons.put_nowait, storable(reason))

    link.on_failed_reload = hear
    return reasons


async def _keep_noting(engine: Engine, failed_reloads: asyncio.Queue[str]) -> None:
    """For `durable status`. The supervisor itself never opens the database."""
    while True:
        reason = await failed_reloads.get()
        await engine.transact(engines.note_failed_reload, engine.id, reason)


class _Departure:
    """Drains the engine at the supervisor's order, or at a signal. Ctrl-C in a terminal brings both."""

    def __init__(self, engine: Engine, link: SupervisorLink) -> None:
        self._engine = engine
        self._link = link
        self._graces = iter([engine.settings.grace])
        self._is_stopping = False

    def listen(self) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._on_signal)
        self._link.obey(lambda millis, is_stop: loop.call_soon_threadsafe(self._drain, millis, is_stop))

    def _on_signal(self) -> None:
        self._link.send(leaving=True)
        self._drain(next(self._graces, 0), True)

    def _drain(self, millis: int, is_stop: bool) -> None:
        if millis and not self._is_stopping and (running := len(self._engine.steps.running)):
            steps, limit = count_of(running, "running step"), describe(millis)
            if is_stop:
                log.info("stopping: giving %s up to %s; signal again to stop at once", steps, limit)
            else:
                log.info("draining: process %s gives %s up to %s", os.getpid(), steps, limit)
        self._is_stopping |= is_stop
        self._engine.drain(millis)


async def _beat(engine: Engine, scheduler: Scheduler, link: SupervisorLink) -> None:
    """Tell the supervisor of the load, for as long as the engine and the scheduler make progress."""
    pause = min(_BEAT_SECONDS, engine.settings.hang_seconds / 8, link.orders.watchdog_seconds / 4 or math.inf)
    while True:
        await asyncio.sleep(pause)
        # While the database holds work back the scheduler waits with everything else, and a restart would not help.
        scheduler_progress = math.inf if engine.is_held_back else scheduler.silent_since or math.inf
        if time.monotonic() - min(engine.last_progress, scheduler_progress) < _STALLED_SECONDS:
            link.beat(steps=len(engine.steps.running), runs=len(engine.runs.by_seq))
