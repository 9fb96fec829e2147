"""What a daemon's, a temporary and an embedded engine share: being woken, and the event loop."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator, Coroutine
from pathlib import Path
from typing import Any, TypeVar

from durable_cli.client.session import Session
from durable_cli.daemon.collector import Collector
from durable_cli.daemon.stalls import StallWatcher
from durable_cli.engine.engine import Engine
from durable_cli.engine.forks import current_pid, end_if_forked
from durable_cli.settings import Settings
from durable_cli.store.sqlite import files

R = TypeVar("R")

log = logging.getLogger("durable.daemon")

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_EXIT_SECONDS = 2


@contextlib.asynccontextmanager
async def hosting(engine: Engine) -> AsyncIterator[int]:
    """Open an engine, and let other processes wake it. Yields what `Engine.opened` does."""
    async with engine.opened() as resumed, contextlib.AsyncExitStack() as stack:
        stack.enter_context(engine.peers.listening(engine.wake))
        stalls = stack.enter_context(StallWatcher(engine.settings.turn_timeout))
        if engine.role.is_embedded:
            engine.around_turns = stalls.interrupting
        else:
            stack.enter_context(stalls.interrupting())
            _keep_signals_from_forked_children()
            _tune_interpreter(engine)
        yield resumed


def prepare_database(settings: Settings, *, create: bool) -> None:
    with contextlib.closing(Session(settings)) as session:
        session.write(lambda tx, now: None, create=create)
    if settings.group and isinstance(settings.db, Path):
        files.share(settings.db, settings.group)


async def run_with(engine: Engine, *companions: Coroutine[Any, Any, Any]) -> None:
    """Run the engine until it has drained. If it or a companion dies, the others stop and the error is raised."""
    main = asyncio.create_task(engine.run())
    running = {main, *map(asyncio.create_task, companions)}
    try:
        while main in running:
            done, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)


def run_loop(main: Coroutine[Any, Any, R], loop: asyncio.AbstractEventLoop | None = None) -> R:
    """Like `asyncio.run`, except that users' code can neither end the process nor keep it from ending."""
    loop = loop or asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    task, pid = loop.create_task(main), current_pid()
    while not task.done():
        try:
            loop.run_until_complete(task)
        except (SystemExit, KeyboardInterrupt) as error:
            end_if_forked(pid, error)
            if not task.done():
                log.error("a task that a step started raised %s, which is ignored", type(error).__name__)
    return task.result()


def exit_soon(status: int) -> None:
    """Exit handlers get a moment, but a thread that a step left behind is not waited for."""
    timer = threading.Timer(_EXIT_SECONDS, os._exit, [status])
    timer.daemon = True
    timer.start()


def _keep_signals_from_forked_children() -> None:
    """A signal that is meant to end a child that a step forks, as `multiprocessing` does, would stop us instead."""
    forking, is_engine = threading.local(), True

    def hold_signals() -> None:
        forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)

    def release_signals() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, forking.mask)

    def let_go() -> None:
        nonlocal is_engine
        if is_engine:  # not in a child's child, which keeps what its parent has set up
            is_engine = False
            signal.set_wakeup_fd(-1)
            for number in STOP_SIGNALS:
                if callable(signal.getsignal(number)):
                    signal.signal(number, signal.SIG_DFL)
        release_signals()

    os.register_at_fork(before=hold_signals, after_in_parent=release_signals, after_in_child=let_go)


def _tune_interpreter(engine: Engine) -> None:
    engine.watchers.append(Collector().look)
    # The commit thread asks for the interpreter after every statement, and waits this long while it is busy.
    sys.setswitchinterval(0.0005)
