"""The engine's connection, with a thread of its own."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self, TypeVar

import aiosqlite

from durable_cli.settings import Settings
from durable_cli.store.database import Database, Transaction
from durable_cli.store.opening import open_database

R = TypeVar("R")

# Short, so that the engine can say that it is being held up. It then tries again.
_BUSY_SECONDS = 2.0
_BUSY_SECONDS_IN_PLACE = 0.005


class Writer:
    """Runs a whole transaction in one hop: each change of thread costs about as much as a sync."""

    _database: Database
    _thread: _SqliteThread | _ServerThread

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # How many calls the thread has been given, and how many of them it is done with.
        self._given = self._done = 0

    @property
    def is_free(self) -> bool:
        return self._given == self._done

    async def __aenter__(self) -> Self:
        self._thread = (_SqliteThread if isinstance(self._settings.db, Path) else _ServerThread)(
            self._connect
        )
        await self._thread.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._thread.close()

    async def write(self, action: Callable[[Transaction], R]) -> R:
        return await self.call(functools.partial(self._write, _BUSY_SECONDS, action))

    def write_in_place(self, action: Callable[[Transaction], R]) -> R:
        """With no hop at all, while it `is_free`. This hardly waits for a database that is busy or away."""
        return self._write(_BUSY_SECONDS_IN_PLACE, action)

    async def call(self, function: Callable[[], R]) -> R:
        # A closure, because aiosqlite's debug log prints what it is given.
        def counted() -> R:
            try:
                return function()
            finally:
                self._done += 1

        self._given += 1
        return await self._thread.call(counted)

    def _connect(self) -> Any:
        self._database = open_database(self._settings, for_engine=True)
        return self._database

    def _write(self, busy_seconds: float, action: Callable[[Transaction], R]) -> R:
        self._database.busy_seconds = busy_seconds
        return self._database.write(action)


class _SqliteThread(aiosqlite.Connection):
    def __init__(self, connect: Callable[[], Any]) -> None:
        super().__init__(connect, iter_chunk_size=64)

    async def open(self) -> None:
        await self

    async def call(self, function: Callable[[], R]) -> R:
        return await self._execute(function)  # type: ignore[no-untyped-call,no-any-return]


class _ServerThread:
    def __init__(self, connect: Callable[[], Database]) -> None:
        self._connect = connect
        self._executor = ThreadPoolExecutor(1, "durable-commits")

    async def open(self) -> None:
        self._database = await self.call(self._connect)

    async def call(self, function: Callable[[], R]) -> R:
        # A call that nobody waits for any more still runs, so that all are counted as done.
        return await asyncio.shield(asyncio.wrap_future(self._executor.submit(function)))

    async def close(self) -> None:
        await self.call(self._database.close)
        self._executor.shutdown(wait=False)
