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


class Writer(aiosqlite.Connection):
    """Runs a whole transaction in one hop: each await of aiosqlite costs about as much as a sync."""

    def __init__(self, path: Path) -> None:
        def connect() -> Database:
            database = open_database(path, busy_seconds=_BUSY_SECONDS)
            tune_for_engine(database)
            return database

        super().__init__(connect, iter_chunk_size=64)

    async def write(
        self, action: Callable[Concatenate[Database, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        database = cast(Database, self._conn)
        # A closure, because aiosqlite's debug log prints the arguments that it is given.
        return await self._execute(lambda: database.write(action, *args, **kwargs))  # type: ignore[no-untyped-call,no-any-return]
