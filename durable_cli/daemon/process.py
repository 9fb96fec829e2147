"""`durable daemon`: joins the database's engines, works until it is told to stop, and drains."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import math
import signal
import time

from durable_cli.authoring.registry import Registry
from durable_cli.client.session import Session
from durable_cli.daemon.host import hosting, run_loop, run_with
from durable_cli.daemon.systemd import Notifier
from durable_cli.daemon.telemetry import export_traces_if_asked
from durable_cli.engine.engine import Engine
from durable_cli.engine.retention import keep_pruning
from durable_cli.engine.scheduler import Scheduler
from durable_cli.locks.choice import choose_lock
from durable_cli.locks.protocol import Lock
from durable_cli.model.engines import Role
from durable_cli.model.text import count_of
from durable_cli.model.times import describe
from durable_cli.settings import Settings
from durable_cli.store import files

log = logging.getLogger("durable.daemon")

_STATUS_SECONDS = 5.0
# The commit loop comes round each second even when idle, and a busy database holds it for two.
_STALLED_SECONDS = 5.0


def run_daemon(settings: Settings, registry: Registry) -> None:
    notifier = Notifier()
    export_traces_if_asked()
    shared_lock = choose_lock(settings)
    with contextlib.closing(Session(settings)) as session:
        session.write(lambda tx, now: None, create=True)
        if settings.group:
            files.share(settings.db, settings.group)
    run_loop(_serve(Engine(settings, registry, role=Role(ends_process=True)), notifier, shared_lock))
    log.info("stopped")


async def _serve(engine: Engine, notifier: Notifier, shared_lock: Lock | None) -> None:
    settings, registry = engine.settings, engine.registry
    scheduler = Scheduler(engine, shared_lock)
    async with hosting(engine) as freed:
        await scheduler.open()
        _stop_on_signals(engine, notifier)
        resumed = f"; resuming {count_of(freed, 'run')} after an unclean stop" if freed else ""
        log.info("ready on %s with %s%s", settings.db, count_of(len(registry.versions), "workflow"), resumed)
        if not registry.versions:
            log.warning("no workflow is loaded: use --module, or the entry-point group durable.workflows")
        notifier.send(READY=1, STATUS="idle")
        await run_with(engine, scheduler.run(), keep_pruning(engine), _report(engine, scheduler, notifier))


def _stop_on_signals(engine: Engine, notifier: Notifier) -> None:
    graces = iter([engine.settings.grace])

    def stop() -> None:
        grace = next(graces, 0)
        if grace and engine.steps.running:
            steps = count_of(len(engine.steps.running), "running step")
            log.info("stopping: giving %s up to %s; signal again to stop at once", steps, describe(grace))
        notifier.send(STOPPING=1, STATUS="finishing the running steps")
        engine.drain(grace)

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop)


async def _report(engine: Engine, scheduler: Scheduler, notifier: Notifier) -> None:
    """Keep the status line current, and feed the watchdog as long as the engine and the scheduler make progress."""
    while True:
        await asyncio.sleep(min(notifier.watchdog_seconds / 4 or _STATUS_SECONDS, _STATUS_SECONDS))
        steps, runs = len(engine.steps.running), len(engine.runs.by_seq)
        notifier.send(STATUS=f"{count_of(steps, 'step')} running, {count_of(runs, 'run')} in memory")
        # While the database holds work back the scheduler waits with everything else, and a restart would not help.
        scheduler_progress = math.inf if engine.is_held_back else scheduler.silent_since or math.inf
        silence = time.monotonic() - min(engine.last_progress, scheduler_progress)
        if notifier.watchdog_seconds and silence < _STALLED_SECONDS:
            notifier.send(WATCHDOG=1)
