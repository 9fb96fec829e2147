"""Runs a statement on a caller's connection, whichever library it is from. None of them is imported here."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from durable_cli.model.problems import InputError
from durable_cli.store.postgres import CALLERS_LOOP
from durable_cli.store.postgres.failures import ServerError

# The rows, and how many were changed.
Answer = tuple[list[Any], int]
Execute = Callable[[str], Answer]


def executor_for(connection: Any) -> Execute:
    library = next((name for name in map(_library_of, type(connection).__mro__) if name in _EXECUTORS), None)
    if library is None:
        is_sqlite = _library_of(type(connection)) in ("sqlite3", "aiosqlite")
        raise _not_postgres("SQLite") if is_sqlite else _unknown(connection)
    execute = _EXECUTORS[library](connection)

    def with_our_errors(sql: str) -> Answer:
        try:
            return execute(sql)
        except Exception as error:
            for cause in (error, getattr(error, "orig", None), error.__cause__):
                if state := getattr(cause, "sqlstate", None) or getattr(cause, "pgcode", None):
                    raise ServerError(state, str(cause).partition("\n")[0]) from error
            raise

    return with_our_errors


def _psycopg(connection: Any) -> Execute:
    from psycopg import AsyncConnection, Connection
    from psycopg.rows import tuple_row

    async def execute(sql: str) -> Answer:
        async with connection.cursor(row_factory=tuple_row) as cursor:
            await cursor.execute(sql)
            return await cursor.fetchall() if cursor.description else [], cursor.rowcount

    if isinstance(connection, AsyncConnection):
        return lambda sql: _on_the_loop(execute, sql)
    if not isinstance(connection, Connection):
        raise _unknown(connection)
    return lambda sql: _with_cursor(connection.cursor(row_factory=tuple_row), sql)


def _django(connection: Any) -> Execute:
    if (vendor := getattr(connection, "vendor", None)) != "postgresql":
        raise _not_postgres(vendor) if vendor else _unknown(connection)
    if CALLERS_LOOP.get():
        raise InputError(
            "a Django connection belongs to its thread, so AsyncClient cannot use it",
            "use Client, in the function that has the transaction",
        )
    return lambda sql: _with_cursor(connection.cursor(), sql)


def _sqlalchemy(given: Any) -> Execute:
    """A connection or a session, sync or async. A scoped session stands for the one that it gives here."""
    given = given() if hasattr(given, "registry") else given

    def execute(holder: Any, sql: str) -> Answer:
        connection = holder if hasattr(holder, "exec_driver_sql") else holder.connection()
        if connection.dialect.name != "postgresql":
            raise _not_postgres(connection.dialect.name)
        result = connection.exec_driver_sql(sql, execution_options={"no_parameters": True})
        return ([tuple(row) for row in result], 0) if result.returns_rows else ([], result.rowcount)

    if inspect.iscoroutinefunction(getattr(given, "run_sync", None)):
        return lambda sql: _on_the_loop(given.run_sync, execute, sql)
    if not hasattr(given, "in_transaction"):
        raise _unknown(given)
    return lambda sql: execute(given, sql)


def _with_cursor(cursor: Any, sql: str) -> Answer:
    with cursor:
        cursor.execute(sql)
        return cursor.fetchall() if cursor.description else [], cursor.rowcount


def _on_the_loop(function: Callable[..., Awaitable[Answer]], *args: Any) -> Answer:
    if (loop := CALLERS_LOOP.get()) is None:
        raise InputError(
            "an async connection needs AsyncClient", "use: await AsyncClient().start(..., connection=...)"
        )

    async def call() -> Answer:
        return await function(*args)

    return asyncio.run_coroutine_threadsafe(call(), loop).result()


def _library_of(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def _not_postgres(name: str) -> InputError:
    return InputError(
        f"connection= is to a {name} database, and durable's tables are in PostgreSQL",
        "give a connection to that database, or leave it out and make the call once your transaction has committed",
    )


def _unknown(connection: object) -> InputError:
    return InputError(
        f"connection= cannot be a {type(connection).__name__}",
        "give a psycopg connection, a SQLAlchemy connection or session, or Django's connection",
    )


_EXECUTORS: dict[str, Callable[[Any], Execute]] = {
    "psycopg": _psycopg,
    "django": _django,
    "sqlalchemy": _sqlalchemy,
}
