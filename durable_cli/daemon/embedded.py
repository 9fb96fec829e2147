"""`serve`: an engine inside an application, which keeps its own signals, logging and garbage collector."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import logging
import os
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from types import ModuleType
from typing import Any, TypedDict, Unpack

from durable_cli.authoring.loading import load
from durable_cli.client.async_client import AsyncClient
from durable_cli.client.client import Client
from durable_cli.client.session import Session
from durable_cli.client.stand_in import STAND_INS, serving_clients
from durable_cli.daemon.chores import chores
from durable_cli.daemon.host import hosting, prepare_database, run_loop, run_with
from durable_cli.daemon.web_servers import before_exit, defer_to_workers
from durable_cli.engine.engine import Engine
from durable_cli.engine.scheduler import Scheduler
from durable_cli.engine.telemetry import export_traces_if_asked
from durable_cli.locks.choice import choose_lock
from durable_cli.model.display.text import count_of
from durable_cli.model.names import check_choice
from durable_cli.model.problems import DurableError, InputError
from durable_cli.model.records.engines import Role
from durable_cli.model.times import Duration, describe
from durable_cli.settings import load_settings

log = logging.getLogger("durable.daemon")

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 30.0
# Beyond `grace`: for the last commit and the lifespans.
_CLOSING_SECONDS = 5.0


class ServeOptions(TypedDict, total=False):
    """Each wins over the setting of its name."""

    db: str | os.PathLike[str]
    concurrency: int
    threads: int
    grace: Duration
    turn_timeout: Duration
    retention: Duration | dict[str, Duration]
    webhook_url: str


class _Keeper:
    """Keeps an engine running until it is told to stop, as a daemon's supervisor does."""

    def __init__(self, definitions: Sequence[Any], options: ServeOptions, caller: str) -> None:
        self.settings = settings = load_settings(**options)
        names = [each for each in definitions if isinstance(each, str)]
        objects = [each for each in definitions if not isinstance(each, str)]
        modules = names if definitions else settings.modules
        self.registry = load(modules, settings.folder, settings.schedules, objects)
        self.session = Session(settings)
        # Resolves when the first engine works, or with the reason why it cannot.
        self.ready: Future[None] = Future()
        given = names + [each.__name__ for each in objects if isinstance(each, ModuleType)]
        self._role = Role(
            ends_process=True, is_embedded=True, served_by=caller if definitions else None, modules=given
        )
        self._engine: Engine | None = None
        self._stopping = asyncio.Event()

    async def run(self, *, shares_loop: bool) -> None:
        try:
            with serving_clients(self.session):
                await self._run_engines(shares_loop)
        except BaseException as error:
            if self.ready.done():
                raise
            self.ready.set_exception(error)

    def stop(self) -> None:
        """Call on its loop."""
        self._stopping.set()
        if self._engine:
            if running := len(self._engine.steps.running):
                log.info(
                    "stopping: giving %s up to %s",
                    count_of(running, "running step"),
                    describe(self.settings.grace),
                )
            self._engine.drain(self.settings.grace)

    async def _run_engines(self, shares_loop: bool) -> None:
        export_traces_if_asked()
        pause = _FIRST_PAUSE_SECONDS
        while not self._stopping.is_set():
            began = asyncio.get_running_loop().time()
            try:
                await self._run_engine(dataclasses.replace(self._role, shares_loop=shares_loop))
            except Exception as error:
                if not self.ready.done():
                    raise
                if asyncio.get_running_loop().time() - began > _LONGEST_PAUSE_SECONDS:
                    pause = _FIRST_PAUSE_SECONDS
                log.error("the engine has stopped: %s", error, exc_info=not isinstance(error, DurableError))
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._stopping.wait(), pause)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    async def _run_engine(self, role: Role) -> None:
        # Only the first makes a database: a later one would hide its loss.
        await asyncio.to_thread(prepare_database, self.settings, create=role.is_first)
        engine = Engine(self.settings, self.registry, role=role)
        scheduler = Scheduler(engine, choose_lock(self.settings))
        async with hosting(engine):
            await scheduler.open()
            log.info(
                "engine %s is ready on %s, with %s",
                os.getpid(),
                self.settings.db,
                count_of(len(self.registry.versions), "workflow"),
            )
            if role.is_first:
                self.ready.set_result(None)
            self._engine, self._role = engine, engine.role
            try:
                if self._stopping.is_set():
                    engine.drain(0)
                await run_with(engine, scheduler.run(), *chores(engine))
            finally:
                self._engine = None


class Serving:
    """What `serve` returns. It does nothing until it is entered or started."""

    def __init__(self, definitions: Sequence[Any], options: ServeOptions, caller: str) -> None:
        for option in options:
            check_choice(option, list(ServeOptions.__annotations__), "option of serve")
        self._definitions = definitions
        self._options = options
        self._caller = caller
        self._task: tuple[_Keeper, asyncio.Task[None]] | None = None
        self._stop_thread: Callable[[], None] | None = None

    async def __aenter__(self) -> AsyncClient:
        if not (keeper := self._new_keeper()):
            return AsyncClient()
        self._task = keeper, asyncio.create_task(keeper.run(shares_loop=True), name="durable")
        try:
            await asyncio.shield(asyncio.wrap_future(keeper.ready))
        except BaseException:
            await self.__aexit__()
            raise
        return AsyncClient(keeper.session)

    async def __aexit__(self, *_: object) -> None:
        if self._task:
            (keeper, task), self._task = self._task, None
            keeper.stop()
            with contextlib.closing(keeper.session):
                await task

    def __enter__(self) -> Client:
        if not (keeper := self._new_keeper()):
            return Client()
        loop, pid = asyncio.new_event_loop(), os.getpid()

        def run() -> None:
            with contextlib.closing(loop):
                run_loop(keeper.run(shares_loop=False), loop)

        def stop() -> None:
            if os.getpid() == pid:  # a forked child has no such thread
                with contextlib.suppress(RuntimeError):  # the loop has closed
                    loop.call_soon_threadsafe(keeper.stop)
                thread.join(keeper.settings.grace / 1000 + _CLOSING_SECONDS)
                keeper.session.close()

        thread, self._stop_thread = threading.Thread(target=run, name="durable", daemon=True), stop
        thread.start()
        try:
            keeper.ready.result()
        except BaseException:
            self.stop()
            raise
        return Client(keeper.session)

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """For a `wsgi.py`, which has no block to put it around: run on a thread until `stop` or the process's exit."""

        def start_here() -> None:
            self.__enter__()
            before_exit(self.stop)

        if not defer_to_workers(start_here):
            start_here()

    def stop(self) -> None:
        """Give running steps `grace` to end, and hand all runs over."""
        stop, self._stop_thread = self._stop_thread, None
        if stop:
            stop()

    def _new_keeper(self) -> _Keeper | None:
        """None under the test kit, whose engine runs the workflows instead."""
        if self._task or self._stop_thread:
            raise InputError("this serve() is running already", "call serve() again for a second engine")
        keeper = _Keeper(self._definitions, self._options, self._caller)
        if not STAND_INS:
            return keeper
        for workflow in keeper.registry:
            STAND_INS[-1].expect(workflow)
        return None


def serve(*definitions: object, **options: Unpack[ServeOptions]) -> Serving:
    """Run an engine in this process: with `async with` on the running loop, and with `with` on a thread.

    `definitions` are modules, their names, workflows, tasks, queues and hooks. With none, it loads what a daemon would.
    While it runs, every client that names no database uses this engine's.
    """
    return Serving(definitions, options, _module_name(sys._getframe(1).f_globals))


def _module_name(module: Mapping[str, Any]) -> str:
    """A script has the name that it would have if it were imported."""
    if spec := module.get("__spec__"):
        return str(spec.name)
    return Path(module.get("__file__") or "__main__").stem
