"""The engine's connection, which lives on aiosqlite's thread."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar, cast

import aiosqlite

from durable_cli.store.database import Database, open_database, tune_for_engine

P = ParamSpec("P")
R = TypeVar("R")

# Short, so that the engine can say that it is being held up. It then tries again.
_BUSY_SECONDS = 2.0
_BUSY_SECONDS_IN_PLACE = 0.005


class Writer(aiosqlite.Connection):
    """Runs a whole transaction in one hop: each await of aiosqlite costs about as much as a sync."""

    def __init__(self, path: Path) -> None:
        def connect() -> Database:
            database = open_database(path, busy_seconds=_BUSY_SECONDS)
            tune_for_engine(database)
            return database

        super().__init__(connect, iter_chunk_size=64)
        # How many transactions the thread has been given, and how many of them it is done with.
        self._given = self._done = 0

    @property
    def is_free(self) -> bool:
        return self._given == self._done

    async def write(
        self, action: Callable[Concatenate[Database, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        # A closure, because aiosqlite's debug log prints the arguments that it is given.
        def transact() -> R:
            try:
                return self._write(_BUSY_SECONDS, action, *args, **kwargs)
            finally:
                self._done += 1

        self._given += 1
        return await self._execute(transact)  # type: ignore[no-untyped-call,no-any-return]

    def write_in_place(
        self, action: Callable[Concatenate[Database, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """With no hop at all, while it `is_free`. This hardly waits for another writer."""
        return self._write(_BUSY_SECONDS_IN_PLACE, action, *args, **kwargs)

    def _write(
        self,
        busy_seconds: float,
        action: Callable[Concatenate[Database, P], R],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> R:
        database = cast(Database, self._conn)
        database.busy_seconds = busy_seconds
        return database.write(action, *args, **kwargs)
